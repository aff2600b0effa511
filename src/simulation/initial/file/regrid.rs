//! Brings a field from a file's grid to the solver's planes.
//!
//! A rank reads its share of the file's levels in z, and resamples each along x and y. One
//! transpose takes the rows to the owners of the planes, which resample along z. Levels and planes
//! are treated whole and one by one, so the bits do not depend on the number of ranks.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, CowArray, Ix2};

use super::mesh::Mesh;
use super::placement::Placement;
use super::resample::Resampler;
use crate::block::Block;
use crate::error::Result;
use crate::grid::Grid;
use crate::layout::{Layout, X, Y, Z};
use crate::output::hdf::initial::FieldFile;
use crate::physics::Solver;
use crate::progress::Progress;
use crate::spectral::Exchange;
use crate::transpose::{Columns, Fields, Transposer};

/// Small levels are read several at a time, or a compressed chunk would be unpacked for each.
const VALUES_READ_AT_ONCE: usize = 1 << 22;

pub struct Regridder<'a> {
    file: &'a FieldFile,
    resamplers: [Option<Resampler>; 3],
    /// For the case's x and y and the file's z. It deals out whole levels, and gives a row along x
    /// blocks enough for its real values.
    layout: Layout,
    levels: Range<usize>,
    transposer: Transposer,
    progress: Progress,
}

impl<'a> Regridder<'a> {
    /// Makes no call to other ranks.
    pub fn new(
        file: &'a FieldFile,
        placement: &Placement,
        grid: &Grid,
        exchange: &Exchange,
    ) -> Result<Self> {
        let (comm, progress) = (&exchange.comm, exchange.comm.progress().clone());
        let layout = Layout::full([grid.points[X], grid.points[Y], file.points()[Z]], comm.size());
        let groups = layout.groups(comm.rank());
        let resampler = |axis: usize| {
            let from = placement[axis].as_ref()?;
            Some(Resampler::new(from, &Mesh::of(grid, axis), exchange.instructions, &progress))
        };
        Ok(Self {
            file,
            transposer: Transposer::new(comm, &layout, 1, exchange.strategy())?,
            resamplers: [X, Y, Z].map(resampler),
            levels: groups.start / layout.x_blocks()..groups.end / layout.x_blocks(),
            layout,
            progress,
        })
    }

    /// Makes no call to other ranks.
    pub fn read_levels(&mut self, name: &str) -> Result<()> {
        let ([along_x, along_y, _], [x, y, _]) = (&mut self.resamplers, self.file.points());
        let (x_blocks, at_once) = (self.layout.x_blocks(), VALUES_READ_AT_ONCE.div_ceil(x * y));
        let mut read = |Columns { groups, mut rows }: Columns| {
            let [first, end] =
                [groups.start, groups.end].map(|group| self.levels.start + group / x_blocks);
            for start in (first..end).step_by(at_once) {
                let batch = self.file.read(name, start..end.min(start + at_once), 0..y)?;
                for (index, level) in (start - first..).zip(batch.outer_iter()) {
                    let turned = resampled(along_x, level.t());
                    for (row, values) in rows.iter_mut().zip(resampled(along_y, turned.t()).rows())
                    {
                        let room: &mut [f64] =
                            bytemuck::cast_slice_mut(&mut row[index * x_blocks..]);
                        ArrayViewMut1::from(&mut room[..values.len()]).assign(&values);
                    }
                    self.progress.beat();
                }
            }
            Ok(())
        };
        let mut outcome = Ok(());
        self.transposer.visit_columns(|columns| {
            if outcome.is_ok() {
                outcome = read(columns);
            }
        });
        outcome
    }

    /// Gives the solver the levels that were read last. All ranks must call it.
    pub fn write_planes(&mut self, field: usize, solver: &mut dyn Solver) {
        let [width, _, levels] = self.layout.points;
        let mut points = Array2::zeros((levels, width));
        self.transposer.round_trip(Fields { inbound: 1, outbound: 0 }, |plane, parts| {
            let rows = parts.iter().flat_map(|part| part.chunks(self.layout.x_blocks()));
            for (mut row, blocks) in points.rows_mut().into_iter().zip(rows) {
                row.assign(&ArrayView1::from(&bytemuck::cast_slice::<Block, f64>(blocks)[..width]));
            }
            let points = resampled(&mut self.resamplers[Z], points.view());
            solver.write_plane(field, plane, points.view());
            self.progress.beat();
        });
    }
}

fn resampled<'v>(
    resampler: &mut Option<Resampler>,
    columns: ArrayView2<'v, f64>,
) -> CowArray<'v, f64, Ix2> {
    resampler.as_mut().map_or(columns.into(), |resampler| resampler.apply(columns).into())
}
