//! Virvel against itself: threads, transposes on a slow link, and larger grids.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::arena::{Arena, VIRVEL, output};
use crate::periodic::{ENERGY, VORTEX, cube};
use crate::rig::hosts::TestHosts;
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

/// The step of [`VORTEX`] on 2 ranks, as `check` estimates it.
fn estimate(arena: &Arena, options: &str) -> Value {
    fs::write(arena.path("case.toml"), VORTEX).unwrap();
    let mut check = Command::new(VIRVEL);
    check
        .args(["check", "-n", "2", "--json"])
        .arg(arena.path("case.toml"))
        .args(options.split_whitespace());
    serde_json::from_slice::<Value>(&output(&mut check)).unwrap()["estimate"]["step"].take()
}

/// On shared memory, and then on two test hosts whose link takes as long as that whole step did.
pub fn transposes(arena: &Arena, size: usize) {
    let mut table = Table::new(
        "Link | pipelined / alltoall | auto / best | alltoall, ms (error) | pairwise | pipelined | auto | Estimated alltoall, ms | Estimated pipelined, ms",
    );
    let mut compare = |name: String, launcher: &dyn Fn() -> Command, network: &str| {
        let options = |strategy| format!("{} --transpose {strategy}", cube(size));
        let turns = ["alltoall", "pairwise", "pipelined", "auto"]
            .map(|strategy| move || arena.virvel(launcher(), VORTEX, &options(strategy)));
        let all = arena.interleave([&turns[0], &turns[1], &turns[2], &turns[3]]);
        let best = all[..3].iter().min_by(|a, b| a.seconds().total_cmp(&b.seconds())).unwrap();
        let estimates = ["alltoall", "pipelined"].map(|strategy| {
            let seconds = estimate(arena, &format!("{} {network}", options(strategy)))["seconds"]
                .as_f64()
                .unwrap();
            format!("{:.1}", 1e3 * seconds)
        });
        let cells: Vec<_> =
            all.iter().map(|samples| samples.cell(ENERGY)).chain(estimates).collect();
        table.row(&[name], &[all[2].over(&all[0]), all[3].over(best)], &cells);
        best.seconds()
    };
    let computing = compare("Shared memory".into(), &|| arena.mpirun(2), "--bandwidth 3GB");
    if let Some(hosts) = TestHosts::new(2) {
        let bandwidth =
            (estimate(arena, &cube(size))["bytes"].as_f64().unwrap() / computing).round();
        hosts.throttle("node0", (8.0 * bandwidth / 1e3) as u64);
        let launcher = || {
            let mut launcher = arena.launch(hosts.command("mpirun"), 2);
            launcher.args(["--host", &hosts.host_list(1), "--bind-to", "none"]);
            launcher
        };
        compare(
            format!("TCP, {:.0} MB/s", bandwidth / 1e6),
            &launcher,
            &format!("--bandwidth {bandwidth} --latency 50us"),
        );
    }
    println!();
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
