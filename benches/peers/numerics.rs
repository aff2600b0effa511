//! Virvel against its last release, and its choices of numerics against the defaults.

use std::fs;
use std::path::Path;

use virvel_rigs::virvel;

use crate::alternation::{alternate, endless_run};
use crate::arena::{Arena, Sample};
use crate::peer::Peer;
use crate::periodic::{VORTEX, cube};
use crate::table::{Samples, Table};
use crate::walls::CONVECTION;

fn steps_for(points: usize) -> usize {
    (100_000_000 / points).clamp(16, 50)
}

pub fn release(arena: &Arena, sizes: &[usize], ranks: &[usize]) {
    let mut table = Table::new(
        "Case | Ranks | Double / 8a5e001 | Single / 8a5e001 | Memory, single / double | 8a5e001, ms a step | Double (difference) | Single (difference) | Double, MB | Single, MB",
    );
    let program = Peer::Release.path("bin/virvel");
    let cubes = sizes.iter().map(|size| {
        let options = format!("{} --set time.dt=0.005", cube(*size));
        (format!("{size}^3"), VORTEX, options, steps_for(size.pow(3)))
    });
    let walls = ("Convection".into(), CONVECTION, "--set time.dt=0.005".into(), steps_for(1));
    for (name, case, options, steps) in cubes.chain([walls]) {
        fs::write(arena.path("case.toml"), case).unwrap();
        let ours = Path::new(virvel());
        for &ranks in ranks {
            let jobs = [(&*program, ""), (ours, ""), (ours, "--set numerics.precision=single")]
                .map(|(program, added)| {
                    endless_run(arena, program, ranks, format!("{options} {added}"))
                });
            let [before, double, single] = &alternate(arena, &jobs, steps)[..] else {
                unreachable!("there are three")
            };
            let energy = before.median(|turn| turn.figure);
            let cell = |turns: &Samples| {
                let relative = |turn: &Sample| Sample { figure: turn.figure / energy, ..*turn };
                Samples(turns.0.iter().map(relative).collect()).cell(1.0)
            };
            let megabytes = |turns: &Samples| format!("{:.0}", turns.bytes() / 1e6);
            table.row(
                &[name.clone(), ranks.to_string()],
                &[double.over(before), single.over(before), single.bytes() / double.bytes()],
                &[
                    format!("{:.1}", 1e3 * before.seconds()),
                    cell(double),
                    cell(single),
                    megabytes(double),
                    megabytes(single),
                ],
            );
        }
    }
    table.finish();
}

const DECAY: &str = r#"
physics.viscosity = "1/400"
initial.kind = "taylor-green"
time = { end = 10, cfl = 0.5 }
"#;

/// Points a side with phase shifts and with the 2/3 rule. The former keep |n| < sqrt(2) N / 3 and
/// the latter |n| < N / 3, so each pair has the same k_max to 1%. Each side has one power of two.
const EQUAL_RESOLUTIONS: [[usize; 2]; 2] = [[64, 90], [90, 128]];

pub fn phase_shifts(arena: &Arena, ranks: usize) {
    let mut table = Table::new(
        "Phase shifts | 2/3 rule | Ranks | Time, shifts / rule | Shifts, s (steps) | Rule, s (steps) | Difference of energy",
    );
    let whole_run = |size, dealias| {
        let options = format!("{} --set numerics.dealias={dealias}", cube(size));
        let step = arena.virvel(arena.mpirun(ranks), DECAY, &options);
        Sample { seconds: step.seconds * step.steps, ..step }
    };
    for [coarse, fine] in EQUAL_RESOLUTIONS {
        let [shifts, rule] = arena
            .interleave([&|| whole_run(coarse, "phase-shift"), &|| whole_run(fine, "two-thirds")]);
        let cell = |turns: &Samples| format!("{:.1} ({})", turns.seconds(), turns.0[0].steps);
        let difference = (shifts.0[0].figure / rule.0[0].figure - 1.0).abs();
        table.row(
            &[format!("{coarse}^3"), format!("{fine}^3"), ranks.to_string()],
            &[shifts.over(&rule)],
            &[cell(&shifts), cell(&rule), format!("{difference:.0e}")],
        );
    }
    table.finish();
}
