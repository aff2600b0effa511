//! Files that are whole or absent, whenever the process or the host dies.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::error::{OnFile, Result};

/// The hidden name under which `path` is prepared; `owner` keeps rival writers apart.
pub fn draft_of(path: &Path, owner: u32) -> PathBuf {
    let name = path.file_name().unwrap_or_default().display();
    path.with_file_name(format!(".{name}.{owner}.partial"))
}

/// Also the files that Open MPI keeps beside an open one, under its name with a suffix.
pub fn is_draft(name: &str) -> bool {
    name.starts_with('.') && name.contains(".partial")
}

/// Removes a file, or a directory with all in it.
pub fn remove(path: &Path) -> io::Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

/// Syncs a finished file or directory and gives it its final name.
pub fn publish(draft: &Path, path: &Path) -> Result<()> {
    let parent = path.parent().expect("a published path has a parent");
    sync(draft)
        .and_then(|()| fs::rename(draft, path))
        .and_then(|()| sync(parent))
        .cannot("write", path)
}

fn sync(path: &Path) -> io::Result<()> {
    match File::open(path)?.sync_all() {
        // Some network file systems cannot sync a directory.
        Err(error) if error.kind() == ErrorKind::InvalidInput && path.is_dir() => Ok(()),
        result => result,
    }
}
