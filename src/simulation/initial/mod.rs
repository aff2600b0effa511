//! The field that a simulation starts from.

mod file;
mod formulas;
mod random;
pub mod wake;

pub use formulas::{check_body_force, sample_body_force};
use ndarray::Array2;

use super::origin::Origin;
use crate::case::{Case, InitialField};
use crate::error::{Error, Result};
use crate::physics::{Clock, Solver, TaylorGreen, add_noise, set_random_velocity};
use crate::transport::Comm;

/// Reads or evaluates step 0, as far as that needs no large exchange; [`complete`] does the rest.
/// All ranks get the same result.
pub fn set_initial_state(comm: &Comm, case: &Case, solver: &mut dyn Solver) -> Result<()> {
    let mut file_time = None;
    match &case.initial.field {
        InitialField::File(options) => file_time = file::load(comm, case, options, solver)?,
        InitialField::TaylorGreen => {
            let vortex = TaylorGreen::new(&case.grid);
            write_planes(comm, case, solver, |field, y| Ok(vortex.on_plane(field, y)))?;
        }
        InitialField::Expressions(expressions) => {
            let points = formulas::Points::all(case);
            let plane = |field, y| points.initial(case, field, &expressions[field], y);
            write_planes(comm, case, solver, plane)?;
        }
        InitialField::Random(spectrum) => {
            let energies = comm.on_root(|| random::shell_energies(case, spectrum))?;
            set_random_velocity(solver, &case.grid, case.seed, &energies);
        }
        InitialField::Wake(_) => {}
    }
    solver.state_mut().clock = Clock::starting_at(starting_time(case, file_time)?);
    Ok(())
}

/// The part of the start that needs exchanges. All ranks get the same result.
pub fn complete(case: &Case, origin: &Origin, solver: &mut dyn Solver) -> Result<()> {
    match (origin, &case.initial.field) {
        (Origin::Fresh, InitialField::Wake(wake)) => {
            wake.profiles.start(solver, case.problem(), case.seed)?;
        }
        _ => solver.settle(),
    }
    if let Origin::Fresh = origin {
        add_noise_unless_relaxing(case, solver);
    }
    Ok(())
}

/// A wake gets its noise when it is released, since the relaxation would remove it.
pub fn add_noise_unless_relaxing(case: &Case, solver: &mut dyn Solver) {
    if wake::relaxing(case, solver.state().clock.time).is_none() {
        add_noise(solver, &case.grid, case.seed, &case.initial.noise);
    }
}

/// Finds what can be found without building the field, and gives the starting time.
pub fn check_initial(case: &Case) -> Result<f64> {
    sample_body_force(case)?;
    let mut file_time = None;
    match &case.initial.field {
        InitialField::File(options) => file_time = file::check(case, options)?,
        InitialField::Expressions(expressions) => formulas::sample_initial(case, expressions)?,
        InitialField::Random(spectrum) => drop(random::shell_energies(case, spectrum)?),
        InitialField::TaylorGreen | InitialField::Wake(_) => {}
    }
    starting_time(case, file_time)
}

fn starting_time(case: &Case, file_time: Option<f64>) -> Result<f64> {
    let start = case.initial.time.or(file_time).unwrap_or(0.0);
    if case.time.end.is_some_and(|end| end < start) {
        let place = case.locate("time.end");
        let advice = "raise it, or set initial.time";
        return Err(Error::input(format!(
            "{place}: lies before the initial file's time, {start}; {advice}"
        )));
    }
    Ok(start)
}

/// `points` gives a field on the plane with an index in y, as (z, x).
fn write_planes(
    comm: &Comm,
    case: &Case,
    solver: &mut dyn Solver,
    points: impl Fn(usize, usize) -> Result<Array2<f64>>,
) -> Result<()> {
    let written = solver.exchange().planes().enumerate().try_for_each(|(plane, y)| {
        (0..case.equations.fields().len()).try_for_each(|field| {
            points(field, y).map(|points| solver.write_plane(field, plane, points.view()))
        })
    });
    solver.expect_planes();
    comm.agree(written)
}
