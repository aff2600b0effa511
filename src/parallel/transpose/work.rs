//! The passes to be run, and the parts of the exchange buffer that are handed to them.

use std::ops::Range;

use super::regions::Regions;
use crate::core::block::Block;
use crate::parallel::transport::Mailbox;

/// How many fields travel to the planes, and how many back to the columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fields {
    pub inbound: usize,
    pub outbound: usize,
}

/// What a call of [`super::Transposer::run`] does.
#[derive(Clone, Copy, Debug)]
pub enum Passes {
    /// Columns whose first so many fields are likely to go to the planes next.
    Columns(usize),
    /// The same, and the first columns travel now.
    ColumnsAhead(usize),
    /// Brings fields to the planes, works on those, and takes fields back.
    Planes(Fields),
    /// One after the other, which lets the first columns travel while the last are computed.
    Both(Fields),
}

/// One plane: for each rank, each of its tiles and then each field, a row with the tile's groups.
/// Where planes go together, each row holds one after the other.
pub type PlaneRows<'a> = Vec<&'a mut [Block]>;

/// Some of this rank's groups.
pub struct Columns<'a> {
    /// Counted from the rank's first, in the order of storage.
    pub groups: Range<usize>,
    /// For each field and then each y.
    pub rows: Vec<&'a mut [Block]>,
}

/// What a pass is given at one time.
pub enum WorkUnits<'a> {
    Columns(Columns<'a>),
    /// Each with its number, counted from the rank's first.
    Planes(Vec<(usize, PlaneRows<'a>)>),
}

/// `groups` are not empty, and lie within one tile.
pub fn columns<'a, Label>(
    regions: &Regions,
    mailbox: &'a mut Mailbox<Label>,
    groups: Range<usize>,
) -> Columns<'a> {
    let (tile, pitch, ranges) = rows_of_tile(regions, 0..regions.fields, groups.start);
    let rows = mailbox.slices(&ranges).into_iter().flat_map(|rows| rows.chunks_mut(pitch));
    let rows = rows.map(|row| &mut row[groups.start - tile.start..][..groups.len()]).collect();
    Columns { groups, rows }
}

/// The rows of [`columns`] for some fields, one after the other.
pub fn copy_columns<Label>(
    regions: &Regions,
    mailbox: &Mailbox<Label>,
    fields: Range<usize>,
    groups: Range<usize>,
) -> Vec<Block> {
    let (tile, pitch, ranges) = rows_of_tile(regions, fields, groups.start);
    let rows = ranges.into_iter().flat_map(|range| mailbox.read(range).chunks(pitch));
    Vec::from_iter(rows.map(|row| &row[groups.start - tile.start..][..groups.len()])).concat()
}

/// The tile that holds a group, its pitch, and where its rows lie for each field and each peer.
fn rows_of_tile(
    regions: &Regions,
    fields: Range<usize>,
    group: usize,
) -> (&Range<usize>, usize, Vec<Range<usize>>) {
    let index = regions.tile_of(group);
    let mut ranges = Vec::new();
    for field in fields {
        let sides = regions.column_side.iter();
        ranges.extend(sides.map(|region| region.rows(field, index, 0..region.planes)));
    }
    (&regions.tiles()[index], regions.column_side[0].pitch(index), ranges)
}

pub fn planes<'a, Label>(
    regions: &Regions,
    mailbox: &'a mut Mailbox<Label>,
    planes: Range<usize>,
    together: usize,
) -> Vec<(usize, PlaneRows<'a>)> {
    let firsts = planes.clone().step_by(together);
    let mut ranges = Vec::new();
    for first in firsts.clone() {
        for region in &regions.plane_side {
            for tile in 0..region.tiles.len() {
                let length = region.tiles[tile].len() * together.min(planes.end - first);
                let start = |field| region.rows(field, tile, first..first).start;
                let row = |field| start(field)..start(field) + length;
                ranges.extend((0..regions.fields).map(row));
            }
        }
    }
    let each = regions.plane_side.len() * regions.tiles().len() * regions.fields;
    let mut rows = mailbox.slices(&ranges).into_iter();
    firsts.map(|first| (first, rows.by_ref().take(each).collect())).collect()
}
