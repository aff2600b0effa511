//! `[physics]`, `[forcing]`, `[filter]`, `[sponge]`, and the conditions of `[walls]`.

use crate::case::reader::Reader;
use crate::case::values::*;
use crate::case::{Expression, WakeOptions};
use crate::grid::Grid;
use crate::layout::{X, Y, Z};
use crate::physics::{Buoyancy, Damping, Equations, Forcing, Formula, Sponge, Wall, WallBuoyancy};

const PERIODIC: &str = "a periodic z, without [walls]";
const DIFFUSIVITY: &str = "physics.diffusivity";

pub fn read(reader: &mut Reader, grid: &Grid, wake: Option<&WakeOptions>) -> Equations {
    let has_walls = grid.elements.is_some();
    let own = reader.only_with("no [wake], which sets it", wake.is_none(), "wake", |reader| {
        (reader.required("physics.viscosity", non_negative, "0.01"), buoyancy(reader, grid))
    });
    let (viscosity, buoyancy) =
        own.or(wake.map(|wake| (wake.viscosity(), wake.buoyancy()))).unwrap_or_default();
    let walls =
        |reader: &mut Reader| ["bottom", "top"].map(|end| wall(reader, end, buoyancy.is_some()));
    let legendre = |reader: &mut Reader| filter(reader, "filter.legendre");
    Equations {
        viscosity,
        coriolis: reader.defaulted("physics.coriolis", real, 0.0),
        body_force: body_force(reader),
        hyperviscosity: reader.only_with(PERIODIC, !has_walls, "walls", hyperviscosity).flatten(),
        walls: reader.only_with("[walls]", has_walls, "walls", walls).unwrap_or_default(),
        forcing: reader
            .only_with(PERIODIC, !has_walls, "walls", |reader| forcing(reader, grid))
            .flatten(),
        fourier_filter: filter(reader, "filter.fourier"),
        legendre_filter: reader.only_with("[walls]", has_walls, "walls", legendre).flatten(),
        sponge: sponge(reader, grid),
        buoyancy,
    }
}

fn buoyancy(reader: &mut Reader, grid: &Grid) -> Option<Buoyancy> {
    const KEY: &str = "physics.n_squared";
    let diffusivity = reader.optional(DIFFUSIVITY, non_negative);
    let n_squared =
        reader.only_with(DIFFUSIVITY, reader.has(DIFFUSIVITY), DIFFUSIVITY, |reader| {
            reader.defaulted(KEY, profile, Expression::constant(0.0))
        })?;
    if grid.elements.is_none() && n_squared.as_constant().is_none() {
        reader.refuse(KEY, "may depend on z only between [walls]");
    }
    let n_squared = n_squared.formula();
    let heights = grid.elements.as_ref().map_or(vec![0.0], |_| grid.coordinates(Z));
    if let Some(z) = heights.into_iter().find(|z| !n_squared.at_height(*z).is_finite()) {
        reader.refuse(KEY, &format!("is not finite at z = {z}"));
    }
    Some(Buoyancy { diffusivity: diffusivity?, n_squared })
}

fn body_force(reader: &mut Reader) -> Option<[Formula; 3]> {
    let none = [0.0; 3].map(Expression::constant);
    let force = reader.defaulted("physics.body_force", per_axis(field), none);
    let acts = force.iter().any(|component| component.as_constant() != Some(0.0));
    acts.then(|| force.each_ref().map(Expression::formula))
}

fn hyperviscosity(reader: &mut Reader) -> Option<Damping> {
    const KEY: &str = "physics.hyperviscosity";
    let rate = reader.optional(KEY, non_negative);
    let order = reader.only_with(KEY, reader.has(KEY), KEY, |reader| {
        reader.defaulted("physics.hyperviscosity_order", between(2, 16), 2)
    });
    Some(Damping { rate: rate?, order: order? })
}

fn wall(reader: &mut Reader, end: &str, has_buoyancy: bool) -> Wall {
    let velocity =
        reader.defaulted(&format!("walls.{end}"), choice(&["no-slip", "free-slip"]), "no-slip");
    let buoyancy = reader.only_with(DIFFUSIVITY, has_buoyancy, DIFFUSIVITY, |reader| {
        let conditions = choice(&["fixed", "background-flux", "no-flux"]);
        reader.defaulted(&format!("walls.buoyancy_{end}"), conditions, "fixed")
    });
    let buoyancy = match buoyancy {
        Some("background-flux") => WallBuoyancy::BackgroundFlux,
        Some("no-flux") => WallBuoyancy::NoFlux,
        _ => WallBuoyancy::Fixed,
    };
    Wall { free_slip: velocity == "free-slip", buoyancy }
}

fn forcing(reader: &mut Reader, grid: &Grid) -> Option<Forcing> {
    let lowest = [X, Y, Z].map(|axis| grid.wavenumber(axis, 1));
    let forcing =
        reader.only_with("[forcing]", reader.has("forcing"), "forcing", |reader| Forcing {
            power: reader.required("forcing.power", non_negative, "0.1"),
            k_min: reader.defaulted("forcing.k_min", non_negative, 0.0),
            k_max: reader.defaulted(
                "forcing.k_max",
                positive,
                2.5 * lowest.into_iter().fold(0.0, f64::max),
            ),
        })?;
    let least = lowest.into_iter().fold(f64::INFINITY, f64::min).max(forcing.k_min);
    if forcing.k_max < least {
        reader.refuse(
            "forcing.k_max",
            &format!("leaves no mode to force; it must be at least {least}"),
        );
    }
    Some(forcing)
}

fn filter(reader: &mut Reader, table: &str) -> Option<Damping> {
    reader.only_with(table, reader.has(table), table, |reader| Damping {
        rate: reader.required(&format!("{table}.rate"), non_negative, "10"),
        order: reader.defaulted(&format!("{table}.order"), between(2, 64), 8),
    })
}

fn sponge(reader: &mut Reader, grid: &Grid) -> Option<Sponge> {
    let sponge = reader.only_with("[sponge]", reader.has("sponge"), "sponge", |reader| {
        let rate = reader.required("sponge.rate", non_negative, "1");
        let mut layer = |name, axis: usize| {
            let (key, most) = (format!("sponge.{name}"), grid.size[axis] / 2.0);
            let thickness = reader.defaulted(&key, non_negative, 0.0);
            if thickness > most {
                reader.refuse(
                    &key,
                    &format!("is a thickness, and must be at most half the box, {most}"),
                );
            }
            thickness
        };
        Sponge {
            rate,
            thickness: [
                [layer("x", X); 2],
                [layer("y", Y); 2],
                [layer("bottom", Z), layer("top", Z)],
            ],
        }
    })?;
    if sponge.thickness == [[0.0; 2]; 3] {
        reader.refuse("sponge", "needs the thickness of a layer: x, y, bottom or top");
    }
    Some(sponge)
}
