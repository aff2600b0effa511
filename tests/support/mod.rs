//! Runs the real binary on real MPI in a scratch directory, and reads what it wrote.
//!
//! Tests wait for what a run has done, never for a length of time, so they pass at any speed.

#![allow(dead_code, unused_imports, reason = "each test binary uses its own part")]

mod job;
mod launch;
mod run_directory;

use std::fs;
use std::path::{Path, PathBuf};

pub use job::{Job, Outcome};
pub use launch::Launch;
pub use run_directory::{
    Files, RunDirectory, assert_same_files, files_under, unlike_files, whole_events,
};
pub use rustix::process::Signal;
use tempfile::TempDir;

pub const VIRVEL: &str = env!("CARGO_BIN_EXE_virvel");

/// A flow with no symmetry and energy in every mode, so that any misplaced value shows. Its steps
/// adapt, and it stays lively for as long as a test lets it run.
pub const RICH_CASE: &str = r#"[grid]
points = [14, 10, 11]
size = [5, "2*pi", 7]
origin = [-1, 0, 0.5]

[physics]
viscosity = 1e-3

[initial]
kind = "expression"
u = "sin(3*x*y + z) + 0.3"
v = "cos(x + 2*y*z) - 0.2*sin(z)"
w = "tanh(2*sin(x*z - y^2))"

[time]
steps = 12
cfl = 0.6
dt_max = 0.5

[output]
series = { steps = 1 }
fields = { at = [0.35, 0.8] }
"#;

/// An override for a run that only the test will end.
pub const ENDLESS: &str = "time.steps=1e12";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The working directory of a test's processes. It holds `case.toml`.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn with_case(case: &str) -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.write("case.toml", case);
        scratch
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Launch {
        Launch::new(program.as_ref(), self.root())
    }

    /// `virvel` with these arguments, split at white space.
    pub fn virvel(&self, arguments: &str) -> Launch {
        self.program(VIRVEL).args(arguments)
    }

    /// Runs the case into the directory `name`.
    pub fn run(&self, name: &str) -> Launch {
        self.virvel("run case.toml --out").arg(name)
    }

    pub fn directory(&self, name: &str) -> RunDirectory {
        RunDirectory::new(self.path(name))
    }

    /// Compiles a C file of the repository into a library for `LD_PRELOAD`.
    pub fn preloadable(&self, source: &str) -> PathBuf {
        let source = repository().join(source);
        let library = self.root().join(source.file_name().unwrap()).with_extension("so");
        let compiler = self.program(std::env::var_os("MPICC").unwrap_or("mpicc".into()));
        compiler.args("-shared -fPIC -o").arg(&library).arg(source).exits(0);
        library
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_close(what: &str, value: f64, expected: f64, tolerance: f64) {
    let report = format!("{what} is {value}, {:.1e} from {expected}", (value - expected).abs());
    assert!((value - expected).abs() <= tolerance, "{report}");
    println!("{report}");
}
