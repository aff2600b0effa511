//! Advances the velocity, a step at a time.

use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2};

use super::advection::{FLUXES, PRODUCTS, form_fluxes};
use super::rk4::{Stage, Update};
use super::wavenumbers::{AxisTables, GroupTables, project};
use crate::block::Block;
use crate::error::Result;
use crate::grid::Grid;
use crate::layout::Layout;
use crate::physics::state::{Buffer, Steps};
use crate::physics::{Clock, Equations, Mode, Problem, Quantity, Rates, Solver, State, Statistics};
use crate::simd::{Complex, InstructionSet, Kernel, Vector};
use crate::spectral::{Capacity, Exchange, Spectrum, Transform};
use crate::transport::Comm;
use crate::transpose::{Fields, Strategy};

const CAPACITY: Capacity = Capacity { exchanged: FLUXES, in_plane: PRODUCTS };

pub fn exchanged(_equations: &Equations) -> Fields {
    Fields { inbound: 3, outbound: FLUXES }
}

pub fn estimate_bytes(problem: Problem, layout: &Layout, rank: usize) -> f64 {
    2.0 * Spectrum::estimate_bytes(layout, rank, problem.stored_fields().len())
        + Transform::estimate_bytes(layout, rank, CAPACITY)
}

pub struct Periodic {
    grid: Grid,
    equations: Equations,
    linear_rate: f64,
    k: AxisTables,
    transform: Transform,
    buffer: Buffer,
    steps: Steps,
}

impl Periodic {
    pub fn new(comm: &Comm, problem: Problem, instructions: InstructionSet) -> Result<Self> {
        let Problem { grid, equations } = problem;
        let layout = grid.layout(comm.size());
        Ok(Self {
            steps: Steps::at_rest(&layout, comm.rank(), problem.stored_fields().len())?,
            transform: Transform::new(comm, layout, CAPACITY, instructions)?,
            k: AxisTables::wavenumbers(grid, &layout),
            buffer: Buffer::Nothing,
            linear_rate: equations.linear_rate(grid),
            grid: grid.clone(),
            equations: equations.clone(),
        })
    }

    fn send_velocity(&mut self) {
        if self.buffer == Buffer::Fields {
            return;
        }
        self.transform.visit_columns(|column| {
            let velocity = self.steps.current.modes.group::<3>(column.index);
            let (slots, mut lines) = column.lines::<3>();
            for (slot, blocks) in slots.iter().zip(velocity) {
                lines.iter_mut().zip(blocks).for_each(|(line, block)| line[*slot] = *block);
            }
            column.inverse(3);
        });
    }

    fn visit_planes(&mut self) -> f64 {
        let (instructions, mut rate) = (self.transform.exchange.instructions, 0.0_f64);
        self.transform.visit_planes(exchanged(&self.equations), |plane| {
            rate = rate.max(form_fluxes(plane, &self.grid, &self.k, instructions));
        });
        rate
    }
}

impl Solver for Periodic {
    fn exchange(&self) -> &Exchange {
        &self.transform.exchange
    }

    fn set_strategy(&mut self, strategy: Strategy) {
        self.transform.exchange.set_strategy(strategy);
    }

    fn state(&self) -> &Arc<State> {
        &self.steps.current
    }

    fn state_mut(&mut self) -> &mut State {
        self.steps.current_mut()
    }

    fn write_plane(&mut self, field: usize, plane: usize, points: ArrayView2<f64>) {
        self.transform.plane(plane).write_points(field, 1.0 / self.grid.point_count(), points);
    }

    fn expect_planes(&mut self) {
        self.buffer = Buffer::Planes;
    }

    fn settle(&mut self) {
        if std::mem::replace(&mut self.buffer, Buffer::Nothing) != Buffer::Planes {
            return;
        }
        self.transform.visit_planes(Fields { inbound: 0, outbound: 3 }, |_| {});
        let (state, instructions) =
            (self.steps.current_mut(), self.transform.exchange.instructions);
        self.transform.visit_columns(|column| {
            let (k, velocity) = (self.k.of(column.group), state.modes.group_mut(column.index));
            column.forward(3);
            let (slots, lines) = column.lines();
            instructions.run(Project { k, slots, lines, velocity });
        });
    }

    fn begin_step(&mut self) -> Rates {
        self.send_velocity();
        self.buffer = Buffer::Fluxes;
        Rates::new(self.visit_planes(), self.linear_rate, 0.0)
    }

    fn advance(&mut self, dt: f64, clock: Clock) {
        let decay = self.k.map(|k| (-self.equations.viscosity * k * k * dt / 2.0).exp());
        if self.buffer != Buffer::Fluxes {
            self.begin_step();
        }
        for stage in Stage::ALL {
            if stage != Stage::First {
                self.visit_planes();
            }
            let ((current, next), instructions) =
                (self.steps.pair(), self.transform.exchange.instructions);
            self.transform.visit_columns(|column| {
                let (k, decay) = (self.k.of(column.group), decay.of(column.group));
                let (velocity, next) = (current.group(column.index), next.group_mut(column.index));
                column.forward(FLUXES);
                let (slots, lines) = column.lines();
                instructions.run(Update { stage, dt, k, decay, slots, lines, velocity, next });
                column.inverse(3);
            });
        }
        self.steps.complete(clock);
        self.buffer = Buffer::Fields;
    }

    fn statistics(&self) -> Statistics {
        super::statistics::measure(
            &self.transform,
            &self.state().modes,
            &self.k,
            self.equations.viscosity,
        )
    }

    fn visit_modes(&mut self, _visit: &mut dyn FnMut(&Mode)) {
        unimplemented!()
    }

    fn fetch_planes(&mut self, _quantities: &[Quantity]) {
        self.send_velocity();
        self.transform.visit_planes(Fields { inbound: 3, outbound: 0 }, |_| {});
        self.buffer = Buffer::Nothing;
    }

    fn fetch_pressure(&mut self) {
        unimplemented!()
    }

    fn read_plane(&mut self, fetched: usize, plane: usize, points: ArrayViewMut2<f64>) {
        self.transform.plane(plane).read_points(fetched, 1.0, points);
    }
}

struct Project<'a> {
    k: GroupTables<'a>,
    slots: &'a [usize],
    lines: [&'a mut [Block]; 3],
    velocity: &'a mut [[Block; 3]],
}

impl Kernel for Project<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        for (mode, slot) in self.slots.iter().enumerate() {
            for part in 0..V::PARTS {
                let mut raw = [Complex::<V>::zero(); 3];
                for (value, line) in raw.iter_mut().zip(&self.lines) {
                    *value = Complex::load(&line[*slot], part);
                }
                let solenoidal = project(self.k.at(mode, part), raw);
                for (value, block) in solenoidal.into_iter().zip(&mut self.velocity[mode]) {
                    value.store(block, part);
                }
            }
        }
    }
}
