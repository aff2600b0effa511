//! Writes checkpoints on all ranks together.

use std::time::{Duration, Instant};

use crate::case::Case;
use crate::error::{OnFile, Result};
use crate::output::Lease;
use crate::output::checkpoint::{self, Contents};
use crate::physics::{Solver, State};
use crate::progress::Phase;
use crate::transport::Comm;

/// Until one has been timed: a cautious 12.5 MB/s a rank, between 0.1 and 2 GB/s in all.
pub fn assumed_cost(case: &Case, ranks: usize) -> Duration {
    Duration::from_secs_f64(estimate_bytes(case) / (12.5e6 * ranks as f64).clamp(0.1e9, 2e9))
}

pub fn estimate_bytes(case: &Case) -> f64 {
    checkpoint::estimate_bytes(&case.grid.layout(1), case.problem().stored_fields().len())
}

pub struct Checkpoints {
    comm: Comm,
    lease: Lease,
    template: Contents,
    keep_count: usize,
    /// Set while the flow may be blowing up, when a new checkpoint must not cost a good one.
    pub hold_pruning: bool,
    /// The step of the newest one in the directory.
    newest: Option<u64>,
    written: Instant,
    cost: Duration,
}

impl Checkpoints {
    /// `resumed` says that the solver's state is already a checkpoint of this run.
    pub fn new(
        comm: &Comm,
        lease: &Lease,
        case: &Case,
        solver: &dyn Solver,
        resumed: bool,
    ) -> Self {
        let (clock, modes) = (solver.state().clock, solver.exchange().layout.modes);
        let template = Contents {
            clock,
            points: case.grid.points,
            size: case.grid.size,
            modes,
            edges: case.grid.elements.as_ref().map(|elements| elements.edges.clone()),
            fields: case.problem().stored_fields().iter().map(|name| name.to_string()).collect(),
            instructions: solver.exchange().instructions,
            case: case.resolved().into(),
        };
        Self {
            comm: comm.clone(),
            lease: lease.clone(),
            template,
            keep_count: case.output.keep_checkpoints,
            hold_pruning: false,
            newest: resumed.then_some(clock.step),
            written: Instant::now(),
            cost: assumed_cost(case, comm.size()),
        }
    }

    /// What every checkpoint of this attempt says, but for the clock.
    pub fn template(&self) -> &Contents {
        &self.template
    }

    pub fn newest(&self) -> Option<u64> {
        self.newest
    }

    /// Since the last one, or the start of the attempt.
    pub fn age(&self) -> Duration {
        self.written.elapsed()
    }

    pub fn cost(&self) -> Duration {
        self.cost
    }

    /// `before_commit` runs on the root, to sync what a resume from here relies on.
    pub fn write(
        &mut self,
        state: &State,
        forever: bool,
        before_commit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (comm, lease, step) = (&self.comm, &self.lease, state.clock.step);
        let _phase = comm.progress().enter(Phase::Checkpoint);
        if self.newest != Some(step) {
            let (start, path) = (Instant::now(), lease.directory.checkpoint(step));
            let draft = lease.draft_of(&path);
            comm.on_root(|| lease.ensure_folder(&draft))?;
            let shard =
                checkpoint::write_shard(&draft, comm.rank(), comm.size(), &self.template, state);
            let written = comm.agree(shard.cannot("write", &path));
            comm.on_root(|| {
                let ready = written.and_then(|()| before_commit());
                let committed =
                    ready.and_then(|()| checkpoint::commit(lease, &draft, step, start.elapsed()));
                committed.inspect_err(|_| lease.discard_draft(&path))
            })?;
            (self.newest, self.written, self.cost) = (Some(step), Instant::now(), start.elapsed());
        }
        comm.on_root(|| {
            if forever {
                checkpoint::keep(lease, step)?;
            }
            if self.hold_pruning { Ok(()) } else { checkpoint::prune(lease, self.keep_count) }
        })
    }
}
