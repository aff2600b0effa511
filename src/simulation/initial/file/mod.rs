//! A starting field from a snapshot, on any grid, or from a checkpoint.

mod basis;
mod checkpoint;
mod fourier;
mod mesh;
mod placement;
mod projection;
mod regrid;
mod resample;
#[cfg(test)]
mod tests;

use ndarray::{Array2, Axis};
use placement::{Placement, place};
use regrid::Regridder;

use crate::case::{Case, FileOptions};
use crate::error::{Error, Result};
use crate::layout::{X, Y, Z};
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
    let time = if options.path.is_dir() {
        load_checkpoint(comm, case, options, solver).map(Some)
    } else {
        load_fields(comm, case, options, solver)
    };
    time.map_err(about_path(case))
}

/// Finds what can be found without reading the fields, and gives the file's time.
pub fn check(case: &Case, options: &FileOptions) -> Result<Option<f64>> {
    let time = if options.path.is_dir() {
        checkpoint::open(case, options).map(|found| Some(found.contents.clock.time))
    } else {
        open_fields(case, options).map(|(file, _)| file.time())
    };
    time.map_err(about_path(case))
}

fn about_path(case: &Case) -> impl Fn(Error) -> Error {
    |error| Error::input(format!("{}: {error}", case.locate("initial.path")))
}

fn load_checkpoint(
    comm: &Comm,
    case: &Case,
    options: &FileOptions,
    solver: &mut dyn Solver,
) -> Result<f64> {
    let checkpoint = comm.on_root(|| checkpoint::open(case, options))?;
    comm.agree(checkpoint.load(&mut solver.state_mut().modes))?;
    Ok(checkpoint.contents.clock.time)
}

fn open_fields(case: &Case, options: &FileOptions) -> Result<(FieldFile, Placement)> {
    let file = FieldFile::open(&options.path, case.equations.fields())?;
    let scales = [X, Y, Z].map(|axis| file.coordinates(axis));
    let placement = place(file.points(), &scales, &case.grid, options.pad)
        .map_err(|problem| file.refusal(problem))?;
    Ok((file, placement))
}

fn load_fields(
    comm: &Comm,
    case: &Case,
    options: &FileOptions,
    solver: &mut dyn Solver,
) -> Result<Option<f64>> {
    let (file, placement) = comm.agree(open_fields(case, options))?;
    let needs_regridding = placement.iter().any(Option::is_some);
    let regridder =
        needs_regridding.then(|| Regridder::new(&file, &placement, &case.grid, solver.exchange()));
    let mut regridder = comm.agree(regridder.transpose())?;
    for (field, name) in case.equations.fields().iter().enumerate() {
        match &mut regridder {
            _ if !file.has(name) => write_zeros(case, field, solver),
            Some(regridder) => {
                comm.agree(regridder.read_levels(name))?;
                regridder.write_planes(field, solver);
            }
            None => comm.agree(copy_planes(comm, &file, name, field, solver))?,
        }
    }
    solver.expect_planes();
    Ok(file.time())
}

fn write_zeros(case: &Case, field: usize, solver: &mut dyn Solver) {
    let shape = case.grid.shape();
    let zeros = Array2::zeros((shape[Z], shape[X]));
    for plane in 0..solver.exchange().planes().len() {
        solver.write_plane(field, plane, zeros.view());
        solver.exchange().comm.progress().beat();
    }
}

/// For a file on the case's own grid.
fn copy_planes(
    comm: &Comm,
    file: &FieldFile,
    name: &str,
    field: usize,
    solver: &mut dyn Solver,
) -> Result<()> {
    let (layout, first) = (solver.exchange().layout, solver.exchange().planes().start);
    for batch in batches(&layout, comm.rank()) {
        let planes = file.read(name, 0..file.points()[Z], batch.clone())?;
        for (y, points) in batch.zip(planes.axis_iter(Axis(1))) {
            solver.write_plane(field, y - first, points);
            comm.progress().beat();
        }
    }
    Ok(())
}
