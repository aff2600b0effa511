//! Where a file's points lie in the case's box.

use super::mesh::Mesh;
use crate::grid::Grid;
use crate::layout::{X, Y, Z};
use crate::output::hdf::AXIS_NAMES;

/// For each axis the file's mesh in the case's coordinates, or None if it is the case's own.
pub type Placement = [Option<Mesh>; 3];

/// `points` and `scales` are the file's.
pub fn place(
    points: [usize; 3],
    scales: &[Option<Vec<f64>>; 3],
    grid: &Grid,
    pad: bool,
) -> Result<Placement, String> {
    let along = |axis: usize| match scales[axis].as_deref() {
        Some(scale @ [_, _, ..]) => place_scale(scale, grid, axis, pad),
        _ if pad => Err(format!(
            "initial.pad needs its coordinates, but it has no dataset `{}` with one for each point",
            AXIS_NAMES[axis]
        )),
        _ if points[axis] == grid.shape()[axis] => Ok(None),
        _ => Err(wrong_shape(points, grid, axis)),
    };
    Ok([along(X)?, along(Y)?, along(Z)?])
}

fn wrong_shape([x, y, z]: [usize; 3], grid: &Grid, axis: usize) -> String {
    let mut needed = grid.shape();
    needed.reverse();
    let advice = if [x, y, z] == needed {
        "it looks like (x, y, z) order, so write the transposed array".into()
    } else {
        format!("to be interpolated, they need a dataset `{}` of coordinates", AXIS_NAMES[axis])
    };
    format!(
        "its fields have the shape {:?}, but grid.points needs (z, y, x) = {needed:?}; {advice}",
        [z, y, x]
    )
}

fn place_scale(scale: &[f64], grid: &Grid, axis: usize, pad: bool) -> Result<Option<Mesh>, String> {
    let (name, ours) = (AXIS_NAMES[axis], Mesh::of(grid, axis));
    let (first, last) = (scale[0], scale[scale.len() - 1]);
    // Allows for coordinates in single precision, and for a size typed to six digits.
    let tolerance =
        1e-5 * ours.size() + 2.0 * f64::from(f32::EPSILON) * first.abs().max(last.abs());
    let is_near = |a: f64, b: f64| (a - b).abs() <= tolerance;

    let theirs = Mesh::recognise(scale, tolerance)
        .filter(|mesh| axis == Z || matches!(mesh, Mesh::Periodic { .. }))
        .ok_or_else(|| match axis {
            Z => "`z` must rise in equal steps, or hold the Gauss-Lobatto-Legendre points of \
                  elements of one degree, each height once"
                .into(),
            _ => format!("`{name}` must rise in equal steps"),
        })?;

    let (old, new) = (theirs.span(), ours.span());
    // A box that reaches a face must end on it exactly, or a sliver of zeros would lie between.
    let snapped = |end, face| if is_near(end, face) { face } else { end };
    let span =
        if pad { snapped(old.start, new.start)..snapped(old.end, new.end) } else { new.clone() };
    let fits = if pad {
        new.start <= span.start && span.start < span.end && span.end <= new.end
    } else {
        is_near(theirs.size(), ours.size())
    };
    if !fits {
        let counts_its_end = is_near(last - first, ours.size()) && last < old.end;
        return Err(misfit(name, &theirs, &ours, pad, counts_its_end));
    }

    let theirs = theirs.moved_to(span);
    let mut pairs = theirs.coordinates().into_iter().zip(ours.coordinates());
    let is_ours = theirs.points() == ours.points() && pairs.all(|(a, b)| is_near(a, b));
    Ok((!is_ours).then_some(theirs))
}

fn misfit(name: &str, theirs: &Mesh, ours: &Mesh, pad: bool, counts_its_end: bool) -> String {
    let problem = if pad {
        let [old, new] =
            [theirs, ours].map(Mesh::span).map(|span| format!("{} to {}", span.start, span.end));
        format!("its box runs from {old} along {name}, which the case's, {new}, does not contain")
    } else {
        let (old, new) = (theirs.size(), ours.size());
        format!("`{name}` gives a box of size {old} along {name}, but grid.size has {new}")
    };
    let advice = match ours {
        Mesh::Periodic { .. } if counts_its_end => {
            "a periodic axis leaves out its end point (endpoint=False in numpy.linspace)"
        }
        Mesh::Elements(_) if counts_its_end => {
            "equal steps stand for a periodic axis, which leaves out its end point; \
             from wall to wall, use Gauss-Lobatto-Legendre points"
        }
        _ if pad => "change grid.origin or grid.size",
        _ if theirs.size() < ours.size() => "to fill the rest with zeros, set initial.pad = true",
        _ => "a field cannot be cropped, so raise grid.size",
    };
    format!("{problem}; {advice}")
}
