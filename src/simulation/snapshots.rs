//! Writes the fields in physical space, and keeps `fields.xdmf` in step.

use std::fs::OpenOptions;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::path::Path;

use ndarray::{Array3, Axis};

use super::planes::batches;
use super::variables::Variables;
use crate::case::{Case, Variable};
use crate::error::{OnFile, Result};
use crate::layout::{X, Z};
use crate::output::hdf::snapshot::{self, Contents, SlabWriter};
use crate::output::xdmf::{self, Frame};
use crate::output::{Lease, Log, steps_in};
use crate::physics::Solver;
use crate::progress::Phase;
use crate::transport::{Comm, RawComm};

pub struct Snapshots<'a> {
    comm: &'a Comm,
    world: RawComm,
    lease: Lease,
    case: &'a Case,
    /// Known to the root alone.
    frames: Vec<Frame>,
}

impl<'a> Snapshots<'a> {
    pub fn new(comm: &'a Comm, world: RawComm, lease: &Lease, case: &'a Case) -> Self {
        Self { comm, world, lease: lease.clone(), case, frames: Vec::new() }
    }

    /// Lists the snapshots that earlier attempts left. On the root.
    pub fn adopt_existing(&mut self, log: &mut Log) -> Result<()> {
        for step in steps_in(&self.lease.directory.fields(), ".h5")? {
            let path = self.lease.directory.snapshot(step);
            match snapshot::contents_of(&path, &Variable::ALL.map(Variable::name)) {
                Ok(contents) => self.add_frame(&path, contents),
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
        let Self { comm, case, .. } = *self;
        let _phase = comm.progress().enter(Phase::Snapshot);
        let clock = solver.state().clock;
        let path = self.lease.directory.snapshot(clock.step);
        if comm.on_root(|| path.exists()) {
            return Ok(());
        }
        let draft = self.lease.draft_of(&path);
        let names = case.output.variables.iter().map(|variable| variable.name()).collect();
        let contents = Contents { time: clock.time, names, precision: case.output.precision };
        let written = comm
            .on_root(|| {
                self.lease.ensure_folder(&self.lease.directory.fields())?;
                snapshot::create(&draft, &case.grid, clock.step, &contents)
            })
            .and_then(|()| self.fill(&draft, solver));
        comm.on_root(|| {
            self.lease.publish(&path, written)?;
            self.add_frame(&path, contents);
            self.write_index()
        })
    }

    fn fill(&self, path: &Path, solver: &mut dyn Solver) -> Result<()> {
        let (comm, layout) = (self.comm, solver.exchange().layout);
        // A collective open that fails on some ranks only would hang the others.
        comm.agree(OpenOptions::new().write(true).open(path).map(drop).cannot("open", path))?;
        // MPI-IO reports a failed write without its cause.
        let explain = |error| self.lease.check_writable(path).err().unwrap_or(error);
        let writer = comm.agree(SlabWriter::open(path, Some(self.world)).map_err(explain))?;
        // Once a write has failed, ranks take different paths through HDF5's close, and hang.
        let mut writer = ManuallyDrop::new(writer);
        let mut variables = Variables::new(solver, self.case);
        for &variable in &self.case.output.variables {
            variables.fetch(variable);
            let write_batch = |batch: Range<usize>| {
                let shape = (self.case.grid.shape()[Z], batch.len(), layout.points[X]);
                let mut planes = Array3::zeros(shape);
                for (y, points) in batch.clone().zip(planes.axis_iter_mut(Axis(1))) {
                    variables.read(variable, y, points);
                }
                writer.write(variable.name(), batch.start, planes.view())
            };
            comm.agree(batches(&layout, comm.rank()).try_for_each(write_batch).map_err(explain))?;
        }
        comm.agree(ManuallyDrop::into_inner(writer).close().map_err(explain))
    }

    fn add_frame(&mut self, path: &Path, contents: Contents) {
        let relative = self.lease.directory.relative(path);
        self.frames.push(Frame { path: relative.display().to_string(), contents });
    }

    fn write_index(&self) -> Result<()> {
        let path = self.lease.directory.xdmf();
        self.lease.write_with(&path, |draft| {
            xdmf::write(draft, &self.case.grid, &self.frames).cannot("write", &path)
        })
    }
}

pub fn estimate_bytes(case: &Case) -> f64 {
    let values: f64 = case.grid.shape().iter().map(|count| *count as f64).product();
    values * (case.output.variables.len() * case.output.precision.bytes()) as f64
}
