//! The Boussinesq equations, in a periodic box or between walls. Nothing here knows of MPI.

mod equations;
mod periodic;
mod solver;
mod state;
mod statistics;

pub use equations::*;
pub use solver::{FETCHED_AT_ONCE, Mode, Quantity, Rates, Solver};
pub use state::{Clock, Ledger, State};
pub use statistics::Statistics;

use crate::error::Result;
use crate::grid::Grid;
use crate::layout::Layout;
use crate::simd::InstructionSet;
use crate::transport::Comm;
use crate::transpose::Fields;

/// What a solver is built for.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub grid: &'a Grid,
    pub equations: &'a Equations,
}

impl Problem<'_> {
    /// Starts from rest. Makes no call to other ranks.
    pub fn solver(self, comm: &Comm, instructions: InstructionSet) -> Result<Box<dyn Solver>> {
        Ok(Box::new(periodic::Periodic::new(comm, self, instructions)?))
    }

    /// What one stage exchanges.
    pub fn exchanged(self) -> Fields {
        periodic::exchanged(self.equations)
    }

    /// The names of the fields in a [`State`].
    pub fn stored_fields(self) -> &'static [&'static str] {
        self.equations.fields()
    }

    /// The solver's arrays on one rank.
    pub fn estimate_bytes(self, layout: &Layout, rank: usize) -> f64 {
        periodic::estimate_bytes(self, layout, rank)
    }
}

/// The Taylor-Green vortex, with one period across the box in each direction:
/// u = sin x cos y cos z, v = -cos x sin y cos z, w = 0.
pub fn taylor_green(grid: &Grid, component: usize) -> Formula {
    let [kx, ky, kz] = [0, 1, 2].map(|axis| grid.wavenumber(axis, 1));
    Formula::new(move |x, y, z| match component {
        0 => (kx * x).sin() * (ky * y).cos() * (kz * z).cos(),
        1 => -(kx * x).cos() * (ky * y).sin() * (kz * z).cos(),
        _ => 0.0,
    })
}
