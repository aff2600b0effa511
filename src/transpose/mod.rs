//! Moves blocks between the ranks that own their columns and those that own their planes.

mod pipelined;
mod regions;
mod strategy;
#[cfg(test)]
mod tests;
mod tuner;
mod whole;

use std::ops::Range;

use pipelined::{Chunk, Pipeline};
use regions::{Region, Regions};
pub use strategy::{SMALLEST_CHUNK, Strategy, Transpose, Window};
pub use tuner::tune;

use crate::block::Block;
use crate::error::Result;
use crate::layout::Layout;
use crate::progress::Phase;
use crate::sys::memory::Pages;
use crate::transport::{Comm, Mailbox};

/// How many fields travel to the planes, and how many back to the columns.
#[derive(Clone, Copy, Debug)]
pub struct Fields {
    pub inbound: usize,
    pub outbound: usize,
}

/// One plane: for each rank and then each field, a row with that rank's groups.
pub type PlaneRows<'a> = Vec<&'a mut [Block]>;

/// The exchange buffer. Passes read and write it in place, on either side.
pub struct Transposer {
    pub strategy: Strategy,
    regions: Regions,
    mailbox: Mailbox<Chunk>,
}

impl Transposer {
    /// Has room for `fields` fields.
    pub fn new(comm: &Comm, layout: &Layout, fields: usize, strategy: Strategy) -> Result<Self> {
        let regions = Regions::new(layout, comm.rank(), fields);
        let mailbox = Mailbox::new(comm, Pages::zeroed(regions.blocks)?);
        Ok(Self { strategy, regions, mailbox })
    }

    pub fn estimate_bytes(layout: &Layout, rank: usize, fields: usize) -> f64 {
        Regions::estimate_blocks(layout, rank, fields) * Block::BYTES as f64
    }

    /// For each field and then each y, a row with this rank's groups.
    pub fn column_rows(&mut self) -> Vec<&mut [Block]> {
        let mut ranges = Vec::new();
        for field in 0..self.regions.fields {
            for region in &self.regions.column_side {
                ranges.extend((0..region.planes).map(|plane| region.rows(field, plane..plane + 1)));
            }
        }
        self.mailbox.slices(&ranges)
    }

    /// `plane` counts from this rank's first.
    pub fn plane_rows(&mut self, plane: usize) -> PlaneRows<'_> {
        plane_rows(&self.regions, &mut self.mailbox, plane..plane + 1).remove(0).1
    }

    /// Brings fields to the planes, calls `compute` on each plane, and takes fields back.
    pub fn round_trip(&mut self, fields: Fields, mut compute: impl FnMut(usize, PlaneRows)) {
        self.round_trip_in_batches(fields, 1, |batch| {
            batch.into_iter().for_each(|(plane, rows)| compute(plane, rows));
        });
    }

    /// The same with several planes in each call: `threads` of them if that lets transfers
    /// overlap with computing, and otherwise all.
    pub fn round_trip_in_batches(
        &mut self,
        fields: Fields,
        threads: usize,
        mut compute: impl FnMut(Vec<(usize, PlaneRows)>),
    ) {
        let Self { strategy, regions, mailbox } = self;
        assert!(fields.inbound.max(fields.outbound) <= regions.fields);
        let (rank, progress) = (mailbox.comm().rank(), mailbox.comm().progress().clone());
        let _phase = progress.enter(Phase::Transpose);
        let mut visit = |mailbox: &mut Mailbox<Chunk>, planes| {
            let _phase = progress.enter(Phase::Physical);
            compute(plane_rows(regions, mailbox, planes));
        };
        let exchange: fn(&mut Mailbox<Chunk>, &[Region], &[Region], usize) = match *strategy {
            Strategy::Alltoall => whole::alltoall,
            Strategy::Pairwise => whole::pairwise,
            Strategy::Pipelined(window) => {
                return Pipeline::new(regions, rank, fields, window).run(mailbox, threads, visit);
            }
        };
        if fields.inbound > 0 {
            exchange(mailbox, &regions.column_side, &regions.plane_side, fields.inbound);
        }
        let planes = regions.plane_side[rank].planes;
        // One thread takes a plane at a time, so that each counts as progress.
        let each = if threads == 1 { 1 } else { planes.max(1) };
        (0..planes).step_by(each).for_each(|first| visit(mailbox, first..first + each));
        if fields.outbound > 0 {
            exchange(mailbox, &regions.plane_side, &regions.column_side, fields.outbound);
        }
    }
}

fn plane_rows<'a>(
    regions: &Regions,
    mailbox: &'a mut Mailbox<Chunk>,
    planes: Range<usize>,
) -> Vec<(usize, PlaneRows<'a>)> {
    let mut ranges = Vec::new();
    for plane in planes.clone() {
        for region in &regions.plane_side {
            ranges.extend((0..regions.fields).map(|field| region.rows(field, plane..plane + 1)));
        }
    }
    let (mut rows, each) =
        (mailbox.slices(&ranges).into_iter(), regions.plane_side.len() * regions.fields);
    planes.map(|plane| (plane, rows.by_ref().take(each).collect())).collect()
}
