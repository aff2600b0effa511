//! The loop over steps.

use std::time::{Duration, Instant};

use super::meter::Meter;
use super::outputs::Outputs;
use super::slowness::Finding;
use super::stepping;
use super::stop::{Stop, StopWatch};
use super::vigil::Vigil;
use crate::case::Case;
use crate::error::Result;
use crate::output::Log;
use crate::physics::{Rates, Solver};
use crate::progress::Phase;
use crate::transport::Comm;

/// RK4 is stable up to 2 sqrt(2) on the imaginary axis, and the 2/3 rule keeps k dx < 2 pi / 3.
const STABLE_CFL: f64 = 1.35;

pub struct TimeLoop<'a> {
    pub comm: &'a Comm,
    pub case: &'a Case,
    pub solver: &'a mut dyn Solver,
    pub outputs: Outputs<'a>,
    pub stop_watch: StopWatch,
    pub vigil: Vigil<'a>,
    pub log: &'a mut Log,
}

pub enum Ending {
    Finished,
    Stopped(Stop),
    Slow(Finding),
}

/// The steps of this attempt, and the time they took without any output but the series.
#[derive(Default)]
pub struct Pace {
    pub steps: u32,
    total: Duration,
    last: Duration,
}

impl Pace {
    pub fn seconds_per_step(&self) -> Option<f64> {
        (self.steps > 0).then(|| self.total.as_secs_f64() / f64::from(self.steps))
    }
}

impl TimeLoop<'_> {
    /// However it ends without an error, the last step is in a checkpoint.
    pub fn run(mut self, pace: &mut Pace) -> Result<Ending> {
        let _phase = self.comm.progress().enter(Phase::Other);
        let mut meter =
            Meter::new(&self.case.time, &self.solver.state().clock, self.comm.is_root(), self.log);
        let outcome = self.take_steps(&mut meter, pace);
        meter.finish(self.log);
        outcome
    }

    fn take_steps(&mut self, meter: &mut Meter, pace: &mut Pace) -> Result<Ending> {
        let Self { comm, case, solver, outputs, stop_watch, vigil, log } = self;
        let (mut step_start, mut warned, mut last_rate) = (Instant::now(), false, 0.0);
        loop {
            let clock = solver.state().clock;
            vigil.complete_step(*solver);
            // Before the first stage, which a fetch would throw away.
            let measuring = outputs.diagnostics.measure(*solver);
            vigil.excuse(measuring);
            step_start += measuring;
            let Rates { advection, limit } = solver.begin_step();
            // Before the first step, the stage just done is a quarter of one.
            let step_cost = if pace.steps == 0 {
                4 * step_start.elapsed()
            } else {
                step_start.elapsed().max(pace.last)
            };
            let stop = stop_watch.poll(2 * (step_cost + outputs.cost()));
            let overdue = outputs.checkpoint_is_overdue(&clock);
            let [seconds, waiting] = vigil.measure();
            // The one reduction of a step. It also proves that every rank holds this step, so
            // that the one before may be overwritten.
            let [advection, rate, stop, overdue, seconds, waiting] = comm.max([
                advection,
                limit,
                Stop::encode(stop),
                f64::from(overdue),
                seconds,
                waiting,
            ]);
            vigil.post.vault.release_older();
            let stop = Stop::decode(stop);

            let next = stepping::next_step(case, *solver, rate)?;
            let cfl = next.dt * advection;
            if cfl > STABLE_CFL && !std::mem::replace(&mut warned, true) {
                log.warn(
                    clock.step,
                    format!("cfl is {cfl:.2}; above {STABLE_CFL}, steps may be unstable"),
                );
            }
            outputs.checkpoints.hold_pruning =
                rate > std::mem::replace(&mut last_rate, rate) && cfl > STABLE_CFL;
            outputs.diagnostics.write_series(*solver, &next, cfl, log)?;
            if pace.steps > 0 {
                pace.last = step_start.elapsed();
                pace.total += pace.last;
            }
            meter.update(&clock, &next, cfl, log);
            let is_over = case.time.is_over(&clock);
            let goes_on = pace.steps > 0 && stop.is_none() && !is_over;
            let slow = goes_on.then(|| vigil.judge_pace([seconds, waiting], *solver)).flatten();
            let ending = slow
                .map(Ending::Slow)
                .or(is_over.then_some(Ending::Finished))
                .or(stop.map(Ending::Stopped));
            let precaution = vigil.memory.precautions.is_due(pace.steps.into());
            outputs.write_state(*solver, ending.is_some() || overdue > 0.0 || precaution, log)?;
            if let Some(ending) = ending {
                stop.inspect(|stop| stop_watch.honour(*stop));
                return Ok(ending);
            }
            step_start = Instant::now();
            pace.steps += 1;
            vigil.begin_step(clock.step, outputs);
            stepping::advance(case, *solver, &next);
            outputs.diagnostics.hand_on(solver.state_mut());
        }
    }
}
