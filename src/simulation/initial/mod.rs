//! The field that a simulation starts from.

mod additions;
mod file;
mod formulas;
mod interpolation;
mod losses;
mod planes;
mod prediction;
mod random;
mod range;
mod seed;
mod table_formulas;
#[cfg(test)]
mod tests;

pub use additions::add_formulas;
use additions::check_additions;
pub use file::regridding_bytes;
use formulas::fields::FieldFormulas;
use formulas::sources::check_start_of_sources;
pub use formulas::terms::{check_terms, sample_terms};
use formulas::walls::check_walls;
use losses::MeanSquares;
use planes::write_planes;
pub use range::check_checkpoint;
pub use seed::warn_if_unseeded;
pub use table_formulas::apply_table_formulas;
use table_formulas::check_table_formulas;

use crate::case::{Case, InitialField};
use crate::core::error::{Error, Result};
use crate::flows::{TaylorGreen, set_random_velocity};
use crate::parallel::transport::Comm;
use crate::solver::{Clock, Solver};

/// What is left to do after [`set_initial_state`].
#[derive(Default)]
pub struct UnfinishedStart {
    /// Of formulas between walls. What the walls remove is known only after the projection.
    squares: Option<Vec<MeanSquares>>,
}

impl UnfinishedStart {
    /// Projects the state. Gives lines for the log.
    pub fn finish(self, comm: &Comm, case: &Case, solver: &mut dyn Solver) -> Vec<String> {
        solver.project_state();
        let Some(mut squares) = self.squares else { return Vec::new() };
        losses::measure_left(comm, solver, &mut squares);
        losses::describe(case, &squares)
    }
}

/// Reads or evaluates step 0, as far as it takes to refuse a bad one. All ranks get the same result.
pub fn set_initial_state(
    comm: &Comm,
    case: &Case,
    solver: &mut dyn Solver,
    log: &mut Vec<String>,
) -> Result<UnfinishedStart> {
    comm.on_root(|| check_table_formulas(case).and_then(|()| check_additions(case)))?;
    // A projection takes the walls' values at the state's time.
    solver.state_mut().clock = Clock::starting_at(case.initial.time.unwrap_or(0.0));
    let mut file_time = None;
    let mut unfinished = UnfinishedStart::default();
    match &case.initial.field {
        InitialField::File(options) => file_time = file::load(comm, case, options, solver, log)?,
        InitialField::TaylorGreen => {
            let vortex = TaylorGreen::new(&case.grid);
            write_planes(comm, case, solver, |field, y| Ok(vortex.on_plane(field, y)))?;
        }
        InitialField::Expressions(expressions) => {
            unfinished.squares = FieldFormulas::new(case, expressions).load(comm, solver, log)?
        }
        InitialField::Random(spectrum) => {
            let energies = comm.on_root(|| random::shell_energies(case, spectrum))?;
            set_random_velocity(comm, solver, &case.grid, case.seed, &energies);
        }
        // Its preset makes it.
        InitialField::Wake(_) => {}
    }
    let start = starting_time(case, file_time)?;
    comm.on_root(|| check_walls(case, start))?;
    comm.on_root(|| check_start_of_sources(case, start))?;
    solver.state_mut().clock = Clock::starting_at(start);
    Ok(unfinished)
}

/// Finds what one rank can find in about a second, and gives the starting time.
pub fn check_initial(case: &Case) -> Result<f64> {
    sample_terms(case)?;
    check_table_formulas(case)?;
    check_additions(case)?;
    let mut file_time = None;
    match &case.initial.field {
        InitialField::File(options) => file_time = file::check(case, options)?,
        InitialField::Expressions(expressions) => FieldFormulas::new(case, expressions).check()?,
        InitialField::Random(spectrum) => drop(random::shell_energies(case, spectrum)?),
        InitialField::TaylorGreen | InitialField::Wake(_) => {}
    }
    let start = starting_time(case, file_time)?;
    check_walls(case, start).map(|()| start)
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
