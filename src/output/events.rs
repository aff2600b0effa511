//! `events.jsonl`: what happened to a run, one JSON object a line.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Lease, RunDirectory, Status};
use crate::error::{OnFile, Result};
use crate::transpose::{Transpose, Window};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event {
    Start {
        step: u64,
        ranks: usize,
        hosts: Vec<String>,
        transpose: Transpose,
    },
    Checkpoint {
        step: u64,
        seconds: f64,
    },
    Warning {
        step: u64,
        message: String,
    },
    Incident(Incident),
    /// What `launch` changed for the next attempt.
    Remedy {
        remedy: String,
        window: Option<Window>,
        tcp: bool,
        excluded_hosts: Vec<String>,
    },
    End {
        step: u64,
        status: Status,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IncidentKind {
    Stall,
    Slow,
    Crash,
}

/// What a verdict blames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Culprit {
    Rank,
    Host,
    Link,
    MessageSize,
    FileOutput,
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Incident {
    pub kind: IncidentKind,
    /// The last step that any rank is known to have completed.
    pub step: u64,
    pub suspect_ranks: Vec<usize>,
    pub suspect_hosts: Vec<String>,
    pub culprit: Culprit,
    /// Whether a probe has borne the verdict out.
    pub confirmed: bool,
    pub verdict: String,
    /// The newest checkpoint afterwards.
    pub checkpoint_step: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub event: Event,
    pub attempt: u32,
    /// By the clock of the host that wrote the entry, for people to read.
    pub date: String,
}

pub fn append(lease: &Lease, event: Event) -> Result<()> {
    lease.verify()?;
    let path = lease.directory.events();
    let date = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let entry = Entry { event, attempt: lease.attempt, date };
    let line = serde_json::to_string(&entry).expect("plain data has a JSON form") + "\n";
    let file = OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(line.as_bytes())).cannot("write", &path)
}

/// Drops a last line that a full disk or a crash cut short, so that the next one stands alone.
pub fn mend(lease: &Lease) -> Result<()> {
    let path = lease.directory.events();
    match fs::read(&path) {
        Ok(bytes) if !bytes.ends_with(b"\n") => {
            lease.write(&path, super::table::whole_lines(&bytes))
        }
        _ => Ok(()),
    }
}

/// The entries that can be read, oldest first.
pub fn read(directory: &RunDirectory) -> Vec<Entry> {
    let bytes = fs::read(directory.events()).unwrap_or_default();
    bytes
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}
