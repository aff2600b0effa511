//! The ways in which the holder of a lease changes the run directory.

use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use super::Lease;
use crate::error::{OnFile, Result};
use crate::output::directory::names_in;
use crate::sys::durable;

/// Room for the summary of a few hundred ranks, and for the last lines of the log and the events.
const RESERVE_BYTES: usize = 128 << 10;

impl Lease {
    /// Where this attempt prepares `path`.
    pub fn draft_of(&self, path: &Path) -> PathBuf {
        durable::draft_of(path, self.attempt)
    }

    /// Makes a folder of the run and those above it, but never the run directory itself.
    pub fn ensure_folder(&self, folder: &Path) -> Result<()> {
        self.verify()?;
        let mut path = self.directory.root().to_owned();
        self.directory.relative(folder).iter().try_for_each(|name| {
            path.push(name);
            durable::ensure_folder(&path).cannot("create", &path)
        })
    }

    /// Gives the draft of `path` its final name if it was `written`, and otherwise frees its space.
    pub fn publish(&self, path: &Path, written: Result<()>) -> Result<()> {
        written
            .and_then(|()| self.verify())
            .and_then(|()| durable::publish(&self.draft_of(path), path))
            .inspect_err(|_| self.discard_draft(path))
    }

    /// Replaces a small file in one step.
    pub fn write(&self, path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
        self.publish(path, fs::write(self.draft_of(path), content).cannot("write", path))
    }

    /// Replaces a file of any size in one step.
    pub fn write_with<T>(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        let draft = fs::File::create(self.draft_of(path)).cannot("write", path);
        let filled = draft.map(BufWriter::new).and_then(|mut draft| {
            let outcome = fill(&mut draft)?;
            draft.flush().cannot("write", path).map(|()| outcome)
        });
        let outcome = filled.inspect_err(|_| self.discard_draft(path))?;
        self.publish(path, Ok(())).map(|()| outcome)
    }

    pub fn discard_draft(&self, path: &Path) {
        let _ = durable::remove(&self.draft_of(path));
    }

    /// Moves what this attempt makes obsolete to `superseded/`.
    pub fn supersede(&self, path: &Path) -> Result<()> {
        fs::rename(path, self.superseded(path)?).cannot("move away", path)
    }

    /// Keeps in `superseded/` what a file held before this attempt replaces it.
    pub fn keep_copy(&self, path: &Path, mut content: impl Read) -> Result<()> {
        let copy = self.superseded(path)?;
        let mut file = fs::File::create(&copy).cannot("write", &copy)?;
        io::copy(&mut content, &mut file).map(drop).cannot("write", &copy)
    }

    fn superseded(&self, path: &Path) -> Result<PathBuf> {
        let folder = self.directory.superseded().join(format!("attempt_{}", self.attempt));
        let target = folder.join(self.directory.relative(path));
        self.ensure_folder(target.parent().expect("it was joined to one"))?;
        Ok(target)
    }

    /// Tries a small write, for when a library or a launcher has hidden why something failed.
    /// If the file system refuses it, the error gives that cause for `path`.
    pub fn check_writable(&self, path: &Path) -> Result<()> {
        let trial = self.directory.attempt(self.attempt).join("trial");
        let written = fs::File::create(&trial)
            .and_then(|mut file| file.write_all(b"?").and_then(|()| file.sync_all()));
        let _ = fs::remove_file(trial);
        written.err().filter(durable::is_refusal).map_or(Ok(()), Err).cannot("write to", path)
    }

    /// Holds some room back, so that a run that fills the disk can still say so.
    pub fn hold_reserve(&self) {
        if fs::write(self.reserve(self.attempt), vec![1; RESERVE_BYTES]).is_err() {
            self.free_reserve();
        }
    }

    pub fn free_reserve(&self) {
        let _ = fs::remove_file(self.reserve(self.attempt));
    }

    fn reserve(&self, attempt: u32) -> PathBuf {
        self.directory.attempt(attempt).join("reserve")
    }

    /// Also stops an earlier owner that wakes up from publishing what it had prepared.
    pub(super) fn remove_drafts(&self) -> Result<()> {
        let directory = &self.directory;
        let _ = fs::remove_file(self.reserve(self.attempt - 1));
        let others = [directory.root().to_owned(), directory.checkpoints()];
        for folder in others.into_iter().chain(directory.step_folders()) {
            for name in names_in(&folder)?.iter().filter(|name| durable::is_draft(name)) {
                // NFS keeps a file that a frozen rank has open, and that is no reason to stop.
                let _ = durable::remove(&folder.join(name));
            }
        }
        Ok(())
    }
}
