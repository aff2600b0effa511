//! Hands the groups and the planes of a periodic box to the caller, on all threads.

use std::ops::Range;

use super::column::{Column, ColumnScratch, InSphere};
use super::plane::{Plane, PlanePlan, PlaneWorker, strip_count};
use super::shift::{Phases, Shift, reach};
use crate::core::block::{Block, Lanes};
use crate::core::error::Result;
use crate::core::layout::{Group, Layout, Y, Z};
use crate::core::numerics::Dealias;
use crate::core::simd::{InstructionSet, Real};
use crate::core::sys::team::Team;
use crate::parallel::transport::Comm;
use crate::parallel::transpose::{Columns, Fields, Passes, Transposer, WorkUnits};
use crate::spectral::exchange::{Capacity, Exchange};
use crate::spectral::rows::{cut_across, typed};
use crate::spectral::sharing::Sharing;
use crate::spectral::sheets::Sheets;

/// So many groups' rows are copied together, which makes runs that memory delivers fast.
const GROUPS_IN_COPY: usize = 8;

/// How many planes a rank works on at once.
fn sheet_count(layout: &Layout, rank: usize, threads: usize) -> usize {
    Sharing::new(layout, 1, threads).units_at_once(layout.planes(rank).len())
}

pub struct Transform<T: Real = f64> {
    pub exchange: Exchange,
    groups: Vec<Group>,
    /// Of each group, with phase shifts.
    reaches: Option<Vec<Lanes<T>>>,
    /// For the next pass.
    shifts: [Shift; 2],
    plan: PlanePlan,
    sheets: Vec<Sheets>,
    /// These two have one for each thread.
    columns: Vec<ColumnScratch<T>>,
    workers: Vec<PlaneWorker<T>>,
}

impl<T: Real> Transform<T> {
    /// Makes no call to other ranks, so the caller must agree with them on a failure.
    pub fn new(
        comm: &Comm,
        layout: Layout,
        capacity: Capacity,
        instructions: InstructionSet,
        team: Team,
    ) -> Result<Self> {
        assert_eq!(T::LANES, layout.lanes());
        let threads = team.size();
        let exchange = Exchange::new(comm, layout, capacity.exchanged, instructions, team)?;
        let sheets = (0..sheet_count(&layout, comm.rank(), threads))
            .map(|_| Sheets::new(&layout, capacity.in_plane, strip_count(&layout)))
            .collect::<Result<_>>()?;
        let workers =
            Vec::from_iter((0..threads).map(|_| PlaneWorker::new(&layout, capacity, instructions)));
        let groups = layout.column_groups(comm.rank());
        let reaches = (layout.numerics.dealias == Dealias::PhaseShift)
            .then(|| groups.iter().map(|group| reach::<T>(&layout, *group)).collect());
        Ok(Self {
            columns: (0..threads)
                .map(|_| ColumnScratch::new(&layout, capacity, instructions))
                .collect(),
            plan: PlanePlan::new(&layout, capacity, &workers[0]),
            exchange,
            groups,
            reaches,
            shifts: [Shift::NONE; 2],
            sheets,
            workers,
        })
    }

    /// This rank's groups, in the order in which passes visit them and spectra store them.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// Says how the points of the planes were shifted for what they sent, and will be for what
    /// they get. It holds for the next pass alone.
    pub fn set_shifts(&mut self, from_planes: Shift, to_planes: Shift) {
        self.shifts = [from_planes, to_planes];
    }

    /// Arranges a value for each x as the points of a plane's line lie, and a value for each z
    /// as the lanes of the strips do. Where planes share a strip, those values are for each y.
    pub fn in_line_order(&self, along_x: &[f64], along_z: &[f64]) -> (Vec<f64>, Vec<Block>) {
        self.plan.in_line_order(&self.workers[0], along_x, along_z)
    }

    /// Visits each group with its item, and each plane. The results come in their
    /// order. Planes that share a strip come as one. `fields` are those that a
    /// group transforms, and tell what to fetch ahead.
    pub fn par_passes<W: Send, C: Send, P: Send>(
        &mut self,
        passes: (Passes, Fields),
        items: impl Iterator<Item = W> + Send,
        on_column: impl Fn(&mut Column<T>, W) -> C + Sync,
        on_plane: impl Fn(&mut Plane<T>) -> P + Sync,
    ) -> (Vec<C>, Vec<P>) {
        self.par_units(passes, self.exchange.layout.strip_planes, items, on_column, on_plane)
    }

    /// `together` planes come as one.
    fn par_units<W: Send, C: Send, P: Send>(
        &mut self,
        (passes, fields): (Passes, Fields),
        together: usize,
        mut items: impl Iterator<Item = W> + Send,
        on_column: impl Fn(&mut Column<T>, W) -> C + Sync,
        on_plane: impl Fn(&mut Plane<T>) -> P + Sync,
    ) -> (Vec<C>, Vec<P>) {
        let Self { exchange, groups, reaches, shifts, plan, sheets, columns, workers } = self;
        let Exchange { comm, team, transposer, layout, .. } = exchange;
        let [from_planes, to_planes] = std::mem::take(shifts);
        let sphere = reaches.as_ref().map(|reaches| {
            (reaches, [Phases::new(layout, from_planes, -1.0), Phases::new(layout, to_planes, 1.0)])
        });
        let blocks = layout.group_blocks();
        let progress = comm.progress();
        let sharing = Sharing::new(layout, 1, team.size());
        let mut results = (Vec::new(), Vec::new());
        transposer.run(passes, team.size(), together, &mut |work, sums| match work {
            WorkUnits::Columns(Columns { groups: indices, rows }) => {
                let indices = indices.start / blocks..indices.end / blocks;
                let each = team.run_length(indices.len());
                let pieces = cut_across(typed(rows).into_iter(), each * blocks)
                    .zip(indices.step_by(each))
                    .map(|(rows, first)| {
                        (items.by_ref().take(rows[0].len() / blocks).collect(), rows, first)
                    });
                let done =
                    team.map(columns, pieces, |own, (items, rows, first): (Vec<W>, _, usize)| {
                        let mut rows = own.arrange(rows, fields);
                        let visit = |(place, item)| {
                            progress.update();
                            let index: usize = first + place;
                            let sphere = sphere.as_ref().map(|(reaches, phases)| InSphere {
                                reach: &reaches[index],
                                phases,
                            });
                            let mut column = own.column(
                                (index, groups[index]),
                                sphere,
                                (&mut rows, place),
                                (fields, Some(sums)),
                            );
                            let result = on_column(&mut column, item);
                            column.finish();
                            result
                        };
                        items.into_iter().enumerate().map(visit).collect::<Vec<_>>()
                    });
                results.0.extend(done.into_iter().flatten());
            }
            WorkUnits::Planes(batch) => {
                results.1.extend(sharing.par_batch(
                    team,
                    progress,
                    (sheets, workers),
                    batch,
                    |sheets, workers, (index, rows)| {
                        sums.around_plane(index, rows, |rows| {
                            on_plane(&mut plan.plane(team, (sheets, workers), index, typed(rows)))
                        })
                    },
                ));
            }
        });
        results
    }

    pub fn par_columns<W: Send, R: Send>(
        &mut self,
        fields: Fields,
        items: impl Iterator<Item = W> + Send,
        visit: impl Fn(&mut Column<T>, W) -> R + Sync,
    ) -> Vec<R> {
        self.par_passes((Passes::Columns(fields.inbound), fields), items, visit, |_| ()).0
    }

    /// Visits each group with the modes of some outbound `rows` in its first lines. They came from
    /// points with this `shift`. The buffer stays as it is. If one rank does, all must.
    pub fn inspect_columns(
        &self,
        rows: Range<usize>,
        shift: Shift,
        visit: impl Fn(&mut Column<T>) + Sync,
    ) {
        let Self { exchange, groups, reaches, .. } = self;
        let Exchange { comm, team, transposer, layout, instructions, .. } = exchange;
        transposer.sum_arrived_columns();
        let fields = Fields { inbound: 0, outbound: rows.len() };
        let capacity = Capacity { in_plane: rows.len(), ..Capacity::ONE_FIELD };
        let scratch = |_| ColumnScratch::<T>::new(layout, capacity, *instructions);
        let mut scratch = Vec::from_iter((0..team.size()).map(scratch));
        let phases = || [shift, Shift::NONE].map(|shift| Phases::new(layout, shift, -1.0));
        let sphere = reaches.as_ref().map(|reaches| (reaches, phases()));
        let blocks = layout.group_blocks();
        let each = GROUPS_IN_COPY.next_multiple_of(blocks);
        let cut = |Range { start, end }: Range<usize>| {
            (start..end).step_by(each).map(move |at| at..end.min(at + each))
        };
        let pieces = Vec::from_iter(layout.tiles(comm.rank()).into_iter().flat_map(cut));
        for batch in pieces.chunks(team.size()) {
            comm.progress().update();
            let copy = |piece: &Range<usize>| transposer.copy_columns(rows.clone(), piece.clone());
            let copies = Vec::from_iter(batch.iter().map(copy));
            team.map(&mut scratch, batch.iter().zip(copies), |own, (piece, mut copy)| {
                let mut rows = own.arrange(typed(copy.chunks_mut(piece.len()).collect()), fields);
                for (place, index) in (piece.start / blocks..piece.end / blocks).enumerate() {
                    let sphere = sphere
                        .as_ref()
                        .map(|(reaches, phases)| InSphere { reach: &reaches[index], phases });
                    let mut column = own.column(
                        (index, groups[index]),
                        sphere,
                        (&mut rows, place),
                        (fields, None),
                    );
                    column.forward(fields.outbound);
                    visit(&mut column);
                }
            });
        }
    }

    /// Takes what the columns sent to the planes, visits each, and takes their output back. Planes
    /// that share a strip come as one.
    pub fn par_planes<R: Send>(
        &mut self,
        fields: Fields,
        visit: impl Fn(&mut Plane<T>) -> R + Sync,
    ) -> Vec<R> {
        self.par_passes((Passes::Planes(fields), fields), std::iter::empty(), |_, ()| (), visit).1
    }

    /// Visits each plane by itself, outside an exchange.
    pub fn par_single_planes(&mut self, visit: impl Fn(&mut Plane<T>) + Sync) {
        let fields = Fields { inbound: 0, outbound: 0 };
        self.par_units((Passes::Planes(fields), fields), 1, std::iter::empty(), |_, ()| (), visit);
    }

    /// One plane outside an exchange: after its input came, or before its output goes.
    pub fn plane(&mut self, index: usize) -> Plane<'_, T> {
        let Exchange { comm, team, transposer, .. } = &mut self.exchange;
        comm.progress().update();
        let scratch = (&mut self.sheets[0], &mut self.workers[..]);
        self.plan.plane(team, scratch, index, typed(transposer.plane_rows(index)))
    }
}

impl Transform {
    /// In either precision.
    pub fn estimate_bytes(layout: &Layout, rank: usize, capacity: Capacity, threads: usize) -> f64 {
        let [x, y, z] = layout.points.map(|count| count as f64);
        let column = if layout.column_axis == Y { y } else { layout.modes[Z] as f64 };
        let lines = x * capacity.in_strip as f64
            + column * capacity.in_plane as f64
            + z * (capacity.inbound + 1) as f64;
        Transposer::estimate_bytes(layout, rank, capacity.exchanged)
            + threads as f64 * lines * Block::BYTES as f64
            + sheet_count(layout, rank, threads) as f64
                * Sheets::estimate_bytes(layout, capacity.in_plane, strip_count(layout))
    }
}
