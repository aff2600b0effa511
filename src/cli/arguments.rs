//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use clap_complete::Shell;

pub use super::case_flags::CaseArguments;
use super::case_flags::TransposeArguments;
use crate::case::{Case, Source, parse_duration};
use crate::error::Result;
use crate::launch::Remedy;
use crate::simulation::{Drill, Request};

/// Pseudo-spectral simulation of turbulence on MPI.
#[derive(Parser)]
#[command(name = "virvel", version, after_help = examples(&[
    "virvel init taylor-green",
    "virvel launch -n 2 taylor-green.toml",
    "virvel status runs/taylor-green",
]))]
pub enum Command {
    /// Writes a case to start from, and a job script for it
    #[command(after_help = examples(&[
        "virvel init taylor-green",
        "virvel init wake-256x128x175 --scheduler lsf",
    ]))]
    Init(super::init::InitArguments),
    /// Validates a case, and prints its layout, messages, memory, disk and cost
    #[command(after_help = examples(&[
        "virvel check case.toml -n 64",
        "virvel check case.toml -n 256 --set 'grid.points=[512,512,512]' --json",
    ]))]
    Check(super::check::CheckArguments),
    /// Runs a case: alone, or as each rank under mpirun or srun
    #[command(after_help = examples(&[
        "virvel run case.toml --set time.end=5",
        "mpirun -n 8 virvel run case.toml --resume --transpose pipelined --walltime 12h",
        "virvel run case.toml --from runs/case/checkpoints/step_00000120 --out runs/branch",
    ]))]
    Run(RunArguments),
    /// Starts a case on several ranks, watches it and recovers it. It always resumes
    #[command(after_help = examples(&[
        "virvel launch -n 64 --hosts n1:32,n2:32,n3:32 case.toml",
        "virvel launch -n 2 case.toml --out runs/drill --drill stall --stall-timeout 5s",
    ]))]
    Launch(LaunchArguments),
    /// Tells where a run stands, verifies its checkpoints and lists its incidents
    #[command(after_help = examples(&["virvel status runs/case"]))]
    Status(StatusArguments),
    /// Under mpirun or srun: tests the links and the transposes, and says which flags to use
    #[command(after_help = examples(&["mpirun -n 64 virvel doctor case.toml --soak 10m"]))]
    Doctor(super::doctor::DoctorArguments),
    /// Reads the logs of MPI jobs, or run directories, and says what failed
    #[command(after_help = examples(&["virvel explain slurm-*.out runs/case"]))]
    Explain(super::explain::ExplainArguments),
    /// Times parts of the solver
    #[command(subcommand, after_help = examples(&["virvel bench transform --points 64,64,64"]))]
    Bench(Benchmark),
    /// Prints a script that completes virvel's commands in a shell
    #[command(after_help = examples(&[
        "virvel completions bash > ~/.local/share/bash-completion/completions/virvel",
        "virvel completions fish > ~/.config/fish/completions/virvel.fish",
    ]))]
    Completions { shell: Shell },
    /// One rank of the link test that launch starts after an incident
    #[command(hide = true)]
    Probe(ProbeArguments),
}

#[derive(Subcommand)]
pub enum Benchmark {
    /// Times a full, unpruned forward and inverse transform
    #[command(after_help = examples(&["mpirun -n 2 virvel bench transform --points 256,128,175"]))]
    Transform(BenchArguments),
    /// Times the flight record's updates, and gives their share of a step
    #[command(after_help = examples(&["mpirun -n 2 virvel bench record --points 128,128,128"]))]
    Record(BenchArguments),
}

fn examples(lines: &[&str]) -> String {
    format!("Examples:\n  {}", lines.join("\n  "))
}

#[derive(Args, Clone)]
#[command(args_override_self = true)]
pub struct RunArguments {
    #[command(flatten)]
    pub case: CaseArguments,
    /// Continues from the newest valid checkpoint; starts afresh if the run never wrote one
    #[arg(long)]
    pub resume: bool,
    /// Continues this checkpoint of another run, in a new run directory
    #[arg(long, value_name = "CHECKPOINT")]
    pub from: Option<PathBuf>,
    /// Lets a resume or a branch change this key of the physics
    #[arg(long, value_name = "KEY")]
    pub allow_change: Vec<String>,
    /// Only warns of a slow host, link or rank, and does not stop for it
    #[arg(long)]
    pub tolerate_slowness: bool,
    /// Rehearses a fault: stall, slow or crash, as in stall,step=200,rank=3. Under launch it may
    /// be repeated, for one fault in each attempt
    #[arg(long, value_name = "FAULT")]
    pub drill: Vec<Drill>,
    /// The attempt's folder, when launch owns the run directory
    #[arg(long, hide = true)]
    pub supervised: Option<PathBuf>,
}

impl RunArguments {
    pub fn request(&self, source: &Source) -> Result<Request> {
        Ok(Request {
            case: Case::parse(source, &self.case.overrides()?)?,
            resume: self.resume,
            from: self.from.clone(),
            allow_change: self.allow_change.clone(),
            tolerate_slowness: self.tolerate_slowness,
            drill: self.drill.first().copied(),
            job_has_advanced: false,
        })
    }
}

#[derive(Args)]
#[command(args_override_self = true)]
pub struct LaunchArguments {
    #[command(flatten)]
    pub run: RunArguments,
    /// The number of ranks [default: the slots of the hosts, or of the batch job]
    #[arg(short = 'n', long, value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    pub ranks: Option<u32>,
    /// Hosts, as in a,b,c or a:32,b:32. Those that the ranks do not fill are spares
    #[arg(long, value_name = "LIST", conflicts_with = "hostfile")]
    pub hosts: Option<String>,
    /// A file with one host a line
    #[arg(long, value_name = "FILE")]
    pub hostfile: Option<PathBuf>,
    /// Holds this many hosts back, to replace bad ones
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub spares: usize,
    /// The launcher and its own options, as in "mpirun --bind-to none"
    #[arg(long, value_name = "COMMAND")]
    pub launcher: Option<String>,
    /// How many restarts in a row may fail to leave a newer checkpoint
    #[arg(long, value_name = "N", default_value_t = 8)]
    pub max_restarts: u32,
    /// The remedies that may be used
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "retry,pipelined,transport,exclude"
    )]
    pub remedies: Vec<Remedy>,
    /// Tests the links before the first attempt, and leaves bad hosts out
    #[arg(long)]
    pub preflight: bool,
    /// How long InfiniBand waits before each retry, as in 20s
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub ib_timeout: Option<Duration>,
}

#[derive(Args)]
pub struct StatusArguments {
    /// The run directory
    #[arg(value_name = "DIR")]
    pub directory: PathBuf,
    /// Prints JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ProbeArguments {
    #[arg(long = "supervised")]
    pub folder: PathBuf,
    pub largest_message: usize,
    pub lifetime_seconds: u64,
}

#[derive(Args)]
pub struct BenchArguments {
    /// The grid
    #[arg(long, value_name = "X,Y,Z", value_parser = points)]
    pub points: [usize; 3],
    #[command(flatten)]
    pub transposes: TransposeArguments,
    /// How many pairs or steps to time
    #[arg(long, value_name = "N", default_value = "10")]
    pub repeats: NonZeroUsize,
    /// Prints JSON
    #[arg(long)]
    pub json: bool,
}

fn points(text: &str) -> std::result::Result<[usize; 3], String> {
    let count = |part: &str| part.trim().parse().ok().filter(|count| (1..=1 << 20).contains(count));
    let counts: Option<Vec<usize>> = text.split(',').map(count).collect();
    counts
        .and_then(|counts| counts.try_into().ok())
        .ok_or("give three counts, as in 256,128,175".into())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    /// `path` is the words that lead to `command`.
    fn check_examples(command: &clap::Command, path: &[&str]) {
        let help = command.get_after_help().unwrap_or_else(|| panic!("{path:?} has no example"));
        for line in help.to_string().lines().skip(1) {
            let mut words = shlex::split(line.split('>').next().unwrap()).unwrap();
            words.drain(..words.iter().position(|word| word == "virvel").unwrap());
            assert_eq!(words[..path.len()], *path, "{line}");
            let case = match Command::try_parse_from(words) {
                Ok(Command::Run(run) | Command::Launch(LaunchArguments { run, .. })) => run.case,
                Ok(Command::Check(check)) => check.case,
                Ok(_) => continue,
                Err(error) => panic!("{line}: {error}"),
            };
            super::super::case_flags::stand_in_case(&case.overrides().unwrap()).expect(line);
        }
        for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
            check_examples(inner, &[path, &[inner.get_name()]].concat());
        }
    }

    #[test]
    fn every_command_has_examples_and_they_parse() {
        check_examples(&Command::command(), &["virvel"]);
    }
}
