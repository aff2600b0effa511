//! The checksums of what a transpose sends and receives.
//!
//! A pass of their own over the messages would take a tenth of a step. So each unit of a pass sums
//! its blocks just before it reads them and just after it has written them, on its own thread and
//! in cache. A block's number in the checksum is its place in its region, which is the same on both
//! ends, and so does not depend on how the region is cut into messages.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use thread_local::ThreadLocal;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::pipeline_plan::Leg;
use super::regions::{PeerRegion, Regions};
use super::work::PlaneRows;
use crate::core::block::Block;
use crate::core::simd::{Checksum, InstructionSet, Numbers};
use crate::parallel::transport::{Comm, Mailbox};

/// A pass must sum each of its units once on each of its two legs.
pub struct Sums {
    regions: Arc<Regions>,
    rank: usize,
    is_on: bool,
    instructions: InstructionSet,
    /// How many fields are being summed, by leg.
    fields: [usize; 4],
    /// How often each has been finished.
    trips: [usize; 4],
    /// By leg and peer.
    totals: ThreadLocal<RefCell<[Vec<Checksum>; 4]>>,
}

impl Sums {
    pub(super) fn new(comm: &Comm, regions: Arc<Regions>) -> Self {
        Self {
            regions,
            rank: comm.rank(),
            is_on: comm.size() > 1 && comm.has_checksums(),
            instructions: InstructionSet::fastest(),
            fields: [0; 4],
            trips: [0; 4],
            totals: ThreadLocal::new(),
        }
    }

    pub fn fields(&self, leg: Leg) -> usize {
        self.fields[leg as usize]
    }

    /// Drops what a leg has, and sums so many fields from now on.
    pub(super) fn begin(&mut self, leg: Leg, fields: usize) {
        self.fields[leg as usize] = if self.is_on { fields } else { 0 };
        self.totals
            .iter_mut()
            .for_each(|own| own.get_mut()[leg as usize].fill(Checksum::default()));
    }

    /// Hands a leg's sums over to be compared. Each is hashed with its trip and its ranks, or blocks
    /// that two trips or two pairs had swapped would cancel.
    pub(super) fn finish(&mut self, leg: Leg, comm: &Comm) {
        if self.fields(leg) == 0 {
            return;
        }
        let are_sent = matches!(leg, Leg::InboundSend | Leg::OutboundSend);
        self.trips[leg as usize] += 1;
        let hash = |peer: usize| {
            let mut total = Checksum::default();
            self.totals.iter_mut().for_each(|own| total += own.get_mut()[leg as usize][peer]);
            let [sender, receiver] = if are_sent { [self.rank, peer] } else { [peer, self.rank] };
            let name = [self.trips[leg as usize], leg.is_inbound().into(), sender, receiver];
            xxh3_64_with_seed(bytemuck::bytes_of(&total.0), xxh3_64(bytemuck::bytes_of(&name)))
        };
        comm.count_sums(are_sent, (0..comm.size()).map(hash));
        self.begin(leg, 0);
    }

    /// Sums one field of one group. `blocks` gives its blocks for some y. It is
    /// [`Leg::OutboundReceive`] before the work, and [`Leg::InboundSend`] after it.
    #[inline]
    pub fn of_column<'a, Blocks: Iterator<Item = &'a Block>>(
        &self,
        leg: Leg,
        (field, group): (usize, usize),
        blocks: impl Fn(Range<usize>) -> Blocks,
    ) {
        let tile = self.regions.tile_of(group);
        self.add(leg, |_, region, sum| {
            let first = region.place(field, tile, 0) + group - region.tiles[tile].start;
            let numbers = Numbers { first, stride: region.pitch(tile) };
            sum.add(self.instructions, numbers, blocks(region.ys()));
        });
    }

    /// The same for some groups from `first` on, within one tile. `row` gives theirs for a y.
    #[inline]
    pub fn of_columns<'a>(
        &self,
        leg: Leg,
        (field, first): (usize, usize),
        row: impl Fn(usize) -> &'a [Block],
    ) {
        let tile = self.regions.tile_of(first);
        self.add(leg, |_, region, sum| {
            for (plane, y) in region.ys().enumerate() {
                let first = region.place(field, tile, plane) + first - region.tiles[tile].start;
                self.add_row(sum, first, row(y));
            }
        });
    }

    /// Does both around `work`, for the rows of [`super::Columns`].
    pub fn around_columns<R>(
        &self,
        first: usize,
        mut rows: Vec<&mut [Block]>,
        work: impl FnOnce(Vec<&mut [Block]>) -> R,
    ) -> R {
        self.of_column_rows(Leg::OutboundReceive, first, &rows);
        let result = work(rows.iter_mut().map(|row| &mut **row).collect());
        self.of_column_rows(Leg::InboundSend, first, &rows);
        result
    }

    fn of_column_rows(&self, leg: Leg, first: usize, rows: &[&mut [Block]]) {
        let all_planes = rows.len() / self.regions.fields;
        for (field, rows) in rows.chunks(all_planes).take(self.fields(leg)).enumerate() {
            self.of_columns(leg, (field, first), |y| rows[y]);
        }
    }

    /// Sums what a plane has received before `work`, and what it will send after it.
    pub fn around_plane<R>(
        &self,
        plane: usize,
        mut rows: PlaneRows,
        work: impl FnOnce(PlaneRows) -> R,
    ) -> R {
        self.of_plane(Leg::InboundReceive, plane, &rows);
        let result = work(rows.iter_mut().map(|row| &mut **row).collect());
        self.of_plane(Leg::OutboundSend, plane, &rows);
        result
    }

    fn of_plane(&self, leg: Leg, plane: usize, rows: &PlaneRows) {
        let room = self.regions.fields;
        let each = self.regions.tiles().len() * room;
        self.add(leg, |peer, region, sum| {
            for (tile, rows) in rows[peer * each..][..each].chunks(room).enumerate() {
                for (field, row) in rows[..self.fields(leg)].iter().enumerate() {
                    self.add_row(sum, region.place(field, tile, plane), row);
                }
            }
        });
    }

    /// For where no pass does it: sums a whole leg on the side of the columns.
    pub(super) fn of_all_columns<Label>(&self, leg: Leg, mailbox: &Mailbox<Label>) {
        self.add(leg, |_, region, sum| {
            mailbox.comm().progress().update();
            for field in 0..self.fields(leg) {
                for (tile, groups) in region.tiles.iter().enumerate() {
                    for first in (0..region.planes).map(|plane| region.place(field, tile, plane)) {
                        let start = region.start + first;
                        self.add_row(sum, first, mailbox.read(start..start + groups.len()));
                    }
                }
            }
        });
    }

    #[inline]
    fn add_row(&self, sum: &mut Checksum, first: usize, row: &[Block]) {
        sum.add(self.instructions, Numbers { first, stride: 1 }, row.iter());
    }

    /// `add` is given each peer, its region, and this thread's sum for it.
    #[inline]
    fn add(&self, leg: Leg, add: impl Fn(usize, &PeerRegion, &mut Checksum)) {
        if self.fields(leg) == 0 {
            return;
        }
        let regions = match leg {
            Leg::InboundSend | Leg::OutboundReceive => &self.regions.column_side,
            Leg::InboundReceive | Leg::OutboundSend => &self.regions.plane_side,
        };
        let zeros = || std::array::from_fn(|_| vec![Checksum::default(); regions.len()]).into();
        let totals = &mut self.totals.get_or(zeros).borrow_mut()[leg as usize];
        for (peer, (region, sum)) in regions.iter().zip(totals).enumerate() {
            if peer != self.rank {
                add(peer, region, sum);
            }
        }
    }
}
