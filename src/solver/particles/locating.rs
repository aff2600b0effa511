//! Finds the cells of positions, and their places s within those.

use super::stencils::{EvenAxis, Stencils};
use crate::core::block::{LANES, Lanes};
use crate::core::layout::{X, Y, Z};
use crate::core::simd::{InstructionSet, Kernel, Vector};

/// Adding it rounds to a whole number, and leaves that in the lowest bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;

/// Three values for each of [`LANES`] positions, one position after the other.
type Triples = [Lanes; 3];

/// Of some positions.
#[derive(Default)]
pub struct Locations {
    count: usize,
    /// Each plus [`ROUNDER`].
    indices: Vec<Triples>,
    s: Vec<Triples>,
    highest: [u32; 3],
}

impl Locations {
    /// The grid's points are shifted by `shift` cells. A position beyond a wall counts as on it.
    pub fn find(
        &mut self,
        instructions: InstructionSet,
        stencils: &Stencils,
        positions: &[[f64; 3]],
        shift: [f64; 3],
    ) {
        self.count = positions.len();
        self.highest =
            [stencils.points(X), stencils.points(Y), stencils.cells.len()].map(|it| it as u32 - 1);
        let Self { indices, s, .. } = self;
        s.resize(positions.len().div_ceil(LANES), Triples::default());
        indices.resize(s.len(), Triples::default());
        triples_mut(s)[..positions.len()].copy_from_slice(positions);
        instructions.run(Locate { axes: &stencils.axes, shift, indices, s });
        let [bottom, inner @ .., top] = &stencils.bounds[..] else { return };
        for ((position, index), s) in positions.iter().zip(triples_mut(indices)).zip(triples_mut(s))
        {
            let height = position[Z].max(*bottom).min(*top);
            let cell = inner.partition_point(|bound| *bound <= height);
            let lower = stencils.bounds[cell];
            index[Z] = f64::from(cell as u32) + ROUNDER;
            s[Z] = (height - lower) / (stencils.bounds[cell + 1] - lower) - 0.5;
        }
    }

    /// The stencil's first point along x and along y, and the cell along z. Even a position that is
    /// not finite gets those of the grid.
    #[inline(always)]
    pub fn indices(&self) -> impl Iterator<Item = [u32; 3]> {
        let [x, y, z] = self.highest;
        let whole = |value: f64, highest: u32| (value.to_bits() as u32).min(highest);
        let all: &[[f64; 3]] = bytemuck::cast_slice(&self.indices);
        all[..self.count].iter().map(move |it| [whole(it[X], x), whole(it[Y], y), whole(it[Z], z)])
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn s(&self) -> &[[f64; 3]] {
        bytemuck::cast_slice(&self.s)
    }
}

fn triples_mut(values: &mut [Triples]) -> &mut [[f64; 3]] {
    bytemuck::cast_slice_mut(values)
}

/// `s` comes holding the positions.
struct Locate<'a> {
    axes: &'a [EvenAxis; 3],
    shift: [f64; 3],
    indices: &'a mut [Triples],
    s: &'a mut [Triples],
}

impl Kernel for Locate<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Of = f64>>(self) {
        let Self { axes, shift, indices, s } = self;
        let rounder = V::splat(ROUNDER);
        let half = V::splat(0.5);
        for third in 0..3 {
            let by_lane = |value: &dyn Fn(usize) -> f64| -> Lanes {
                std::array::from_fn(|lane| value((third * LANES + lane) % 3))
            };
            let origin = by_lane(&|axis| axes[axis].origin);
            let per_spacing = by_lane(&|axis| axes[axis].per_spacing);
            let centre = by_lane(&|axis| shift[axis] + 0.5);
            let behind = by_lane(&|axis| ((axes[axis].width - 1) / 2) as f64);
            let points = by_lane(&|axis| axes[axis].points.into());
            let per_points = points.map(f64::recip);
            for (indices, s) in indices.iter_mut().zip(&mut *s) {
                for part in 0..V::PARTS {
                    let from_origin = V::load(&s[third], part) - V::load(&origin, part);
                    let in_cells =
                        from_origin * V::load(&per_spacing, part) - V::load(&centre, part);
                    let cell = (in_cells + rounder) - rounder;
                    let first = cell - V::load(&behind, part);
                    let periods =
                        ((first + half) * V::load(&per_points, part) - half + rounder) - rounder;
                    (first - periods * V::load(&points, part) + rounder)
                        .store(&mut indices[third], part);
                    (in_cells - cell).store(&mut s[third], part);
                }
            }
        }
    }
}
