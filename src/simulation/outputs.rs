//! Decides what each step writes, and brings the directory back to a resumed step.

use std::fs;
use std::time::Duration;

use super::checkpoints::Checkpoints;
use super::origin::Origin;
use super::snapshots::Snapshots;
use super::timestep::Step;
use crate::case::{Case, Every, Schedule};
use crate::error::{OnFile, Result};
use crate::output::{Lease, Log, Row, Series, events, steps_in};
use crate::physics::{Clock, Solver, Statistics};
use crate::progress::Phase;
use crate::transport::{Comm, RawComm};

pub struct Outputs<'a> {
    comm: &'a Comm,
    case: &'a Case,
    /// On the root.
    series: Option<Series>,
    snapshots: Snapshots,
    pub checkpoints: Checkpoints,
    snapshot_cost: Duration,
}

impl<'a> Outputs<'a> {
    /// The outputs of the solver's step are written anew where they are missing, so it does not
    /// matter whether an earlier attempt died before or after them.
    pub fn open(
        comm: &'a Comm,
        world: RawComm,
        lease: &Lease,
        case: &'a Case,
        origin: &Origin,
        solver: &dyn Solver,
        log: &mut Log,
    ) -> Result<Self> {
        let clock = solver.state().clock;
        let mut outputs = Self {
            comm,
            case,
            series: None,
            snapshots: Snapshots::new(comm, world, lease, case),
            checkpoints: Checkpoints::new(
                comm,
                lease,
                case,
                solver,
                matches!(origin, Origin::Resume(_)),
            ),
            snapshot_cost: Duration::ZERO,
        };
        comm.on_root(|| {
            set_later_outputs_aside(lease, origin, clock.step, log)?;
            let row_is_due = outputs.is_due(Some(&case.output.series), &clock);
            outputs.series = Some(Series::continue_at(lease, clock.step, row_is_due)?);
            outputs.snapshots.adopt_existing(log)
        })?;
        Ok(outputs)
    }

    /// Rows and snapshots mark the first and the last step too.
    fn is_due(&self, schedule: Option<&Schedule>, clock: &Clock) -> bool {
        schedule.is_some_and(|schedule| {
            clock.step == 0 || self.case.time.is_over(clock) || schedule.is_due(clock)
        })
    }

    /// By this rank's clock, so the ranks must agree on it.
    pub fn checkpoint_is_overdue(&self, clock: &Clock) -> bool {
        let schedule = &self.case.output.checkpoint;
        matches!(schedule.every, Every::Wall(wall) if self.checkpoints.age() >= wall && schedule.covers(clock.time))
    }

    pub fn longest(&self) -> Duration {
        self.checkpoints.cost().max(self.snapshot_cost)
    }

    /// The longest that a step's outputs may take.
    pub fn cost(&self) -> Duration {
        self.checkpoints.cost() + self.snapshot_cost
    }

    pub fn write_row(&mut self, solver: &dyn Solver, next: &Step, cfl: f64) -> Result<()> {
        let clock = solver.state().clock;
        if !self.is_due(Some(&self.case.output.series), &clock) {
            return Ok(());
        }
        let _phase = self.comm.progress().enter(Phase::Series);
        let Statistics { kinetic_energy, enstrophy, dissipation, divergence, .. } =
            solver.statistics();
        let Clock { step, time, .. } = clock;
        let row = Row {
            step,
            time,
            dt: next.dt,
            kinetic_energy,
            enstrophy,
            dissipation,
            cfl,
            divergence,
        };
        self.comm.on_root(|| self.series.as_mut().expect("the root has it").append(&row))
    }

    /// Writes the snapshot and the checkpoint that are due; `checkpoint` asks for one regardless.
    pub fn write_state(
        &mut self,
        solver: &mut dyn Solver,
        checkpoint: bool,
        log: &mut Log,
    ) -> Result<()> {
        let (clock, options) = (solver.state().clock, &self.case.output);
        if self.is_due(options.fields.as_ref(), &clock) {
            let start = std::time::Instant::now();
            self.snapshots.write(solver)?;
            self.snapshot_cost = self.snapshot_cost.max(start.elapsed());
        }
        let scheduled = |schedule: &Schedule| clock.step > 0 && schedule.is_due(&clock);
        let forever =
            self.case.time.is_over(&clock) || options.archive.as_ref().is_some_and(scheduled);
        // A resumed step has its checkpoint, but a rescue that wrote it has pruned nothing.
        let is_new = self.checkpoints.newest() != Some(clock.step);
        if checkpoint || forever || !is_new || scheduled(&options.checkpoint) {
            self.checkpoints.write(solver.state(), forever, || {
                self.series.as_ref().map_or(Ok(()), Series::sync)
            })?;
            if is_new {
                log.line(format!(
                    "checkpoint of step {} written in {:.2?}",
                    clock.step,
                    self.checkpoints.cost()
                ));
            }
        }
        Ok(())
    }
}

/// Records whose directory this is. On the root, before any other file.
pub fn label_directory(lease: &Lease, case: &Case, origin: &Origin) -> Result<()> {
    let directory = &lease.directory;
    if let Origin::Branch(parent) = origin {
        lease.write(&directory.parent(), format!("{}\n", parent.display()))?;
    }
    if let Ok(stored) = fs::read(directory.case())
        && stored != case.resolved().as_bytes()
    {
        let copy = lease.superseded(&directory.case())?;
        fs::write(&copy, stored).cannot("write", &copy)?;
    }
    lease.write(&directory.case(), case.resolved())?;
    // While a run lives, or after it was killed, there is no summary to mislead a script.
    if directory.summary().exists() {
        fs::remove_file(directory.summary()).cannot("remove", &directory.summary())?;
    }
    events::mend(lease)
}

fn set_later_outputs_aside(lease: &Lease, origin: &Origin, step: u64, log: &mut Log) -> Result<()> {
    let directory = &lease.directory;
    // Without a checkpoint nothing vouches for the first snapshot: its input may have changed.
    let is_later = |other: &u64| *other > step || !matches!(origin, Origin::Resume(_));
    let later = |folder, ending| Ok(steps_in(folder, ending)?.into_iter().filter(is_later));
    let (fields, checkpoints) = (directory.fields(), directory.checkpoints());
    let snapshots = later(&fields, ".h5")?.map(|step| directory.snapshot(step));
    let paths: Vec<_> =
        snapshots.chain(later(&checkpoints, "")?.map(|step| directory.checkpoint(step))).collect();
    paths.iter().try_for_each(|path| lease.supersede(path))?;
    if !paths.is_empty() {
        log.line(format!("moved {} later snapshots and checkpoints to superseded/", paths.len()));
    }
    Ok(())
}
