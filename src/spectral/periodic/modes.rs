//! The column pass of the full transform, between the exchange buffer and an ordinary array.
//!
//! It takes a whole kz plane at a time, so that both are read and written in runs of a row of kx.
//! A group at a time, memory would be fetched in pieces too short for the prefetcher.

use ndarray::{ArrayView3, ArrayViewMut3};
use num_complex::Complex64;

use crate::core::block::{Block, LANES};
use crate::core::fft::{Fft, PointRows};
use crate::core::layout::{Layout, Y};
use crate::core::simd::{Kernel, Vector, prefetch_page_after};
use crate::parallel::transpose::{Columns, Leg, Passes, WorkUnits};
use crate::spectral::Exchange;
use crate::spectral::rows::{cut_across, span};

const CONTIGUOUS: &str = "modes are contiguous in kx";

/// For [`crate::core::layout::Layout::full`] and one field. Arrays are (kz, ky, kx).
pub struct ModePass {
    workers: Vec<Worker>,
}

struct Worker {
    fft: Fft,
    /// A line along y for each x block.
    lines: Vec<Vec<Block>>,
}

/// A thread takes whole kz planes.
fn worker_count(layout: &Layout, rank: usize, threads: usize) -> usize {
    threads.min(layout.groups(rank).len() / layout.x_blocks())
}

impl ModePass {
    pub fn new(Exchange { comm, layout, instructions, team, .. }: &Exchange) -> Self {
        let worker = |_| Worker {
            fft: Fft::new(layout.points[Y], *instructions),
            lines: vec![vec![Block::ZERO; layout.points[Y]]; layout.x_blocks()],
        };
        Self { workers: (0..worker_count(layout, comm.rank(), team.size())).map(worker).collect() }
    }

    pub fn estimate_bytes(layout: &Layout, rank: usize, threads: usize) -> f64 {
        let blocks = layout.points[Y] as f64 * layout.x_blocks() as f64;
        worker_count(layout, rank, threads) as f64 * blocks * Block::BYTES as f64
    }

    pub fn forward(&mut self, exchange: &mut Exchange, mut modes: ArrayViewMut3<Complex64>) {
        let instructions = exchange.instructions;
        let planes = modes.outer_iter_mut();
        self.par_planes(exchange, 0, planes, |own, rows, first, mut plane| {
            let Worker { fft, lines } = own;
            (first..).zip(&mut *lines).for_each(|(at, line)| fft.forward_from(rows, at, line));
            for (y, row) in plane.outer_iter_mut().enumerate() {
                let row = row.into_slice().expect(CONTIGUOUS);
                instructions.run(Interleave { lines, y, row });
            }
        });
    }

    pub fn inverse(&mut self, modes: ArrayView3<Complex64>, exchange: &mut Exchange) {
        let instructions = exchange.instructions;
        exchange.transposer.sum_arrived_columns();
        self.par_planes(exchange, 1, modes.outer_iter(), |own, rows, first, plane| {
            let Worker { fft, lines } = own;
            for (y, row) in plane.outer_iter().enumerate() {
                instructions.run(Split { row: row.to_slice().expect(CONTIGUOUS), y, lines });
            }
            (first..).zip(lines).for_each(|(at, line)| fft.inverse_into(line, rows, at));
        });
    }

    /// Visits each kz plane, with the place of its first group in the rows. The visit
    /// leaves `inbound` fields there.
    fn par_planes<P: Send>(
        &mut self,
        Exchange { comm, layout, team, transposer, .. }: &mut Exchange,
        inbound: usize,
        mut planes: impl Iterator<Item = P> + Send,
        visit: impl Fn(&mut Worker, &mut PointRows<f64>, usize, P) + Sync,
    ) {
        let width = layout.x_blocks();
        let progress = comm.progress();
        transposer.run(Passes::Columns(inbound), team.size(), 1, &mut |work, sums| {
            let WorkUnits::Columns(Columns { groups, rows }) = work else { return };
            let each = team.run_length(groups.len() / width) * width;
            let pieces = cut_across(rows.into_iter(), each).zip(groups.step_by(each)).map(
                |(rows, start)| {
                    (Vec::from_iter(planes.by_ref().take(rows[0].len() / width)), rows, start)
                },
            );
            team.map(&mut self.workers, pieces, |own, (planes, rows, start)| {
                own.fft.lookahead.set_runs(rows.iter().map(|row| span(&row[..width])));
                let mut rows = own.fft.point_rows(rows.into_iter());
                for (first, plane) in (0..).step_by(width).zip(planes) {
                    let sum = |leg, fft: &Fft, rows: &PointRows<f64>| {
                        sums.of_columns(leg, (0, start + first), |y| {
                            rows.part(fft.positions()[y], first..first + width)
                        })
                    };
                    sum(Leg::OutboundReceive, &own.fft, &rows);
                    own.fft.lookahead.start(first + width, width);
                    visit(own, &mut rows, first, plane);
                    sum(Leg::InboundSend, &own.fft, &rows);
                    progress.update();
                }
            });
        });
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
    fn run<V: Vector<Of = f64>>(self) {
        prefetch_page_after(self.row);
        let (whole, tail) = self.row.as_chunks_mut::<LANES>();
        for (modes, line) in whole.iter_mut().zip(self.lines) {
            let block = line[self.y];
            *modes = std::array::from_fn(|lane| block.get(lane));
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
    fn run<V: Vector<Of = f64>>(self) {
        prefetch_page_after(self.row);
        let (whole, tail) = self.row.as_chunks::<LANES>();
        for (modes, line) in whole.iter().zip(self.lines.iter_mut()) {
            line[self.y] = Block { re: modes.map(|mode| mode.re), im: modes.map(|mode| mode.im) };
        }
        if let Some(line) = self.lines.get_mut(whole.len()) {
            let block = &mut line[self.y];
            *block = Block::ZERO;
            for (lane, mode) in tail.iter().enumerate() {
                block.re[lane] = mode.re;
                block.im[lane] = mode.im;
            }
        }
    }
}
