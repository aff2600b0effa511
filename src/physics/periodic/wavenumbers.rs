//! Wavenumbers as three short tables, never as arrays the size of a field.

use crate::block::{LANES, Lanes};
use crate::grid::Grid;
use crate::layout::{Group, Layout, X, Y, Z};
use crate::simd::{Complex, Vector};

/// A value for each retained mode of each axis.
pub struct AxisTables {
    /// By x block.
    pub x: Vec<Lanes>,
    pub y: Vec<f64>,
    pub z: Vec<f64>,
}

/// The part of [`AxisTables`] that one group of columns needs.
#[derive(Clone, Copy)]
pub struct GroupTables<'a> {
    pub x: &'a Lanes,
    pub y: &'a [f64],
    pub z: f64,
}

impl AxisTables {
    pub fn wavenumbers(grid: &Grid, layout: &Layout) -> Self {
        let table = |axis, count| -> Vec<f64> {
            (0..count).map(|mode| grid.wavenumber(axis, layout.waves(axis, mode))).collect()
        };
        let x = table(X, layout.x_blocks() * LANES).as_chunks().0.to_vec();
        Self { x, y: table(Y, layout.modes[Y]), z: table(Z, layout.modes[Z]) }
    }

    pub fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        let table = |values: &[f64]| values.iter().copied().map(&function).collect();
        let x = self.x.iter().map(|lanes| lanes.map(&function)).collect();
        Self { x, y: table(&self.y), z: table(&self.z) }
    }

    pub fn of(&self, group: Group) -> GroupTables<'_> {
        GroupTables { x: &self.x[group.x_block], y: &self.y, z: self.z[group.z_mode] }
    }
}

impl GroupTables<'_> {
    #[inline(always)]
    pub fn at<V: Vector>(&self, y_mode: usize, part: usize) -> [V; 3] {
        [V::load(self.x, part), V::splat(self.y[y_mode]), V::splat(self.z)]
    }
}

#[inline(always)]
pub fn dot<V: Vector>([kx, ky, kz]: [V; 3], [u, v, w]: [Complex<V>; 3]) -> Complex<V> {
    u.mul_add(kx, v.mul_add(ky, w * kz))
}

/// Removes the gradient part: u - k (k.u) / k^2. The mean, k = 0, stays.
#[inline(always)]
pub fn project<V: Vector>(k: [V; 3], field: [Complex<V>; 3]) -> [Complex<V>; 3] {
    let ([kx, ky, kz], [u, v, w]) = (k, field);
    let squared = kx.mul_add(kx, ky.mul_add(ky, kz * kz)).max(V::splat(f64::MIN_POSITIVE));
    let potential = dot(k, field) * (V::splat(1.0) / squared);
    [potential.neg_mul_add(kx, u), potential.neg_mul_add(ky, v), potential.neg_mul_add(kz, w)]
}
