//! One fault, from its strike until the run is under way again, and the table of them all.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::Value;
use virvel_rigs::figures::median;

use super::SNAPSHOT_STEPS;
use super::faults::{Grade, Rig, Truth, ends_attempt};
use super::plan::{Dice, Kind};
use super::watched::Watched;
use crate::report::Report;

/// A run that has taken this many steps since its last start is under way.
pub const SETTLING_STEPS: u64 = 20;

/// A fault stays until the run has got round it, but no longer than this.
const LONGEST_FAULT: Duration = Duration::from_secs(60);

pub struct Episode {
    pub kind: Kind,
    pub grade: Grade,
    pub incidents: Vec<Value>,
    /// Harmful, and yet the run went on.
    pub missed: bool,
    /// Seconds until the log first tells of it, and until the run last goes on.
    pub noticed: Option<f64>,
    pub resumed: Option<f64>,
    pub steps_lost: u64,
}

impl Episode {
    pub fn play(kind: Kind, rig: &Rig, run: &Watched, dice: &mut Dice) -> Self {
        let events = run.mark("events.jsonl");
        let log = run.mark("run.log");
        let truth = rig.apply(kind, run, dice);
        let struck = Instant::now();
        let first_step = run.step();
        let is_harmless = matches!(truth, Truth::Harmless);
        let mut noticed = None;
        let mut resumed = None;
        let mut starts = 0;
        let mut reached = first_step;
        let mut steps_lost = 0;
        let mut is_lifted = false;
        let mut goal = first_step + if is_harmless { SETTLING_STEPS } else { 2 * SNAPSHOT_STEPS };
        run.wait(|| {
            let step = run.step();
            let seconds = struck.elapsed().as_secs_f64();
            let lines = run.since("run.log", log);
            let tells = |words: &[&str]| {
                lines.lines().any(|line| words.iter().any(|word| line.starts_with(word)))
            };
            noticed = noticed.or(tells(&["stalled", "launch:", "verdict:"]).then_some(seconds));
            let incidents = run.events_since(events, "incident");
            let has_ended = tells(&["stalled", "corruption"]) || incidents.iter().any(ends_attempt);
            let remedies = run.events_since(events, "remedy").len();
            // With `alltoall` mended after one restart, the soak goes on using it for a while.
            // The shim damages by rank, which after a restart would be another host's.
            let is_over = match truth {
                Truth::Sender(_) | Truth::RepeatingSender(_) => has_ended,
                _ => kind == Kind::AlltoallHangs && remedies > 0,
            };
            if matches!(truth, Truth::Sender(_)) && !incidents.is_empty() && resumed.is_none() {
                resumed = Some(seconds);
                goal = step + SETTLING_STEPS;
            }
            if (is_over || struck.elapsed() > LONGEST_FAULT)
                && kind != Kind::HangInFinalize
                && !is_lifted
            {
                rig.lift();
                is_lifted = true;
            }
            if let Some(start) = run.events_since(events, "start").get(starts) {
                let from = start["step"].as_u64().unwrap();
                steps_lost += reached.saturating_sub(from);
                starts += 1;
                resumed = Some(seconds);
                reached = from;
                goal = from + SETTLING_STEPS;
                return false;
            }
            reached = reached.max(step);
            step >= goal && (!has_ended || starts > 0) && kind != Kind::HangInFinalize
        });
        rig.lift();
        let incidents = run.events_since(events, "incident");
        let missed = match kind {
            Kind::HangInFinalize => rig.shim.strikes().iter().all(|one| one.fault != "finalize"),
            _ => !is_harmless && incidents.is_empty(),
        };
        let grade = truth.grade(&incidents);
        let noticed = noticed.filter(|_| resumed.is_some());
        let verdicts: String = incidents.iter().map(|one| format!(" {}", one["verdict"])).collect();
        let took = struck.elapsed();
        eprintln!(
            "  {}: {grade:?}, {steps_lost} steps lost, after {took:.1?}{verdicts}",
            kind.name()
        );
        Self { kind, grade, incidents, missed, noticed, resumed, steps_lost }
    }
}

/// The median and the largest.
fn spread(values: impl Iterator<Item = f64> + Clone, decimals: usize) -> String {
    let middle = median(values.clone());
    let both = |most| format!("{middle:.decimals$} ({most:.decimals$})");
    values.reduce(f64::max).map_or(String::new(), both)
}

fn row(name: &str, episodes: &[&Episode]) -> String {
    let graded = |grade| episodes.iter().filter(|one| one.grade == grade).count();
    let restarted = || episodes.iter().filter(|one| one.resumed.is_some());
    format!(
        "{name} | {} | {} | {} | {} | {} | {:.0}% | {} | {}",
        episodes.len(),
        episodes.iter().map(|one| one.incidents.len()).sum::<usize>(),
        spread(restarted().filter_map(|one| one.noticed), 1),
        spread(restarted().filter_map(|one| one.resumed), 1),
        spread(restarted().map(|one| one.steps_lost as f64), 0),
        100.0 * graded(Grade::Right) as f64 / episodes.len() as f64,
        graded(Grade::Undecided),
        graded(Grade::Wrong),
    )
}

pub fn tabulate(report: &mut Report, episodes: &[Episode]) {
    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    episodes.iter().for_each(|episode| by_kind.entry(episode.kind).or_default().push(episode));
    let rows = by_kind.iter().map(|(kind, episodes)| row(&kind.name(), episodes));
    report.table(
        "Fault | Times | Incidents | Noticed after, s: median (most) | Resumed after, s \
         | Steps lost | Right verdicts | Undecided | Wrong",
        rows.chain([row("All", &Vec::from_iter(episodes))]),
    );
}
