//! The small files in `attempts/N`, through which ranks and `launch` talk without MPI.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Status;
use super::directory::names_in;
use super::events::IncidentKind;
use crate::sys::durable;
use crate::sys::process::Identity;
use crate::transpose::{Strategy, Transpose};
use crate::watchdog::{Record, Survey};

pub trait Note: Serialize + DeserializeOwned {
    const NAME: &str;

    /// Whether it can be acted on. A damaged note counts as none.
    fn is_sound(&self) -> bool {
        true
    }
}

/// Longer than any step or wait, and far from what would overflow a `Duration`.
const LONGEST: Duration = Duration::from_secs(1 << 32);

macro_rules! named {
    ($($note:ty = $name:literal),* $(,)?) => {$(
        impl Note for $note {
            const NAME: &str = $name;
        }
    )*};
}

named! {
    Closed = "closed.json",
    Outcome = "outcome.json",
    Roster = "ranks.json",
    StopOrder = "stop.json",
    Tuned = "tuned.json",
}

/// Written by the first rank to find that the attempt cannot go on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alarm {
    pub kind: IncidentKind,
    pub rank: usize,
    pub reason: String,
    /// How the user asked the run to end, if that is what cut the wait short.
    pub stop: Option<Status>,
    /// The candidate that was being timed.
    pub tuning: Option<Transpose>,
    pub in_file_output: bool,
    /// How long the rescue may take.
    pub bound: Duration,
    /// What the ranks measured, if they could still talk.
    pub survey: Option<Survey>,
    pub slow_ranks: Vec<usize>,
}

impl Note for Alarm {
    const NAME: &str = "alarm.json";

    fn is_sound(&self) -> bool {
        let joins_its_hosts = |Survey { hosts, links }: &Survey| {
            links.iter().map(|link| link.ends).all(|[a, b]| a != b && a.max(b) < hosts.len())
        };
        self.bound < LONGEST && self.survey.iter().all(joins_its_hosts)
    }
}

/// The rescue is over, and ranks may exit.
#[derive(Serialize, Deserialize)]
pub struct Closed {
    pub exit_code: u8,
}

/// How the ranks ended, if in good order. Launchers do not pass exit codes on faithfully.
#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub exit_code: u8,
}

/// The root's sign of life.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pulse {
    pub count: u64,
    pub step: u64,
    /// How long the file system may hold up the next one.
    pub patience: Duration,
}

impl Note for Pulse {
    const NAME: &str = "pulse.json";

    fn is_sound(&self) -> bool {
        self.patience < LONGEST
    }
}

/// Each rank's process.
#[derive(Serialize, Deserialize)]
pub struct Roster(pub Vec<Identity>);

/// The fastest steps of the attempt, in seconds times ranks.
#[derive(Serialize, Deserialize)]
pub struct BestPace(pub f64);

impl Note for BestPace {
    const NAME: &str = "pace.json";

    fn is_sound(&self) -> bool {
        self.0 > 0.0 && self.0 < LONGEST.as_secs_f64()
    }
}

/// What `auto` chose, and for which job.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tuned {
    pub shape: Shape,
    pub strategy: Strategy,
}

/// Without the hosts' names, which change from one job of a chain to the next.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub hosts: usize,
    pub ranks: usize,
    pub threads: usize,
}

/// From `launch`: checkpoint, and end with this status.
#[derive(Serialize, Deserialize)]
pub struct StopOrder(pub Status);

#[derive(Clone)]
pub struct Notes(PathBuf);

impl Notes {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn read_bytes(&self, name: &str) -> Option<Vec<u8>> {
        revalidate(&self.0);
        fs::read(self.0.join(name)).ok()
    }

    pub fn has<N: Note>(&self) -> bool {
        self.read_bytes(N::NAME).is_some()
    }

    pub fn read<N: Note>(&self) -> Option<N> {
        serde_json::from_slice(&self.read_bytes(N::NAME)?).ok().filter(N::is_sound)
    }

    pub fn write<N: Note>(&self, note: &N) -> io::Result<()> {
        replace(&self.0.join(N::NAME), note)
    }

    /// Fails with `AlreadyExists` for all writers but the first.
    pub fn write_first<N: Note>(&self, note: &N) -> io::Result<()> {
        let mut file =
            OpenOptions::new().write(true).create_new(true).open(self.0.join(N::NAME))?;
        file.write_all(&serde_json::to_vec_pretty(note)?)
    }

    pub fn records_folder(&self) -> PathBuf {
        self.0.join("records")
    }

    pub fn write_record(&self, rank: usize, record: &Record) -> io::Result<()> {
        write_for_rank(&self.records_folder(), rank, record)
    }

    pub fn records(&self) -> BTreeMap<usize, Record> {
        read_by_rank(&self.records_folder())
    }
}

/// Opening a folder makes NFS forget that a name was missing from it a moment ago.
pub fn revalidate(folder: &Path) {
    let _ = fs::read_dir(folder);
}

/// Leaves one rank's file in a folder that every rank writes to.
pub fn write_for_rank(folder: &Path, rank: usize, value: &impl Serialize) -> io::Result<()> {
    durable::ensure_folder(folder)?;
    replace(&rank_file(folder, rank), value)
}

fn rank_file(folder: &Path, rank: usize) -> PathBuf {
    folder.join(format!("rank_{rank:05}.json"))
}

pub fn ranks_in(folder: &Path) -> Vec<usize> {
    let rank = |name: &String| name.strip_prefix("rank_")?.strip_suffix(".json")?.parse().ok();
    names_in(folder).unwrap_or_default().iter().filter_map(rank).collect()
}

/// Leaves out files that cannot be read.
pub fn read_by_rank<T: DeserializeOwned>(folder: &Path) -> BTreeMap<usize, T> {
    let read = |rank| Some((rank, read_json(&rank_file(folder, rank))?));
    ranks_in(folder).into_iter().filter_map(read).collect()
}

/// None if the file is missing or damaged.
pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Readers see the old value or the new. It is not synced, since it matters only to the living.
pub(super) fn replace(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let draft = path.with_extension("new");
    fs::write(&draft, serde_json::to_vec_pretty(value)?).and_then(|()| fs::rename(draft, path))
}
