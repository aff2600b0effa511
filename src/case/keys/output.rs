//! `[output]`

use std::path::PathBuf;
use std::time::Duration;

use super::schedule::{schedule, schedule_or};
use crate::case::reader::Reader;
use crate::case::values::*;
use crate::case::{Every, Schedule, Source, WakeOptions};
use crate::physics::Problem;

#[derive(Clone, Debug)]
pub struct OutputOptions {
    /// Absolute.
    pub directory: PathBuf,
    pub series: Schedule,
    pub fields: Option<Schedule>,
    pub checkpoint: Schedule,
    pub keep_checkpoints: usize,
    pub archive: Option<Schedule>,
}

pub(super) fn read(
    reader: &mut Reader,
    source: &Source,
    _problem: Problem,
    _wake: Option<&WakeOptions>,
) -> OutputOptions {
    let case_name = source.path.file_stem().unwrap_or_default();
    let directory = source.working_directory.join("runs").join(case_name);
    let quarter_hour = Duration::from_secs(15 * 60);
    OutputOptions {
        directory: reader.defaulted("output.directory", output_path(source), directory),
        series: schedule_or(reader, "output.series", Every::Steps(10)),
        fields: schedule(reader, "output.fields"),
        checkpoint: schedule_or(reader, "output.checkpoint", Every::Wall(quarter_hour)),
        keep_checkpoints: reader.defaulted("output.keep_checkpoints", at_least(1), 2),
        archive: schedule(reader, "output.archive"),
    }
}
