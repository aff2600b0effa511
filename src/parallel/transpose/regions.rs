//! Where the data that two ranks exchange lies in a rank's one buffer.
//!
//! For each peer there is a region on the column side (this rank's groups, the peer's planes) and
//! one on the plane side (this rank's planes, the peer's groups). A message copies part of one to
//! its twin on the peer, so nothing is ever packed. A rank's own share is one region that serves
//! both sides, and never moves.

use std::ops::Range;

use crate::core::layout::{Layout, Y};

/// Shorter rows are not padded, since that would lengthen the messages by too much.
const SHORTEST_PADDED_ROW: usize = 64;

/// From a row to that of the next plane. A transform along y takes a block of each, and at a
/// distance with many factors of 2 those would all compete for a few sets of the caches.
fn pitch(layout: &Layout, groups: usize) -> usize {
    let rows_stand_alone = layout.points[Y] > 1 && layout.strip_planes == 1;
    let is_padded = rows_stand_alone && groups >= SHORTEST_PADDED_ROW && groups.is_multiple_of(4);
    groups + usize::from(is_padded)
}

/// Blocks indexed by field, tile, plane and group, the last running fastest.
#[derive(Clone, Debug)]
pub struct PeerRegion {
    pub start: usize,
    /// Its index in y.
    pub first_plane: usize,
    pub planes: usize,
    pub tiles: Vec<Range<usize>>,
    /// For each tile, the sum of the pitches before it; and then that of all.
    offsets: Vec<usize>,
}

impl PeerRegion {
    pub fn new(start: usize, layout: &Layout, [plane_owner, group_owner]: [usize; 2]) -> Self {
        let planes = layout.planes(plane_owner);
        let tiles = layout.tiles(group_owner);
        let mut offsets = vec![0];
        for (index, tile) in tiles.iter().enumerate() {
            offsets.push(offsets[index] + pitch(layout, tile.len()));
        }
        Self { start, first_plane: planes.start, planes: planes.len(), tiles, offsets }
    }

    #[inline]
    pub fn pitch(&self, tile: usize) -> usize {
        self.offsets[tile + 1] - self.offsets[tile]
    }

    pub fn groups(&self) -> usize {
        self.tiles.last().expect("there is a tile").end
    }

    /// All of the first `fields` fields.
    pub fn fields(&self, fields: usize) -> Range<usize> {
        self.start..self.start + fields * self.planes * self.offsets[self.tiles.len()]
    }

    /// The indices of its planes among all.
    pub fn ys(&self) -> Range<usize> {
        self.first_plane..self.first_plane + self.planes
    }

    /// Where a row starts, counted from the region's start.
    #[inline]
    pub fn place(&self, field: usize, tile: usize, plane: usize) -> usize {
        let before = field * self.offsets[self.tiles.len()] + self.offsets[tile];
        self.planes * before + plane * self.pitch(tile)
    }

    /// With their padding.
    pub fn rows(&self, field: usize, tile: usize, planes: Range<usize>) -> Range<usize> {
        let at = |plane| self.start + self.place(field, tile, plane);
        at(planes.start)..at(planes.end)
    }
}

pub struct Regions {
    pub column_side: Vec<PeerRegion>,
    pub plane_side: Vec<PeerRegion>,
    pub fields: usize,
    pub blocks: usize,
    /// The column pass takes groups in multiples of this.
    pub granularity: usize,
}

impl Regions {
    pub fn new(layout: &Layout, rank: usize, fields: usize) -> Self {
        let mut blocks = 0;
        let mut place = |plane_owner, group_owner| {
            let region = PeerRegion::new(blocks, layout, [plane_owner, group_owner]);
            blocks = region.fields(fields).end;
            region
        };
        let column_side: Vec<_> = (0..layout.ranks).map(|peer| place(peer, rank)).collect();
        let plane_side = (0..layout.ranks)
            .map(|peer| if peer == rank { column_side[rank].clone() } else { place(rank, peer) })
            .collect();
        Self { column_side, plane_side, fields, blocks, granularity: layout.granularity }
    }

    /// What [`Self::new`] would give for `blocks` without padding, for grids of any size.
    pub fn estimate_blocks(layout: &Layout, rank: usize, fields: usize) -> f64 {
        let planes = layout.planes(rank).len() as f64;
        let groups = layout.groups(rank).len() as f64;
        let all_planes = layout.points[1] as f64;
        let all_groups = layout.group_count() as f64;
        fields as f64 * (all_planes * groups + planes * (all_groups - groups))
    }

    /// The one of this rank's tiles that holds a group.
    #[inline]
    pub fn tile_of(&self, group: usize) -> usize {
        self.tiles().partition_point(|tile| tile.end <= group)
    }

    /// This rank's own tiles.
    pub fn tiles(&self) -> &[Range<usize>] {
        &self.column_side[0].tiles
    }
}
