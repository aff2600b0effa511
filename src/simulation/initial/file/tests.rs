use std::f64::consts::TAU;
use std::ops::Range;

use ndarray::{Array1, Axis};

use super::mesh::Mesh;
use super::placement::place;
use super::resample::Resampler;
use crate::grid::{Elements, Grid};
use crate::legendre;
use crate::progress::Progress;
use crate::simd::InstructionSet;

fn periodic(span: Range<f64>, points: usize) -> Mesh {
    Mesh::Periodic { span, points }
}

fn elements(edges: &[f64], points: usize) -> Mesh {
    Mesh::Elements(Elements { edges: edges.to_vec(), points })
}

/// The resampling of `given` must be `expected`.
#[track_caller]
fn assert_becomes(
    from: &Mesh,
    given: impl Fn(f64) -> f64,
    to: &Mesh,
    expected: impl Fn(f64) -> f64,
) {
    let values = Array1::from(from.coordinates()).mapv(given).insert_axis(Axis(1));
    let instructions = InstructionSet::fastest();
    let result = Resampler::new(from, to, instructions, &Progress::default()).apply(values.view());
    for (z, value) in to.coordinates().into_iter().zip(result) {
        let error = value - expected(z);
        assert!(error.abs() < 2e-12, "off by {error:e} at {z}, from {from:?} to {to:?}");
    }
}

#[test]
fn a_smooth_field_goes_from_any_mesh_to_any_other() {
    let field = |z: f64| (TAU * z / 3.0 + 0.4).sin().exp();
    let meshes = [
        periodic(-1.0..2.0, 47),
        periodic(-1.0..2.0, 256),
        elements(&[-1.0, 2.0], 64),
        elements(&[-1.0, -0.7, 0.5, 2.0], 33),
        elements(&[-1.0, -0.2, 0.1, 0.5, 1.3, 2.0], 22),
    ];
    for from in &meshes {
        meshes.iter().for_each(|to| assert_becomes(from, field, to, field));
    }
}

#[test]
fn a_compact_field_is_padded_in_place() {
    let field = |z: f64| (1.0 + z) * (-16.0 * (z - 0.5).powi(2)).exp();
    for from in [periodic(-1.0..2.0, 50), elements(&[-1.0, 0.2, 0.9, 2.0], 36)] {
        for to in [periodic(-1.7..3.21, 128), elements(&[-2.0, -0.5, 0.3, 1.0, 2.0], 36)] {
            assert_becomes(&from, field, &to, field);
        }
    }
}

#[test]
fn what_the_new_mesh_cannot_hold_is_dropped() {
    let waves = |z: f64| z.sin() + (15.0 * z).cos();
    for from in [periodic(0.0..TAU, 32), elements(&[0.0, 2.0, TAU], 72)] {
        assert_becomes(&from, waves, &periodic(0.0..TAU, 8), f64::sin);
    }
    let polynomial = |z: f64| z.powi(5) + legendre::values(12, z)[6..].iter().sum::<f64>();
    let [fine, coarse] = [13, 6].map(|points| elements(&[-1.0, 1.0], points));
    assert_becomes(&fine, polynomial, &coarse, |z| z.powi(5));
}

#[test]
fn the_nyquist_mode_is_a_cosine() {
    let wave = |z: f64| (4.0 * z).cos();
    for to in [periodic(0.0..TAU, 20), elements(&[0.0, TAU], 48)] {
        assert_becomes(&periodic(0.0..TAU, 8), wave, &to, wave);
    }
}

fn single(mesh: &Mesh) -> Vec<f64> {
    mesh.coordinates().into_iter().map(|z| f64::from(z as f32)).collect()
}

#[test]
fn elements_are_told_from_their_heights_in_single_precision() {
    // Each count of gaps has other divisors than the degree.
    for (edges, points) in
        [(&[0.0, 12.0][..], 25), (&[0.0, 4.0, 8.0, 12.0], 5), (&[-6.0, -0.5, 0.25, 0.5, 6.0], 41)]
    {
        let mesh = elements(edges, points);
        assert_eq!(Mesh::recognise(&single(&mesh), 1e-4), Some(mesh));
    }
}

const GRID: Grid = Grid::periodic([8, 6, 5], [4.0, 3.0, 1.0], [0.0; 3]);

/// Places a file that has `scale` on `axis`, and the case's points on the others.
fn placed(grid: &Grid, axis: usize, scale: Vec<f64>, pad: bool) -> Result<Option<Mesh>, String> {
    let (mut points, mut scales) =
        (grid.shape(), [0, 1, 2].map(|axis| Some(grid.coordinates(axis))));
    (points[axis], scales[axis]) = (scale.len(), Some(scale));
    place(points, &scales, grid, pad).map(|meshes| meshes[axis].clone())
}

#[test]
fn origins_count_only_when_padding() {
    let along_y = |mesh, pad| placed(&GRID, 1, single(&mesh), pad).unwrap();
    assert_eq!(along_y(periodic(-1023.3..-1020.3, 6), false), None);
    assert_eq!(along_y(periodic(7.0..10.0, 9), false), Some(periodic(0.0..3.0, 9)));
    assert_eq!(along_y(periodic(0.0..3.0, 6), true), None);
    assert_eq!(along_y(periodic(1.0..3.000001, 6), true), Some(periodic(1.0..3.0, 6)));

    let walls = Some(Elements { edges: vec![0.0, 0.3, 1.0], points: 5 });
    let grid = Grid { points: [8, 6, 10], elements: walls, ..GRID };
    assert_eq!(placed(&grid, 2, single(&elements(&[2.0, 2.3, 3.0], 5)), false), Ok(None));
    assert!(placed(&grid, 2, single(&elements(&[0.0, 0.4, 1.0], 5)), false).unwrap().is_some());
}

#[test]
fn scales_that_do_not_fit_are_refused_with_advice() {
    let chebyshev = (0..9).map(|j| (1.0 - (TAU * f64::from(j) / 16.0).cos()) / 2.0).collect();
    for (axis, scale, pad, expected) in [
        (1, single(&periodic(0.0..6.0, 6)), false, "size 6 along y, but grid.size has 3"),
        (1, single(&periodic(0.0..2.0, 6)), false, "set initial.pad = true"),
        (1, single(&periodic(0.0..3.6, 6)), false, "endpoint=False"),
        (
            1,
            single(&periodic(-1.0..1.0, 4)),
            true,
            "from -1 to 1 along y, which the case's, 0 to 3,",
        ),
        (1, single(&elements(&[0.0, 3.0], 6)), false, "`y` must rise in equal steps"),
        (1, vec![2.0, 1.0, 0.0], false, "must rise"),
        (1, vec![0.0, f64::NAN, 2.0], false, "must rise"),
        (2, chebyshev, false, "Gauss-Lobatto-Legendre"),
    ] {
        let problem = placed(&GRID, axis, scale, pad).unwrap_err();
        assert!(problem.contains(expected), "{problem}");
    }
}

#[test]
fn a_file_without_scales_needs_the_cases_shape() {
    let bare = |points, pad| place(points, &[None, None, None], &GRID, pad);
    assert_eq!(bare([8, 6, 5], false), Ok([None, None, None]));
    assert!(bare([5, 6, 8], false).unwrap_err().contains("looks like (x, y, z) order"));
    assert!(bare([8, 7, 5], false).unwrap_err().contains("a dataset `y` of coordinates"));
    assert!(bare([8, 6, 5], true).unwrap_err().contains("initial.pad needs its coordinates"));
}
