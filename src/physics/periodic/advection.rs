//! The nonlinear term, in eight transforms.
//!
//! For a solenoidal velocity, u.grad(u) = div(u u). Any multiple of the identity may be taken
//! from the tensor, since the pressure absorbs it; taking v v leaves five products in place of
//! six (Basdevant, 1983). With the 2/3 rule this is the same Galerkin system as the rotational
//! form, which needs nine transforms. In modes,
//!
//! ```text
//! -div(u u - v v I) = -i (a + ky uv,  kx uv + kz vw,  c + ky vw)
//! a = kx (uu - vv) + kz uw,    c = kx uw + kz (ww - vv)
//! ```
//!
//! A plane knows kx and kz, so it forms a and c, and sends back only four fields: a, c, uv, vw.

use super::wavenumbers::{AxisTables, project};
use crate::block::{Block, LANES, Lanes};
use crate::grid::Grid;
use crate::simd::{Complex, InstructionSet, Kernel, Vector};
use crate::spectral::{Outlet, Plane};

pub const PRODUCTS: usize = 5;
pub const FLUXES: usize = 4;

/// Turns a plane of u, v and w into its four fluxes. Returns the largest
/// |u|/dx + |v|/dy + |w|/dz on the plane, or infinity if any value is not finite.
pub fn form_fluxes(
    plane: &mut Plane,
    grid: &Grid,
    k: &AxisTables,
    instructions: InstructionSet,
) -> f64 {
    let scale = 1.0 / grid.point_count();
    let per_spacing = [0, 1, 2].map(|axis| 1.0 / grid.spacing(axis));
    let mut rate = 0.0_f64;
    (0..3).for_each(|component| plane.inverse_z(component));
    for strip in plane.strips() {
        (0..3).for_each(|component| plane.inverse_x(component, strip));
        rate = rate.max(instructions.run(Multiply { lines: plane.lines(), per_spacing }));
        (0..PRODUCTS).for_each(|product| plane.forward_x(product, strip, scale));
    }
    for x_block in plane.x_blocks() {
        instructions.run(Combine {
            outlet: plane.forward_z(0, x_block),
            kx: &k.x[x_block],
            kz: &k.z,
        });
    }
    rate
}

/// The solenoidal part of -u.grad(u) for one mode, from its fluxes.
#[inline(always)]
pub fn tendency<V: Vector>(k: [V; 3], [a, c, uv, vw]: [Complex<V>; FLUXES]) -> [Complex<V>; 3] {
    let [kx, ky, kz] = k;
    let [x, y, z] = project(k, [uv.mul_add(ky, a), uv.mul_add(kx, vw * kz), vw.mul_add(ky, c)]);
    let zero = Complex::zero();
    [zero.sub_i(x), zero.sub_i(y), zero.sub_i(z)]
}

/// From u, v, w to uu - vv, ww - vv, uw, uv, vw.
struct Multiply<'a> {
    lines: [&'a mut [Block]; PRODUCTS],
    per_spacing: [f64; 3],
}

impl Kernel for Multiply<'_> {
    type Output = f64;

    #[inline(always)]
    fn run<V: Vector>(self) -> f64 {
        let length = 2 * self.lines[0].len();
        let lines =
            self.lines.map(|line| &mut bytemuck::must_cast_slice_mut::<_, Lanes>(line)[..length]);
        let [per_dx, per_dy, per_dz] = self.per_spacing;
        let (per_dx, per_dy, per_dz) = (V::splat(per_dx), V::splat(per_dy), V::splat(per_dz));
        // A maximum may drop a NaN, but a sum keeps it.
        let (mut largest, mut sum) = (V::splat(0.0), V::splat(0.0));
        #[expect(clippy::needless_range_loop, reason = "it indexes five lines")]
        for at in 0..length {
            for part in 0..V::PARTS {
                let u = V::load(&lines[0][at], part);
                let v = V::load(&lines[1][at], part);
                let w = V::load(&lines[2][at], part);
                let rate = u.abs().mul_add(per_dx, v.abs().mul_add(per_dy, w.abs() * per_dz));
                (largest, sum) = (largest.max(rate), sum + rate);
                let products =
                    [v.neg_mul_add(v, u * u), v.neg_mul_add(v, w * w), u * w, u * v, v * w];
                for field in 0..PRODUCTS {
                    products[field].store(&mut lines[field][at], part);
                }
            }
        }
        let [mut largests, mut sums] = [[0.0; LANES]; 2];
        largest.store(&mut largests, 0);
        sum.store(&mut sums, 0);
        if sums.iter().all(|sum| sum.is_finite()) {
            largests.into_iter().fold(0.0, f64::max)
        } else {
            f64::INFINITY
        }
    }
}

/// From the five products to a, c, uv, vw.
struct Combine<'a, 'b> {
    outlet: Outlet<'a, 'b, PRODUCTS>,
    kx: &'a Lanes,
    kz: &'a [f64],
}

impl Kernel for Combine<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let mut outlet = self.outlet;
        for (mode, kz) in self.kz.iter().enumerate() {
            for part in 0..V::PARTS {
                let (kx, kz) = (V::load(self.kx, part), V::splat(*kz));
                let uu = Complex::<V>::load(outlet.input(0, mode), part);
                let ww = Complex::<V>::load(outlet.input(1, mode), part);
                let uw = Complex::<V>::load(outlet.input(2, mode), part);
                let uv = Complex::<V>::load(outlet.input(3, mode), part);
                let vw = Complex::<V>::load(outlet.input(4, mode), part);
                uu.mul_add(kx, uw * kz).store(outlet.output(0, mode), part);
                uw.mul_add(kx, ww * kz).store(outlet.output(1, mode), part);
                uv.store(outlet.output(2, mode), part);
                vw.store(outlet.output(3, mode), part);
            }
        }
    }
}
