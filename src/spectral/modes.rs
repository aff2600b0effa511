//! The column pass of the full transform, between the exchange buffer and an ordinary array.
//!
//! It takes a whole kz plane at a time, so that both are read and written in runs of a row of kx.
//! A group at a time, memory would be fetched in pieces too short for the prefetcher.

use ndarray::{ArrayView3, ArrayViewMut3};
use num_complex::Complex64;

use super::Exchange;
use crate::block::{Block, LANES};
use crate::fft::{self, BatchFft};
use crate::layout::Y;
use crate::simd::{Complex, Kernel, Vector};

const CONTIGUOUS: &str = "modes are contiguous in kx";

/// For [`crate::layout::Layout::full`] and one field. Arrays are (kz, ky, kx).
pub struct ModePass {
    fft: Box<dyn BatchFft>,
    positions: Vec<usize>,
    /// A line along y for each x block.
    lines: Vec<Vec<Block>>,
}

impl ModePass {
    pub fn new(Exchange { layout, instructions, .. }: &Exchange) -> Self {
        let fft = fft::plan(layout.points[Y], *instructions);
        Self {
            positions: fft.positions(),
            fft,
            lines: vec![vec![Block::ZERO; layout.points[Y]]; layout.x_blocks()],
        }
    }

    pub fn forward(&mut self, exchange: &mut Exchange, mut modes: ArrayViewMut3<Complex64>) {
        let (Self { fft, positions, lines }, mut rows) = (self, exchange.transposer.column_rows());
        for (z, mut plane) in modes.outer_iter_mut().enumerate() {
            exchange.instructions.run(Runs::<true> {
                rows: &mut rows,
                first: z * lines.len(),
                positions,
                lines,
            });
            lines.iter_mut().for_each(|line| fft.forward(line));
            for (y, row) in plane.outer_iter_mut().enumerate() {
                exchange.instructions.run(Interleave {
                    lines,
                    y,
                    row: row.into_slice().expect(CONTIGUOUS),
                });
            }
            exchange.comm.progress().beat();
        }
    }

    pub fn inverse(&mut self, modes: ArrayView3<Complex64>, exchange: &mut Exchange) {
        let (Self { fft, positions, lines }, mut rows) = (self, exchange.transposer.column_rows());
        for (z, plane) in modes.outer_iter().enumerate() {
            for (y, row) in plane.outer_iter().enumerate() {
                exchange.instructions.run(Split {
                    row: row.to_slice().expect(CONTIGUOUS),
                    y,
                    lines,
                });
            }
            lines.iter_mut().for_each(|line| fft.inverse(line));
            exchange.instructions.run(Runs::<false> {
                rows: &mut rows,
                first: z * lines.len(),
                positions,
                lines,
            });
            exchange.comm.progress().beat();
        }
    }
}

/// Gathers the lines from a run of blocks in each row, or scatters them there.
struct Runs<'a, 'b, const GATHER: bool> {
    rows: &'a mut [&'b mut [Block]],
    first: usize,
    positions: &'a [usize],
    lines: &'a mut [Vec<Block>],
}

impl<const GATHER: bool> Kernel for Runs<'_, '_, GATHER> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        for (row, position) in self.rows.iter_mut().zip(self.positions) {
            for (far, line) in row[self.first..].iter_mut().zip(self.lines.iter_mut()) {
                let near = &mut line[*position];
                let (from, to) = if GATHER { (far, near) } else { (near, far) };
                Complex::<V>::copy(from, to);
            }
        }
    }
}

struct Interleave<'a> {
    lines: &'a [Vec<Block>],
    y: usize,
    row: &'a mut [Complex64],
}

impl Kernel for Interleave<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let (whole, tail) = self.row.as_chunks_mut::<LANES>();
        for (modes, line) in whole.iter_mut().zip(self.lines) {
            let Block { re, im } = line[self.y];
            for lane in 0..LANES {
                modes[lane] = Complex64::new(re[lane], im[lane]);
            }
        }
        for (lane, mode) in tail.iter_mut().enumerate() {
            let block = &self.lines[whole.len()][self.y];
            *mode = Complex64::new(block.re[lane], block.im[lane]);
        }
    }
}

/// The reverse of [`Interleave`]. Lanes beyond the row get zeros.
struct Split<'a> {
    row: &'a [Complex64],
    y: usize,
    lines: &'a mut [Vec<Block>],
}

impl Kernel for Split<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let (whole, tail) = self.row.as_chunks::<LANES>();
        let mut last = [Complex64::ZERO; LANES];
        last[..tail.len()].copy_from_slice(tail);
        for (index, line) in self.lines.iter_mut().enumerate() {
            let (modes, mut block) = (whole.get(index).unwrap_or(&last), Block::ZERO);
            for (lane, mode) in modes.iter().enumerate() {
                (block.re[lane], block.im[lane]) = (mode.re, mode.im);
            }
            line[self.y] = block;
        }
    }
}
