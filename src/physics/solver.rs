//! What the rest of the program asks of a solver, whether z is periodic or lies between walls.

use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2};

use super::{Clock, State, Statistics};
use crate::spectral::Exchange;
use crate::transpose::Strategy;

/// The most quantities in one call of [`Solver::fetch_planes`].
pub const FETCHED_AT_ONCE: usize = 4;

/// Fields count u, v, w, b. Planes count from the rank's first, and hold the grid's distinct points
/// as (z, x), contiguous in x. All ranks must make the same calls, but for those on single planes.
pub trait Solver {
    fn exchange(&self) -> &Exchange;

    fn set_strategy(&mut self, strategy: Strategy);

    fn state(&self) -> &Arc<State>;

    /// Only until the step is shared, and for its modes only before the first step.
    fn state_mut(&mut self) -> &mut State;

    /// Sets one field on one plane, for [`Self::expect_planes`]. It overwrites what was fetched
    /// under the same number on that plane, and nothing else.
    fn write_plane(&mut self, field: usize, plane: usize, points: ArrayView2<f64>);

    /// Says that every field is on the planes. Every rank must, even one that has none.
    fn expect_planes(&mut self);

    /// Makes such planes the state: truncated to the retained modes, free of divergence and true
    /// to the walls. The first call also transforms the body force, so it must precede any step.
    /// It is a call of its own because it is the first large exchange, and may stall.
    fn settle(&mut self);

    /// Forms the first stage's nonlinear term, which needs no dt.
    fn begin_step(&mut self) -> Rates;

    /// Takes a step of `dt`, which ends at `clock`.
    fn advance(&mut self, dt: f64, clock: Clock);

    /// Needs a [`Self::begin_step`] since the state last changed.
    fn statistics(&self) -> Statistics;

    /// Visits the modes that this rank stores.
    fn visit_modes(&mut self, visit: &mut dyn FnMut(&Mode));

    /// Brings quantities to the planes, for [`Self::read_plane`].
    fn fetch_planes(&mut self, quantities: &[Quantity]);

    /// Brings the pressure to the planes, as quantity 0. Its volume mean is zero.
    fn fetch_pressure(&mut self);

    /// `fetched` counts within the last fetch.
    fn read_plane(&mut self, fetched: usize, plane: usize, points: ArrayViewMut2<f64>);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    Field(usize),
    Derivative { field: usize, axis: usize },
    Vorticity(usize),
}

/// What limits the step on one rank. Both are infinite if a field is not finite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    /// The largest |u|/dx + |v|/dy + |w|/dz.
    pub advection: f64,
    /// An adaptive step is the CFL number over this.
    pub limit: f64,
}

impl Rates {
    /// `linear` is [`super::Problem::linear_rate`]. `acceleration` is the largest |b| or body
    /// force over the spacing: it bounds the step of a fluid that starts from rest, and the
    /// frequency of waves on a layering that b itself holds.
    pub(super) fn new(advection: f64, linear: f64, acceleration: f64) -> Self {
        Self { advection, limit: (advection + linear).max(acceleration.sqrt()) }
    }
}

/// One mode's share of volume means, its conjugate's included. Between walls, a mode is a
/// horizontal one with all its heights.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    /// Its periods across the box along each axis; between walls, none along z.
    pub waves: [isize; 3],
    /// Of half the square of each field.
    pub energy: [f64; 4],
    /// By molecular viscosity.
    pub dissipation: f64,
    /// The rate at which advection adds kinetic energy.
    pub transfer: f64,
}
