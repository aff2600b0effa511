//! The safe ways to run a transform.

use std::marker::PhantomData;
use std::ops::Range;

use super::lookahead::Lookahead;
use super::mixed_radix::{MixedRadix, Stages};
use super::one_by_one::OneByOne;
use super::places::{Direction, Places, Route, address};
use crate::core::block::Block;
use crate::core::simd::{InstructionSet, Real};

const POINTS: usize = 0;
const MODES: usize = 1;

/// Unscaled transforms of one length. No lane's result depends on another lane.
///
/// Modes lie in their natural order. Points lie in the order that suits the algorithm, which
/// spares a reordering pass: pointwise products do not care.
pub struct Fft<T: Real = f64> {
    algorithm: Algorithm<T>,
    positions: Vec<usize>,
    /// In the modes' table: the entry of each mode in turn, and those of the gap. The inverse
    /// transform takes the gap for zero, whatever its slots hold.
    mode_entries: Vec<usize>,
    gap_entries: Vec<usize>,
    gap: Range<usize>,
    /// Room for the tables of points and of modes that lie elsewhere.
    tables: [Vec<usize>; 2],
    pub lookahead: Lookahead,
}

enum Algorithm<T: Real> {
    MixedRadix(MixedRadix<T>),
    OneByOne(OneByOne),
}

/// A row for each point. The blocks at one index of all rows are a line.
pub struct PointRows<'a, T: Real> {
    /// By position.
    starts: Vec<usize>,
    length: usize,
    rows: PhantomData<&'a mut [Block<T>]>,
}

impl<T: Real> PointRows<'_, T> {
    /// Some blocks of the row at a position.
    #[inline]
    pub fn part(&self, position: usize, blocks: Range<usize>) -> &[Block] {
        assert!(blocks.start <= blocks.end && blocks.end <= self.length);
        let row = std::ptr::with_exposed_provenance::<Block>(self.starts[position]);
        // SAFETY: the blocks lie in a row that `self` has borrowed, and either precision's are
        // plain numbers of one size.
        unsafe { std::slice::from_raw_parts(row.add(blocks.start), blocks.len()) }
    }

    /// The blocks at one index of the rows at these positions.
    #[inline]
    pub fn blocks(&self, positions: &[usize], index: usize) -> impl Iterator<Item = &Block> {
        assert!(index < self.length);
        let starts = &self.starts[..];
        positions.iter().map(move |position| {
            // SAFETY: likewise.
            unsafe { &*std::ptr::with_exposed_provenance::<Block>(starts[*position]).add(index) }
        })
    }

    fn line(&self, index: usize, points: usize) -> Places<'_> {
        assert!(index < self.length && self.starts.len() == points);
        Places { table: &self.starts, shift: index * Block::BYTES }
    }
}

impl<T: Real> Fft<T> {
    /// Picks by length and instruction set alone, never by timing, so that results repeat.
    pub fn new(length: usize, instructions: InstructionSet) -> Self {
        Self::with_gap(length, 0..0, instructions)
    }

    pub fn with_gap(length: usize, gap: Range<usize>, instructions: InstructionSet) -> Self {
        assert!(gap.start <= gap.end && gap.end <= length);
        let natural = || Vec::from_iter(0..length);
        let (points, modes, stages, algorithm) = match Stages::new(length) {
            Some(stages) => {
                let algorithm = Algorithm::MixedRadix(stages.plan(instructions));
                (stages.point_order(), stages.mode_order(), stages.count(), algorithm)
            }
            None => {
                (natural(), natural(), 0, Algorithm::OneByOne(OneByOne::new(length, instructions)))
            }
        };
        let [positions, mut mode_entries] = [points, modes].map(|order| {
            let mut places = natural();
            places.sort_unstable_by_key(|place| order[*place]);
            places
        });
        Self {
            gap_entries: mode_entries.drain(gap.clone()).collect(),
            tables: [natural(), natural()],
            lookahead: Lookahead::new(stages * length),
            algorithm,
            positions,
            mode_entries,
            gap,
        }
    }

    /// Where in a line each point lies.
    pub fn positions(&self) -> &[usize] {
        &self.positions
    }

    pub fn forward(&mut self, line: &mut [Block<T>]) {
        self.on_line(Direction::Forward, line, None, None);
    }

    pub fn inverse(&mut self, line: &mut [Block<T>]) {
        line[self.gap.clone()].fill(Block::ZERO);
        self.on_line(Direction::Inverse, line, None, None);
    }

    pub fn point_rows<'a>(
        &self,
        rows: impl Iterator<Item = &'a mut [Block<T>]>,
    ) -> PointRows<'a, T> {
        self.point_rows_in(vec![0; self.positions.len()], rows)
    }

    fn point_rows_in<'a>(
        &self,
        mut starts: Vec<usize>,
        rows: impl Iterator<Item = &'a mut [Block<T>]>,
    ) -> PointRows<'a, T> {
        let mut length = usize::MAX;
        let mut count = 0;
        for (position, row) in self.positions.iter().zip(rows) {
            length = length.min(row.len());
            starts[*position] = address(&raw mut *row);
            count += 1;
        }
        assert_eq!(count, starts.len());
        PointRows { starts, length, rows: PhantomData }
    }

    /// From the points at one index of the rows to the modes in `line`.
    pub fn forward_from(&mut self, rows: &PointRows<T>, index: usize, line: &mut [Block<T>]) {
        self.on_line(Direction::Forward, line, Some(rows.line(index, line.len())), None);
    }

    /// The reverse, which leaves anything in `line`.
    pub fn inverse_into(&mut self, line: &mut [Block<T>], rows: &mut PointRows<T>, index: usize) {
        line[self.gap.clone()].fill(Block::ZERO);
        self.on_line(Direction::Inverse, line, None, Some(rows.line(index, line.len())));
    }

    /// From the modes outside the gap, in their order, to the points in `line`.
    pub fn inverse_from<'a>(
        &mut self,
        modes: impl ExactSizeIterator<Item = &'a Block<T>>,
        line: &mut [Block<T>],
    ) {
        let zero = Block::<T>::ZERO;
        let mut table = std::mem::take(&mut self.tables[MODES]);
        self.fill(&mut table, modes.map(|mode| address(mode)), address(&zero));
        self.on_line(Direction::Inverse, line, Some(Places { table: &table, shift: 0 }), None);
        self.tables[MODES] = table;
    }

    /// The reverse, which leaves anything in `line`.
    pub fn forward_into<'a>(
        &mut self,
        line: &mut [Block<T>],
        modes: impl ExactSizeIterator<Item = &'a mut Block<T>>,
    ) {
        let mut unwanted = Block::<T>::ZERO;
        let mut table = std::mem::take(&mut self.tables[MODES]);
        self.fill(
            &mut table,
            modes.map(|mode| address(&raw mut *mode)),
            address(&raw mut unwanted),
        );
        self.on_line(Direction::Forward, line, None, Some(Places { table: &table, shift: 0 }));
        self.tables[MODES] = table;
    }

    /// Transforms the line at each index of the rows, in place. There is a row for each point, and
    /// the first ones hold the modes outside the gap. `line` is scratch.
    pub fn across(
        &mut self,
        direction: Direction,
        rows: &mut [&mut [Block<T>]],
        line: &mut [Block<T>],
    ) {
        let room = std::mem::take(&mut self.tables[POINTS]);
        let PointRows { starts, length, .. } =
            self.point_rows_in(room, rows.iter_mut().map(|row| &mut **row));
        let modes = self.mode_entries.len();
        // The first row without a mode stands for the gap.
        let of_gap = starts[self.positions[modes.min(starts.len() - 1)]];
        let mut table = std::mem::take(&mut self.tables[MODES]);
        self.fill(&mut table, self.positions[..modes].iter().map(|at| starts[*at]), of_gap);
        let (from, to) =
            if direction == Direction::Forward { (&starts, &table) } else { (&table, &starts) };
        for index in 0..length {
            if direction == Direction::Inverse && !self.gap.is_empty() {
                let zero = std::ptr::with_exposed_provenance_mut::<Block<T>>(of_gap);
                // SAFETY: the block lies in one of the rows, which are borrowed.
                unsafe { zero.add(index).write(Block::ZERO) };
            }
            let [from, to] =
                [from, to].map(|table| Some(Places { table, shift: index * Block::BYTES }));
            self.on_line(direction, line, from, to);
        }
        self.tables = [starts, table];
    }

    /// The modes' table, from their addresses in turn.
    #[inline(always)]
    fn fill(
        &self,
        table: &mut [usize],
        modes: impl ExactSizeIterator<Item = usize>,
        of_gap: usize,
    ) {
        assert_eq!(modes.len(), self.mode_entries.len());
        self.gap_entries.iter().for_each(|entry| table[*entry] = of_gap);
        self.mode_entries.iter().zip(modes).for_each(|(entry, mode)| table[*entry] = mode);
    }

    /// `from` and `to`, where they are not the line, are tables of this file's making: each has a
    /// block for each slot, borrowed for the call, and apart from the line.
    #[inline(always)]
    fn on_line(
        &mut self,
        direction: Direction,
        line: &mut [Block<T>],
        from: Option<Places>,
        to: Option<Places>,
    ) {
        assert_eq!(line.len(), self.positions.len());
        let route = &Route { from, line: address(&raw mut *line), to };
        match &mut self.algorithm {
            // SAFETY: see above. All of `from` is read before any of `to` is written, unless that is
            // the line, where a butterfly writes only its own slots.
            Algorithm::MixedRadix(fft) => unsafe { fft.run(direction, route, &mut self.lookahead) },
            // SAFETY: likewise.
            Algorithm::OneByOne(fft) => unsafe { fft.run::<T>(direction, route) },
        }
    }
}
