//! Volume means, from the modes by Parseval's theorem.

use super::wavenumbers::{AxisTables, GroupTables, dot};
use crate::block::{Block, LANES, Lanes};
use crate::physics::Statistics;
use crate::simd::{Complex, Kernel, Vector};
use crate::spectral::{ExactSum, Spectrum, Transform};

pub fn measure(
    transform: &Transform,
    velocity: &Spectrum,
    k: &AxisTables,
    viscosity: f64,
) -> Statistics {
    let mut sums: [ExactSum; 3] = Default::default();
    for (index, group) in transform.groups().iter().enumerate() {
        let squares = Squares { k: k.of(*group), velocity: velocity.group(index) };
        for (sum, lanes) in sums.iter_mut().zip(transform.exchange.instructions.run(squares)) {
            // A mode with kx > 0 also stands for its conjugate, which is not stored.
            for (x_mode, square) in transform.exchange.layout.x_modes(*group).zip(lanes) {
                sum.add(if x_mode == 0 { square } else { 2.0 * square });
            }
        }
    }
    let [speed, vorticity, divergence] = ExactSum::totals(&transform.exchange.comm, sums);
    Statistics {
        kinetic_energy: speed / 2.0,
        enstrophy: vorticity / 2.0,
        dissipation: viscosity * vorticity,
        divergence: divergence.sqrt(),
        ..Statistics::default()
    }
}

/// |u|^2, |k x u|^2 and |k.u|^2, summed along each column of a group.
struct Squares<'a> {
    k: GroupTables<'a>,
    velocity: &'a [[Block; 3]],
}

impl Kernel for Squares<'_> {
    type Output = [Lanes; 3];

    #[inline(always)]
    fn run<V: Vector>(self) -> [Lanes; 3] {
        let mut sums = [[0.0; LANES]; 3];
        for part in 0..V::PARTS {
            let [mut speed, mut vorticity, mut divergence] = [V::splat(0.0); 3];
            for (mode, [u, v, w]) in self.velocity.iter().enumerate() {
                let [u, v, w] =
                    [Complex::<V>::load(u, part), Complex::load(v, part), Complex::load(w, part)];
                let [kx, ky, kz] = self.k.at(mode, part);
                speed = speed + norm_squared([u, v, w]);
                vorticity =
                    vorticity + norm_squared([w * ky - v * kz, u * kz - w * kx, v * kx - u * ky]);
                divergence = divergence + dot([kx, ky, kz], [u, v, w]).norm_squared();
            }
            speed.store(&mut sums[0], part);
            vorticity.store(&mut sums[1], part);
            divergence.store(&mut sums[2], part);
        }
        sums
    }
}

#[inline(always)]
fn norm_squared<V: Vector>([x, y, z]: [Complex<V>; 3]) -> V {
    x.norm_squared() + y.norm_squared() + z.norm_squared()
}
