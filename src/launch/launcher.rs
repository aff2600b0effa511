//! The command lines of mpirun, hydra and srun.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::pool::Placement;
use super::scheduler::{Job, Scheduler, own_environment};
use super::srun;
use crate::error::{Error, OnFile, Result};
use crate::transport::Mpi;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flavour {
    OpenMpi,
    /// MPICH and its descendants.
    Hydra,
    Srun,
}

impl Flavour {
    /// A launcher must belong to the library that this program is linked with.
    fn of(program: &str) -> Self {
        match Path::new(program).ends_with("srun") {
            true => Self::Srun,
            false if Mpi::library().contains("Open MPI") => Self::OpenMpi,
            false => Self::Hydra,
        }
    }
}

/// Each MPI and each network layer ignores the others' variables.
const TCP_ONLY: [(&str, &str); 5] = [
    // Without ob1, Open MPI stays on UCX and ignores the list of transports.
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "tcp,self"),
    ("UCX_TLS", "tcp,self"),
    ("FI_PROVIDER", "tcp"),
    ("MPIR_CVAR_NOLOCAL", "1"),
];

pub struct Launcher {
    words: Vec<String>,
    flavour: Flavour,
    /// Whether srun was chosen for the user, and has yet to show that it works.
    pub is_on_trial: bool,
    virvel: PathBuf,
    /// Set for the ranks, wherever they run.
    pub variables: Vec<(String, String)>,
    pub tcp_only: bool,
    /// Whether ranks will have more than one.
    pub has_threads: bool,
}

impl Launcher {
    /// The user's; or srun in a Slurm job, if it knows this MPI; or mpirun.
    pub fn choose(given: Option<&str>, batch_job: Option<&Job>) -> Result<Self> {
        let mut launcher = Self::new(given.unwrap_or("mpirun"))?;
        if given.is_none()
            && batch_job.is_some_and(|job| job.scheduler == Scheduler::Slurm)
            && let Some(plugin) = srun::mpi_plugin(&Mpi::library(), &own_environment)
        {
            launcher.set_words(vec!["srun".into(), format!("--mpi={plugin}")]);
            launcher.is_on_trial = true;
        }
        Ok(launcher)
    }

    pub fn fall_back_to_mpirun(&mut self) {
        self.set_words(vec!["mpirun".into()]);
        self.is_on_trial = false;
    }

    fn set_words(&mut self, words: Vec<String>) {
        (self.flavour, self.words) = (Flavour::of(&words[0]), words);
    }

    pub fn name(&self) -> String {
        self.words.join(" ")
    }

    /// `text` is split into words as a shell would, but no shell sees it.
    fn new(text: &str) -> Result<Self> {
        let words = shlex::split(text).filter(|words| !words.is_empty());
        let words = words.ok_or_else(|| {
            Error::input(format!("--launcher: cannot read {text:?} as a command"))
        })?;
        let flavour = Flavour::of(&words[0]);
        let virvel = std::env::current_exe().cannot("find", Path::new("the virvel program"))?;
        Ok(Self {
            words,
            flavour,
            is_on_trial: false,
            virvel,
            variables: Vec::new(),
            tcp_only: false,
            has_threads: false,
        })
    }

    /// Runs virvel with these arguments on each rank.
    pub fn command(&self, placement: &Placement, arguments: &[OsString]) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).args(["-n", &placement.ranks.to_string()]);
        // Probes run side by side, and a Slurm step on a dead node never gives its CPUs back.
        // mpirun's daemons are a step too, and unlike --overlap the variable reaches their srun.
        command.env("SLURM_OVERLAP", "1");
        let slots: Vec<_> =
            placement.hosts.iter().map(|(name, count)| format!("{name}:{count}")).collect();
        match self.flavour {
            Flavour::Srun => srun::place(&mut command, placement),
            _ if slots.is_empty() => {}
            Flavour::OpenMpi => drop(command.args(["--host", &slots.join(",")])),
            Flavour::Hydra => drop(command.args(["-hosts", &slots.join(",")])),
        }
        // Open MPI may bind a rank to a single core, unless the user has said how to bind.
        let user_binds =
            self.words.iter().any(|word| word.contains("-bind-to") || word.contains("-map-by"));
        if self.flavour == Flavour::OpenMpi && self.has_threads && !user_binds {
            command.args(["--bind-to", "none"]);
        }
        let tcp = TCP_ONLY.into_iter().filter(|_| self.tcp_only);
        for (name, value) in
            self.variables.iter().map(|(name, value)| (&name[..], &value[..])).chain(tcp)
        {
            command.env(name, value);
            // Of all the launchers, only Open MPI's does not pass the whole environment on.
            if self.flavour == Flavour::OpenMpi && !name.starts_with("OMPI_") {
                command.args(["-x", name]);
            }
        }
        command.arg(&self.virvel).args(arguments);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn open_mpi_leaves_ranks_with_threads_unbound_unless_the_user_binds() {
        for (text, flavour, has_threads, unbinds) in [
            ("mpirun", Flavour::OpenMpi, true, true),
            ("mpirun", Flavour::OpenMpi, false, false),
            ("mpirun --bind-to core", Flavour::OpenMpi, true, false),
            ("mpirun --map-by socket:PE=4", Flavour::OpenMpi, true, false),
            ("mpirun", Flavour::Hydra, true, false),
        ] {
            let launcher = Launcher { flavour, has_threads, ..Launcher::new(text).unwrap() };
            let command = launcher.command(&Placement { ranks: 2, hosts: Vec::new() }, &[]);
            let words: Vec<_> = command.get_args().collect();
            let found = words.windows(2).any(|pair| pair == ["--bind-to", "none"]);
            assert_eq!(found, unbinds, "{command:?}");
        }
    }
}
