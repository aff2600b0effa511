//! From one mesh to another, where either or both have elements.
//!
//! Each new piece gets the least-squares fit to the old interpolant, so what it cannot hold is
//! dropped and not aliased:
//!
//! ```text
//! g_i = sum over j of f_j  integral of K(z_i, z) l_j(z) dz,
//! ```
//!
//! with the old cardinal functions l_j, and K(a, b) the sum of p(a) p(b) over an orthonormal basis
//! of the new piece. Where two elements meet, their values are averaged by height, which keeps
//! the integral of the field.

use std::ops::Range;

use super::basis::{Basis, Piece};
use super::mesh::Mesh;
use crate::block::Block;
use crate::legendre::Rule;
use crate::progress::Progress;
use crate::simd::{Complex, InstructionSet, Kernel, Vector};

/// Over a panel of the quadrature, the shortest wave turns by at most this many radians. Its
/// Legendre series then falls to rounding by degree 48, which this many more nodes integrate.
const PANEL_PHASE: f64 = 32.0;
const NODES_FOR_WAVES: usize = 25;

pub struct Projection {
    overlaps: Vec<Overlap>,
    instructions: InstructionSet,
}

/// What an old piece adds to a new one.
struct Overlap {
    from: Range<usize>,
    to: Range<usize>,
    /// As (to, from).
    weights: Vec<f64>,
}

impl Projection {
    pub fn new(from: &Mesh, to: &Mesh, instructions: InstructionSet, progress: &Progress) -> Self {
        let (old, new) = (Basis::cardinal(from), Basis::kernel(to));
        let rule = Rule::gauss((old.degree + new.degree) / 2 + NODES_FOR_WAVES);
        // Of all the pieces that hold a point. K is the kernel on [0, 1] over its own piece's height.
        let mut heights = vec![0.0; to.points()];
        for Piece { span, points } in &new.pieces {
            heights[points.clone()].iter_mut().for_each(|sum| *sum += span.end - span.start);
        }
        let overlap = |source: &Piece, target: &Piece| {
            let (ours, theirs) = (&target.span, &source.span);
            let span = Some(ours.start.max(theirs.start)..ours.end.min(theirs.end));
            let nodes = panels(
                &rule,
                span.filter(|span| !span.is_empty())?,
                old.wavenumber + new.wavenumber,
            );
            let (from, to) = (source.points.clone(), target.points.clone());
            let mut weights = vec![0.0; to.len() * from.len()];
            for (z, weight) in nodes {
                let (cardinal, kernel) = (old.at(source, z), new.at(target, z));
                for ((row, kernel), height) in
                    weights.chunks_mut(from.len()).zip(kernel).zip(&heights[to.clone()])
                {
                    let factor = weight * kernel / height;
                    row.iter_mut().zip(&cardinal).for_each(|(sum, value)| *sum += factor * value);
                }
                progress.beat();
            }
            Some(Overlap { from, to, weights })
        };
        let pairs = new
            .pieces
            .iter()
            .flat_map(|target| old.pieces.iter().map(move |source| (source, target)));
        let overlaps = pairs.filter_map(|(source, target)| overlap(source, target)).collect();
        Self { overlaps, instructions }
    }

    pub fn apply(&self, from: &[Block], to: &mut [Block]) {
        to.fill(Block::ZERO);
        for overlap in &self.overlaps {
            let (from, to) = (&from[overlap.from.clone()], &mut to[overlap.to.clone()]);
            self.instructions.run(AddProduct { weights: &overlap.weights, from, to });
        }
    }
}

/// `to` += `weights` `from`
struct AddProduct<'a> {
    weights: &'a [f64],
    from: &'a [Block],
    to: &'a mut [Block],
}

impl Kernel for AddProduct<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        for (result, row) in self.to.iter_mut().zip(self.weights.chunks(self.from.len())) {
            for part in 0..V::PARTS {
                let mut sum = Complex::<V>::load(result, part);
                for (weight, value) in row.iter().zip(self.from) {
                    sum = Complex::load(value, part).mul_add(V::splat(*weight), sum);
                }
                sum.store(result, part);
            }
        }
    }
}

/// The nodes and weights of `rule`, repeated over enough panels for waves up to `wavenumber`.
fn panels(rule: &Rule, span: Range<f64>, wavenumber: f64) -> impl Iterator<Item = (f64, f64)> {
    let count = (wavenumber * (span.end - span.start) / PANEL_PHASE) as usize + 1;
    let half = (span.end - span.start) / (2 * count) as f64;
    (0..count).flat_map(move |panel| {
        let middle = span.start + (2 * panel + 1) as f64 * half;
        let nodes = rule.nodes.iter().zip(&rule.weights);
        nodes.map(move |(node, weight)| (middle + half * node, half * weight))
    })
}
