//! The messages of broadcasts, gathers and reductions.
//!
//! Ranks decide by these what to do next, so they could not agree to repeat one that was damaged.
//! Each is therefore sent twice, with a checksum, and the receiver takes a copy that is whole.

use std::collections::BTreeMap;
use std::ops::Range;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Comm, Damage, Mailbox, Transfer};
use crate::core::block::Block;
use crate::parallel::progress::Phase;

/// A message starts with the checksum of its first block, that of the others, and its length. So
/// a short one takes a single block.
const PREFIX: usize = 3 * size_of::<u64>();
const COPIES: usize = 2;

/// By the other rank.
pub type Parcels = BTreeMap<usize, Vec<u8>>;

impl Comm {
    /// Gives what the peers have for this rank. Each must have a parcel too, if only an empty one.
    pub fn swap(&self, outgoing: Parcels) -> Parcels {
        let _phase = self.progress().enter(Phase::Reduction);
        let rank = self.rank();
        let mut outgoing = Vec::from_iter(outgoing);
        // All ranks take the pairs in one order, so none waits in a circle. The pairs of one
        // distance take two rounds.
        outgoing.sort_by_key(|(peer, _)| {
            let distance = rank.abs_diff(*peer);
            (distance, rank.min(*peer) / distance.max(1) % 2)
        });
        let with_peer = |(peer, bytes): (usize, Vec<u8>)| {
            if peer == rank {
                return (peer, bytes);
            }
            // Both seal their parcels at once, though one has to wait to send it.
            let sealed = self.seal(peer, &bytes);
            let earlier = (peer < rank).then(|| self.receive(peer));
            self.send_sealed(peer, sealed);
            (peer, earlier.unwrap_or_else(|| self.receive(peer)))
        };
        outgoing.into_iter().map(with_peer).collect()
    }

    pub(super) fn send(&self, peer: usize, bytes: &[u8]) {
        self.send_sealed(peer, self.seal(peer, bytes));
    }

    /// With its prefix.
    fn seal(&self, peer: usize, bytes: &[u8]) -> Vec<Block> {
        let number = self.number_message([self.rank(), peer]);
        let mut blocks = vec![Block::ZERO; (PREFIX + bytes.len()).div_ceil(Block::BYTES)];
        bytemuck::cast_slice_mut(&mut blocks)[PREFIX..][..bytes.len()].copy_from_slice(bytes);
        let (first, rest) = blocks.split_at_mut(1);
        let words: &mut [u64] = bytemuck::cast_slice_mut(first);
        words[1] = checksum(number, rest);
        words[2] = bytes.len() as u64;
        first[0].re[0] = f64::from_bits(checksum(number, first));
        blocks
    }

    fn send_sealed(&self, peer: usize, blocks: Vec<Block>) {
        let count = blocks.len();
        let mut mailbox = Mailbox::new(self, blocks);
        for part in [0..1, 1..count] {
            for _ in 0..COPIES {
                self.transfer(&mut mailbox, part.clone(), |blocks, earlier| {
                    Transfer::send_in_sequence(peer, blocks, earlier)
                });
            }
        }
    }

    pub(super) fn receive(&self, peer: usize) -> Vec<u8> {
        let number = self.number_message([peer, self.rank()]);
        let first = self.receive_part(peer, 1, |first| {
            let mut block = first[0];
            let expected = std::mem::take(&mut block.re[0]).to_bits();
            checksum(number, &[block]) == expected
        });
        let first = first.read(0..1);
        let [_, of_rest, length, ..] = first[0].re.map(f64::to_bits);
        let length = length as usize;
        let count = (PREFIX + length).div_ceil(Block::BYTES) - 1;
        let start = &bytemuck::cast_slice(first)[PREFIX..];
        if count == 0 {
            return start[..length].to_vec();
        }
        let rest = self.receive_part(peer, count, |rest| checksum(number, rest) == of_rest);
        let mut bytes = [start, bytemuck::cast_slice(rest.read(0..count))].concat();
        bytes.truncate(length);
        bytes
    }

    /// Gives the mailbox that has a whole copy.
    fn receive_part(
        &self,
        peer: usize,
        count: usize,
        is_whole: impl Fn(&[Block]) -> bool,
    ) -> Mailbox {
        let mut whole = None;
        for _ in 0..COPIES {
            let mut mailbox = Mailbox::new(self, vec![Block::ZERO; count]);
            self.transfer(&mut mailbox, 0..count, |blocks, _| Transfer::Receive { peer, blocks });
            if is_whole(mailbox.read(0..count)) {
                whole = Some(mailbox);
            } else {
                self.note_damage(peer);
            }
        }
        whole.unwrap_or_else(|| self.give_up(Damage(vec![[peer, self.rank()]])))
    }

    /// Differs for each message of a job, so that a stale or a stray one fails its checksum.
    fn number_message(&self, [sender, receiver]: [usize; 2]) -> u64 {
        let mut counts = self.0.message_counts.borrow_mut();
        let count = counts.entry([sender, receiver]).or_default();
        *count += 1;
        let name = [sender as u64, receiver as u64, *count];
        xxh3_64(bytemuck::bytes_of(&name))
    }

    fn transfer(
        &self,
        mailbox: &mut Mailbox,
        blocks: Range<usize>,
        piece: impl Fn(Range<usize>, usize) -> Transfer,
    ) {
        let most = self.most_blocks();
        for (earlier, start) in blocks.clone().step_by(most).enumerate() {
            mailbox.start(piece(start..blocks.end.min(start + most), earlier), ());
            mailbox.wait_for_all();
        }
    }
}

fn checksum(number: u64, blocks: &[Block]) -> u64 {
    xxh3_64_with_seed(bytemuck::must_cast_slice(blocks), number)
}
