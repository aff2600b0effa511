//! One plane's terms of the interpolation.
//!
//! For each point, the fields at its places along x are summed over the rows, in whole registers.
//! Transposed, those sums have a point in each lane, and take the weights along x and y.

use std::slice::from_ref;

use super::runs::{Points, Values};
use super::stencils::{FIELDS, Polynomials, Stencils};
use crate::core::block::{LANES, Lanes, MOST_LANES};
use crate::core::layout::{X, Y, Z};
use crate::core::simd::{InstructionSet, Kernel, Vector, prefetch_after};

/// How many groups of points are fetched before they are needed.
const AHEAD: usize = 3;

/// Some points of a run, and their sums.
pub struct Span<'a> {
    /// The place of the plane in their stencil.
    pub plane: usize,
    pub tile: u32,
    pub points: &'a [Points],
    pub sums: &'a mut [Values],
}

/// `rows` are those of the spans' section.
pub fn add_terms(
    instructions: InstructionSet,
    stencils: &Stencils,
    rows: &[f64],
    spans: &mut [Span],
) {
    match [X, Z].map(|axis| stencils.axes[axis].width) {
        [4, 1] => instructions.run(AddTerms::<4, 1, 2> { stencils, rows, spans }),
        [6, 1] => instructions.run(AddTerms::<6, 1, 3> { stencils, rows, spans }),
        [8, 1] => instructions.run(AddTerms::<8, 1, 3> { stencils, rows, spans }),
        [4, 4] => instructions.run(AddTerms::<4, 4, 2> { stencils, rows, spans }),
        [6, 6] => instructions.run(AddTerms::<6, 6, 3> { stencils, rows, spans }),
        [8, 8] => instructions.run(AddTerms::<8, 8, 3> { stencils, rows, spans }),
        _ => unreachable!("a case has one of these orders"),
    }
}

/// A stencil has `ROWS` rows, and in each its values fit `LINES` lines of the cache.
struct AddTerms<'a, 'b, const ORDER: usize, const ROWS: usize, const LINES: usize> {
    stencils: &'a Stencils,
    rows: &'a [f64],
    spans: &'a mut [Span<'b>],
}

#[derive(Default)]
#[repr(C, align(64))]
struct Scratch {
    /// By row and point. The others are by point.
    along_z: [Lanes; LANES],
    over_rows: [[Lanes; FIELDS + 1]; LANES],
    /// Where the lines start that are summed, and where the stencil starts within those.
    starts: [u32; LANES],
    leads: [u32; LANES],
}

impl<const ORDER: usize, const ROWS: usize, const LINES: usize> Kernel
    for AddTerms<'_, '_, ORDER, ROWS, LINES>
{
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Of = f64>>(self) {
        let Self { stencils, rows, spans } = self;
        let mut scratch = Scratch::default();
        let length = stencils.row_length();
        for span in spans {
            for (points, sums) in span.points.iter().zip(&mut *span.sums) {
                prefetch_after(from_ref(points), AHEAD * size_of::<Points>());
                prefetch_after(from_ref(sums), AHEAD * size_of::<Values>());
                Self::weigh_rows::<V>(stencils, points, &mut scratch);
                Self::sum_rows::<V>(rows, length, points, &mut scratch);
                Self::sum_along_x::<V>(stencils, span.plane, points, &scratch, sums);
            }
        }
    }
}

impl<const ORDER: usize, const ROWS: usize, const LINES: usize>
    AddTerms<'_, '_, ORDER, ROWS, LINES>
{
    #[inline(always)]
    fn weigh_rows<V: Vector<Of = f64>>(
        stencils: &Stencils,
        points: &Points,
        scratch: &mut Scratch,
    ) {
        for part in 0..V::PARTS {
            if stencils.along_z.is_empty() {
                let weights = even_weights::<V, ROWS>(V::load(&points.s[Z], part));
                for (weight, row) in weights.into_iter().zip(&mut scratch.along_z) {
                    weight.store(row, part);
                }
                continue;
            }
            for rows in 0..ROWS.div_ceil(V::WIDTH) {
                let mut tile = [V::splat(0.0); MOST_LANES];
                for (lane, weights) in (part * V::WIDTH..).zip(&mut tile[..V::WIDTH]) {
                    let cell = &stencils.cells[points.cell[lane] as usize];
                    let polynomials = &stencils.along_z[cell.polynomials as usize];
                    *weights = V::load(&polynomials[ROWS - 1], rows);
                    for power in (0..ROWS - 1).rev() {
                        let lower = V::load(&polynomials[power], rows);
                        *weights = weights.mul_add(V::splat(points.s[Z][lane]), lower);
                    }
                }
                V::transpose(&mut tile);
                let own = &mut scratch.along_z[rows * V::WIDTH..ROWS];
                for (weight, row) in tile[..V::WIDTH].iter().zip(own) {
                    weight.store(row, part);
                }
            }
        }
    }

    /// `length` is that of a row.
    #[inline(always)]
    fn sum_rows<V: Vector<Of = f64>>(
        rows: &[f64],
        length: usize,
        points: &Points,
        scratch: &mut Scratch,
    ) {
        for (lane, start) in points.start.into_iter().enumerate() {
            // A load across two lines takes twice as long, so it starts early if there is room.
            let lead = start % LANES as u32;
            let fits = lead <= (LINES * LANES - FIELDS * ORDER) as u32;
            scratch.leads[lane] = if fits { lead } else { 0 };
            scratch.starts[lane] = start - scratch.leads[lane];
        }
        let Scratch { along_z, over_rows, starts, .. } = scratch;
        for (lane, (start, over_rows)) in starts.iter().zip(over_rows).enumerate() {
            let rows = &rows[*start as usize..][..(ROWS - 1) * length + LINES * LANES];
            for part in 0..V::PARTS {
                let mut sums = [V::splat(0.0); LINES];
                for (row, weights) in along_z[..ROWS].iter().enumerate() {
                    let lines = rows[row * length..][..LINES * LANES].as_chunks().0;
                    let weight = V::splat(weights[lane]);
                    for (sum, line) in sums.iter_mut().zip(lines) {
                        let values = V::load(line, part);
                        *sum =
                            if row == 0 { values * weight } else { values.mul_add(weight, *sum) };
                    }
                }
                for (sum, line) in sums.into_iter().zip(&mut *over_rows) {
                    sum.store(line, part);
                }
            }
        }
    }

    #[inline(always)]
    fn sum_along_x<V: Vector<Of = f64>>(
        stencils: &Stencils,
        plane: usize,
        points: &Points,
        scratch: &Scratch,
        sums: &mut Values,
    ) {
        for part in 0..V::PARTS {
            let along_x = even_weights::<V, ORDER>(V::load(&points.s[X], part));
            let along_y = match stencils.axes[Y].width {
                1 => V::splat(1.0),
                _ => Self::weight(&stencils.even, plane, V::load(&points.s[Y], part)),
            };
            let mut totals = [V::splat(0.0); FIELDS];
            Self::add_line::<V, 0>(scratch, part, &along_x, &mut totals);
            Self::add_line::<V, 1>(scratch, part, &along_x, &mut totals);
            Self::add_line::<V, 2>(scratch, part, &along_x, &mut totals);
            for (sum, total) in sums.0.iter_mut().zip(totals) {
                // Not fused, since a term that waits for its turn is rounded before it is added.
                (V::load(sum, part) + total * along_y).store(sum, part);
            }
        }
    }

    /// Of one of the lines of the sums over the rows, for a `part` of the points.
    #[inline(always)]
    fn add_line<V: Vector<Of = f64>, const LINE: usize>(
        scratch: &Scratch,
        part: usize,
        along_x: &[V; ORDER],
        totals: &mut [V; FIELDS],
    ) {
        let count = (FIELDS * ORDER).saturating_sub(LINE * LANES).min(LANES);
        for line_part in 0..count.div_ceil(V::WIDTH) {
            let mut tile = [V::splat(0.0); MOST_LANES];
            for (lane, row) in (part * V::WIDTH..).zip(&mut tile[..V::WIDTH]) {
                let first = scratch.leads[lane] as usize % LANES + LINE * LANES;
                let line = scratch.over_rows[lane].as_flattened()[first..].first_chunk();
                *row = V::load(line.expect("there is a line to spare"), line_part);
            }
            V::transpose(&mut tile);
            let first = LINE * LANES + line_part * V::WIDTH;
            for (place, values) in (first..FIELDS * ORDER).zip(&tile[..V::WIDTH]) {
                let total = &mut totals[place % FIELDS];
                *total = values.mul_add(along_x[place / FIELDS], *total);
            }
        }
    }

    /// Of the stencil's point `k`.
    #[inline(always)]
    fn weight<V: Vector<Of = f64>>(polynomials: &Polynomials, k: usize, s: V) -> V {
        let mut weight = V::splat(polynomials[ORDER - 1][k]);
        for power in (0..ORDER - 1).rev() {
            weight = weight.mul_add(s, V::splat(polynomials[power][k]));
        }
        weight
    }
}

/// Lagrange's, for points at s = +-1/2, +-3/2 and so on. Those of the pair +-a are
/// (1 +- s/a)/2 times the product of (s^2 - b^2) / (a^2 - b^2) over the other pairs.
#[inline(always)]
fn even_weights<V: Vector<Of = f64>, const COUNT: usize>(s: V) -> [V; COUNT] {
    let mut weights = [V::splat(1.0); COUNT];
    for pair in 0..COUNT / 2 {
        let a = pair as f64 + 0.5;
        let mut product = V::splat(1.0);
        let mut factor = 0.5;
        for other in 0..COUNT / 2 {
            if other != pair {
                let b = other as f64 + 0.5;
                product = product * s.mul_add(s, V::splat(-b * b));
                factor /= a * a - b * b;
            }
        }
        let slope = V::splat(factor / a);
        weights[COUNT / 2 + pair] = product * s.mul_add(slope, V::splat(factor));
        weights[COUNT / 2 - 1 - pair] = product * s.neg_mul_add(slope, V::splat(factor));
    }
    weights
}
