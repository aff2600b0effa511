//! Records in the program where its MPI and HDF5 lie. A module need not set `LD_LIBRARY_PATH`, and
//! the loader would then find no library, or the system's of the same name.

use std::env;
use std::path::PathBuf;

fn main() {
    for variable in ["HDF5_DIR", "MPICC", "MPI_PKG_CONFIG", "CRAY_MPICH_DIR"] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    // These are the bindings' own searches, and the bindings report a failure.
    let hdf5 = match env::var_os("HDF5_DIR") {
        Some(prefix) => vec![PathBuf::from(prefix).join("lib")],
        None => (pkg_config::Config::new().cargo_metadata(false).probe("hdf5"))
            .map_or(Vec::new(), |library| library.link_paths),
    };
    let mpi = build_probe_mpi::probe().map_or(Vec::new(), |library| library.lib_paths);
    for directory in hdf5.iter().chain(&mpi) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", directory.display());
    }
}
