//! Which of the grid's points a position is interpolated from, and with what weights.
//!
//! Along each axis the weights are Lagrange's for the nearest points, as polynomials in the place
//! s within a cell, which runs from -1/2 to 1/2. Between walls the points lie in one element.

use std::ops::Range;

use crate::core::block::{LANES, Lanes, MOST_LANES};
use crate::core::grid::{Elements, Grid};
use crate::core::layout::{X, Y, Z};

/// A plane's points go by tiles of so many cells along x and z, which fit the first-level cache.
const TILE: [u32; 2] = [32, 16];

/// How many fields are interpolated together.
pub const FIELDS: usize = 3;

/// The coefficients of each point's weight, by the power of s and then by the point.
pub type Polynomials = [Lanes; LANES];

/// A periodic axis.
#[derive(Clone, Copy)]
pub struct EvenAxis {
    pub origin: f64,
    pub per_spacing: f64,
    pub points: u32,
    /// Of a stencil.
    pub width: usize,
}

impl EvenAxis {
    fn new(grid: &Grid, axis: usize, order: usize) -> Self {
        let points = grid.points[axis];
        Self {
            origin: grid.origin[axis],
            per_spacing: grid.per_spacing(axis),
            points: points as u32,
            width: if points == 1 && axis != X { 1 } else { order },
        }
    }
}

/// Where the heights lie in the image of a plane, in which they ascend. An image holds one or more
/// sections, and no stencil leaves its section.
pub struct Rows {
    /// Between walls, the section and the row within it of each element's first height.
    pub elements: Vec<(usize, usize)>,
    /// For each section, the row of each of its strips' lanes.
    pub of_lanes: Vec<Vec<usize>>,
}

pub struct Section {
    pub rows_of_lanes: Vec<usize>,
    /// These repeat its first rows, for the stencils that reach beyond its last height.
    pub repeats: Range<usize>,
}

impl Section {
    pub fn rows(&self) -> usize {
        self.rows_of_lanes.len().max(self.repeats.end)
    }
}

/// A range of heights that share a stencil along z.
pub struct Cell {
    /// Where the stencil's first row starts in its section.
    pub start: u32,
    /// Its place among [`Stencils::along_z`].
    pub polynomials: u32,
    pub section: u32,
}

pub struct Stencils {
    pub axes: [EvenAxis; 3],
    /// These two are empty without walls.
    pub bounds: Vec<f64>,
    pub along_z: Vec<Polynomials>,
    pub cells: Vec<Cell>,
    /// Along y.
    pub even: Polynomials,
    pub sections: Vec<Section>,
}

impl Stencils {
    /// Between walls, `nodes` are those of an element, on [-1, 1].
    pub fn new(grid: &Grid, order: usize, nodes: &[f64], rows: Rows) -> Self {
        let axes = [X, Y, Z].map(|axis| EvenAxis::new(grid, axis, order));
        let section = |rows_of_lanes: Vec<usize>| {
            // The rows beyond an element that is shorter than a stencil have no weight.
            let [heights, beyond] = match grid.elements {
                Some(_) => [rows_of_lanes.len(), axes[Z].width.saturating_sub(nodes.len())],
                None => [grid.points[Z], axes[Z].width - 1],
            };
            Section { rows_of_lanes, repeats: heights..heights + beyond }
        };
        let even = Vec::from_iter((0..order).map(|k| k as f64 - (order - 1) as f64 / 2.0));
        let mut stencils = Self {
            axes,
            bounds: Vec::new(),
            along_z: Vec::new(),
            cells: Vec::new(),
            even: lagrange(&even),
            sections: rows.of_lanes.into_iter().map(section).collect(),
        };
        match &grid.elements {
            Some(elements) => stencils.add_elements(elements, nodes, &rows.elements),
            None => (0..grid.points[Z]).for_each(|row| stencils.add_cell(0, 0, row)),
        }
        stencils
    }

    fn add_elements(&mut self, elements: &Elements, nodes: &[f64], places: &[(usize, usize)]) {
        let width = self.axes[Z].width.min(nodes.len());
        let mut bounds = [&[-1.0], nodes, &[1.0]].concat();
        bounds.dedup();
        let mut firsts = Vec::new();
        for cell in bounds.windows(2) {
            let below = nodes.partition_point(|node| *node <= cell[0]);
            let first = below.saturating_sub(width / 2).min(nodes.len() - width);
            let as_s = |node: &f64| (node - cell[0].midpoint(cell[1])) / (cell[1] - cell[0]);
            self.along_z.push(lagrange(&Vec::from_iter(nodes[first..][..width].iter().map(as_s))));
            firsts.push(first);
        }
        for (element, (section, row)) in places.iter().enumerate() {
            for (cell, first) in firsts.iter().enumerate() {
                self.bounds.push(elements.height(element, bounds[cell]));
                self.add_cell(*section, cell, row + first);
            }
        }
        self.bounds.extend(elements.edges.last());
    }

    fn add_cell(&mut self, section: usize, polynomials: usize, row: usize) {
        self.cells.push(Cell {
            start: u32::try_from(row * self.row_length()).expect("no plane is so large"),
            polynomials: polynomials as u32,
            section: section as u32,
        });
    }

    pub fn points(&self, axis: usize) -> usize {
        self.axes[axis].points as usize
    }

    /// A row has the fields at each place along x in turn, and then at the first few again.
    pub fn row_values(&self) -> usize {
        (FIELDS * (self.points(X) + self.axes[X].width - 1)).next_multiple_of(MOST_LANES)
    }

    /// An odd number of lines spreads the rows over the sets of the caches.
    pub fn row_length(&self) -> usize {
        self.row_values() + LANES
    }

    #[inline(always)]
    pub fn tile(&self, x: u32, cell: u32) -> u32 {
        cell / TILE[1] * self.axes[X].points.div_ceil(TILE[0]) + x / TILE[0]
    }

    pub fn tile_count(&self) -> usize {
        self.tile(self.axes[X].points - 1, self.cells.len() as u32 - 1) as usize + 1
    }
}

/// For each node, the polynomial that is 1 there and 0 at the others.
fn lagrange(nodes: &[f64]) -> Polynomials {
    let mut polynomials = [[0.0; LANES]; LANES];
    for (k, own) in nodes.iter().enumerate() {
        let mut product = [0.0; LANES];
        product[0] = 1.0;
        for other in nodes.iter().filter(|other| *other != own) {
            let lower = |power: usize| power.checked_sub(1).map_or(0.0, |lower| product[lower]);
            product = std::array::from_fn(|power| {
                (lower(power) - other * product[power]) / (own - other)
            });
        }
        polynomials.iter_mut().zip(product).for_each(|(of_power, value)| of_power[k] = value);
    }
    polynomials
}
