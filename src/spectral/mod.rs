//! The distributed transform, as two passes around one round trip of the transposer.
//!
//! The column pass transforms along y, and the plane pass along z and x. Callers put their own
//! arithmetic between the transforms of one unit while it is in cache, so no field is ever stored
//! in physical space. Lines that dealiasing would zero are neither transformed nor sent.

mod column;
mod exact_sum;
mod exchange;
mod modes;
mod pairing;
mod plane;
mod rows;
mod spectrum;
pub mod vertical;
pub mod walls;

pub use column::Column;
pub use exact_sum::ExactSum;
pub use exchange::Exchange;
pub use modes::ModePass;
pub use plane::{Outlet, Plane};
pub use spectrum::Spectrum;

use self::column::{ColumnScratch, across};
use self::plane::PlaneScratch;
use crate::block::Block;
use crate::error::Result;
use crate::layout::{Group, Layout};
use crate::progress::Phase;
use crate::simd::InstructionSet;
use crate::sys::team::Team;
use crate::transport::Comm;
use crate::transpose::{Fields, Transposer};

/// The columns go in more pieces than there are threads, so that a slow one holds up no other.
const PIECES_PER_HELPER: usize = 7;

/// How many fields a transform has room for.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub exchanged: usize,
    /// In the scratch of a plane, and of a column. No fewer than are exchanged.
    pub in_plane: usize,
}

pub struct Transform {
    pub exchange: Exchange,
    groups: Vec<Group>,
    /// These two have one for each thread.
    columns: Vec<ColumnScratch>,
    planes: Vec<PlaneScratch>,
}

impl Transform {
    /// Makes no call to other ranks, so the caller must agree with them on a failure.
    pub fn new(
        comm: &Comm,
        layout: Layout,
        capacity: Capacity,
        instructions: InstructionSet,
        team: Team,
    ) -> Result<Self> {
        let plane_threads = Exchange::plane_threads(&layout, comm.rank(), team.size()).max(1);
        Ok(Self {
            columns: (0..team.size())
                .map(|_| ColumnScratch::new(&layout, capacity, instructions))
                .collect(),
            exchange: Exchange::new(comm, layout, capacity.exchanged, instructions, team)?,
            planes: (0..plane_threads)
                .map(|_| PlaneScratch::new(&layout, comm.rank(), capacity, instructions))
                .collect::<Result<_>>()?,
            groups: layout.stored_groups(comm.rank()),
        })
    }

    pub fn estimate_bytes(layout: &Layout, rank: usize, capacity: Capacity, threads: usize) -> f64 {
        Transposer::estimate_bytes(layout, rank, capacity.exchanged)
            + Exchange::plane_threads(layout, rank, threads) as f64
                * PlaneScratch::estimate_bytes(layout, rank, capacity)
    }

    /// This rank's groups, in the order in which passes visit them and spectra store them.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// Arranges a value for each x as the points of a plane's line lie, and a value for each z
    /// as the lanes of each strip do.
    pub fn in_line_order(&self, along_x: &[f64], along_z: &[f64]) -> (Vec<f64>, Vec<Block>) {
        self.planes[0].in_line_order(along_x, along_z)
    }

    /// Visits each group with its item on one of the threads. The results come in no fixed order.
    pub fn share_columns<W: Send, R: Send>(
        &mut self,
        mut items: impl Iterator<Item = W> + Send,
        visit: impl Fn(&mut Column, W) -> R + Sync,
    ) -> Vec<R> {
        let Exchange { comm, team, transposer, .. } = &mut self.exchange;
        let (progress, groups) = (comm.progress(), &self.groups);
        let _phase = progress.enter(Phase::Spectral);
        let each = groups.len().div_ceil(1 + PIECES_PER_HELPER * (team.size() - 1)).max(1);
        let pieces = across(transposer.column_rows().into_iter(), each).zip((0..).step_by(each));
        let pieces = pieces.map(|piece| (piece, items.by_ref().take(each).collect::<Vec<_>>()));
        let results = team.map(&mut self.columns, pieces, |own, ((mut rows, first), items)| {
            let visit = |(place, item)| {
                progress.beat();
                visit(&mut own.unit(first + place, groups[first + place], &mut rows, place), item)
            };
            items.into_iter().enumerate().map(visit).collect::<Vec<_>>()
        });
        results.into_iter().flatten().collect()
    }

    /// [`Self::visit_planes`] on all threads. The results come in the order of the planes.
    pub fn share_planes<R: Send>(
        &mut self,
        fields: Fields,
        visit: impl Fn(&mut Plane) -> R + Sync,
    ) -> Vec<R> {
        self.exchange.share_planes(fields, &mut self.planes, |own, index, rows| {
            visit(&mut own.unit(index, rows))
        })
    }

    pub fn visit_columns(&mut self, mut visit: impl FnMut(&mut Column)) {
        let _phase = self.exchange.comm.progress().enter(Phase::Spectral);
        let mut rows = self.exchange.transposer.column_rows();
        for (index, group) in self.groups.iter().enumerate() {
            visit(&mut self.columns[0].unit(index, *group, &mut rows, index));
            self.exchange.comm.progress().beat();
        }
    }

    /// Takes what the columns sent to the planes, visits each, and takes their output back.
    pub fn visit_planes(&mut self, fields: Fields, mut visit: impl FnMut(&mut Plane)) {
        let scratch = &mut self.planes[0];
        self.exchange
            .transposer
            .round_trip(fields, |index, rows| visit(&mut scratch.unit(index, rows)));
    }

    /// Visits one plane outside an exchange: after its input came, or before its output goes.
    pub fn plane(&mut self, index: usize) -> Plane<'_> {
        self.exchange.comm.progress().beat();
        self.planes[0].unit(index, self.exchange.transposer.plane_rows(index))
    }
}

/// The fastest instruction set that every rank has, and if possible one that gives the same bits
/// as `earlier`.
pub fn common_instructions(comm: &Comm, earlier: Option<InstructionSet>) -> InstructionSet {
    let fastest = comm.gather(InstructionSet::available().pop()).into_iter().flatten().min();
    let fastest = fastest.expect("every CPU has the baseline");
    earlier
        .filter(|earlier| !earlier.gives_same_bits_as(fastest))
        .map_or(fastest, |earlier| earlier.min(fastest))
}
