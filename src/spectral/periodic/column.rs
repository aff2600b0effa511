//! The work unit of the column pass: one group of columns, transformed along y.
//!
//! With one point in y there is nothing to transform, and a line holds the modes along z.

use super::shift::{Phases, Turn};
use crate::core::block::{Block, Lanes};
use crate::core::fft::{Fft, PointRows};
use crate::core::layout::{Group, Layout, Y, Z};
use crate::core::simd::{InstructionSet, Real};
use crate::parallel::transpose::{Fields, Leg, Sums};
use crate::spectral::Capacity;

/// One thread's.
pub struct ColumnScratch<T: Real> {
    instructions: InstructionSet,
    is_along_z: bool,
    fft: Fft<T>,
    slots: Vec<usize>,
    lines: Vec<Vec<Block<T>>>,
}

/// The rows of some groups, by field.
pub enum ColumnRows<'a, T: Real> {
    AlongY(Vec<PointRows<'a, T>>),
    AlongZ(Vec<&'a mut [Block<T>]>),
}

/// What a sphere of modes asks of a group.
#[derive(Clone, Copy)]
pub struct InSphere<'a, T: Real> {
    /// See [`super::shift::reach`].
    pub reach: &'a Lanes<T>,
    /// For what comes from the planes, and for what goes to them.
    pub phases: &'a [Phases; 2],
}

impl<T: Real> ColumnScratch<T> {
    pub fn new(layout: &Layout, capacity: Capacity, instructions: InstructionSet) -> Self {
        let is_along_z = layout.column_axis == Z;
        let length = if is_along_z { layout.modes[Z] } else { layout.points[Y] };
        Self {
            instructions,
            is_along_z,
            fft: Fft::with_gap(layout.points[Y], layout.gap(Y), instructions),
            slots: if is_along_z { (0..length).collect() } else { layout.slots(Y) },
            lines: vec![vec![Block::ZERO; length]; capacity.in_plane],
        }
    }

    /// From a row for each field and then each y. The pass is going to transform `fields`.
    pub fn arrange<'a>(
        &mut self,
        rows: Vec<&'a mut [Block<T>]>,
        fields: Fields,
    ) -> ColumnRows<'a, T> {
        if self.is_along_z {
            return ColumnRows::AlongZ(rows);
        }
        let points = self.fft.positions().len();
        let used = &rows[..fields.inbound.max(fields.outbound) * points];
        self.fft.lookahead.set(used.iter().map(|row| row.as_ptr().addr()));
        let count = rows.len() / points;
        let mut rows = rows.into_iter();
        ColumnRows::AlongY(
            (0..count).map(|_| self.fft.point_rows(rows.by_ref().take(points))).collect(),
        )
    }

    pub fn column<'a, 'b>(
        &'a mut self,
        (index, group): (usize, Group),
        sphere: Option<InSphere<'a, T>>,
        (rows, place): (&'a mut ColumnRows<'b, T>, usize),
        (fields, sums): (Fields, Option<&'a Sums>),
    ) -> Column<'a, 'b, T> {
        self.fft.lookahead.start(place + 1, fields.inbound + fields.outbound);
        Column {
            index,
            group,
            sphere,
            scratch: self,
            rows,
            place,
            sums,
            summed: [0; 4],
            has_sent: false,
        }
    }
}

pub struct Column<'a, 'b, T: Real> {
    /// Which of the rank's groups this is.
    pub index: usize,
    pub group: Group,
    sphere: Option<InSphere<'a, T>>,
    scratch: &'a mut ColumnScratch<T>,
    rows: &'a mut ColumnRows<'b, T>,
    /// Counted in groups of columns.
    place: usize,
    sums: Option<&'a Sums>,
    /// How many fields those have, by leg.
    summed: [usize; 4],
    has_sent: bool,
}

impl<T: Real> Column<'_, '_, T> {
    /// Where each ky lies in a line, and the first `COUNT` lines.
    pub fn lines<const COUNT: usize>(&mut self) -> (&[usize], [&mut [Block<T>]; COUNT]) {
        self.lines_at(std::array::from_fn(|index| index))
    }

    pub fn lines_at<const COUNT: usize>(
        &mut self,
        indices: [usize; COUNT],
    ) -> (&[usize], [&mut [Block<T>]; COUNT]) {
        let lines = self.scratch.lines.get_disjoint_mut(indices).expect("within the capacity");
        (&self.scratch.slots, lines.map(Vec::as_mut_slice))
    }

    pub fn swap_lines(&mut self, one: usize, other: usize) {
        self.scratch.lines.swap(one, other);
    }

    /// The most periods along it that any of its retained modes has.
    pub fn most_waves(&self) -> usize {
        self.sphere.map_or(usize::MAX, |sphere| sphere.reach[0].into() as usize)
    }

    /// Fills the first lines with the retained modes of what the planes sent.
    pub fn forward(&mut self, fields: usize) {
        for field in 0..fields {
            self.sum(Leg::OutboundReceive, field + 1);
            let ColumnScratch { fft, lines, .. } = self.scratch;
            let line = &mut lines[field];
            let length = line.len();
            match self.rows {
                ColumnRows::AlongY(rows) => fft.forward_from(&rows[field], self.place, line),
                ColumnRows::AlongZ(rows) => {
                    line.copy_from_slice(&rows[field][self.place * length..][..length])
                }
            }
        }
        self.turn(0, fields);
    }

    /// Sends the retained modes in the first lines on their way to the planes. It is called once.
    pub fn inverse(&mut self, fields: usize) {
        assert!(!std::mem::replace(&mut self.has_sent, true), "its sums would be of the first");
        self.turn(1, fields);
        self.sum(Leg::OutboundReceive, fields);
        for field in 0..fields {
            let ColumnScratch { fft, lines, .. } = self.scratch;
            let line = &mut lines[field];
            match self.rows {
                ColumnRows::AlongY(rows) => fft.inverse_into(line, &mut rows[field], self.place),
                ColumnRows::AlongZ(rows) => {
                    rows[field][self.place * line.len()..][..line.len()].copy_from_slice(line)
                }
            }
            self.sum(Leg::InboundSend, field + 1);
        }
    }

    /// Sums the fields that no transform has touched.
    pub(super) fn finish(mut self) {
        self.sum(Leg::OutboundReceive, usize::MAX);
        self.sum(Leg::InboundSend, usize::MAX);
    }

    /// Brings the checksums up to so many fields. Next to its transform, a field is in the
    /// first-level cache, where all of them together are not.
    #[inline(never)]
    fn sum(&mut self, leg: Leg, fields: usize) {
        let Self { sums: Some(sums), index, place, .. } = *self else { return };
        let ColumnScratch { fft, slots, .. } = &self.scratch;
        let length = slots.len();
        for field in self.summed[leg as usize]..fields.min(sums.fields(leg)) {
            match &self.rows {
                ColumnRows::AlongY(rows) => sums.of_column(leg, (field, index), |ys| {
                    rows[field].blocks(&fft.positions()[ys], place)
                }),
                ColumnRows::AlongZ(rows) => sums.of_columns(leg, (field, index * length), |_| {
                    bytemuck::must_cast_slice(&rows[field][place * length..][..length])
                }),
            }
            self.summed[leg as usize] = field + 1;
        }
    }

    fn turn(&mut self, way: usize, fields: usize) {
        let Some(InSphere { reach, phases }) = self.sphere else { return };
        let ColumnScratch { instructions, slots, lines, .. } = self.scratch;
        instructions.run(Turn {
            phases: &phases[way],
            group: self.group,
            reach,
            slots,
            lines: &mut lines[..fields],
        });
    }
}
