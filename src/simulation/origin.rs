//! Where an attempt starts: afresh, from its own checkpoint, or from a parent's.
//!
//! Nothing here writes, so a refusal leaves the directory as it was.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Request;
use super::initial::{check_initial, sample_body_force};
use crate::case::compare;
use crate::error::{Error, Result};
use crate::output::checkpoint::{self, Checkpoint};
use crate::output::{RunDirectory, Status, Summary, steps_in};

#[derive(Clone, Serialize, Deserialize)]
pub enum Origin {
    Fresh,
    /// The steps of the run's checkpoints, newest first.
    Resume(Vec<u64>),
    Branch(PathBuf),
}

impl Origin {
    /// Looks at the directory, on one rank.
    pub fn find(directory: &RunDirectory, request: &Request) -> Result<Self> {
        let root = directory.root().display();
        if directory.root().exists() && !directory.root().is_dir() {
            return Err(Error::input(format!(
                "{}: {root} is not a directory",
                request.case.locate("output.directory")
            )));
        }
        let from = request.from.as_deref().map(std::path::absolute).transpose();
        let from = from.map_err(|cause| Error::input(format!("--from: {cause}")))?;
        let Some(taken) = directory.taken_name() else {
            return Ok(from.map_or(Self::Fresh, Self::Branch));
        };
        let parent = fs::read_to_string(directory.parent())
            .ok()
            .map(|text| PathBuf::from(text.trim_end_matches('\n')));
        if from.is_some() && parent.is_none() {
            return Err(Error::input(format!(
                "--from starts a new run, but {root} already holds {taken}; name another directory with --out"
            )));
        }
        if !request.resume && (from.is_none() || from != parent) {
            return Err(Error::input(format!(
                "{root} already holds {taken}; continue that run with --resume, or name another directory with --out"
            )));
        }
        let mut steps = steps_in(&directory.checkpoints(), "")?;
        steps.reverse();
        if !steps.is_empty() || checkpoint::ever_written(directory) {
            return Ok(Self::Resume(steps));
        }
        // A run that died young starts again, but only if it is the same run.
        match fs::read_to_string(directory.case()) {
            Ok(stored) => drop(compare(&stored, &request.case, &request.allow_change)?),
            Err(_) if parent.is_some() => {}
            Err(_) => {
                return Err(Error::input(format!(
                    "{root} holds {taken}, but no run to resume; name another directory with --out"
                )));
            }
        }
        Ok(from.or(parent).map_or(Self::Fresh, Self::Branch))
    }

    /// Whether there is nothing left to do; if so, it says so. On one rank.
    pub fn has_finished(&self, directory: &RunDirectory, request: &Request) -> Result<bool> {
        let summary = Summary::read(directory).filter(|summary| summary.status == Status::Finished);
        let (Self::Resume(steps), Some(Summary { step, .. })) = (self, summary) else {
            return Ok(false);
        };
        let newest = steps.first().and_then(|step| Checkpoint::of_step(directory, *step).ok());
        let Some(Checkpoint { contents, .. }) = newest else { return Ok(false) };
        compare(&contents.case, &request.case, &request.allow_change)?;
        let has_finished =
            step == contents.clock.step && request.case.time.is_over(&contents.clock);
        if has_finished {
            let _ = writeln!(
                io::stdout(),
                "{} finished at step {step}; nothing to do",
                directory.root().display()
            );
        }
        Ok(has_finished)
    }

    /// Finds, without MPI, most of what [`Self::load`] would refuse.
    pub fn check(&self, directory: &RunDirectory, request: &Request) -> Result<()> {
        let checkpoint = match self {
            Self::Fresh => return check_initial(&request.case).map(drop),
            Self::Branch(parent) => Some(Checkpoint::open(parent).map_err(about_parent(parent))?),
            Self::Resume(steps) => {
                steps.iter().find_map(|step| Checkpoint::of_step(directory, *step).ok())
            }
        };
        sample_body_force(&request.case)?;
        checkpoint.map_or(Ok(()), |found| {
            compare(&found.contents.case, &request.case, &request.allow_change).map(drop)
        })
    }
}

pub(super) fn about_parent(parent: &Path) -> impl Fn(Error) -> Error {
    let hint = if parent.join("checkpoints").is_dir() {
        "; name one of its checkpoints/step_*"
    } else {
        ""
    };
    move |error| Error::input(format!("--from: {error}{hint}"))
}
