//! Virvel against itself: threads, and larger grids.

use crate::arena::Arena;
use crate::periodic::{ENERGY, VORTEX, cube};
use crate::table::Table;
use crate::walls::CONVECTION;

pub fn threads(arena: &Arena, sizes: &[usize]) {
    let mut table =
        Table::new("Case | 1 rank x 2 threads / 2 ranks | Threads, ms a step | Ranks, ms a step");
    let cubes = sizes.iter().map(|size| (format!("{size}^3"), VORTEX, cube(*size)));
    for (name, case, options) in cubes.chain([("Convection".into(), CONVECTION, String::new())]) {
        let unbound = || {
            let mut launcher = arena.mpirun(1);
            launcher.args(["--bind-to", "none"]);
            arena.virvel(launcher, case, &format!("{options} --threads 2"))
        };
        let [threads, ranks] =
            arena.interleave([&unbound, &|| arena.virvel(arena.mpirun(2), case, &options)]);
        let times = [&threads, &ranks].map(|samples| format!("{:.1}", 1e3 * samples.seconds()));
        table.row(&[name], &[threads.over(&ranks)], &times);
    }
    table.finish();
}

pub fn growth(arena: &Arena, ranks: &[usize]) {
    const SIZES: [usize; 2] = [128, 320];
    let [small, large] = SIZES.map(|size| (size as f64).powi(3));
    let mut table =
        Table::new("128^3 to 320^3 on ranks | Time / N log N | Memory / N | 320^3, ms (error)");
    for &ranks in ranks {
        let turns =
            SIZES.map(|size| move || arena.virvel(arena.mpirun(ranks), VORTEX, &cube(size)));
        let [before, after] = arena.interleave([&turns[0], &turns[1]]);
        let ratios = [
            after.over(&before) / (large * large.ln() / (small * small.ln())),
            after.bytes() / before.bytes() / (large / small),
        ];
        table.row(&[ranks.to_string()], &ratios, &[after.cell(ENERGY)]);
    }
    table.finish();
}
