//! The plane pass of a stage: from the fields on a plane to its outbound rows.

use num_complex::Complex64;

use super::couplings::{AddCoupling, AddSource, symmetrise};
use super::fluxes::{CombineMomentum, CombineScalar};
use super::magnetic;
use super::wavenumbers::AxisTables;
use crate::core::block::{Block, Lanes};
use crate::core::layout::{Layout, X, Y, Z};
use crate::core::simd::{InstructionSet, Real};
use crate::model::{Coupling, Equation, Model, Nodes};
use crate::solver::particles::{Image, Interpolation, Rows, Stencils};
use crate::solver::plan::StagePlan;
use crate::solver::pointwise::{Patch, PlaneReport, Pointwise, StageTime};
use crate::solver::{Problem, Quantity};
use crate::spectral::{FetchedPlane, Plane, Shift, Transform, XBlock};

pub struct PlanePass {
    pub pointwise: Pointwise,
    /// It takes the place of that one while the points are shifted, if any term depends on position.
    shifted: Option<Pointwise>,
    instructions: InstructionSet,
    layout: Layout,
    first_plane: usize,
    /// With a kz for each plane of a strip.
    k: AxisTables,
    /// Of the whole forward transform, and of that along y.
    scale: f64,
    y_scale: f64,
}

impl PlanePass {
    pub fn new<T: Real>(Problem { grid, model }: Problem, transform: &Transform<T>) -> Self {
        let exchange = &transform.exchange;
        let scale = 1.0 / grid.point_count();
        let layout = exchange.layout;
        let axes = if layout.strip_planes > 1 { [X, Z, Y] } else { [X, Y, Z] };
        let [xs, y, zs] = axes.map(|axis| grid.coordinates(axis));
        let (x, z) = transform.in_line_order(&xs, &zs);
        let (_, weights) = transform.in_line_order(&xs, &vec![scale; zs.len()]);
        let per_dz = vec![Block::splat(grid.per_spacing(Z)); z.len()];
        let nodes = Nodes { grid: grid.clone(), axes, x, y, z, weights, per_dz };
        let mut k = AxisTables::wavenumbers(grid, &layout);
        k.z = k.z.repeat(layout.strip_planes);
        Self {
            pointwise: Pointwise::new(model, nodes, Vec::new(), exchange.instructions),
            shifted: None,
            instructions: exchange.instructions,
            layout,
            first_plane: exchange.planes().start,
            k,
            scale,
            y_scale: 1.0 / grid.points[Y] as f64,
        }
    }

    /// For the passes that follow.
    pub fn shift_points(&mut self, model: &Model, shift: Shift) {
        let matters = shift != Shift::NONE && !model.equations.sources.is_empty();
        self.shifted = matters.then(|| self.pointwise.shifted(model, shift.0));
    }

    /// With the index of the plane's first strip.
    fn patch<'a, T: Real>(
        &'a self,
        plan: &'a StagePlan,
        at: StageTime,
        plane: &Plane<T>,
    ) -> (Patch<'a>, usize) {
        let y = self.first_plane + plane.index;
        let (across, first) = match self.layout.strip_planes {
            1 => (y, 0),
            together => (0, y / together),
        };
        let strips = first..first + plane.strip_count();
        let pointwise = self.shifted.as_ref().unwrap_or(&self.pointwise);
        (pointwise.patch(plan, at, across, strips, |field| plane.is_zero(field)), first)
    }

    pub fn form_fluxes<T: Real>(
        &self,
        plan: &StagePlan,
        at: StageTime,
        plane: &mut Plane<T>,
        particles: Option<&Interpolation>,
    ) -> PlaneReport {
        let (patch, first) = self.patch(plan, at, plane);
        self.fill_sheets(&patch, plane);
        plane.look_ahead(0..plan.exchanged().outbound.max(plan.inbound()), plan.plane_transforms());
        let y = self.first_plane + plane.index;
        let mut image = particles.and_then(|own| Image::new(own, y..y + plane.planes, 0..1));
        let reports = plane.map_strips_with(Image::strips::<T>(&mut image), |strip, rows| {
            patch.read(strip);
            if let Some(rows) = rows {
                rows.fill(strip);
            }
            let report = patch.form(first + strip.index, strip.lines());
            patch.results().for_each(|line| strip.forward_x(line, self.scale));
            report
        });
        if let Some(image) = image {
            image.interpolate(&plane.team());
        }
        plane.for_x_blocks(|x_block| self.combine(&patch, x_block));
        let mut report = PlaneReport::default();
        reports.into_iter().for_each(|own| report.include(own));
        report
    }

    fn fill_sheets<T: Real>(&self, patch: &Patch, plane: &mut Plane<T>) {
        plane.for_x_blocks(|x_block| {
            patch.inputs().for_each(|row| x_block.inverse_z(row));
            for (field, sheet) in patch.vertical_slopes() {
                x_block.inverse_z_of_slope(field, sheet, &self.k.z);
            }
        });
    }

    /// Leaves some distinct quantities of the plan's one term in the first rows.
    pub fn form_term<T: Real>(
        &self,
        plan: &StagePlan,
        at: StageTime,
        quantities: &[Quantity],
        plane: &mut Plane<T>,
    ) {
        let (patch, first) = self.patch(plan, at, plane);
        let lines = Vec::from_iter(quantities.iter().map(|quantity| patch.line_of(*quantity)));
        if lines.iter().any(Option::is_some) {
            self.fill_sheets(&patch, plane);
            plane.map_strips(|strip| {
                patch.read(strip);
                patch.form_term(first + strip.index, strip.lines());
                lines.iter().flatten().for_each(|line| strip.forward_x(*line, self.scale));
            });
        }
        plane.for_x_blocks(|x_block| {
            for (row, line) in lines.iter().enumerate() {
                if let Some(line) = line {
                    x_block.send(*line, row);
                } else {
                    x_block.clear(row);
                }
            }
        });
    }

    /// Of the lanes of an x block, and by [`crate::spectral::ZModes::z_mode`].
    pub fn kx_and_kz<T: Real>(&self, x_block: &XBlock<T>) -> (Lanes<T>, &[f64]) {
        (T::lanes(|lane| self.k.x[x_block.index * T::LANES + lane]), &self.k.z)
    }

    /// From the sheets of the products and the sources, and the inbound rows, to the outbound rows.
    fn combine<T: Real>(&self, patch: &Patch, x_block: &mut XBlock<T>) {
        let plan = patch.plan;
        let (kx, kz) = self.kx_and_kz(x_block);
        let is_forced = |equation: Equation| {
            let targets = plan.couplings.iter().map(|coupling| coupling.target);
            let mut fields = targets.chain(plan.sources.iter().map(|slot| slot.field));
            fields.any(|field| equation.fields().contains(&field))
        };
        // First, since the outbound rows overwrite the inbound ones.
        self.form_forces(patch, x_block);
        let has_forces = is_forced(Equation::Momentum);
        let modes = x_block.forward_z(0, &patch.idle);
        self.instructions.run(CombineMomentum { modes, kx, kz, has_forces, row_g: plan.row_g });
        for (index, &slots) in plan.scalars.iter().enumerate() {
            let has_forces = is_forced(Equation::Scalar(index));
            let modes = x_block.forward_z(slots.lines[0], &patch.idle);
            self.instructions.run(CombineScalar { modes, slots, kx, kz, has_forces });
        }
        plan.magnetic.inspect(|slots| magnetic::fill_rows(slots, &patch.idle, x_block));
    }

    /// Adds to the x block's forces, which are zero.
    fn form_forces<T: Real>(&self, patch: &Patch, x_block: &mut XBlock<T>) {
        let StagePlan { couplings, fields, .. } = patch.plan;
        if x_block.index == 0 && !couplings.is_empty() {
            symmetrise(x_block.rows(), *fields, self.layout.strip_planes > 1);
        }
        for coupling in couplings {
            let coupling = Coupling { factor: coupling.factor * self.y_scale, ..*coupling };
            self.instructions.run(AddCoupling { rows: x_block.rows(), coupling });
        }
        for field in 0..*fields {
            if x_block.index == 0
                && let Some(share) = patch.uniform_share(field)
            {
                let rows = x_block.rows();
                for mean in rows.indices().step_by(self.layout.modes[Z]) {
                    rows.forces[field][mean].add(0, Complex64::new(0.0, share));
                }
            }
            if let Some(line) = patch.source_line(field) {
                self.instructions.run(AddSource { modes: x_block.forward_z(line, &[]), field });
            }
        }
    }
}

/// For particles.
pub fn stencils<T: Real>(Problem { grid, model }: Problem, transform: &Transform<T>) -> Stencils {
    let heights = Vec::from_iter((0..grid.points[Z]).map(|height| height as f64));
    let (_, strips) = transform.in_line_order(&[], &heights);
    let lanes: &[f64] = bytemuck::must_cast_slice(&strips);
    let of_heights = lanes[..heights.len()].iter().map(|height| *height as usize);
    let of_lanes = vec![of_heights.chain(heights.len()..lanes.len()).collect()];
    let rows = Rows { elements: Vec::new(), of_lanes };
    Stencils::new(grid, model.interpolation_order, &[], rows)
}
