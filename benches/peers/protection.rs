//! What the copies of the state and the checksums of messages cost together, under `launch`.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use virvel_rigs::faults::hosts::TestHosts;
use virvel_rigs::{ENDLESS, virvel};

use crate::alternation::alternate;
use crate::arena::{Arena, output};
use crate::periodic::{VORTEX, cube};
use crate::table::Table;

const COPIES_OFF: &str = "--set parallel.copies=false";
const BOTH_OFF: &str = "--set parallel.copies=false --set parallel.checksums=false";

/// Six copies are timed, and two suffice for the peak of memory.
const TIMED_STEPS: usize = 96;
const WATCHED_STEPS: &str = "time.steps=33";

struct Job<'a> {
    arena: &'a Arena,
    size: usize,
    hosts: Option<&'a TestHosts>,
}

impl Job<'_> {
    fn command(&self, run: &Path, steps: &str, switches: &str) -> Command {
        let mut command = self.hosts.map_or(Command::new(virvel()), |on| on.command(virvel()));
        command
            .current_dir(self.arena.path(""))
            .args("launch case.toml -n 2 --out".split(' '))
            .arg(run);
        // Timing the transposes would let the contenders choose differently.
        let options = format!("--transpose pipelined --set {steps} {}", cube(self.size));
        command.args(options.split(' ')).args(switches.split_whitespace());
        command.args(self.hosts.iter().flat_map(|on| ["--hosts".into(), on.host_list(1)]));
        command
    }

    /// The peak of the ranks' own pages and their hosts' copies together. Watching takes a core's
    /// time, so it has a run of its own.
    fn memory(&self, switches: &str) -> f64 {
        let run = self.arena.path("run");
        let mut command = self.command(&run, WATCHED_STEPS, switches);
        let mut job = command.stdout(Stdio::null()).spawn().unwrap();
        let mut peak = 0;
        while job.try_wait().unwrap().is_none() {
            peak = peak.max(bytes_now(&run).unwrap_or(0));
            std::thread::sleep(Duration::from_millis(1));
        }
        assert!(job.wait().unwrap().success());
        fs::remove_dir_all(run).unwrap();
        peak as f64
    }

    fn state_bytes(&self) -> f64 {
        let mut check = Command::new(virvel());
        check.current_dir(self.arena.path("")).args("check case.toml -n 2 --json".split(' '));
        let answer = output(check.args(cube(self.size).split(' ')));
        serde_json::from_slice::<Value>(&answer).unwrap()["copies_bytes"].as_f64().unwrap() / 2.0
    }
}

/// None while no ranks run.
fn bytes_now(run: &Path) -> Option<u64> {
    let roster: Vec<Value> =
        serde_json::from_slice(&fs::read(run.join("attempts/1/ranks.json")).ok()?).ok()?;
    let private = |rank: &Value| {
        let status = fs::read_to_string(format!("/proc/{}/status", rank["pid"])).ok()?;
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
        Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? * 1024)
    };
    let stored = |rank: &Value| {
        let folders = fs::read_dir(format!("/proc/{}/root/dev/shm", rank["pid"])).ok()?.flatten();
        let is_own = |folder: &fs::DirEntry| {
            fs::read_link(folder.path().join("attempt")).is_ok_and(|to| to.starts_with(run))
        };
        let files = folders.filter(is_own).flat_map(|own| fs::read_dir(own.path())).flatten();
        Some(files.filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum::<u64>())
    };
    let mut hosts = roster.clone();
    hosts.dedup_by_key(|rank| rank["host"].clone());
    let before: u64 = roster.iter().map(private).sum::<Option<_>>()?;
    let stored: u64 = hosts.iter().map(stored).sum::<Option<_>>()?;
    let after: u64 = roster.iter().map(private).sum::<Option<_>>()?;
    // Memory that moves from a rank to a copy between two readings must not count twice.
    Some(before.min(after) + stored)
}

/// On one host and, for root, on two test hosts, where each copy also travels to a partner.
pub fn protection(arena: &Arena, size: usize) {
    fs::write(arena.path("case.toml"), VORTEX).unwrap();
    let mut table = Table::new(&format!(
        "{size}^3 on 2 ranks | Added memory / state | Both, % of a step | Checksums alone | Neither, ms a step"
    ));
    let two = TestHosts::new(2);
    let places =
        [("One host", None)].into_iter().chain(two.iter().map(|on| ("Two hosts", Some(on))));
    for (name, hosts) in places {
        let job = Job { arena, size, hosts };
        let timed = [BOTH_OFF, "", COPIES_OFF].map(|off| {
            let job = &job;
            move |run: &Path| job.command(run, ENDLESS, &format!("--set time.dt=0.01 {off}"))
        });
        let [neither, both, checksums] = &alternate(arena, &timed, TIMED_STEPS)[..] else {
            unreachable!("there are three")
        };
        assert_eq!(both.0[0].figure, neither.0[0].figure, "the bits differ");
        let added = (job.memory("") - job.memory(BOTH_OFF)) / job.state_bytes();
        let [both, checksums] =
            [both, checksums].map(|on| format!("{:+.1}", 100.0 * (on.over(neither) - 1.0)));
        let step = format!("{:.1}", 1e3 * neither.seconds());
        table.row(&[name.into()], &[added], &[both, checksums, step]);
    }
    table.finish();
}
