//! What an attempt does to the directory before its first step. All of it runs on the root.

use std::fs;

use super::origin::Origin;
use crate::case::Case;
use crate::error::{OnFile, Result};
use crate::output::{Lease, Log, events, step_file, steps_in};

/// Records whose directory this is. It comes before any other file.
pub fn label_directory(lease: &Lease, case: &Case, origin: &Origin) -> Result<()> {
    let directory = &lease.directory;
    if let Origin::Branch(parent) = origin {
        lease.write(&directory.parent(), format!("{}\n", parent.display()))?;
    }
    if let Ok(stored) = fs::read(directory.case())
        && stored != case.resolved().as_bytes()
    {
        lease.keep_copy(&directory.case(), stored.as_slice())?;
    }
    lease.write(&directory.case(), case.resolved())?;
    // While a run lives, or after it was killed, there is no summary to mislead a script.
    if directory.summary().exists() {
        fs::remove_file(directory.summary()).cannot("remove", &directory.summary())?;
    }
    lease.hold_reserve();
    events::mend(lease)
}

pub fn set_later_outputs_aside(
    lease: &Lease,
    origin: &Origin,
    step: u64,
    log: &mut Log,
) -> Result<()> {
    let directory = &lease.directory;
    // Without a checkpoint nothing vouches for the first outputs: their input may have changed.
    let is_later = |other: &u64| *other > step || !matches!(origin, Origin::Resume(_));
    let mut paths = Vec::new();
    for folder in directory.step_folders() {
        let later = steps_in(&folder, ".h5")?.into_iter().filter(is_later);
        paths.extend(later.map(|step| step_file(&folder, step)));
    }
    let later = steps_in(&directory.checkpoints(), "")?.into_iter().filter(is_later);
    paths.extend(later.map(|step| directory.checkpoint(step)));
    paths.iter().try_for_each(|path| lease.supersede(path))?;
    if !paths.is_empty() {
        log.line(format!("moved {} later outputs and checkpoints to superseded/", paths.len()));
    }
    Ok(())
}
