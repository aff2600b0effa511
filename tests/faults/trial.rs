//! One run under a fault, and the checks that every such run must pass.

use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;

use crate::rig::hosts::TestHosts;
use crate::rig::ranks::{command_line, pid_of_rank, processes_mentioning, send};
use crate::rig::shim::Shim;
use crate::support::{Job, Launch, Outcome, RunDirectory, Scratch, Signal, VIRVEL};

pub const STALL_TIMEOUT: Duration = Duration::from_secs(4);

/// Adaptive steps and no symmetry. On four ranks its messages are 9 to 12 KiB.
const CASE: &str = r#"[grid]
points = [24, 24, 24]

[physics]
viscosity = 2e-3

[initial]
kind = "expression"
u = "sin(3*x*y + z) + 0.3"
v = "cos(x + 2*y*z) - 0.2*sin(z)"
w = "tanh(2*sin(x*z - y^2))"

[time]
steps = 300
cfl = 0.5

[output]
series = { steps = 1 }
fields = { steps = 120 }

[parallel]
stall_timeout = "4s"
"#;

pub struct Trial {
    pub scratch: Scratch,
    pub run: RunDirectory,
}

impl Trial {
    pub fn new() -> Self {
        Self::changing("", "")
    }

    /// For a fault that the test applies from outside: it must find the run still going, also on
    /// a busy machine.
    pub fn lasting(self) -> Self {
        self.with_steps(1500)
    }

    pub fn with_steps(self, steps: u32) -> Self {
        let case = std::fs::read_to_string(self.scratch.path("case.toml")).unwrap();
        self.scratch.write("case.toml", case.replace("steps = 300", &format!("steps = {steps}")));
        self
    }

    /// With one piece of the case's text replaced.
    pub fn changing(old: &str, new: &str) -> Self {
        assert!(CASE.contains(old));
        let scratch = Scratch::with_case(&CASE.replacen(old, new, 1));
        Self { run: scratch.directory("run"), scratch }
    }

    pub fn shim(&self) -> Shim {
        Shim::new(self.scratch.root())
    }

    /// `virvel COMMAND case.toml` with more options, on this machine.
    pub fn local(&self, command: &str, options: &str) -> Launch {
        self.scratch.virvel(command).args("case.toml --out").arg(self.run.path("")).args(options)
    }

    pub fn launch_with(&self, shim: &Shim, options: &str) -> Job {
        shim.environment()
            .into_iter()
            .fold(self.local("launch", options), |launch, (name, value)| launch.env(name, value))
            .start()
    }

    /// `virvel launch` with one rank on each host.
    pub fn launch_on(&self, hosts: &TestHosts, options: &str) -> Job {
        let mut command = hosts.command(VIRVEL);
        command
            .arg("launch")
            .arg(self.scratch.path("case.toml"))
            .arg("--out")
            .arg(self.run.path(""));
        command.args(["--hosts", &hosts.host_list(1)]).args(options.split_whitespace());
        Job::spawn(command, tempfile::tempdir().unwrap())
    }

    pub fn await_step(&self, job: &mut Job, step: usize) {
        job.wait_until(&format!("step {step}"), || self.run.row_count() > step);
    }

    pub fn signal_rank(&self, rank: usize, signal: Signal) {
        send(pid_of_rank(&self.scratch.path("run"), rank).unwrap(), signal);
    }

    pub fn processes(&self) -> Vec<u32> {
        processes_mentioning(self.scratch.root())
    }

    pub fn incidents(&self) -> Vec<Value> {
        self.run.events("incident")
    }

    #[track_caller]
    pub fn only_incident(&self) -> Value {
        let [incident] = &self.incidents()[..] else {
            panic!("expected one incident:\n{}", self.run.text("run.log"))
        };
        incident.clone()
    }

    pub fn last_start(&self) -> Value {
        self.run.events("start").pop().unwrap()
    }

    /// The job ends well with the bits of an undisturbed run, and leaves no process.
    #[track_caller]
    pub fn finishes(&self, job: Job) -> Outcome {
        let outcome = job.exits(0);
        println!("{outcome}");
        assert_eq!(self.run.summary()["status"], "finished");
        self.assert_no_process_is_left();
        self.scratch.run("undisturbed").args("--resume --transpose alltoall").exits(0);
        self.run.assert_same_results(&self.scratch.directory("undisturbed"));
        outcome
    }

    #[track_caller]
    pub fn assert_no_process_is_left(&self) {
        // A process that has been killed takes a moment to go.
        let start = Instant::now();
        while !self.processes().is_empty() && start.elapsed() < Duration::from_secs(20) {
            sleep(Duration::from_millis(50));
        }
        assert_eq!(self.processes().into_iter().map(command_line).collect::<Vec<_>>(), [""; 0]);
    }

    /// The second attempt resumes at most one step before the last one that any rank completed.
    #[track_caller]
    pub fn assert_at_most_one_step_was_lost(&self) {
        let (failed_at, resumed_at) =
            (&self.incidents()[0]["step"], &self.run.events("start")[1]["step"]);
        assert!(
            resumed_at.as_u64().unwrap() + 1 >= failed_at.as_u64().unwrap(),
            "{resumed_at} after {failed_at}"
        );
    }

    /// The deadlines are the product's promise: the stall timeout, the rescue's bound and 20 s.
    #[track_caller]
    pub fn assert_relaunched_in_time(&self, fault: SystemTime) {
        let alarm = std::fs::read_to_string(self.run.path("attempts/1/alarm.json"));
        let bound = alarm.map_or(0, |text| {
            serde_json::from_str::<Value>(&text).unwrap()["bound"]["secs"].as_u64().unwrap()
        });
        let relaunch =
            humantime::parse_rfc3339(self.run.events("remedy")[0]["date"].as_str().unwrap())
                .unwrap();
        let took = relaunch.duration_since(fault).unwrap();
        println!("from the fault to the next launch: {took:.1?}");
        assert!(took <= STALL_TIMEOUT + Duration::from_secs(bound + 20), "{took:?}");
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.processes().into_iter().for_each(|pid| send(pid, Signal::KILL));
    }
}
