//! A particle belongs to the plane at or before it along y, and lives on that plane's rank.

use std::ops::Range;

use crate::core::grid::Grid;
use crate::core::layout::Y;

#[derive(Clone)]
pub struct Ownership {
    origin: f64,
    per_spacing: f64,
    /// Of each plane.
    owners: Vec<usize>,
    /// This rank's.
    pub(super) planes: Range<usize>,
}

impl Ownership {
    pub fn new(grid: &Grid, rank: usize, ranks: usize) -> Self {
        let layout = grid.layout(ranks);
        let owners = (0..ranks).flat_map(|rank| layout.planes(rank).map(move |_| rank)).collect();
        Self {
            origin: grid.origin[Y],
            per_spacing: grid.per_spacing(Y),
            owners,
            planes: layout.planes(rank),
        }
    }

    /// How many have planes. They are the first.
    pub fn ranks(&self) -> usize {
        self.rank_of(self.owners.len() - 1) + 1
    }

    pub(super) fn rank_of(&self, plane: usize) -> usize {
        self.owners[plane]
    }

    #[inline(always)]
    pub(super) fn plane_of(&self, y: f64) -> usize {
        let in_cells = (y - self.origin) * self.per_spacing;
        let truncated = in_cells as i64;
        let plane = truncated.saturating_sub((truncated as f64 > in_cells).into());
        let count = self.owners.len() as i64;
        // Most are within the box, and spare the division.
        (if (0..count).contains(&plane) { plane } else { plane.rem_euclid(count) }) as usize
    }

    /// Whether any of its planes lie among some of those of a grid with `points` along y.
    pub fn overlaps(&self, planes: &Range<usize>, points: usize) -> bool {
        let are_shared = planes.start.max(self.planes.start) < planes.end.min(self.planes.end);
        are_shared || points != self.owners.len()
    }

    /// Whether this rank has a particle with this y.
    pub fn holds(&self, y: f64) -> bool {
        self.planes.contains(&self.plane_of(y))
    }
}
