//! Times jobs that are all under way at once, and are woken in turn.
//!
//! A shared machine's speed drifts by tens of percent within seconds. Short turns give each job the
//! same share of that, and so show differences of a few percent.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use virvel_rigs::faults::ranks::{processes_mentioning, send};
use virvel_rigs::{ENDLESS, Job, RunDirectory, Signal};

use crate::arena::{Arena, Sample, peak_bytes};
use crate::table::Samples;

const TURN: Duration = Duration::from_millis(200);
const DEADLINE: Duration = Duration::from_secs(3600);
/// These touch new memory, and are not timed.
const FIRST_STEPS: usize = 3;
const STOPPED: i32 = 77;

struct Contender {
    job: Job,
    root: PathBuf,
    processes: Vec<u32>,
    awake: Duration,
    /// After the first and the last turn that wrote a row: the lines so far, and how long it had
    /// been awake at the newest.
    marks: Option<[(usize, Duration); 2]>,
}

impl Contender {
    fn start(command: Command, root: PathBuf) -> Self {
        let mut job = Job::spawn(command, tempfile::tempdir().unwrap()).within(DEADLINE);
        let series = root.join("series.csv");
        let lines = || fs::read_to_string(&series).map_or(0, |text| text.lines().count());
        job.wait_until("its first steps", || lines() > FIRST_STEPS + 1);
        let processes = processes_mentioning(&root);
        let own = Self { job, root, processes, awake: Duration::ZERO, marks: None };
        own.signal(Signal::STOP);
        own
    }

    fn signal(&self, signal: Signal) {
        self.processes.iter().for_each(|pid| send(*pid, signal));
    }

    /// The steps from the first mark to the last, and their time.
    fn timed(&self) -> (usize, Duration) {
        self.marks.map_or((0, Duration::ZERO), |[first, last]| (last.0 - first.0, last.1 - first.1))
    }

    fn take_turn(&mut self) {
        assert!(self.job.is_running(), "{} has ended", self.root.display());
        let woken = SystemTime::now();
        self.signal(Signal::CONT);
        sleep(TURN);
        self.signal(Signal::STOP);
        let turn = woken.elapsed().unwrap();
        let series = self.root.join("series.csv");
        let written = fs::metadata(&series).unwrap().modified().unwrap();
        if let Ok(into_turn) = written.duration_since(woken) {
            let lines = fs::read_to_string(series).unwrap().lines().count();
            let mark = (lines, self.awake + into_turn);
            self.marks.get_or_insert([mark; 2])[1] = mark;
        }
        self.awake += turn;
    }

    fn end(self, step: usize) -> Sample {
        let (steps, time) = self.timed();
        let seconds = time.as_secs_f64() / steps as f64;
        fs::write(self.root.join("STOP"), "").unwrap();
        self.signal(Signal::CONT);
        self.job.exits(STOPPED);
        let run = RunDirectory::new(self.root);
        assert!(!run.text("run.log").contains("without copies"), "there is no room for copies");
        let figure = run.series("kinetic_energy")[step];
        let bytes = peak_bytes(&run.summary());
        fs::remove_dir_all(run.path("")).unwrap();
        Sample { seconds, figure, bytes, ..Sample::default() }
    }
}

/// A job for [`alternate`], which is a `program`'s run of the arena's `case.toml`.
pub fn endless_run<'a>(
    arena: &'a Arena,
    program: &'a Path,
    ranks: usize,
    options: String,
) -> impl Fn(&Path) -> Command + 'a {
    move |run| {
        let mut command = arena.mpirun(ranks);
        command.arg(program).args(["run", "case.toml", "--out"]).arg(run);
        command.args(["--transpose", "pipelined", "--set", ENDLESS]);
        command.args("--set time.end=1e6 --set output.series.steps=1".split(' '));
        command.args(options.split_whitespace());
        command
    }
}

/// Each job names its run directory, writes a row of the series at each step, and has no end. The
/// figure is the kinetic energy after `steps`, of which each takes at least so many.
pub fn alternate(arena: &Arena, jobs: &[impl Fn(&Path) -> Command], steps: usize) -> Vec<Samples> {
    let mut all = Vec::from_iter(jobs.iter().map(|_| Samples(Vec::new())));
    for _ in 0..arena.rounds {
        let roots = (0..).map(|index| arena.path(&format!("run{index}")));
        let mut contenders = Vec::from_iter(
            jobs.iter().zip(roots).map(|(job, root)| Contender::start(job(&root), root)),
        );
        while contenders.iter().any(|one| one.timed().0 < steps) {
            contenders.iter_mut().for_each(Contender::take_turn);
        }
        all.iter_mut().zip(contenders).for_each(|(samples, one)| samples.0.push(one.end(steps)));
    }
    all
}
