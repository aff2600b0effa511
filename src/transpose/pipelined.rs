//! The strategy that computes on planes while later ones arrive and earlier ones leave.
//!
//! It cannot deadlock. Between two ranks, both take the chunks in one order: all inbound ones,
//! then all outbound ones. The next inbound receive from every peer is always open. An outbound
//! receive waits only for inbound sends that the peer has received before it sends that chunk.

use std::collections::VecDeque;
use std::ops::Range;

use super::regions::{Region, Regions};
use super::{Fields, Window};
use crate::block::Block;
use crate::transport::{Mailbox, Transfer};

/// A region's planes go in at least this many bands, so that computing can start early.
const FEWEST_BANDS: usize = 8;

/// One message.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    peer: usize,
    leg: Leg,
    blocks: Range<usize>,
    /// The planes that it touches, counted within its region.
    planes: Range<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Leg {
    #[default]
    InboundSend,
    InboundReceive,
    OutboundSend,
    OutboundReceive,
}

/// Cuts a region into messages. Both ends cut alike, since their regions have one shape.
fn cut(region: &Region, fields: usize, most: usize, peer: usize, leg: Leg) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    let mut add = |blocks: Range<usize>, planes: Range<usize>| {
        for start in blocks.clone().step_by(most) {
            let blocks = start..blocks.end.min(start + most);
            chunks.push(Chunk { peer, leg, blocks, planes: planes.clone() });
        }
    };
    if region.fields(fields).len() <= most {
        add(region.fields(fields), 0..region.planes);
    } else {
        let band = (most / region.groups).clamp(1, region.planes.div_ceil(FEWEST_BANDS));
        for first in (0..region.planes).step_by(band) {
            let planes = first..region.planes.min(first + band);
            for field in 0..fields {
                add(region.rows(field, planes.clone()), planes.clone());
            }
        }
    }
    chunks
}

/// One round trip, from columns to planes and back.
pub struct Pipeline {
    in_flight: usize,
    sends: VecDeque<Chunk>,
    open_sends: usize,
    peers: Vec<Peer>,
    /// Peers for which it may have become possible to open a receive.
    to_look_at: Vec<usize>,
    /// For each of this rank's planes, the chunks that have yet to arrive.
    missing: Vec<usize>,
    computed: usize,
}

struct Peer {
    receives: VecDeque<Chunk>,
    open_receives: usize,
    /// For each of the peer's planes, the sends that still need the memory its reply will fill.
    unsent: Vec<usize>,
}

impl Pipeline {
    pub fn new(regions: &Regions, rank: usize, fields: Fields, window: Window) -> Self {
        let (size, most) = (regions.column_side.len(), window.chunk_size / Block::BYTES);
        let chunks = |peer: usize, leg| {
            let (region, fields) = match leg {
                Leg::InboundSend => (&regions.column_side[peer], fields.inbound),
                Leg::InboundReceive => (&regions.plane_side[peer], fields.inbound),
                Leg::OutboundSend => (&regions.plane_side[peer], fields.outbound),
                Leg::OutboundReceive => (&regions.column_side[peer], fields.outbound),
            };
            cut(region, if peer == rank { 0 } else { fields }, most, peer, leg)
        };
        // Each rank starts with its neighbour, so that no rank is everyone's first target.
        let to_all = |leg| (1..size).flat_map(|shift| chunks((rank + shift) % size, leg)).collect();
        let [mut inbound, mut outbound]: [Vec<_>; 2] =
            [Leg::InboundSend, Leg::OutboundSend].map(to_all);
        inbound.sort_by_key(|chunk| chunk.planes.start);
        outbound.sort_by_key(|chunk| chunk.planes.end);

        let mut missing = vec![0; regions.plane_side[rank].planes];
        let mut peers = Vec::new();
        for peer in 0..size {
            let mut receives = VecDeque::from(chunks(peer, Leg::InboundReceive));
            receives
                .iter()
                .flat_map(|chunk| chunk.planes.clone())
                .for_each(|plane| missing[plane] += 1);
            receives.extend(chunks(peer, Leg::OutboundReceive));
            let unsent = vec![0; regions.column_side[peer].planes];
            peers.push(Peer { receives, open_receives: 0, unsent });
        }
        for chunk in &inbound {
            chunk.planes.clone().for_each(|plane| peers[chunk.peer].unsent[plane] += 1);
        }
        Self {
            in_flight: window.in_flight,
            sends: inbound.into_iter().chain(outbound).collect(),
            open_sends: 0,
            peers,
            to_look_at: (0..size).collect(),
            missing,
            computed: 0,
        }
    }

    /// Calls `compute` on each `batch` of planes in turn, as soon as they have arrived.
    pub fn run(
        mut self,
        mailbox: &mut Mailbox<Chunk>,
        batch: usize,
        mut compute: impl FnMut(&mut Mailbox<Chunk>, Range<usize>),
    ) {
        loop {
            self.start_transfers(mailbox);
            let mut finished = mailbox.poll();
            if finished.is_empty() {
                let next = self.computed..self.missing.len().min(self.computed + batch);
                if !next.is_empty() && self.missing[next.clone()].iter().all(|chunks| *chunks == 0)
                {
                    self.computed = next.end;
                    compute(mailbox, next);
                } else if next.is_empty() && mailbox.is_idle() {
                    return;
                } else {
                    finished = mailbox.wait();
                }
            }
            finished.into_iter().for_each(|chunk| self.account_for(chunk));
        }
    }

    fn start_transfers(&mut self, mailbox: &mut Mailbox<Chunk>) {
        for index in self.to_look_at.drain(..) {
            let peer = &mut self.peers[index];
            while let Some(chunk) = peer.receives.front()
                && peer.open_receives < self.in_flight
                && (chunk.leg == Leg::InboundReceive
                    || peer.unsent[chunk.planes.clone()].iter().all(|sends| *sends == 0))
            {
                mailbox.start(
                    Transfer::Receive { peer: index, blocks: chunk.blocks.clone() },
                    chunk.clone(),
                );
                peer.receives.pop_front();
                peer.open_receives += 1;
            }
        }
        while let Some(chunk) = self.sends.front()
            && self.open_sends < self.in_flight
            && (chunk.leg == Leg::InboundSend || chunk.planes.end <= self.computed)
        {
            mailbox.start(
                Transfer::Send { peer: chunk.peer, blocks: chunk.blocks.clone() },
                chunk.clone(),
            );
            self.sends.pop_front();
            self.open_sends += 1;
        }
    }

    fn account_for(&mut self, chunk: Chunk) {
        let peer = &mut self.peers[chunk.peer];
        match chunk.leg {
            Leg::InboundSend | Leg::OutboundSend => self.open_sends -= 1,
            Leg::InboundReceive | Leg::OutboundReceive => peer.open_receives -= 1,
        }
        match chunk.leg {
            Leg::InboundSend => chunk.planes.for_each(|plane| peer.unsent[plane] -= 1),
            Leg::InboundReceive => chunk.planes.for_each(|plane| self.missing[plane] -= 1),
            Leg::OutboundSend | Leg::OutboundReceive => {}
        }
        self.to_look_at.push(chunk.peer);
    }
}
