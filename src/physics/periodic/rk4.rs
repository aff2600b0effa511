//! The classical Runge-Kutta scheme with an integrating factor (Lawson, 1967).
//!
//! For du/dt = N(u) - nu k^2 u, with E = exp(-nu k^2 dt / 2):
//!
//! ```text
//! n1 = N(u)    n2 = N(E (u + dt/2 n1))    n3 = N(E u + dt/2 n2)    n4 = N(E^2 u + dt E n3)
//! next = E^2 (u + dt/6 n1) + dt/3 E (n2 + n3) + dt/6 n4
//! ```
//!
//! The argument of each N goes straight into the inverse transform and is never stored.

use super::advection::{FLUXES, tendency};
use super::wavenumbers::GroupTables;
use crate::block::Block;
use crate::simd::{Complex, Kernel, Vector};

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    First,
    Second,
    Third,
    Last,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::First, Self::Second, Self::Third, Self::Last];
}

/// One stage on one group of columns. The lines come holding the fluxes, and leave holding the
/// next stage's velocity: after the last stage, that of the next step.
pub struct Update<'a> {
    pub stage: Stage,
    pub dt: f64,
    pub k: GroupTables<'a>,
    /// The factors of E along each axis.
    pub decay: GroupTables<'a>,
    pub slots: &'a [usize],
    pub lines: [&'a mut [Block]; FLUXES],
    pub velocity: &'a [[Block; 3]],
    /// The terms of `next` that are known so far.
    pub next: &'a mut [[Block; 3]],
}

impl Kernel for Update<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { stage, dt, k, decay, slots, lines, velocity, next } = self;
        let (whole, half) = (V::splat(dt), V::splat(dt / 2.0));
        let (third, sixth) = (V::splat(dt / 3.0), V::splat(dt / 6.0));
        for (mode, slot) in slots.iter().copied().enumerate() {
            for part in 0..V::PARTS {
                let mut fluxes = [Complex::<V>::zero(); FLUXES];
                for (flux, line) in fluxes.iter_mut().zip(&lines) {
                    *flux = Complex::load(&line[slot], part);
                }
                let tendencies = tendency(k.at(mode, part), fluxes);
                let [ex, ey, ez] = decay.at::<V>(mode, part);
                let e = ex * ey * ez;
                for (field, n) in tendencies.into_iter().enumerate() {
                    let (u, next) = (&velocity[mode][field], &mut next[mode][field]);
                    let (argument, sum) = match stage {
                        Stage::First => {
                            let u = Complex::load(u, part);
                            (n.mul_add(half, u) * e, n.mul_add(sixth, u) * (e * e))
                        }
                        Stage::Second => (
                            n.mul_add(half, Complex::load(u, part) * e),
                            n.mul_add(third * e, Complex::load(next, part)),
                        ),
                        Stage::Third => (
                            n.mul_add(whole, Complex::load(u, part) * e) * e,
                            n.mul_add(third * e, Complex::load(next, part)),
                        ),
                        Stage::Last => {
                            let sum = n.mul_add(sixth, Complex::load(next, part));
                            (sum, sum)
                        }
                    };
                    argument.store(&mut lines[field][slot], part);
                    sum.store(next, part);
                }
            }
        }
    }
}
