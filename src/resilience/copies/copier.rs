//! Renews the ranks' copies, in an order that always leaves a whole set.
//!
//! 1. Each rank sends its state to its partner, who stores it beside the old one.
//! 2. Once all have, each writes over its own copy. That waits for no other host.
//! 3. Once all have, the partners remove the old ones.
//!
//! The third copy, which exists from 1 to 3, has the memory of the solver's step before.
//! On a single host, the new own copy is written beside the old.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use super::format::{Checker, Header};
use super::partners::{partners, senders};
use super::room::{self, RankMemory};
use super::store::{CopyName, Store};
use crate::case::Case;
use crate::core::block::Block;
use crate::core::error::{Error, Kind, OnFile, Result};
use crate::core::sys::process::host_name;
use crate::estimate::rank_bytes;
use crate::io::checkpoint::SavedStep;
use crate::parallel::transport::{Comm, Mailbox, Transfer};
use crate::resilience::directory::{Lease, Log};
use crate::resilience::outputs::writer::Outputs;
use crate::solver::{Particles, Solver};

/// It leaves room below 20 for the step under way, and for a copy that must be sent again.
pub const STEPS_BETWEEN_COPIES: u64 = 16;

/// A piece stays in cache from its arrival until it is stored, and adds little to the memory. With
/// its header it is under 64 KiB, which Open MPI sends over TCP without first asking the receiver.
const LARGEST_PIECE: usize = 63 << 10;

/// All ranks make the same calls.
pub struct Copier {
    comm: Comm,
    lease: Lease,
    store: Store,
    /// Shows other jobs that the store is in use.
    handle: Option<File>,
    partner: Option<usize>,
    /// The ranks whose copies this one holds, with the bytes of their modes.
    senders: Vec<(usize, usize)>,
    piece_blocks: usize,
    /// The step of the copies in the store.
    stored: Option<u64>,
    /// None once the run goes on without copies.
    due: Option<u64>,
}

/// A copy that is arriving.
struct Arrival {
    sender: usize,
    length: usize,
    file: io::Result<File>,
    checker: Checker,
}

impl Copier {
    /// Says so if there is no room.
    pub fn start(
        case: &Case,
        solver: &dyn Solver,
        hosts: &[String],
        lease: &Lease,
        store: &Store,
        log: &mut Log,
    ) -> Self {
        let exchange = solver.exchange();
        let comm = &exchange.comm;
        let rank = comm.rank();
        let state = solver.state();
        let estimate = rank_bytes(case, exchange.layout, exchange.team.size())(rank);
        let particles = state.particles.iter().map(|it| it.ids.len() * Particles::bytes_each(true));
        let all =
            comm.gather(RankMemory::own(state.modes.bytes().len(), particles.sum(), estimate));
        let partners = partners(hosts);
        let window = case.parallel.cautious_strategy().window();
        let piece = window.map_or(LARGEST_PIECE, |window| window.chunk_size.min(LARGEST_PIECE));
        let with_bytes = |sender: usize| (sender, all[sender].modes);
        let mut copier = Self {
            comm: comm.clone(),
            lease: lease.clone(),
            store: store.clone(),
            handle: None,
            partner: partners.get(rank).copied(),
            senders: senders(&partners, rank).into_iter().map(with_bytes).collect(),
            piece_blocks: piece / Block::BYTES,
            stored: None,
            due: Some(state.clock.step + STEPS_BETWEEN_COPIES),
        };
        let parent = store.folder.parent().unwrap_or(Path::new("/"));
        if let Err(error) = copier.agree(room::check(parent, &all, hosts, &partners, rank)) {
            copier.give_up(state.clock.step, &error, log);
        }
        copier
    }

    /// Call it once all ranks hold `saved`, and have found it sound. It fails only if a table does.
    pub fn copy_if_due(
        &mut self,
        saved: &SavedStep,
        solver: &mut dyn Solver,
        outputs: &Outputs,
        log: &mut Log,
    ) -> Result<()> {
        let clock = saved.state.clock;
        if self.due.is_none_or(|due| clock.step < due) {
            return Ok(());
        }
        let mut rows = Vec::new();
        // A single host takes its rows with it only if it takes the copies too.
        if self.partner.is_some() {
            solver.free_spare();
            rows = self.comm.agree(outputs.unsynced_rows())?;
        }
        let header = Header {
            store: self.store.name.clone(),
            rank: self.comm.rank(),
            ranks: self.comm.size(),
            contents: outputs.checkpoints.template.of_state(&saved.state),
            values: if self.comm.is_root() { saved.values.clone() } else { Default::default() },
            rows,
        };
        match self.renew(clock.step, &header.encode(&saved.state), saved.state.modes.bytes()) {
            Ok(()) => {
                self.stored.replace(clock.step).inspect(|old| self.retire(*old));
                self.due = Some(clock.step + STEPS_BETWEEN_COPIES);
            }
            // The old set is whole, and the next step tries again.
            Err(error) if error.kind == Kind::Transport => {
                self.remove_step(clock.step);
                if self.due == Some(clock.step) {
                    log.warn(clock.step, error);
                }
            }
            Err(error) => self.give_up(clock.step, &error, log),
        }
        Ok(())
    }

    fn renew(&mut self, step: u64, header: &[u8], state: &[u8]) -> Result<()> {
        let header_lengths = self.comm.gather(header.len());

        // Anew each time, since a site's cleaner may have removed the folder.
        let created = self.store.create(&self.lease).cannot("use", &self.store.folder);
        self.handle = Some(self.agree(created)?);
        let own = |step| CopyName { step, rank: self.comm.rank(), is_own: true };
        if let Some(partner) = self.partner {
            let arrival = |&(sender, bytes): &(usize, usize)| Arrival {
                sender,
                length: header_lengths[sender] + bytes,
                file: self.store.open_to_write(CopyName { step, rank: sender, is_own: false }),
                checker: Checker::default(),
            };
            let arrivals = self.senders.iter().map(arrival).collect();
            self.agree(self.exchange(partner, header, state, arrivals))?;
            let path = |step| self.store.path(own(step));
            let _ = self.stored.map(|old| fs::rename(path(old), path(step)));
        } else {
            let _ = fs::rename(self.store.retired(self.comm.rank()), self.store.path(own(step)));
        }
        let written = self.store.open_to_write(own(step)).and_then(|mut file| {
            file.write_all(header)?;
            file.write_all(state)?;
            file.set_len((header.len() + state.len()) as u64)
        });
        self.agree(written.cannot("write to", &self.store.folder))
    }

    /// A rank that cannot store a copy still takes all its pieces, or the sender would wait.
    fn exchange(
        &self,
        partner: usize,
        header: &[u8],
        state: &[u8],
        mut arrivals: Vec<Arrival>,
    ) -> Result<()> {
        let length = header.len() + state.len();
        let longest = arrivals.iter().map(|arrival| arrival.length).fold(length, usize::max);
        let most = self.piece_blocks.min(longest / Block::BYTES);
        let mut mailbox = Mailbox::new(&self.comm, vec![Block::ZERO; most * (1 + arrivals.len())]);
        let mut outgoing = header.chain(state);
        for round in 0..(longest / Block::BYTES).div_ceil(most) {
            let piece = |slot: usize, length: usize| {
                let count = (length / Block::BYTES).saturating_sub(round * most).min(most);
                (count > 0).then(|| slot * most..slot * most + count)
            };
            for (slot, arrival) in arrivals.iter().enumerate() {
                if let Some(blocks) = piece(1 + slot, arrival.length) {
                    mailbox.start(Transfer::Receive { peer: arrival.sender, blocks }, ());
                }
            }
            if let Some(blocks) = piece(0, length) {
                let room = mailbox.slices(std::slice::from_ref(&blocks)).remove(0);
                outgoing.read_exact(bytemuck::cast_slice_mut(room)).expect("a piece is left");
                mailbox.start(Transfer::send_in_sequence(partner, blocks, round), ());
            }
            mailbox.wait_for_all();
            for (slot, Arrival { length, file, checker, .. }) in arrivals.iter_mut().enumerate() {
                let Some(blocks) = piece(1 + slot, *length) else { continue };
                let bytes = bytemuck::cast_slice(mailbox.read(blocks));
                checker.add(bytes);
                if let Ok(Err(error)) = file.as_mut().map(|file| file.write_all(bytes)) {
                    *file = Err(error);
                }
            }
        }
        let damaged = arrivals.iter().filter(|arrival| !arrival.checker.is_sound());
        damaged.for_each(|arrival| self.comm.note_damage(arrival.sender));
        arrivals.into_iter().try_for_each(|Arrival { sender, file, checker, .. }| {
            file.cannot("write to", &self.store.folder)?;
            let rank = self.comm.rank();
            let problem = format!(
                "a copy of the state was damaged between ranks {sender} and {rank}, and is sent again"
            );
            if checker.is_sound() { Ok(()) } else { Err(Error::new(Kind::Transport, problem)) }
        })
    }

    /// Adds the host to an error.
    fn agree<T>(&self, result: Result<T>) -> Result<T> {
        let on_host = |error: Error| Error::new(error.kind, format!("on {}, {error}", host_name()));
        self.comm.agree(result.map_err(on_host))
    }

    /// A single host has room to keep the file, and writing over one takes half the time.
    fn retire(&self, step: u64) {
        let rank = self.comm.rank();
        if self.partner.is_none() {
            let own = self.store.path(CopyName { step, rank, is_own: true });
            let _ = fs::rename(own, self.store.retired(rank));
        }
        self.remove_step(step);
    }

    fn remove_step(&self, step: u64) {
        let held = self.senders.iter().map(|(sender, _)| (*sender, false));
        for (rank, is_own) in held.chain([(self.comm.rank(), true)]) {
            let _ = fs::remove_file(self.store.path(CopyName { step, rank, is_own }));
        }
    }

    fn give_up(&mut self, step: u64, cause: &Error, log: &mut Log) {
        self.due = None;
        self.store.remove();
        let cost = "so a dead rank costs all since the last checkpoint";
        log.warn(step, format!("going on without copies of the state in memory, {cost}: {cause}"));
    }
}
