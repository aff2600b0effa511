//! Writes the velocity in physical space, and keeps `fields.xdmf` in step.

use std::fs::{self, OpenOptions};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::path::Path;

use ndarray::{Array3, Axis};

use super::planes::batches;
use crate::case::{Case, Every, Stepping};
use crate::error::{OnFile, Result};
use crate::grid::Grid;
use crate::layout::{X, Z};
use crate::output::hdf::snapshot::{self, SlabWriter};
use crate::output::xdmf::{self, Frame};
use crate::output::{Lease, Log, steps_in};
use crate::physics::{Quantity, Solver};
use crate::progress::Phase;
use crate::transport::{Comm, RawComm};

pub struct Snapshots {
    comm: Comm,
    world: RawComm,
    lease: Lease,
    grid: Grid,
    names: &'static [&'static str],
    /// Known to the root alone.
    frames: Vec<Frame>,
}

impl Snapshots {
    pub fn new(comm: &Comm, world: RawComm, lease: &Lease, case: &Case) -> Self {
        let (grid, names) = (case.grid.clone(), case.equations.fields());
        Self { comm: comm.clone(), world, lease: lease.clone(), grid, names, frames: Vec::new() }
    }

    /// Lists the snapshots that earlier attempts left. On the root.
    pub fn adopt_existing(&mut self, log: &mut Log) -> Result<()> {
        for step in steps_in(&self.lease.directory.fields(), ".h5")? {
            let path = self.lease.directory.snapshot(step);
            match snapshot::time_of(&path) {
                Ok(time) => self.add_frame(&path, time),
                Err(error) => log.line(format!("warning: left out of fields.xdmf: {error}")),
            }
        }
        if self.frames.is_empty() && !self.lease.directory.xdmf().exists() {
            Ok(())
        } else {
            self.write_index()
        }
    }

    /// Does nothing if an earlier attempt has written this step.
    pub fn write(&mut self, solver: &mut dyn Solver) -> Result<()> {
        let comm = self.comm.clone();
        let _phase = comm.progress().enter(Phase::Snapshot);
        let clock = solver.state().clock;
        let path = self.lease.directory.snapshot(clock.step);
        if comm.on_root(|| path.exists()) {
            return Ok(());
        }
        let draft = self.lease.draft_of(&path);
        let written = comm
            .on_root(|| {
                let folder = self.lease.directory.fields();
                self.lease.verify()?;
                fs::create_dir_all(&folder).cannot("create", &folder)?;
                snapshot::create(&draft, &self.grid, self.names, clock.step, clock.time)
            })
            .and_then(|()| self.fill(&draft, solver));
        comm.on_root(|| {
            written
                .and_then(|()| self.lease.publish(&path))
                .inspect_err(|_| self.lease.discard_draft(&path))?;
            self.add_frame(&path, clock.time);
            self.write_index()
        })
    }

    fn fill(&self, path: &Path, solver: &mut dyn Solver) -> Result<()> {
        let (comm, layout) = (&self.comm, solver.exchange().layout);
        // A collective open that fails on some ranks only would hang the others.
        comm.agree(OpenOptions::new().write(true).open(path).map(drop).cannot("open", path))?;
        solver.fetch_planes(&(0..self.names.len()).map(Quantity::Field).collect::<Vec<_>>());
        let writer = comm.agree(SlabWriter::open(path, Some(self.world)))?;
        // Once a write has failed, ranks take different paths through HDF5's close, and hang.
        let mut writer = ManuallyDrop::new(writer);
        let first = layout.planes(comm.rank()).start;
        let mut write_batch = |component: usize, batch: Range<usize>| {
            let mut planes = Array3::zeros((self.grid.shape()[Z], batch.len(), layout.points[X]));
            for (y, points) in batch.clone().zip(planes.axis_iter_mut(Axis(1))) {
                solver.read_plane(component, y - first, points);
            }
            writer.write(self.names[component], batch.start, planes.view())
        };
        let write_field = |component| {
            batches(&layout, comm.rank()).try_for_each(|batch| write_batch(component, batch))
        };
        comm.agree((0..self.names.len()).try_for_each(write_field))?;
        comm.agree(ManuallyDrop::into_inner(writer).close())
    }

    fn add_frame(&mut self, path: &Path, time: f64) {
        let relative =
            path.strip_prefix(self.lease.directory.root()).expect("the path is the run's");
        self.frames.push(Frame { path: relative.display().to_string(), time });
    }

    fn write_index(&self) -> Result<()> {
        self.lease.write(
            &self.lease.directory.xdmf(),
            xdmf::document(&self.grid, self.names, &self.frames),
        )
    }
}

pub fn estimate_bytes(case: &Case) -> f64 {
    let values: f64 = case.grid.shape().iter().map(|count| *count as f64).product();
    values * (case.equations.fields().len() * size_of::<f64>()) as f64
}

/// Roughly how many snapshots a whole run writes, where that can be known beforehand.
pub fn expected_count(case: &Case) -> Option<f64> {
    let Some(fields) = &case.output.fields else { return Some(0.0) };
    let start = case.initial.time.unwrap_or(0.0);
    let dt = if let Stepping::Fixed { dt } = case.time.stepping { Some(dt) } else { None };
    let by_steps = case.time.steps.zip(dt).map(|(steps, dt)| start + steps as f64 * dt);
    let end = [case.time.end, by_steps, fields.until].into_iter().flatten().reduce(f64::min);
    let span = end.map(|end| (end - start.max(fields.from.unwrap_or(start))).max(0.0));
    let scheduled = match &fields.every {
        Every::At(times) => times.len() as f64,
        Every::Time(interval) => span? / interval.max(dt.unwrap_or(0.0)),
        Every::Steps(every) => {
            let steps = span
                .zip(dt)
                .map(|(span, dt)| span / dt)
                .or(case.time.steps.map(|steps| steps as f64));
            steps? / *every as f64
        }
        Every::Wall(_) => return None,
    };
    Some((scheduled - 1e-9).ceil() + 1.0)
}
