//! The column pass of the full transform, between the exchange buffer and an ordinary array.
//!
//! It is for [`crate::layout::Layout::full`] and one field. Arrays are (kz, ky, kx).

use ndarray::{ArrayView2, ArrayView3, ArrayViewMut2, ArrayViewMut3, Axis, s};
use num_complex::Complex64;

use super::{Column, Transform};
use crate::block::{Block, LANES};
use crate::simd::{Complex, Kernel, Vector};

const CONTIGUOUS: &str = "modes are contiguous in kx";

impl Transform {
    pub fn read_modes(&mut self, mut modes: ArrayViewMut3<Complex64>) {
        let (layout, instructions) = (self.exchange.layout, self.exchange.instructions);
        self.visit_columns(|column| {
            look_ahead(column, modes.view());
            column.forward(1);
            let plane = modes.index_axis_mut(Axis(0), column.index / layout.x_blocks());
            let modes = plane.slice_move(s![.., layout.x_modes(column.group)]);
            let (_, [line]) = column.lines();
            instructions.run(Interleave { line, modes });
        });
    }

    pub fn write_modes(&mut self, modes: ArrayView3<Complex64>) {
        let (layout, instructions) = (self.exchange.layout, self.exchange.instructions);
        self.visit_columns(|column| {
            look_ahead(column, modes);
            let plane = modes.index_axis(Axis(0), column.index / layout.x_blocks());
            let modes = plane.slice_move(s![.., layout.x_modes(column.group)]);
            let (_, [line]) = column.lines();
            instructions.run(Split { modes, line });
            column.inverse(1);
        });
    }
}

/// Asks for the next group's modes.
fn look_ahead(column: &mut Column, modes: ArrayView3<Complex64>) {
    let (planes, _, width) = modes.dim();
    let (next, x_blocks) = (column.index + 1, width.div_ceil(LANES));
    if next / x_blocks < planes {
        // From the last mode that can share a cache line with the group before.
        let x_mode = (next % x_blocks * LANES + 3).min(width - 1);
        column.lookahead().add(modes.slice(s![next / x_blocks, .., x_mode]).iter());
    }
}

struct Interleave<'a> {
    line: &'a [Block],
    modes: ArrayViewMut2<'a, Complex64>,
}

impl Kernel for Interleave<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(mut self) {
        for (block, row) in self.line.iter().zip(self.modes.outer_iter_mut()) {
            let row = row.into_slice().expect(CONTIGUOUS);
            if let Some(whole) = row.first_chunk_mut() {
                for part in 0..V::PARTS {
                    Complex::<V>::load(block, part).store_interleaved(whole, part);
                }
            } else {
                for (lane, mode) in row.iter_mut().enumerate() {
                    *mode = Complex64::new(block.re[lane], block.im[lane]);
                }
            }
        }
    }
}

/// The reverse of [`Interleave`]. Lanes beyond the row get zeros.
struct Split<'a> {
    modes: ArrayView2<'a, Complex64>,
    line: &'a mut [Block],
}

impl Kernel for Split<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        for (block, row) in self.line.iter_mut().zip(self.modes.outer_iter()) {
            let row = row.to_slice().expect(CONTIGUOUS);
            if let Some(whole) = row.first_chunk() {
                for part in 0..V::PARTS {
                    Complex::<V>::load_interleaved(whole, part).store(block, part);
                }
            } else {
                *block = Block::ZERO;
                for (lane, mode) in row.iter().enumerate() {
                    (block.re[lane], block.im[lane]) = (mode.re, mode.im);
                }
            }
        }
    }
}
