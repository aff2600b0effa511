//! What particles, subgrid models and a magnetic field add to a step.

use std::fs;
use std::path::Path;

use virvel_rigs::virvel;

use crate::alternation::{alternate, endless_run};
use crate::arena::Arena;
use crate::periodic::{VORTEX, cube};
use crate::table::Table;
use crate::walls::CONVECTION;

const TIMED_STEPS: usize = 40;
const POINTS_A_PARTICLE: usize = 16;
const POINTS_OF_CONVECTION: usize = 96 * 96 * 64;

/// The name of each, and its overrides.
fn both_geometries(points: usize) -> Vec<(&'static str, String)> {
    let tracers = format!("--set particles.a.count={}", points / POINTS_A_PARTICLE);
    let inertial = format!("{tracers} --set particles.a.response_time=0.1");
    let fourth_order = format!("{tracers} --set numerics.interpolation_order=4");
    vec![
        ("Tracers", tracers),
        ("Tracers, at fourth order", fourth_order),
        ("Inertial particles", inertial),
        ("Smagorinsky", "--set les.model=smagorinsky".into()),
        ("Minimum dissipation", "--set les.model=amd".into()),
    ]
}

pub fn additions(arena: &Arena, size: usize, ranks: &[usize]) {
    let mut table = Table::new("Case | Ranks | With | With / without | ms a step | Without");
    let field = "--set magnetic.diffusivity=0.01 --set magnetic.initial=['sin(y)',0,0]";
    let mut in_box = both_geometries(size.pow(3));
    in_box.push(("A magnetic field", field.into()));
    let long_vortex = format!("{} --set time.dt=0.01", cube(size));
    let cases = [
        (format!("{size}^3"), VORTEX, long_vortex, in_box),
        (
            "Convection".into(),
            CONVECTION,
            "--set time.dt=0.005".into(),
            both_geometries(POINTS_OF_CONVECTION),
        ),
    ];
    for (name, case, common, additions) in cases {
        fs::write(arena.path("case.toml"), case).unwrap();
        for &ranks in ranks {
            let job = |added: &str| {
                endless_run(arena, Path::new(virvel()), ranks, format!("{common} {added}"))
            };
            let mut jobs = vec![job("")];
            jobs.extend(additions.iter().map(|(_, added)| job(added)));
            let all = alternate(arena, &jobs, TIMED_STEPS);
            for ((addition, _), with) in additions.iter().zip(&all[1..]) {
                let times = [with, &all[0]].map(|turns| format!("{:.1}", 1e3 * turns.seconds()));
                let labels = [name.clone(), ranks.to_string(), addition.to_string()];
                table.row(&labels, &[with.over(&all[0])], &times);
            }
        }
    }
    println!();
}
