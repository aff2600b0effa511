//! Where an attempt starts: afresh, from its own checkpoint, or from a parent's.
//!
//! Nothing here writes, so a refusal leaves the directory as it was.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Request;
use super::initial::{check_body_force, check_initial, sample_body_force, set_initial_state};
use crate::case::{Case, compare};
use crate::error::{Error, Kind, OnFile, Result};
use crate::output::checkpoint::{self, Checkpoint};
use crate::output::{Log, RunDirectory, Status, Summary, steps_in};
use crate::physics::Solver;
use crate::spectral::common_instructions;
use crate::transport::Comm;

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
        let newest =
            steps.first().and_then(|step| Checkpoint::open(&directory.checkpoint(*step)).ok());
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
                steps.iter().find_map(|step| Checkpoint::open(&directory.checkpoint(*step)).ok())
            }
        };
        sample_body_force(&request.case)?;
        checkpoint.map_or(Ok(()), |found| {
            compare(&found.contents.case, &request.case, &request.allow_change).map(drop)
        })
    }

    /// Builds a solver that holds the starting state. All ranks get the same result.
    pub fn load(
        &self,
        comm: &Comm,
        directory: &RunDirectory,
        request: &Request,
        threads: usize,
        log: &mut Log,
    ) -> Result<Box<dyn Solver>> {
        check_body_force(comm, &request.case)?;
        match self {
            Self::Fresh => {
                let mut solver = new_solver(comm, &request.case, threads, None)?;
                set_initial_state(comm, &request.case, &mut *solver)?;
                Ok(solver)
            }
            Self::Branch(parent) => {
                restore(comm, parent, request, threads, log).map_err(about_parent(parent))
            }
            Self::Resume(steps) => {
                let mut causes = String::new();
                for step in steps {
                    match restore(comm, &directory.checkpoint(*step), request, threads, log) {
                        Err(error) if error.kind == Kind::Io => {
                            log.line(format!(
                                "warning: skipping the checkpoint of step {step}: {error}"
                            ));
                            causes += &format!("{error}; ");
                        }
                        outcome => return outcome,
                    }
                }
                let none = format!(
                    "{causes}it has written checkpoints, but no valid one is left. To start again, name another directory with --out"
                );
                Err(none).cannot("resume", directory.root())
            }
        }
    }
}

fn about_parent(parent: &Path) -> impl Fn(Error) -> Error {
    let hint = if parent.join("checkpoints").is_dir() {
        "; name one of its checkpoints/step_*"
    } else {
        ""
    };
    move |error| Error::input(format!("--from: {error}{hint}"))
}

fn new_solver(
    comm: &Comm,
    case: &Case,
    threads: usize,
    checkpoint: Option<&Checkpoint>,
) -> Result<Box<dyn Solver>> {
    let stored = checkpoint.map(|checkpoint| checkpoint.contents.instructions);
    let instructions = common_instructions(comm, stored);
    let solver = case.problem().solver(comm, instructions, threads);
    let about_grid = |error| Error::input(format!("{}: {error}", case.locate("grid.points")));
    let mut solver = comm.agree(solver.map_err(about_grid))?;
    solver.set_strategy(case.parallel.cautious_strategy());
    Ok(solver)
}

fn restore(
    comm: &Comm,
    path: &Path,
    request: &Request,
    threads: usize,
    log: &mut Log,
) -> Result<Box<dyn Solver>> {
    let checkpoint = comm.on_root(|| Checkpoint::open(path))?;
    let changes = compare(&checkpoint.contents.case, &request.case, &request.allow_change)?;
    let mut solver = new_solver(comm, &request.case, threads, Some(&checkpoint))?;
    let state = solver.state_mut();
    (state.clock, state.ledger) = (checkpoint.contents.clock, checkpoint.ledger.clone().into());
    comm.agree(checkpoint.load(&mut state.modes))?;
    log.line(format!("continuing from {}", path.display()));
    changes.into_iter().for_each(|change| log.line(change));
    let (before, now) = (checkpoint.contents.instructions, solver.exchange().instructions);
    if !now.gives_same_bits_as(before) {
        log.line(format!(
            "warning: these CPUs lack {}, so rounding will differ from here on",
            before.name()
        ));
    }
    Ok(solver)
}
