//! The column pass between walls, on one kx plane and in place: transforms along y, then the
//! caller's work on each group of vertical lines, then transforms back.

use super::turn::{FromLine, ToLine};
use crate::block::{Block, LANES};
use crate::fft::{self, BatchFft};
use crate::layout::{Layout, Y, Z};
use crate::progress::Progress;
use crate::simd::{Complex, InstructionSet, Kernel, Vector};
use crate::sys::team::Team;
use crate::transpose::Fields;

/// For each field and each y, the blocks along z. Between the transforms, row j holds ky mode j.
pub type Rows<'a> = Vec<&'a mut [Block]>;

pub struct ColumnScratch {
    fft: Box<dyn BatchFft>,
    line: Vec<Block>,
}

/// What all threads share.
pub struct ColumnPlan {
    layout: Layout,
    instructions: InstructionSet,
    progress: Progress,
    positions: Vec<usize>,
    slots: Vec<usize>,
}

/// [`LANES`] neighbours in ky at one kx, with all their heights.
pub struct WallColumn<'a, 'b> {
    instructions: InstructionSet,
    /// By field.
    rows: Vec<&'a mut [&'b mut [Block]]>,
}

impl WallColumn<'_, '_> {
    pub fn read(&self, field: usize, line: &mut [Block]) {
        self.instructions.run(ToLine { rows: self.rows[field], start: 0, line });
    }

    pub fn write(&mut self, field: usize, line: &[Block]) {
        self.instructions.run(FromLine { line, start: 0, rows: self.rows[field] });
    }
}

/// One kx plane, and the caller's item for each of its groups.
pub struct XPlane<'a, W> {
    pub rows: Rows<'a>,
    pub items: Vec<W>,
}

impl ColumnPlan {
    pub fn new(layout: Layout, instructions: InstructionSet, progress: Progress) -> Self {
        let positions = fft::plan(layout.points[Y], instructions).positions();
        Self { layout, instructions, progress, positions, slots: layout.slots(Y) }
    }

    pub fn scratch(&self) -> ColumnScratch {
        let length = self.layout.points[Y];
        ColumnScratch { fft: fft::plan(length, self.instructions), line: vec![Block::ZERO; length] }
    }

    /// Splits the plane among as many threads as there is scratch for.
    pub fn visit<S: Send, W: Send, R: Send>(
        &self,
        team: &Team,
        scratch: &mut [(&mut ColumnScratch, &mut S)],
        fields: Fields,
        XPlane { mut rows, items }: XPlane<W>,
        visit: &(impl Fn(&mut S, &mut WallColumn, W) -> R + Sync),
    ) -> Vec<R> {
        let Layout { points, modes, .. } = self.layout;
        self.transform::<true, S>(team, scratch, &mut rows[..fields.outbound * points[Y]]);
        let mut groups: Vec<_> =
            rows.chunks_mut(points[Y]).map(|field| field[..modes[Y]].chunks_mut(LANES)).collect();
        let columns = items.into_iter().map(|item| {
            let rows = groups.iter_mut().flat_map(Iterator::next).collect();
            (WallColumn { instructions: self.instructions, rows }, item)
        });
        let results = team
            .map(scratch, columns, |(_, own), (mut column, item)| visit(own, &mut column, item));
        self.transform::<false, S>(team, scratch, &mut rows[..fields.inbound * points[Y]]);
        self.progress.beat();
        results
    }

    fn transform<const FORWARD: bool, S: Send>(
        &self,
        team: &Team,
        scratch: &mut [(&mut ColumnScratch, &mut S)],
        rows: &mut [&mut [Block]],
    ) {
        let fields = rows.chunks_mut(self.layout.points[Y]);
        if let [(own, _)] = scratch {
            return fields.for_each(|rows| self.transform_rows::<FORWARD>(own, rows));
        }
        let each = self.layout.blocks(Z).div_ceil(scratch.len());
        let pieces = fields.flat_map(|rows| across(rows.iter_mut().map(|row| &mut **row), each));
        team.map(scratch, pieces, |(own, _), mut rows| {
            self.transform_rows::<FORWARD>(own, &mut rows)
        });
    }

    fn transform_rows<const FORWARD: bool>(
        &self,
        scratch: &mut ColumnScratch,
        rows: &mut [&mut [Block]],
    ) {
        let (ColumnScratch { fft, line }, Self { instructions, positions, slots, .. }) =
            (scratch, self);
        for index in 0..rows[0].len() {
            if FORWARD {
                instructions.run(Move::<true> { rows, index, places: positions, line });
                fft.forward(line);
                instructions.run(Move::<false> { rows, index, places: slots, line });
            } else {
                instructions.run(Move::<true> { rows, index, places: slots, line });
                line[self.layout.gap(Y)].fill(Block::ZERO);
                fft.inverse(line);
                instructions.run(Move::<false> { rows, index, places: positions, line });
            }
        }
    }
}

/// Cuts rows of one length into pieces of `each` blocks, and gives the first pieces of all rows,
/// then the second ones, and so on.
pub fn across<'a>(
    rows: impl Iterator<Item = &'a mut [Block]>,
    each: usize,
) -> impl Iterator<Item = Rows<'a>> + Send {
    let mut pieces: Vec<_> = rows.map(|row| row.chunks_mut(each)).collect();
    std::iter::from_fn(move || {
        let mut next = Vec::with_capacity(pieces.len());
        next.extend(pieces.iter_mut().flat_map(Iterator::next));
        (!next.is_empty()).then_some(next)
    })
}

/// Gathers a line from one block of each row, or scatters it there.
struct Move<'a, 'b, const GATHER: bool> {
    rows: &'a mut [&'b mut [Block]],
    index: usize,
    places: &'a [usize],
    line: &'a mut [Block],
}

impl<const GATHER: bool> Kernel for Move<'_, '_, GATHER> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        for (row, place) in self.rows.iter_mut().zip(self.places) {
            let (far, near) = (&mut row[self.index], &mut self.line[*place]);
            let (from, to) = if GATHER { (far, near) } else { (near, far) };
            for part in 0..V::PARTS {
                Complex::<V>::load(from, part).store(to, part);
            }
        }
    }
}
