//! The commands and their exit codes. This module is not part of the library's interface.

mod arguments;
mod bench;
mod case_flags;
mod check;
mod completions;
mod doctor;
mod explain;
mod init;
mod launch;
mod ranks;
mod run;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use arguments::{Benchmark, Command};
use clap::Parser;
use ranks::Rank;

use crate::diagnose::{Standing, sound_links};
use crate::error::Error;
use crate::transport::under_launcher;

pub fn main() -> ExitCode {
    ranks::abort_on_panic(None);
    let outcome = match Command::try_parse() {
        Ok(Command::Init(arguments)) => init::init(&arguments),
        Ok(Command::Completions { shell }) => {
            print(&completions::script(shell));
            Ok(0)
        }
        Ok(Command::Run(arguments)) => run::run(&arguments),
        Ok(Command::Launch(arguments)) => launch::launch(arguments),
        Ok(Command::Check(arguments)) => check::check(&arguments),
        Ok(Command::Doctor(arguments)) => doctor::doctor(&arguments),
        Ok(Command::Explain(arguments)) => explain::explain(&arguments),
        Ok(Command::Status(arguments)) => Standing::of(&arguments.directory).map(|standing| {
            answer(arguments.json, &standing, &standing.lines());
            0
        }),
        Ok(Command::Probe(arguments)) => {
            sound_links(
                &arguments.folder,
                arguments.largest_message,
                Duration::from_secs(arguments.lifetime_seconds),
            );
            Ok(0)
        }
        Ok(Command::Bench(benchmark)) => {
            Ok(Rank::new(None).live(|surroundings| match &benchmark {
                Benchmark::Transform(arguments) => bench::transform(&surroundings.comm, arguments),
                Benchmark::Record(arguments) => bench::record(&surroundings.comm, arguments),
            }))
        }
        Err(usage) => Ok(refuse(&usage)),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| report(&error)))
}

/// Says it once, however many ranks were given the same command line.
fn refuse(usage: &clap::Error) -> u8 {
    let say = || drop(usage.print());
    let code = usage.exit_code() as u8;
    if !under_launcher() {
        say();
        return code;
    }
    Rank::new(None).live(|surroundings| {
        surroundings.comm.on_root(say);
        Ok(code)
    })
}

fn report(error: &Error) -> u8 {
    let _ = writeln!(io::stderr(), "error: {error}");
    error.exit_code()
}

fn answer(json: bool, value: &impl serde::Serialize, lines: &[String]) {
    print(&if json {
        serde_json::to_string_pretty(value).expect("plain data has a JSON form")
    } else {
        lines.join("\n")
    });
}

/// A reader that has gone, such as `head`, is no failure.
fn print(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}
