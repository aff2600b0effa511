//! A starting field from a snapshot or a checkpoint.

use std::path::Path;

use ndarray::Axis;

use crate::case::{Case, FileOptions};
use crate::error::{Error, Result};
use crate::output::checkpoint::Checkpoint;
use crate::output::hdf::initial::FieldFile;
use crate::physics::Solver;
use crate::simulation::planes::batches;
use crate::transport::Comm;

/// Gives the file's time, if it has one. All ranks get the same result.
pub fn load(
    comm: &Comm,
    case: &Case,
    options: &FileOptions,
    solver: &mut dyn Solver,
) -> Result<Option<f64>> {
    let path = &options.path;
    if path.is_dir() {
        let checkpoint = comm.on_root(|| open_checkpoint(case, path))?;
        comm.agree(checkpoint.load(&mut solver.state_mut().modes).map_err(about_path(case)))?;
        return Ok(Some(checkpoint.contents.clock.time));
    }
    let written = read_planes(comm, case, path, solver).map_err(about_path(case));
    solver.expect_planes();
    comm.agree(written)
}

/// Finds what can be found without reading the fields, and gives the file's time.
pub fn check(case: &Case, options: &FileOptions) -> Result<Option<f64>> {
    let path = &options.path;
    if path.is_dir() {
        return Ok(Some(open_checkpoint(case, path)?.contents.clock.time));
    }
    Ok(FieldFile::open(path, &case.grid, case.equations.fields()).map_err(about_path(case))?.time())
}

fn about_path(case: &Case) -> impl Fn(Error) -> Error {
    |error| Error::input(format!("{}: {error}", case.locate("initial.path")))
}

fn open_checkpoint(case: &Case, path: &Path) -> Result<Checkpoint> {
    let checkpoint = Checkpoint::open(path).map_err(about_path(case))?;
    let (theirs, ours) = (&checkpoint.contents, &case.grid);
    if (theirs.points, theirs.size) != (ours.points, ours.size) {
        return Err(about_path(case)(Error::input(format!(
            "the checkpoint has {:?} points in a box of {:?}, but the case has {:?} in {:?}",
            theirs.points, theirs.size, ours.points, ours.size
        ))));
    }
    Ok(checkpoint)
}

fn read_planes(
    comm: &Comm,
    case: &Case,
    path: &Path,
    solver: &mut dyn Solver,
) -> Result<Option<f64>> {
    let file = FieldFile::open(path, &case.grid, case.equations.fields())?;
    let layout = solver.exchange().layout;
    let first = layout.planes(comm.rank()).start;
    for (component, name) in case.equations.fields().iter().enumerate() {
        for batch in batches(&layout, comm.rank()) {
            for (y, points) in batch.clone().zip(file.read(name, batch)?.axis_iter(Axis(1))) {
                solver.write_plane(component, y - first, points);
            }
        }
    }
    Ok(file.time())
}
