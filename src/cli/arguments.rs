//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use crate::case::{Case, Override, Source, parse_duration, parse_size};
use crate::error::Result;
use crate::launch::Remedy;
use crate::simulation::{Drill, Request};
use crate::transpose::{SMALLEST_CHUNK, Strategy, Transpose, Window};

/// Pseudo-spectral simulation of turbulence on MPI.
#[derive(Parser)]
#[command(name = "virvel", version)]
pub enum Command {
    /// Runs a case: alone, or as each rank under mpirun or srun
    #[command(
        after_help = "Example:\n  mpirun -n 2 virvel run inputs/taylor-green.toml --set time.end=5"
    )]
    Run(RunArguments),
    /// Starts a case on several ranks, watches it and recovers it. It always resumes
    #[command(
        after_help = "Example:\n  virvel launch -n 64 --hosts n1:32,n2:32,n3:32 inputs/taylor-green-1600.toml"
    )]
    Launch(LaunchArguments),
    /// Tells where a run stands, verifies its checkpoints and lists its incidents
    #[command(after_help = "Example:\n  virvel status runs/taylor-green")]
    Status(StatusArguments),
    /// One rank of the link test that launch starts after an incident
    #[command(hide = true)]
    Probe(ProbeArguments),
    /// Validates a case, and prints its layout, messages, memory, disk and cost
    #[command(after_help = "Example:\n  virvel check inputs/taylor-green.toml -n 64")]
    Check(super::check::CheckArguments),
    /// Under mpirun or srun: tests the links and the transposes, and says which flags to use
    Doctor(super::doctor::DoctorArguments),
    /// Reads the logs of MPI jobs, or run directories, and says what failed
    Explain(super::explain::ExplainArguments),
    /// Times parts of the solver
    #[command(subcommand)]
    Bench(Benchmark),
}

#[derive(Subcommand)]
pub enum Benchmark {
    /// Times a full, unpruned forward and inverse transform
    #[command(after_help = "Example:\n  mpirun -n 2 virvel bench transform --points 256,128,175")]
    Transform(BenchArguments),
    /// Times the flight record's updates, and gives their share of a step
    #[command(after_help = "Example:\n  mpirun -n 2 virvel bench record --points 128,128,128")]
    Record(BenchArguments),
}

/// A case file, and what the command line changes in it.
#[derive(Args, Clone)]
pub struct CaseArguments {
    /// The case file
    #[arg(value_name = "CASE")]
    pub path: PathBuf,
    /// Overrides a key of the case, as in --set time.end=5
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The run directory [default: runs/<case name>]
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
    /// How ranks exchange data: auto, alltoall, pairwise or pipelined [default: auto]
    #[arg(long, value_name = "STRATEGY")]
    transpose: Option<String>,
    /// The largest message of pipelined [default: 256KiB]
    #[arg(long, value_name = "SIZE")]
    chunk_size: Option<String>,
    /// How many sends of pipelined a rank has open [default: 16]
    #[arg(long, value_name = "N")]
    in_flight: Option<String>,
    /// Threads in each rank [default: the scheduler's CPUs per task, or 1]
    #[arg(long, value_name = "N")]
    threads: Option<String>,
    /// No progress for this long is a stall, as in 60s [default: learnt from the run]
    #[arg(long, value_name = "DURATION")]
    stall_timeout: Option<String>,
    /// Checkpoints and stops before this much time has passed, as in 12h
    #[arg(long, value_name = "DURATION")]
    walltime: Option<String>,
}

impl CaseArguments {
    pub fn overrides(&self) -> Result<Vec<Override>> {
        let flags = [
            ("--out", "output.directory", &self.out),
            ("--transpose", "parallel.transpose", &self.transpose),
            ("--chunk-size", "parallel.chunk_size", &self.chunk_size),
            ("--in-flight", "parallel.in_flight", &self.in_flight),
            ("--threads", "parallel.threads", &self.threads),
            ("--stall-timeout", "parallel.stall_timeout", &self.stall_timeout),
            ("--walltime", "parallel.walltime", &self.walltime),
        ];
        let given = flags
            .into_iter()
            .filter_map(|(flag, key, text)| Some(Ok(Override::flag(flag, key, text.as_ref()?))));
        self.set.iter().map(|assignment| Override::set(assignment)).chain(given).collect()
    }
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
    /// How ranks exchange data: auto, alltoall, pairwise or pipelined
    #[arg(long, value_name = "STRATEGY", default_value = "auto", value_parser = transpose)]
    pub transpose: Transpose,
    /// The largest message of pipelined [default: 256KiB]
    #[arg(long, value_name = "SIZE", value_parser = chunk_size)]
    pub chunk_size: Option<usize>,
    /// How many sends of pipelined a rank has open [default: 16]
    #[arg(long, value_name = "N")]
    pub in_flight: Option<std::num::NonZeroUsize>,
    /// How many pairs or steps to time
    #[arg(long, value_name = "N", default_value = "10")]
    pub repeats: std::num::NonZeroUsize,
    /// Prints JSON
    #[arg(long)]
    pub json: bool,
}

impl BenchArguments {
    pub fn candidates(&self) -> Vec<Strategy> {
        Strategy::candidates(
            self.transpose,
            Window::new(self.chunk_size, self.in_flight.map(usize::from)),
        )
    }
}

type Parsed<T> = std::result::Result<T, String>;

fn points(text: &str) -> Parsed<[usize; 3]> {
    let count = |part: &str| part.trim().parse().ok().filter(|count| (1..=1 << 20).contains(count));
    let counts: Option<Vec<usize>> = text.split(',').map(count).collect();
    counts
        .and_then(|counts| counts.try_into().ok())
        .ok_or("give three counts, as in 256,128,175".into())
}

fn transpose(text: &str) -> Parsed<Transpose> {
    let known = Transpose::ALL.into_iter().find(|transpose| transpose.name() == text);
    known.ok_or(format!("give one of {}", Transpose::ALL.map(Transpose::name).join(", ")))
}

fn chunk_size(text: &str) -> Parsed<usize> {
    let bytes = parse_size(text)?;
    if bytes < SMALLEST_CHUNK {
        Err(format!("give at least {SMALLEST_CHUNK} bytes"))
    } else {
        Ok(bytes)
    }
}
