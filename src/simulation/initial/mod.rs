//! The field that a simulation starts from.

mod file;

use ndarray::Array2;

use super::origin::Origin;
use crate::case::{Case, InitialField};
use crate::error::{Error, Result};
use crate::layout::{X, Y, Z};
use crate::physics::{Clock, Solver, taylor_green};
use crate::transport::Comm;

/// `check` tries an expression on at most about this many points along each axis.
const SAMPLES: usize = 64;

/// Reads or evaluates step 0. All ranks get the same result. The solver is left to settle it.
pub fn set_initial_state(comm: &Comm, case: &Case, solver: &mut dyn Solver) -> Result<()> {
    let file_time = match &case.initial.field {
        InitialField::File(options) => file::load(comm, case, options, solver)?,
        _ => {
            let written = evaluate_planes(case, solver);
            solver.expect_planes();
            comm.agree(written).map(|()| None)?
        }
    };
    solver.state_mut().clock = Clock::starting_at(starting_time(case, file_time)?);
    Ok(())
}

/// The part of the start that needs exchanges.
pub fn complete(_case: &Case, _origin: &Origin, solver: &mut dyn Solver) {
    solver.settle();
}

/// Finds what can be found without building the field.
pub fn check_initial(case: &Case) -> Result<()> {
    let file_time = match &case.initial.field {
        InitialField::File(options) => file::check(case, options)?,
        _ => {
            let [xs, ys, zs] = [X, Y, Z].map(|axis| {
                // A power of two, so that the samples include the middle of the usual grids.
                let stride = case.grid.points[axis].div_ceil(SAMPLES).next_power_of_two();
                case.grid.coordinates(axis).into_iter().step_by(stride).collect::<Vec<_>>()
            });
            for component in 0..case.equations.fields().len() {
                ys.iter().try_for_each(|y| evaluate(case, component, &xs, *y, &zs).map(drop))?;
            }
            None
        }
    };
    starting_time(case, file_time).map(drop)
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

fn evaluate_planes(case: &Case, solver: &mut dyn Solver) -> Result<()> {
    let [xs, ys, zs] = [X, Y, Z].map(|axis| case.grid.coordinates(axis));
    for (plane, y) in ys[solver.exchange().planes()].iter().enumerate() {
        for component in 0..case.equations.fields().len() {
            solver.write_plane(component, plane, evaluate(case, component, &xs, *y, &zs)?.view());
        }
    }
    Ok(())
}

/// One component on one plane, as (z, x).
fn evaluate(case: &Case, component: usize, xs: &[f64], y: f64, zs: &[f64]) -> Result<Array2<f64>> {
    let formula = match &case.initial.field {
        InitialField::Expressions(expressions) => expressions[component].formula(),
        _ => taylor_green(&case.grid, component),
    };
    let points = formula.on_plane(xs, y, zs);
    let flaw = points.indexed_iter().find(|(_, value)| !value.is_finite());
    if let Some(((z, x), value)) = flaw {
        let (place, x, z) =
            (case.locate(&format!("initial.{}", case.equations.fields()[component])), xs[x], zs[z]);
        return Err(Error::input(format!(
            "{place}: is not finite: it is {value} at x = {x}, y = {y}, z = {z}"
        )));
    }
    Ok(points)
}
