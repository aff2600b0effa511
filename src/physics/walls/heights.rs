//! What the products need to know of each height.

use crate::block::Block;
use crate::grid::{Elements, Grid};
use crate::layout::Z;
use crate::legendre::{Rule, norm_squared, values};
use crate::physics::{Equations, Formula};
use crate::spectral::walls::{Band, product_rule};

/// For one band, a block for each strip.
pub struct Heights {
    /// One over the distance between the grid's points around the node.
    pub per_spacing: Vec<Block>,
    /// The node's share of a mean over the box.
    pub weight: Vec<Block>,
    /// The background buoyancy, whose slope is N2.
    pub background: Vec<Block>,
    /// The rate of the sponges at the bottom and the top.
    pub sponge: Vec<Block>,
}

impl Heights {
    pub fn all(grid: &Grid, elements: &Elements, equations: &Equations) -> Vec<Self> {
        let (rule, points) = (product_rule(elements), Rule::lobatto(elements.points).nodes);
        let spacing = |node: usize| {
            let above = points.partition_point(|point| *point <= rule.nodes[node]);
            points[above] - points[above - 1]
        };
        let per_volume = 1.0 / (grid.size[Z] * (grid.points[0] * grid.points[1]) as f64);
        let background = equations
            .buoyancy
            .as_ref()
            .map(|buoyancy| background(elements, &rule, &buoyancy.n_squared));
        let of_band = |band: &Band| Self {
            per_spacing: band.table(elements, |element, node| {
                1.0 / (spacing(node) * elements.half_height(element))
            }),
            weight: band.table(elements, |element, node| {
                rule.weights[node] * elements.half_height(element) * per_volume
            }),
            background: band.table(elements, |element, node| {
                background.as_ref().map_or(0.0, |table| table[element][node])
            }),
            sponge: band.table(elements, |element, node| {
                let z = elements.height(element, rule.nodes[node]);
                equations.sponge.map_or(0.0, |sponge| sponge.rate_along(grid, Z, z))
            }),
        };
        Band::all(elements).iter().map(of_band).collect()
    }
}

/// By element and node. N2 w = div(u B) for B = int N2 dz, so adding B to b before the products
/// gives that term without a transform of its own. N2 is first projected to one degree under the
/// elements', so that the products stay exact.
fn background(elements: &Elements, rule: &Rule, n_squared: &Formula) -> Vec<Vec<f64>> {
    let degree = elements.points - 1;
    let table: Vec<_> = rule.nodes.iter().map(|x| values(degree, *x)).collect();
    let (mut below, mut result) = (0.0, Vec::new());
    for element in 0..elements.count() {
        let samples: Vec<_> =
            rule.nodes.iter().map(|x| n_squared.at_height(elements.height(element, *x))).collect();
        let coefficient = |n: usize| {
            let terms = samples.iter().zip(&rule.weights).zip(&table);
            terms.map(|((sample, weight), row)| sample * weight * row[n]).sum::<f64>()
                / norm_squared(n)
        };
        let series: Vec<_> =
            (0..degree).map(|n| coefficient(n) * elements.half_height(element)).collect();
        let integral = |row: &Vec<f64>| {
            let higher =
                (1..degree).map(|n| series[n] * (row[n + 1] - row[n - 1]) / (2 * n + 1) as f64);
            below + series[0] * (row[1] + 1.0) + higher.sum::<f64>()
        };
        result.push(table.iter().map(integral).collect::<Vec<_>>());
        below += 2.0 * series[0];
    }
    // A constant changes nothing but the rounding.
    result.iter_mut().flatten().for_each(|value| *value -= below / 2.0);
    result
}
