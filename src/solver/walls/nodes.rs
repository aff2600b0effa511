//! The points of the products between walls: the strips of each stack, one stack after the other.

use crate::core::block::Block;
use crate::core::fft::Fft;
use crate::core::grid::{Elements, Grid};
use crate::core::layout::{X, Y, Z};
use crate::core::legendre::Rule;
use crate::core::simd::InstructionSet;
use crate::model::terms::background::levels;
use crate::model::{Nodes, Scalar};
use crate::solver::Problem;
use crate::solver::particles::{Rows, Stencils};
use crate::solver::pointwise::BackgroundTables;
use crate::spectral::strip_heights;
use crate::spectral::walls::{ElementStack, product_rule};

pub fn nodes(grid: &Grid, elements: &Elements, instructions: InstructionSet) -> Nodes {
    let rule = product_rule(elements);
    let points = Rule::lobatto(elements.points).nodes;
    let spacing = |node: usize| {
        let above = points.partition_point(|point| *point <= rule.nodes[node]);
        points[above] - points[above - 1]
    };
    let per_volume = 1.0 / (grid.size[Z] * (grid.points[X] * grid.points[Y]) as f64);
    let mut x = vec![0.0; grid.points[X]];
    let fft = Fft::<f64>::new(x.len(), instructions);
    fft.positions().iter().zip(grid.coordinates(X)).for_each(|(position, at)| x[*position] = at);
    Nodes {
        grid: grid.clone(),
        axes: [X, Y, Z],
        x,
        y: grid.coordinates(Y),
        z: by_strip(grid, elements, |element, node| elements.height(element, rule.nodes[node])),
        weights: by_strip(grid, elements, |element, node| {
            rule.weights[node] * elements.half_height(element) * per_volume
        }),
        per_dz: by_strip(grid, elements, |element, node| {
            1.0 / (spacing(node) * elements.half_height(element))
        }),
    }
}

pub fn background(elements: &Elements, scalar: &Scalar, nodes: &Nodes) -> BackgroundTables {
    let grid = &nodes.grid;
    let levels = levels(elements, &scalar.gradient);
    let gradient = by_strip(grid, elements, |element, node| levels[element][node].projected);
    let weighted_gradient = scalar.gradient.as_constant().is_none().then(|| {
        let mut table = gradient.clone();
        let weights: &[f64] = bytemuck::must_cast_slice(&nodes.weights);
        let values: &mut [f64] = bytemuck::must_cast_slice_mut(&mut table);
        values.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
        table
    });
    let values = by_strip(grid, elements, |element, node| levels[element][node].background);
    BackgroundTables { values, gradient, weighted_gradient }
}

/// For particles. Each stack is a section.
pub fn stencils(Problem { grid, model }: Problem, elements: &Elements) -> Stencils {
    let layout = &grid.layout(1);
    let stacks = ElementStack::all(elements, layout);
    let nodes = &product_rule(elements).nodes;
    let places = stacks.iter().enumerate().flat_map(|(section, stack)| {
        (0..stack.elements.len()).map(move |element| (section, element * nodes.len()))
    });
    let lanes = stacks.iter().map(|stack| (0..stack.strips * strip_heights(layout)).collect());
    let rows = Rows { elements: places.collect(), of_lanes: lanes.collect() };
    Stencils::new(grid, model.interpolation_order, nodes, rows)
}

fn by_strip(grid: &Grid, elements: &Elements, value: impl Fn(usize, usize) -> f64) -> Vec<Block> {
    let layout = &grid.layout(1);
    let stacks = ElementStack::all(elements, layout);
    stacks.iter().flat_map(|stack| stack.table(elements, layout, &value)).collect()
}
