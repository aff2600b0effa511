//! Chooses a step and takes it.

use super::initial::wake;
use super::timestep::Step;
use crate::case::Case;
use crate::error::Result;
use crate::physics::{Clock, Solver};

/// `rate` is the largest of the ranks' [`crate::physics::Rates::limit`].
pub fn next_step(case: &Case, clock: &Clock, rate: f64) -> Result<Step> {
    let release = wake::relaxing(case, clock.time).map(|wake| wake.start);
    case.time.next_step(clock, rate, case.output.fields.as_ref(), release)
}

pub fn advance(case: &Case, solver: &mut dyn Solver, step: &Step) {
    solver.advance(step.dt, step.clock);
    if let Some(wake) = wake::relaxing(case, step.clock.previous_time) {
        wake.profiles.hold(solver, case.problem());
        super::initial::add_noise_unless_relaxing(case, solver);
    }
}
