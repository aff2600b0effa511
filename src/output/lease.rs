//! Ownership of a run directory.
//!
//! The owner is whoever made the highest `attempts/N`, since `mkdir` is atomic on every cluster
//! file system. A lock would not do: a frozen process keeps it, a lock file outlives a crash, and
//! Lustre may have no locks. The owner shows that it lives by counting up in its lease file.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::RunDirectory;
use super::directory::names_in;
use super::notes::{Notes, replace, revalidate};
use crate::error::{Error, Kind, OnFile, Result};
use crate::sys::durable;
use crate::sys::process::Identity;

const RENEWAL: Duration = Duration::from_secs(1);

/// An owner that cannot be seen to be dead is taken for dead once its count has stood still for
/// this long, by the clock of the one who watches.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(PartialEq, Serialize, Deserialize)]
struct LeaseFile {
    owner: Identity,
    renewals: u64,
    released: bool,
}

fn lease_path(directory: &RunDirectory, attempt: u32) -> PathBuf {
    directory.attempt(attempt).join("lease.json")
}

impl LeaseFile {
    fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }
}

/// Proof that a directory had no live owner. It holds only until someone else claims it.
pub struct Vacancy {
    directory: RunDirectory,
    last_attempt: u32,
}

impl Vacancy {
    /// Writes nothing. Fails if another run is alive in the directory.
    pub fn find(directory: &RunDirectory) -> Result<Self> {
        Self::find_within(directory, PATIENCE)
    }

    /// The directory's live owner, if it has one that shows itself within a few renewals.
    pub fn owner(directory: &RunDirectory) -> Result<Option<Identity>> {
        Ok(Self::watch(directory, 3 * RENEWAL)?.err())
    }

    fn find_within(directory: &RunDirectory, patience: Duration) -> Result<Self> {
        Self::watch(directory, patience)?.map_err(|Identity { pid, host, .. }| {
            let root = directory.root().display();
            Error::input(format!("{root} is in use by a live run: process {pid} on {host}"))
        })
    }

    fn watch(
        directory: &RunDirectory,
        patience: Duration,
    ) -> Result<std::result::Result<Self, Identity>> {
        let last_attempt = directory.attempt_numbers()?.pop().unwrap_or(0);
        let path = lease_path(directory, last_attempt);
        let (first, start) = (LeaseFile::read(&path), Instant::now());
        while last_attempt > 0 && start.elapsed() < patience {
            match LeaseFile::read(&path) {
                Some(lease) if lease.released || lease.owner.is_alive() == Some(false) => break,
                Some(lease) if Some(&lease) != first.as_ref() => return Ok(Err(lease.owner)),
                _ => thread::sleep(RENEWAL / 10),
            }
        }
        Ok(Ok(Self { directory: directory.clone(), last_attempt }))
    }

    pub fn claim(self) -> Result<Lease> {
        let Self { directory, last_attempt } = self;
        let attempt = last_attempt + 1;
        fs::create_dir_all(directory.attempts()).cannot("create", directory.root())?;
        match fs::create_dir(directory.attempt(attempt)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let root = directory.root().display();
                return Err(Error::input(format!(
                    "{root} is in use by a run that has just started"
                )));
            }
            made => made.cannot("create", &directory.attempt(attempt))?,
        }
        let path = lease_path(&directory, attempt);
        let mut file = LeaseFile { owner: Identity::own(), renewals: 0, released: false };
        replace(&path, &file).cannot("write", &path)?;
        let (release, released) = mpsc::channel();
        let renewer = thread::spawn(move || {
            while !file.released {
                file.released = released.recv_timeout(RENEWAL) != Err(RecvTimeoutError::Timeout);
                file.renewals += 1;
                // If this fails, so will the run's next output, with a better message.
                let _ = replace(&path, &file);
            }
        });
        let lease = Lease { directory, attempt, renewer: Some((release, renewer)) };
        lease.remove_drafts()?;
        Ok(lease)
    }
}

/// The right to change a run directory. Dropping the original releases it; a clone is a handle
/// for another thread.
pub struct Lease {
    pub directory: RunDirectory,
    pub attempt: u32,
    renewer: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Clone for Lease {
    fn clone(&self) -> Self {
        Self::of(&self.directory, self.attempt)
    }
}

impl Lease {
    /// A handle on an attempt that another rank has claimed.
    pub fn of(directory: &RunDirectory, attempt: u32) -> Self {
        Self { directory: directory.clone(), attempt, renewer: None }
    }

    /// Starts the next attempt, which shuts out every rank of this one.
    pub fn succeed(&self) -> Result<Self> {
        self.verify()?;
        Vacancy { directory: self.directory.clone(), last_attempt: self.attempt }.claim()
    }

    pub fn notes(&self) -> Notes {
        Notes::new(self.directory.attempt(self.attempt))
    }

    pub fn is_superseded(&self) -> bool {
        revalidate(&self.directory.attempts());
        self.directory.attempt(self.attempt + 1).exists()
    }

    /// Whether the process that claimed the attempt is seen to have gone.
    pub fn owner_is_dead(&self) -> bool {
        let file = LeaseFile::read(&lease_path(&self.directory, self.attempt));
        file.is_some_and(|file| file.owner.is_alive() == Some(false))
    }

    /// Fails if a later attempt has taken over, or the directory is gone.
    pub fn verify(&self) -> Result<()> {
        let root = self.directory.root();
        if self.is_superseded() {
            return Err(Error::new(
                Kind::Io,
                format!("a later run has taken over {}", root.display()),
            ));
        }
        match fs::metadata(self.directory.attempt(self.attempt)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(error).cannot("write to", root)
            }
            // Other errors may pass; if they last, the next write will report them.
            _ => Ok(()),
        }
    }

    /// Where this attempt prepares `path`.
    pub fn draft_of(&self, path: &Path) -> PathBuf {
        durable::draft_of(path, self.attempt)
    }

    /// Gives the draft of `path` its final name.
    pub fn publish(&self, path: &Path) -> Result<()> {
        self.verify()?;
        durable::publish(&self.draft_of(path), path)
    }

    /// Replaces a small file in one step.
    pub fn write(&self, path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
        let written = fs::write(self.draft_of(path), content).cannot("write", path);
        written.and_then(|()| self.publish(path)).inspect_err(|_| self.discard_draft(path))
    }

    /// Frees the space of a draft that will not be finished.
    pub fn discard_draft(&self, path: &Path) {
        let _ = durable::remove(&self.draft_of(path));
    }

    /// Where `path` goes when this attempt makes it obsolete.
    pub fn superseded(&self, path: &Path) -> Result<PathBuf> {
        let relative = path.strip_prefix(self.directory.root()).expect("the path is the run's");
        let target =
            self.directory.superseded().join(format!("attempt_{}", self.attempt)).join(relative);
        let folder = target.parent().expect("it was joined to one");
        fs::create_dir_all(folder).cannot("create", folder)?;
        Ok(target)
    }

    pub fn supersede(&self, path: &Path) -> Result<()> {
        self.verify()?;
        fs::rename(path, self.superseded(path)?).cannot("move away", path)
    }

    /// Also stops an earlier owner that wakes up from publishing what it had prepared.
    fn remove_drafts(&self) -> Result<()> {
        let directory = &self.directory;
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

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((release, renewer)) = self.renewer.take() {
            drop(release);
            let _ = renewer.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_live_owner_keeps_the_directory_until_it_lets_go() {
        let root = tempfile::tempdir().unwrap();
        let directory = RunDirectory::new(root.path());
        let rival = Vacancy::find(&directory).unwrap();
        let lease = Vacancy::find(&directory).unwrap().claim().unwrap();
        assert!(rival.claim().err().unwrap().to_string().contains("in use"));
        assert!(Vacancy::find(&directory).err().unwrap().to_string().contains("live run"));
        drop(lease);
        let successor = Vacancy::find_within(&directory, Duration::MAX).unwrap().claim().unwrap();
        assert_eq!(successor.attempt, 2);
    }

    #[test]
    fn a_frozen_owner_is_replaced_and_can_publish_nothing() {
        let root = tempfile::tempdir().unwrap();
        let directory = RunDirectory::new(root.path());
        let frozen = Vacancy::find(&directory).unwrap().claim().unwrap().clone();
        let still = LeaseFile { owner: Identity::own(), renewals: 7, released: false };
        replace(&lease_path(&directory, 1), &still).unwrap();
        fs::write(frozen.draft_of(&directory.summary()), "old").unwrap();

        let successor = Vacancy::find_within(&directory, RENEWAL / 5).unwrap().claim().unwrap();
        assert!(!frozen.draft_of(&directory.summary()).exists());
        successor.write(&directory.summary(), "new").unwrap();
        assert!(frozen.write(&directory.summary(), "old").is_err());
        assert_eq!(fs::read_to_string(directory.summary()).unwrap(), "new");
    }
}
