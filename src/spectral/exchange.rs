//! What the periodic transform and the one between walls have in common.

use crate::error::Result;
use crate::layout::Layout;
use crate::simd::InstructionSet;
use crate::transport::Comm;
use crate::transpose::{Strategy, Transposer};

pub struct Exchange {
    pub comm: Comm,
    pub layout: Layout,
    pub instructions: InstructionSet,
    pub(super) transposer: Transposer,
}

impl Exchange {
    /// Has room for `fields` fields.
    pub(super) fn new(
        comm: &Comm,
        layout: Layout,
        fields: usize,
        instructions: InstructionSet,
    ) -> Result<Self> {
        let transposer = Transposer::new(comm, &layout, fields, Strategy::Alltoall)?;
        Ok(Self { comm: comm.clone(), layout, instructions, transposer })
    }

    pub fn strategy(&self) -> Strategy {
        self.transposer.strategy
    }

    /// A pipelined strategy's chunk size bounds all other messages too.
    pub fn set_strategy(&mut self, strategy: Strategy) {
        self.transposer.strategy = strategy;
        self.comm.limit_messages(strategy.window().map(|window| window.chunk_size));
    }

    /// The indices in y of this rank's planes.
    pub fn planes(&self) -> std::ops::Range<usize> {
        self.layout.planes(self.comm.rank())
    }
}
