//! Chooses a step and takes it.

use super::initial::wake;
use super::timestep::Step;
use crate::case::{Case, Stepping};
use crate::error::Result;
use crate::physics::{Solver, Statistics};

/// `rate` is the largest of the ranks' [`crate::physics::Rates::limit`].
pub fn next_step(case: &Case, solver: &dyn Solver, rate: f64) -> Result<Step> {
    let clock = &solver.state().clock;
    let release = wake::relaxing(case, clock.time).map(|wake| wake.start);
    let adapts = matches!(case.time.stepping, Stepping::Adaptive { .. });
    // Where advection is the faster even at the finest scale, there is no need to measure.
    let fastest =
        case.problem().fastest_inexact_decay().filter(|fastest| adapts && *fastest > rate);
    let rate = fastest
        .map_or(rate, |fastest| rate.max(decay_rate(&solver.statistics()).unwrap_or(fastest)));
    case.time.next_step(clock, rate, case.output.fields.as_ref(), release)
}

/// Of the amplitude of u or b, whichever diffuses faster. None for a fluid at rest.
fn decay_rate(means: &Statistics) -> Option<f64> {
    let fields = [
        (means.dissipation, 2.0 * means.kinetic_energy),
        (means.buoyancy_dissipation, means.buoyancy_squared),
    ];
    let stirred = fields.into_iter().filter(|(_, square)| *square > 0.0);
    stirred.map(|(loss, square)| loss / square).reduce(f64::max)
}

pub fn advance(case: &Case, solver: &mut dyn Solver, step: &Step) {
    solver.advance(step.dt, step.clock);
    if let Some(wake) = wake::relaxing(case, step.clock.previous_time) {
        wake.profiles.hold(solver, case.problem());
        super::initial::add_noise_unless_relaxing(case, solver);
    }
}
