//! The fields, the pressure and their derivatives at the particles of a completed step.

use super::image::Image;
use super::interpolation::Interpolation;
use super::ownership::Ownership;
use super::runs::{PIECE, Piece, PieceScratch};
use super::stencils::{FIELDS, Rows, Stencils};
use crate::core::grid::Grid;
use crate::core::layout::Z;
use crate::core::legendre::Rule;
use crate::solver::interface::Solver;
use crate::solver::partials::{Partial, PartialPlan};
use crate::solver::problem::Problem;

/// It is rare enough to take the highest, which suits derivatives.
const ORDER: usize = 8;

/// The values of each of some distinct partials, at this rank's positions. Collective.
pub fn sample(
    problem: Problem,
    solver: &mut dyn Solver,
    partials: &[Partial],
    positions: &[[f64; 3]],
) -> Vec<Vec<f64>> {
    if partials.is_empty() {
        return Vec::new();
    }
    let plan = PartialPlan::new(problem, partials.into());
    let exchange = solver.exchange();
    let comm = exchange.comm.clone();
    let team = exchange.team.clone();
    let instructions = exchange.instructions;
    let first_plane = exchange.planes().start;
    let mut scratch = Vec::from_iter((0..team.size()).map(|_| PieceScratch::default()));
    let prepare = |_| {
        let stencils = stencils(problem.grid);
        let pieces = team.map(&mut scratch, positions.chunks(PIECE), |scratch, positions| {
            let mut piece = Piece::default();
            scratch.locations.find(instructions, &stencils, positions, [0.0; 3]);
            piece.fill(&stencils, scratch);
            piece
        });
        let ownership = Ownership::new(problem.grid, comm.rank(), comm.size());
        let mut interpolation = Interpolation::new(stencils, ownership, instructions);
        interpolation.pieces = pieces;
        interpolation.send_points(&comm);
        interpolation
    };
    let mut interpolations = Vec::from_iter(partials.chunks(FIELDS).map(prepare));
    plan.run(solver, 0, |(): &mut (), plane, arrays, team| {
        let y = first_plane + plane;
        for (interpolation, fields) in interpolations.iter().zip(arrays.chunks(FIELDS)) {
            if let Some(mut image) = Image::new(interpolation, y..y + 1, 0..1) {
                image.fill(fields);
                image.interpolate(team);
            }
        }
    });

    let mut columns = vec![Vec::new(); partials.len()];
    let mut values = Vec::new();
    for (interpolation, columns) in interpolations.iter_mut().zip(columns.chunks_mut(FIELDS)) {
        interpolation.collect_terms(&comm);
        for piece in &mut interpolation.pieces {
            piece.read([0.0; FIELDS], &mut values);
            for (field, column) in columns.iter_mut().enumerate() {
                column.extend(values.iter().map(|values| values[field]));
            }
        }
    }
    partials.iter().map(|partial| std::mem::take(&mut columns[plan.place(*partial)])).collect()
}

/// What that takes for each position.
pub fn sampling_bytes(partials: usize) -> f64 {
    (partials.div_ceil(FIELDS) * Piece::BYTES_EACH + partials * size_of::<f64>()) as f64
}

/// On the grid's distinct points.
fn stencils(grid: &Grid) -> Stencils {
    let heights = grid.shape()[Z];
    let nodes = grid.elements.as_ref().map_or(Vec::new(), |it| Rule::lobatto(it.points).nodes);
    let firsts =
        (0..grid.elements.as_ref().map_or(0, |it| it.count())).map(|it| it * (nodes.len() - 1));
    let rows = Rows {
        elements: firsts.map(|row| (0, row)).collect(),
        of_lanes: vec![(0..heights).collect()],
    };
    Stencils::new(grid, ORDER, &nodes, rows)
}
