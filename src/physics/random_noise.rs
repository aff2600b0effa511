//! White noise on top of a state.

use ndarray::Array2;

use super::random::{Purpose, Random};
use super::{Quantity, Solver};
use crate::grid::Grid;
use crate::layout::{X, Z};

/// Adds to each field uniform noise of its entry in `rms`, and settles the sum.
pub fn add_noise(solver: &mut dyn Solver, grid: &Grid, seed: u64, rms: &[f64]) {
    if rms.iter().all(|rms| *rms == 0.0) {
        return;
    }
    solver.fetch_planes(&(0..rms.len()).map(Quantity::Field).collect::<Vec<_>>());
    let mut points = Array2::zeros((grid.shape()[Z], grid.shape()[X]));
    for (plane, y) in solver.exchange().planes().enumerate() {
        for (field, rms) in rms.iter().enumerate() {
            let random = Random::of(seed, Purpose::Noise).at(field as u64).at(y as u64);
            let largest = 3_f64.sqrt() * rms;
            solver.read_plane(field, plane, points.view_mut());
            for (value, index) in points.iter_mut().zip(0..) {
                *value += largest * random.at(index).signed();
            }
            solver.write_plane(field, plane, points.view());
        }
    }
    solver.expect_planes();
    solver.settle();
}
