//! The distributed transform between walls.
//!
//! What travels is the Legendre coefficients of each element, with lanes along z, so that a rank
//! may hold any number of kx planes. The half as many again nodes that products need exist only
//! within a plane.

mod band;
mod column;
mod element;
mod plane;
mod turn;

pub use band::{Band, product_rule};
pub use column::WallColumn;
pub use plane::WallPlane;

use self::column::{ColumnPlan, ColumnScratch, XPlane};
use self::plane::{PlanePlan, PlaneScratch};
use super::column::across;
use super::{Capacity, Exchange};
use crate::error::Result;
use crate::grid::Elements;
use crate::layout::{Layout, Y, Z};
use crate::progress::Phase;
use crate::simd::InstructionSet;
use crate::sys::team::Team;
use crate::transport::Comm;
use crate::transpose::{Fields, Transposer};

/// Its passes take scratch of the caller's for each thread, and give results in no fixed order.
pub struct WallTransform {
    pub exchange: Exchange,
    column_plan: ColumnPlan,
    plane_plan: PlanePlan,
    columns: Vec<ColumnScratch>,
    planes: Vec<PlaneScratch>,
}

impl WallTransform {
    /// Makes no call to other ranks, so the caller must agree with them on a failure.
    pub fn new(
        comm: &Comm,
        layout: Layout,
        elements: &Elements,
        capacity: Capacity,
        instructions: InstructionSet,
        team: Team,
    ) -> Result<Self> {
        let exchange = Exchange::new(comm, layout, capacity.exchanged, instructions, team.clone())?;
        let column_plan = ColumnPlan::new(layout, instructions, comm.progress().clone());
        let plane_plan = PlanePlan::new(layout, elements, capacity, instructions);
        Ok(Self {
            columns: (0..team.size()).map(|_| column_plan.scratch()).collect(),
            planes: (0..Exchange::plane_threads(&layout, comm.rank(), team.size()))
                .map(|_| plane_plan.scratch())
                .collect(),
            exchange,
            column_plan,
            plane_plan,
        })
    }

    pub fn estimate_bytes(
        layout: &Layout,
        rank: usize,
        elements: &Elements,
        capacity: Capacity,
        threads: usize,
    ) -> f64 {
        Transposer::estimate_bytes(layout, rank, capacity.exchanged)
            + Exchange::plane_threads(layout, rank, threads) as f64
                * PlanePlan::estimate_bytes(layout, elements, capacity)
    }

    /// Visits each group with its item, between the forward transform of what the planes sent
    /// and the inverse transform of what is to go to them.
    pub fn visit_columns<S: Send, W: Send, R: Send>(
        &mut self,
        fields: Fields,
        scratch: &mut [S],
        mut items: impl Iterator<Item = W> + Send,
        visit: impl Fn(&mut S, &mut WallColumn, W) -> R + Sync,
    ) -> Vec<R> {
        let (Exchange { comm, layout, transposer, team, .. }, plan) =
            (&mut self.exchange, &self.column_plan);
        let _phase = comm.progress().enter(Phase::Spectral);
        let (x_modes, y_blocks) = (layout.x_planes(comm.rank()), layout.blocks(Y));
        let rows = transposer
            .column_rows()
            .into_iter()
            .take(fields.inbound.max(fields.outbound) * layout.points[Y]);
        let whole = x_modes.len() / team.size() * team.size();
        let mut planes = across(rows, layout.blocks(Z))
            .map(|rows| XPlane { rows, items: items.by_ref().take(y_blocks).collect() });
        let mut scratch: Vec<_> = self.columns.iter_mut().zip(scratch).collect();
        // Threads take whole planes, and share each of those that are left over.
        let mut results = team.map(&mut scratch, planes.by_ref().take(whole), |own, plane| {
            plan.visit(team, std::slice::from_mut(own), fields, plane, &visit)
        });
        results.extend(planes.map(|plane| plan.visit(team, &mut scratch, fields, plane, &visit)));
        results.into_iter().flatten().collect()
    }

    /// Takes what the columns sent to the planes, visits each, and takes their output back.
    pub fn visit_planes<S: Send, R: Send>(
        &mut self,
        fields: Fields,
        scratch: &mut [S],
        visit: impl Fn(&mut S, &mut WallPlane) -> R + Sync,
    ) -> Vec<R> {
        let mut scratch: Vec<_> = self.planes.iter_mut().zip(scratch).collect();
        self.exchange.share_planes(fields, &mut scratch, |(own, callers), index, rows| {
            visit(callers, &mut self.plane_plan.unit(own, index, rows))
        })
    }

    /// Visits one plane outside an exchange: after its input came, or before its output goes.
    pub fn plane(&mut self, index: usize) -> WallPlane<'_> {
        self.exchange.comm.progress().beat();
        self.plane_plan.unit(&mut self.planes[0], index, self.exchange.transposer.plane_rows(index))
    }
}
