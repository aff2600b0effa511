//! The keys of `initial.kind = "file"`.

use std::path::PathBuf;

use crate::case::Source;
use crate::case::reader::Reader;
use crate::case::values::*;

#[derive(Clone, Debug)]
pub struct FileOptions {
    /// The absolute path of a snapshot or a checkpoint.
    pub path: PathBuf,
    /// Whether the box may be larger than the file's.
    pub pad: bool,
}

pub(super) fn read(reader: &mut Reader, source: &Source) -> FileOptions {
    FileOptions {
        path: reader.required("initial.path", input_path(source), r#""start.h5""#),
        pad: reader.defaulted("initial.pad", flag, false),
    }
}
