//! `virvel completions`: a shell's script for completing the command line.

use clap::CommandFactory;
use clap_complete::{Shell, generate};

use super::arguments::Command;
use super::init;
use crate::transpose::Transpose;

pub fn script(shell: Shell) -> String {
    let all = Command::command();
    // The generators would offer hidden commands too.
    let offered = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new("virvel")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(offered.map(with_choices));
    let mut script = Vec::new();
    generate(shell, &mut command, "virvel", &mut script);
    String::from_utf8(script).expect("the script is made of strings")
}

/// Adds the values that are checked after the command line has been read.
fn with_choices(command: clap::Command) -> clap::Command {
    command.mut_subcommands(with_choices).mut_args(|argument| match argument.get_id().as_str() {
        "shipped_case" => argument.value_parser(init::names()),
        "transpose" => argument.value_parser(Transpose::ALL.map(Transpose::name)),
        _ => argument,
    })
}
