//! A case and its solver, and the way from one step to the next.
//!
//! A step is [`Stepper::begin_step`], a reduction of the rates, [`Stepper::choose_step`] and
//! [`Stepper::advance`]. The reduction is the caller's, which can so send more with it.

use super::blow_up::{self, BlowUpWatch};
use super::formula_limits::FormulaLimiter;
use super::initial::{self, UnfinishedStart};
use super::landing::{Step, step_within};
use super::particles;
use super::step_length::StepLimiter;
use crate::case::schedule::reached;
use crate::case::{Case, Stepping};
use crate::core::error::{Error, Result};
use crate::core::simd::InstructionSet;
use crate::flows::{Preset, add_noise, preset_of};
use crate::io::checkpoint::{Checkpoint, SavedStep, SavedValues};
use crate::parallel::progress::Phase;
use crate::parallel::transport::Comm;
use crate::parallel::transpose::{Strategy, tune};
use crate::solver::{Clock, Rates, Solver};
use crate::spectral::common_instructions;

/// All ranks make the same calls, and get the same results.
pub struct Stepper {
    comm: Comm,
    case: Case,
    solver: Box<dyn Solver>,
    preset: Option<Box<dyn Preset>>,
    limiter: StepLimiter,
    formula_limiter: FormulaLimiter,
    watch: BlowUpWatch,
    /// Of a fresh start, until [`Self::finish_start`].
    unfinished: Option<UnfinishedStart>,
}

/// A step that has been chosen. Nothing changes until it is taken.
pub struct NextStep {
    pub dt: f64,
    /// After it.
    pub clock: Clock,
    pub cfl: f64,
    /// Why a blow-up may begin here, or have begun.
    pub risk: Option<String>,
    limiter: StepLimiter,
    formula_limiter: FormulaLimiter,
    watch: BlowUpWatch,
}

impl Stepper {
    /// From the case's initial field, as far as it takes to refuse a bad one.
    pub fn new(comm: &Comm, case: &Case, threads: usize, log: &mut Vec<String>) -> Result<Self> {
        log.extend(initial::check_terms(comm, case)?);
        let mut stepper = Self::at_rest(comm, case, threads, None)?;
        stepper.solver.state_mut().particles = particles::place(comm, case, None)?;
        let unfinished = initial::set_initial_state(comm, case, &mut *stepper.solver, log)?;
        Ok(Self { unfinished: Some(unfinished), ..stepper })
    }

    /// It goes on with the checkpoint's instruction set if all ranks have it.
    pub fn restore(
        comm: &Comm,
        case: &Case,
        threads: usize,
        checkpoint: &Checkpoint,
    ) -> Result<Self> {
        let Checkpoint { contents, values, .. } = checkpoint;
        initial::check_checkpoint(comm, case, checkpoint)?;
        let mut stepper = Self::at_rest(comm, case, threads, Some(contents.instructions))?;
        let state = stepper.solver.state_mut();
        state.clock = contents.clock;
        comm.agree(checkpoint.load(&mut state.modes))?;
        state.particles = particles::place(comm, case, Some(checkpoint))?;
        Ok(stepper.with_values(values))
    }

    /// As from a checkpoint of an earlier step. It keeps nothing of the solver but its settings,
    /// and frees that first.
    pub fn back_at(self, step: &SavedStep) -> Result<Self> {
        let Self { comm, case, solver, .. } = self;
        let threads = solver.exchange().team.size();
        let instructions = solver.exchange().instructions;
        let strategy = solver.exchange().strategy();
        drop(solver);
        let mut stepper = Self::at_rest(&comm, &case, threads, Some(instructions))?;
        stepper.solver.set_strategy(strategy);
        let state = stepper.solver.state_mut();
        state.clock = step.state.clock;
        state.modes.bytes_mut().copy_from_slice(step.state.modes.bytes());
        state.particles.clone_from(&step.state.particles);
        Ok(stepper.with_values(&step.values))
    }

    fn with_values(self, values: &SavedValues) -> Self {
        Self {
            limiter: StepLimiter::restore(values),
            formula_limiter: FormulaLimiter::restore(values),
            watch: BlowUpWatch::restore(values),
            ..self
        }
    }

    fn at_rest(
        comm: &Comm,
        case: &Case,
        threads: usize,
        preferred: Option<InstructionSet>,
    ) -> Result<Self> {
        comm.set_checksums(case.parallel.checksums);
        let solver = case.problem().solver(comm, common_instructions(comm, preferred), threads);
        let about_grid = |error| Error::input(format!("{}: {error}", case.locate("grid.points")));
        let mut solver = comm.agree(solver.map_err(about_grid))?;
        solver.set_strategy(case.parallel.cautious_strategy());
        Ok(Self {
            comm: comm.clone(),
            case: case.clone(),
            solver,
            preset: preset_of(case),
            limiter: StepLimiter::default(),
            formula_limiter: FormulaLimiter::default(),
            watch: BlowUpWatch::default(),
            unfinished: None,
        })
    }

    /// Must precede the first step. It is a call of its own because it has the first large
    /// exchanges, which may stall. Gives lines for the log.
    pub fn finish_start(&mut self) -> Result<Vec<String>> {
        let Self { comm, case, solver, preset, .. } = self;
        let Some(unfinished) = self.unfinished.take() else {
            solver.project_state();
            self.release_particles();
            return Ok(Vec::new());
        };
        preset.iter().try_for_each(|preset| preset.start(comm, case, &mut **solver))?;
        let mut lines = unfinished.finish(comm, case, &mut **solver);
        lines.extend(self.complete_once_released());
        self.release_particles();
        Ok(lines)
    }

    /// Times a stage with each candidate, after `announce`. Gives their seconds, fastest first.
    pub fn time_strategies(
        &mut self,
        candidates: &[Strategy],
        announce: impl Fn(Strategy),
    ) -> Vec<(Strategy, f64)> {
        let _phase = self.comm.progress().enter(Phase::Tuning);
        announce(candidates[0]);
        self.solver.set_strategy(candidates[0]);
        // Each rehearsal takes the fluxes of the one before. A short step keeps them the flow's own.
        let dt = self.begin_short_step();
        tune(&self.comm, candidates, |strategy| {
            announce(strategy);
            self.solver.set_strategy(strategy);
            self.solver.rehearse_stage(dt);
        })
    }

    /// Begins a step that is only to be timed. Gives a dt in which the flow hardly changes.
    pub fn begin_short_step(&mut self) -> f64 {
        let rates = self.solver.begin_step().largest(&self.comm);
        1e-3 * rates.stable_step(self.solver.linear_rates()).min(1.0)
    }

    /// The part of a step that needs no dt. Gives this rank's rates.
    pub fn begin_step(&mut self) -> Rates {
        self.solver.begin_step()
    }

    /// `rates` are the largest of all ranks'. Fails if the flow has blown up.
    pub fn choose_step(&self, rates: &Rates) -> Result<NextStep> {
        let case = &self.case;
        let solver = self.solver();
        let clock = &self.clock();
        if rates.fastest.is_infinite() {
            blow_up::check_formulas(&self.comm, case, solver)?;
            blow_up::check_single_range(case, clock)?;
        }
        // The fourth power also catches a velocity whose squares are about to overflow.
        blow_up::check_is_finite(clock, "the velocity", rates.fastest.powi(4))?;
        let release = self.release_ahead();
        let (watch, risk) = match release {
            Some(_) => (BlowUpWatch::default(), None),
            None => self.watch.look(case, solver, rates.stable_step(solver.linear_rates()))?,
        };
        let mut limiter = StepLimiter::default();
        let mut formula_limiter = FormulaLimiter::default();
        let Step { dt, clock } = match case.time.stepping {
            Stepping::Fixed { dt } => Step { dt, clock: clock.after(dt) },
            Stepping::Adaptive { cfl, dt_max, dt_min } => {
                let has_jumped = self.formula_limiter.has_crossed_a_jump();
                let mut dt;
                (dt, limiter) = self.limiter.longest(
                    case.problem(),
                    solver,
                    rates,
                    [cfl, dt_min, dt_max],
                    has_jumped,
                );
                (dt, formula_limiter) =
                    self.formula_limiter.longest(&self.comm, case, solver, [dt, cfl, dt_min]);
                blow_up::check_step(clock, dt, dt_min)?;
                step_within(&case.time, clock, dt, case.output.fields.as_ref(), release)
            }
        };
        Ok(NextStep { dt, clock, cfl: dt * rates.advection, risk, limiter, formula_limiter, watch })
    }

    pub fn advance(&mut self, next: NextStep) {
        let preset = self.preset.as_deref().filter(|_| self.release_ahead().is_some());
        self.solver.advance(next.dt, next.clock);
        self.limiter = next.limiter;
        self.formula_limiter = next.formula_limiter;
        self.watch = next.watch;
        if let Some(preset) = preset {
            preset.after_step(&self.comm, &self.case, &mut *self.solver);
            self.complete_once_released();
        }
        self.release_particles();
    }

    /// Those whose time has come. They too wait while a preset holds the flow.
    fn release_particles(&mut self) {
        if self.release_ahead().is_none() {
            particles::release(&self.case, &mut *self.solver);
        }
    }

    /// For when the fields have been changed: particles that have not moved yet start with them.
    pub fn release_particles_again(&mut self) {
        if self.release_ahead().is_none() {
            particles::release_again(&self.case, &mut *self.solver);
        }
    }

    /// While a preset holds the flow, the time at which it lets go.
    fn release_ahead(&self) -> Option<f64> {
        let release = self.preset.as_ref()?.release_time();
        (!reached(self.clock().time, release)).then_some(release)
    }

    /// Adds the formulas of the fields' tables, `initial.add` and the noise, which a preset's hold
    /// would remove. Gives lines for the log.
    fn complete_once_released(&mut self) -> Vec<String> {
        if self.release_ahead().is_some() {
            return Vec::new();
        }
        let mut lines = initial::apply_table_formulas(&self.comm, &self.case, &mut *self.solver);
        lines.extend(initial::add_formulas(&self.case, &mut *self.solver));
        add_noise(&mut *self.solver, &self.case);
        lines.extend(initial::warn_if_unseeded(&self.case.model, &*self.solver));
        lines
    }

    /// Sets its own entries, as a checkpoint of the current step is to hold them.
    pub fn save(&self, values: &mut SavedValues) {
        self.limiter.save(values);
        self.formula_limiter.save(values);
        self.watch.save(values);
    }

    /// For when the fields have been changed, so that earlier steps say nothing
    /// of the next.
    pub fn forget_earlier_steps(&mut self) {
        self.limiter = StepLimiter::default();
        self.formula_limiter = FormulaLimiter::default();
        self.watch = BlowUpWatch::default();
    }

    /// The same, for when a checkpoint goes on under other equations.
    pub fn note_other_equations(&mut self) {
        self.forget_earlier_steps();
        self.formula_limiter = FormulaLimiter::after_change(&self.case, self.clock().time);
    }

    /// The last step known to precede any blow-up, and the one that will be if all goes well. None
    /// if no step is in doubt.
    pub fn sound_steps(&self) -> Option<[u64; 2]> {
        self.watch.sound_steps()
    }

    pub fn clock(&self) -> Clock {
        self.solver.state().clock
    }

    pub fn is_over(&self) -> bool {
        self.case.time.is_over(&self.clock())
    }

    pub fn solver(&self) -> &dyn Solver {
        &*self.solver
    }

    pub fn solver_mut(&mut self) -> &mut dyn Solver {
        &mut *self.solver
    }
}
