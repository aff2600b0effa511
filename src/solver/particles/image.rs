//! Three fields on a plane, in rows along x, for as long as it takes to interpolate from them.

use std::iter::repeat_with;
use std::ops::Range;

use ndarray::Array2;

use super::interpolation::Interpolation;
use super::stencils::{FIELDS, Section};
use crate::core::block::{Block, MOST_LANES};
use crate::core::simd::{Kernel, Real, Vector};
use crate::core::sys::team::Team;
use crate::spectral::SheetStrip;

const UNPOISONED: &str = "nothing panics under the lock";

/// Of some sections of one plane. With one point in z it may have several planes, each in a row.
pub struct Image<'a> {
    interpolation: &'a Interpolation,
    planes: Range<usize>,
    sections: Range<usize>,
    blocks: Vec<Block>,
}

/// The rows of one strip.
pub struct ImageStrip<'a> {
    interpolation: &'a Interpolation,
    rows: Vec<&'a mut [f64]>,
}

impl<'a> Image<'a> {
    /// None if no point needs it.
    pub fn new(
        interpolation: &'a Interpolation,
        planes: Range<usize>,
        sections: Range<usize>,
    ) -> Option<Self> {
        let has_runs = |y| sections.clone().any(|it| interpolation.runs_at(y, it).next().is_some());
        planes.clone().find(|y| has_runs(*y))?;
        let stencils = &interpolation.stencils;
        let rows: usize = stencils.sections[sections.clone()].iter().map(Section::rows).sum();
        let spare = interpolation.spare_images.lock().expect(UNPOISONED).pop();
        let mut blocks = spare.unwrap_or_default();
        let bytes = rows * stencils.row_length() * size_of::<f64>();
        blocks.resize(bytes.div_ceil(Block::BYTES), Block::ZERO);
        Some(Self { interpolation, planes, sections, blocks })
    }

    /// For each strip in turn, and without end.
    pub fn strips<'b, T: Real>(
        image: &'b mut Option<Self>,
    ) -> impl Iterator<Item = Option<ImageStrip<'b>>> + Send {
        let mut strips = Vec::new();
        if let Some(Self { interpolation, sections, blocks, .. }) = image {
            let stencils = &interpolation.stencils;
            let values: &mut [f64] = bytemuck::must_cast_slice_mut(blocks);
            let mut all = values.chunks_exact_mut(stencils.row_length());
            for section in &stencils.sections[sections.clone()] {
                let mut own = Vec::from_iter(all.by_ref().take(section.rows()));
                strips.extend(section.rows_of_lanes.chunks(2 * T::LANES).map(|lanes| {
                    let rows = lanes.iter().map(|row| std::mem::take(&mut own[*row])).collect();
                    ImageStrip { interpolation, rows }
                }));
            }
        }
        strips.into_iter().map(Some).chain(repeat_with(|| None))
    }

    /// From up to three fields as (z, x).
    pub(super) fn fill(&mut self, fields: &[Array2<f64>]) {
        let stencils = &self.interpolation.stencils;
        let values: &mut [f64] = bytemuck::must_cast_slice_mut(&mut self.blocks);
        for (field, points) in fields.iter().enumerate() {
            for (row, points) in values.chunks_mut(stencils.row_length()).zip(points.rows()) {
                let points = points.to_slice().expect("x is contiguous").iter().cycle();
                let places = row.as_chunks_mut::<FIELDS>().0.iter_mut();
                places.zip(points).for_each(|(place, value)| place[field] = *value);
            }
        }
    }

    /// Once it is filled.
    pub fn interpolate(self, team: &Team) {
        let Self { interpolation, planes, sections, mut blocks } = self;
        let length = interpolation.stencils.row_length();
        let mut rest: &mut [f64] = bytemuck::must_cast_slice_mut(&mut blocks);
        for index in sections {
            let section = &interpolation.stencils.sections[index];
            let values = rest.split_off_mut(..section.rows() * length).expect("it has room");
            for (from, to) in section.repeats.clone().enumerate() {
                values.copy_within(from * length..(from + 1) * length, to * length);
            }
            for (row, y) in planes.clone().enumerate() {
                interpolation.add_plane(y, index, &values[row * length..], team);
            }
        }
        interpolation.spare_images.lock().expect(UNPOISONED).push(blocks);
    }
}

impl ImageStrip<'_> {
    /// From the first lines of a strip.
    pub fn fill<T: Real>(self, strip: &SheetStrip<T>) {
        let (lines, positions) = strip.lines_and_positions();
        let lines = std::array::from_fn(|field| &lines[field][..]);
        self.interpolation.instructions.run(Transpose { lines, positions, strip: self });
    }
}

struct Transpose<'a, T: Real> {
    lines: [&'a [Block<T>]; FIELDS],
    /// Where each x lies in those.
    positions: &'a [usize],
    strip: ImageStrip<'a>,
}

impl<T: Real> Kernel<T> for Transpose<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Of = T>>(self) {
        let Self { lines, positions, strip: ImageStrip { interpolation, mut rows } } = self;
        let count = positions.len();
        let lines = [&lines[0][..count], &lines[1][..count], &lines[2][..count]];
        let columns = interpolation.stencils.row_values() / V::WIDTH;
        for (index, rows) in rows.chunks_exact_mut(V::WIDTH).enumerate() {
            // With equal lengths, the rows share one check of bounds.
            let mut own: [&mut [f64]; MOST_LANES] = Default::default();
            for (own, row) in own.iter_mut().zip(&mut rows[..V::WIDTH]) {
                *own = &mut row[..columns * V::WIDTH];
            }
            let mut positions = positions.iter().cycle();
            for first in (0..columns).step_by(FIELDS) {
                let mut blocks = [[&lines[0][0]; FIELDS]; MOST_LANES];
                for (blocks, position) in blocks[..V::WIDTH].iter_mut().zip(&mut positions) {
                    *blocks = [&lines[0][*position], &lines[1][*position], &lines[2][*position]];
                }
                let tiles = blocks.as_flattened()[..FIELDS * V::WIDTH].chunks_exact(V::WIDTH);
                for (column, blocks) in (first..columns).zip(tiles) {
                    let mut tile = [V::splat(0.0); MOST_LANES];
                    for (vector, block) in tile.iter_mut().zip(blocks) {
                        *vector = V::load(&block.halves()[index / V::PARTS], index % V::PARTS);
                    }
                    V::transpose(&mut tile);
                    for (row, vector) in own.iter_mut().zip(&tile[..V::WIDTH]) {
                        let mut lanes = T::ZEROS;
                        vector.store(&mut lanes, 0);
                        let row = &mut row[column * V::WIDTH..][..V::WIDTH];
                        for (value, lane) in row.iter_mut().zip(lanes.as_ref()) {
                            *value = (*lane).into();
                        }
                    }
                }
            }
        }
    }
}
