//! Chooses a step and takes it.

use super::timestep::Step;
use crate::case::Case;
use crate::error::Result;
use crate::physics::{Clock, Solver};

/// `rate` is the largest of the ranks' [`crate::physics::Rates::limit`].
pub fn next_step(case: &Case, clock: &Clock, rate: f64) -> Result<Step> {
    case.time.next_step(clock, rate, case.output.fields.as_ref())
}

pub fn advance(_case: &Case, solver: &mut dyn Solver, step: &Step) {
    solver.advance(step.dt, step.clock);
}
