//! The Boussinesq equations, in a periodic box or between walls. Nothing here knows of MPI.

mod equations;
mod periodic;
mod solver;
mod state;
mod statistics;
mod walls;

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
        Ok(match &self.grid.elements {
            None => Box::new(periodic::Periodic::new(comm, self, instructions)?),
            Some(elements) => Box::new(walls::BetweenWalls::new(
                comm,
                self,
                elements,
                instructions,
                Default::default(),
            )?),
        })
    }

    /// What one stage exchanges.
    pub fn exchanged(self) -> Fields {
        match self.grid.elements {
            None => periodic::exchanged(self.equations),
            Some(_) => walls::exchanged(self.equations),
        }
    }

    /// The names of the fields in a [`State`].
    pub fn stored_fields(self) -> &'static [&'static str] {
        let fields = self.equations.fields();
        match self.grid.elements {
            None => fields,
            Some(_) => &walls::STORED[..fields.len() - 1],
        }
    }

    /// The solver's arrays on one rank.
    pub fn estimate_bytes(self, layout: &Layout, rank: usize) -> f64 {
        match &self.grid.elements {
            None => periodic::estimate_bytes(self, layout, rank),
            Some(elements) => walls::estimate_bytes(self, elements, layout, rank, 1),
        }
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
