//! A rank's handle on a group of ranks.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::num::Wrapping;
use std::rc::Rc;
use std::time::Instant;

use super::Transport;
use crate::core::block::Block;
use crate::core::error::{Error, Kind};
use crate::parallel::progress::Progress;

/// Its collectives are in `collectives.rs`, and `damage.rs` says how it checks them.
#[derive(Clone)]
pub struct Comm(pub(super) Rc<CommState>);

pub(super) struct CommState {
    pub transport: Rc<dyn Transport>,
    pub progress: Progress,
    pub next_ticket: Cell<u64>,
    pub largest_message: Cell<Option<usize>>,
    /// Until then, other processes are taken to compete for this rank's core.
    pub crowded_until: Cell<Option<Instant>>,
    /// Those of collectives, by sender and receiver.
    pub message_counts: RefCell<BTreeMap<[usize; 2], u64>>,
    pub has_checksums: Cell<bool>,
    pub sums: RefCell<TransposedSums>,
    pub is_damage_caught: Cell<bool>,
    /// As in [`Damage`].
    pub made_good: RefCell<BTreeSet<[usize; 2]>>,
    pub flips_a_bit: Cell<bool>,
}

/// The checksums of all that transposes have moved.
#[derive(Default)]
pub(super) struct TransposedSums {
    /// Sent, and received.
    pub by_peer: Vec<[Wrapping<u64>; 2]>,
    /// All that were sent, less all that were received.
    pub balance: Wrapping<u64>,
    /// Whether any have come since the last reduction. It is the same on all ranks.
    pub are_unchecked: bool,
}

/// The sender and the receiver of each damaged message.
#[derive(Clone, Debug, PartialEq)]
pub struct Damage(pub Vec<[usize; 2]>);

impl Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some([sender, receiver]) = self.0.first() else { return Ok(()) };
        write!(formatter, "a message from rank {sender} to rank {receiver} arrived damaged")?;
        formatter.write_str(if self.0.len() > 1 { ", as did others" } else { "" })
    }
}

impl From<Damage> for Error {
    fn from(damage: Damage) -> Self {
        Self::new(Kind::Transport, damage.to_string())
    }
}

impl Comm {
    pub fn new(transport: Rc<dyn Transport>, progress: Progress) -> Self {
        Self(Rc::new(CommState {
            transport,
            progress,
            next_ticket: Cell::new(0),
            largest_message: Cell::new(None),
            crowded_until: Cell::new(None),
            message_counts: RefCell::default(),
            has_checksums: Cell::new(true),
            sums: RefCell::default(),
            is_damage_caught: Cell::new(false),
            made_good: RefCell::default(),
            flips_a_bit: Cell::new(false),
        }))
    }

    pub fn rank(&self) -> usize {
        self.0.transport.rank()
    }

    pub fn size(&self) -> usize {
        self.0.transport.size()
    }

    pub fn is_root(&self) -> bool {
        self.rank() == 0
    }

    pub fn progress(&self) -> &Progress {
        &self.0.progress
    }

    pub(super) fn most_blocks(&self) -> usize {
        self.0.largest_message.get().unwrap_or(usize::MAX) / Block::BYTES
    }

    /// Cuts the messages of broadcasts, gathers and reductions to this many bytes. All ranks
    /// must set the same limit at the same point.
    pub fn limit_messages(&self, bytes: Option<usize>) {
        self.0.largest_message.set(bytes);
    }

    /// For the transposers that are made from now on. All ranks must choose the same.
    pub fn set_checksums(&self, are_wanted: bool) {
        self.0.has_checksums.set(are_wanted);
    }

    pub fn has_checksums(&self) -> bool {
        self.0.has_checksums.get()
    }

    /// Adds a checksum for each peer. All ranks must do so at the same point, and between two
    /// reductions must count both ends of a message.
    pub fn count_sums(&self, are_sent: bool, sums: impl Iterator<Item = u64>) {
        let mut own = self.0.sums.borrow_mut();
        own.by_peer.resize(self.size(), Default::default());
        for (peer, sum) in sums.map(Wrapping).enumerate() {
            own.by_peer[peer][usize::from(!are_sent)] += sum;
            own.balance += if are_sent { sum } else { -sum };
        }
        own.are_unchecked = true;
    }

    /// Those of all ranks, from one point of the program, add up to zero if nothing was damaged.
    pub fn balance(&self) -> Wrapping<u64> {
        self.0.sums.borrow().balance
    }

    /// Of a message from `sender` that this rank has found damaged, and has not used.
    pub fn note_damage(&self, sender: usize) {
        self.0.made_good.borrow_mut().insert([sender, self.rank()]);
    }

    /// For a drill: flips a bit of the next message of a transpose, after it has been summed.
    pub fn damage_next_transpose(&self) {
        self.0.flips_a_bit.set(true);
    }

    /// For damage that the ranks cannot get past. It leaves the end of the job to the watchdog, or
    /// to a panic if there is none.
    pub fn give_up(&self, damage: Damage) -> ! {
        assert!(self.progress().is_watched(), "{damage}, and the ranks cannot go on");
        self.progress().give_up(damage.0);
        loop {
            std::thread::park();
        }
    }
}
