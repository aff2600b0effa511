//! The solver against exact solutions and conservation laws, with threads for ranks.

use std::f64::consts::TAU;

use ndarray::Array2;

use super::Periodic;
use crate::grid::Grid;
use crate::layout::{X, Y, Z};
use crate::physics::{Equations, Problem, Quantity, Solver};
use crate::simd::InstructionSet;
use crate::testing::noise;
use crate::transport::Comm;
use crate::transport::threads::on_ranks;

fn grid(points: [usize; 3]) -> Grid {
    Grid::periodic(points, [TAU, 1.5 * TAU, 0.5 * TAU], [0.3, -1.0, 0.0])
}

fn fastest() -> InstructionSet {
    InstructionSet::available().pop().unwrap()
}

fn start(
    comm: &Comm,
    grid: Grid,
    viscosity: f64,
    instructions: InstructionSet,
    field: impl Fn(usize, [usize; 3]) -> f64,
) -> Periodic {
    let mut solver = Periodic::new(
        comm,
        Problem { grid: &grid, equations: &Equations { viscosity, ..Equations::default() } },
        instructions,
    )
    .unwrap();
    for (plane, y) in solver.exchange().planes().enumerate() {
        for component in 0..3 {
            let shape = (grid.points[Z], grid.points[X]);
            let points = Array2::from_shape_fn(shape, |(z, x)| field(component, [x, y, z]));
            solver.write_plane(component, plane, points.view());
        }
    }
    solver.expect_planes();
    solver.settle();
    solver
}

fn rough(component: usize, [x, y, z]: [usize; 3]) -> f64 {
    noise(((z * 1000 + y) * 1000 + x) * 3 + component)
}

fn run(solver: &mut Periodic, steps: u32, time: f64) {
    for _ in 0..steps {
        let dt = time / f64::from(steps);
        solver.advance(dt, solver.state().clock.after(dt));
    }
}

/// Every value on the rank's planes, with its component and indices.
fn values(solver: &mut Periodic) -> Vec<(usize, [usize; 3], f64)> {
    let (layout, rank) = (solver.exchange().layout, solver.exchange().comm.rank());
    let mut points = Array2::zeros((layout.points[Z], layout.points[X]));
    let mut values = Vec::new();
    solver.fetch_planes(&[0, 1, 2].map(Quantity::Field));
    for (plane, y) in layout.planes(rank).enumerate() {
        for component in 0..3 {
            solver.read_plane(component, plane, points.view_mut());
            values.extend(
                points.indexed_iter().map(|((z, x), value)| (component, [x, y, z], *value)),
            );
        }
    }
    values
}

/// An Arnold-Beltrami-Childress flow carried along by a mean flow: the nonlinear term only
/// translates it and viscosity only damps it, yet every product and derivative takes part.
#[test]
fn a_drifting_beltrami_flow_is_exact() {
    let (viscosity, drift, k) = (0.05, [0.7, -0.4, 0.2], 2.0);
    let grid = grid([15, 20, 11]);
    let coordinates = [X, Y, Z].map(|axis| grid.coordinates(axis));
    let exact = |component: usize, indices: [usize; 3], time: f64| {
        let phase = |axis: usize| k * (coordinates[axis][indices[axis]] - drift[axis] * time);
        let (next, last, amplitudes) = ((component + 1) % 3, (component + 2) % 3, [1.0, 0.8, 0.6]);
        let flow = amplitudes[last] * phase(last).sin() + amplitudes[next] * phase(next).cos();
        drift[component] + flow * (-viscosity * k * k * time).exp()
    };
    for instructions in InstructionSet::available() {
        on_ranks(2, |comm| {
            let mut solver = start(comm, grid.clone(), viscosity, instructions, |component, at| {
                exact(component, at, 0.0)
            });
            run(&mut solver, 200, 0.2);
            for (component, at, value) in values(&mut solver) {
                assert!(
                    (value - exact(component, at, 0.2)).abs() < 1e-12,
                    "{instructions:?} {at:?}"
                );
            }
        });
    }
}

#[test]
fn the_error_falls_as_the_fourth_power_of_the_step() {
    on_ranks(1, |comm| {
        let mut solutions = [8, 16, 32, 512].map(|steps| {
            let mut solver = start(comm, grid([12, 14, 10]), 0.02, fastest(), rough);
            run(&mut solver, steps, 0.8);
            values(&mut solver)
        });
        let reference = std::mem::take(&mut solutions[3]);
        let error = |index: usize| {
            solutions[index]
                .iter()
                .zip(&reference)
                .map(|(a, b)| (a.2 - b.2).powi(2))
                .sum::<f64>()
                .sqrt()
        };
        for order in [error(0) / error(1), error(1) / error(2)].map(f64::log2) {
            assert!((order - 4.0).abs() < 0.1, "order {order}");
        }
    });
}

/// Aliasing would show as a drift that no smaller step removes. Multiples of three are the sizes
/// on which a rule that kept 3|n| = N would alias.
#[test]
fn a_rough_inviscid_flow_keeps_its_energy_and_stays_solenoidal() {
    on_ranks(3, |comm| {
        let mut solver = start(comm, grid([12, 9, 18]), 0.0, fastest(), rough);
        let before = solver.statistics();
        run(&mut solver, 200, 0.2);
        let after = solver.statistics();
        assert!((after.kinetic_energy / before.kinetic_energy - 1.0).abs() < 1e-13);
        assert!((after.enstrophy / before.enstrophy - 1.0).abs() > 1e-4, "the flow did not evolve");
        assert!(after.divergence < 1e-14);
    });
}

#[test]
fn bits_depend_on_neither_ranks_nor_wide_vectors_nor_snapshots() {
    let outcome = |points, ranks, instructions, snapshots: bool| {
        let (parts, _) = on_ranks(ranks, |comm| {
            let mut solver = start(comm, grid(points), 0.01, instructions, rough);
            for _ in 0..3 {
                run(&mut solver, 1, 0.01);
                if snapshots {
                    values(&mut solver);
                }
            }
            (comm.max([solver.begin_step().advection]), solver.statistics(), values(&mut solver))
        });
        (parts[0].0, parts[0].1, parts.into_iter().flat_map(|part| part.2).collect::<Vec<_>>())
    };
    for points in [[8, 4, 9], [47, 10, 35]] {
        let expected = outcome(points, 1, fastest(), false);
        for instructions in
            InstructionSet::available().into_iter().filter(|set| set.gives_same_bits_as(fastest()))
        {
            for ranks in [2, 7] {
                assert!(
                    outcome(points, ranks, instructions, true) == expected,
                    "{points:?} on {ranks}"
                );
            }
        }
    }
}

#[test]
fn one_value_that_is_not_a_number_makes_the_rate_infinite() {
    on_ranks(1, |comm| {
        let field = |component, at| if (component, at) == (2, [1, 2, 3]) { f64::NAN } else { 0.0 };
        assert_eq!(
            start(comm, grid([8, 8, 8]), 0.0, fastest(), field).begin_step().advection,
            f64::INFINITY
        );
    });
}
