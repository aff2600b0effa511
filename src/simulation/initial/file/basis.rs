//! Functions on the pieces of a mesh, one for each point of a piece.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use super::mesh::Mesh;
use crate::grid::Elements;
use crate::legendre::{self, Rule};

/// An element, or all of a periodic mesh.
pub struct Piece {
    pub span: Range<f64>,
    pub points: Range<usize>,
}

pub struct Basis {
    pub pieces: Vec<Piece>,
    /// The highest that the functions hold of polynomials, and of waves.
    pub degree: usize,
    pub wavenumber: f64,
    /// On [0, 1].
    functions: Box<dyn Fn(f64) -> Vec<f64>>,
}

impl Basis {
    /// Each is 1 at its own point and 0 at the others.
    pub fn cardinal(mesh: &Mesh) -> Self {
        match mesh {
            // The mean of the two counts the Nyquist mode of an even count half.
            &Mesh::Periodic { points, .. } => Self::waves(mesh, points / 2, move |offset| {
                let [with, without] = [points, points - 1].map(|n| dirichlet(n / 2, offset));
                (with + without) / (2 * points) as f64
            }),
            Mesh::Elements(elements) => {
                let degree = elements.points - 1;
                Self::polynomials(elements, move |n, weight| {
                    weight / legendre::lobatto_norm_squared(n, degree)
                })
            }
        }
    }

    /// The mean over a piece of one of these times a function is that function at the point,
    /// truncated to what a solver keeps.
    pub fn kernel(mesh: &Mesh) -> Self {
        match mesh {
            Mesh::Periodic { .. } => {
                let last = mesh.highest_kept_mode();
                Self::waves(mesh, last, move |offset| dirichlet(last, offset))
            }
            Mesh::Elements(elements) => {
                Self::polynomials(elements, |n, _| 2.0 / legendre::norm_squared(n))
            }
        }
    }

    pub fn at(&self, piece: &Piece, z: f64) -> Vec<f64> {
        (self.functions)((z - piece.span.start) / (piece.span.end - piece.span.start))
    }

    /// Copies of `shape`, each centred on its point.
    fn waves(mesh: &Mesh, last_mode: usize, shape: impl Fn(f64) -> f64 + 'static) -> Self {
        let points = mesh.points();
        Self {
            pieces: vec![Piece { span: mesh.span(), points: 0..points }],
            degree: 0,
            wavenumber: TAU * last_mode as f64 / mesh.size(),
            functions: Box::new(move |share| {
                (0..points).map(|point| shape(share - point as f64 / points as f64)).collect()
            }),
        }
    }

    /// For node j, the sum over n of `factor(n, weight_j)` P_n(x_j) P_n(x).
    fn polynomials(elements: &Elements, factor: impl Fn(usize, f64) -> f64) -> Self {
        let (degree, Rule { nodes, weights }) =
            (elements.points - 1, Rule::lobatto(elements.points));
        let series = |(node, weight)| -> Vec<f64> {
            let values = legendre::values(degree, node).into_iter().enumerate();
            values.map(|(n, value)| factor(n, weight) * value).collect()
        };
        let table: Vec<_> = nodes.into_iter().zip(weights).map(series).collect();
        let piece = |(element, edges): (usize, &[f64])| Piece {
            span: edges[0]..edges[1],
            points: element * degree..(element + 1) * degree + 1,
        };
        Self {
            pieces: elements.edges.windows(2).enumerate().map(piece).collect(),
            degree,
            wavenumber: 0.0,
            functions: Box::new(move |share| {
                let values = legendre::values(degree, 2.0 * share - 1.0);
                table.iter().map(|row| row.iter().zip(&values).map(|(a, b)| a * b).sum()).collect()
            }),
        }
    }
}

/// The sum of exp(2 pi i m offset) over |m| <= last.
fn dirichlet(last: usize, offset: f64) -> f64 {
    let (count, angle) = ((2 * last + 1) as f64, PI * (offset - offset.round()));
    if angle == 0.0 { count } else { (count * angle).sin() / angle.sin() }
}
