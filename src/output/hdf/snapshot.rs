//! Snapshots: one rank lays the file out, then every rank fills in its own planes.
//!
//! No metadata changes after [`create`], so the bytes cannot depend on the number of ranks.

use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use hdf5::File;
use ndarray::ArrayView3;

use super::{AXIS_NAMES, Precision, Sheet, cause, unbuffered, without_locks};
use crate::error::{OnFile, Result};
use crate::grid::Grid;
use crate::transport::RawComm;

#[derive(Clone, Debug, PartialEq)]
pub struct Contents {
    pub time: f64,
    /// Of the fields.
    pub names: Vec<&'static str>,
    pub precision: Precision,
}

/// Creates a snapshot with all its metadata, and room for its fields. One rank calls it.
pub fn create(path: &Path, grid: &Grid, step: u64, contents: &Contents) -> Result<()> {
    let mut sheet = Sheet::default();
    sheet.precision = contents.precision;
    for (axis, name) in AXIS_NAMES.into_iter().enumerate() {
        sheet.scale(name, grid.coordinates(axis));
    }
    contents.names.iter().for_each(|name| sheet.room_for(name, &["z", "y", "x"]));
    sheet.write(path, step, contents.time)
}

/// What a finished snapshot holds, of the fields `candidates`.
pub fn contents_of(path: &Path, candidates: &[&'static str]) -> Result<Contents> {
    let read = || -> hdf5::Result<_> {
        let file = without_locks().open(path)?;
        let is_single = file.dataset("u")?.dtype()?.size() == Precision::Single.bytes();
        Ok(Contents {
            time: file.attr("time")?.read_scalar()?,
            names: candidates.iter().copied().filter(|name| file.link_exists(name)).collect(),
            precision: if is_single { Precision::Single } else { Precision::Double },
        })
    };
    read().map_err(cause).cannot("read", path)
}

/// Fills in the fields of a file from [`create`]. Dropping it is collective, like closing it.
pub struct SlabWriter {
    path: PathBuf,
    file: File,
    /// MPI may open the file by its name again.
    _alias: Option<Alias>,
}

impl SlabWriter {
    /// Collective over `world`; `None` is a lone process without MPI.
    pub fn open(path: &Path, world: Option<RawComm>) -> Result<Self> {
        let mut access = unbuffered();
        if let Some(world) = world {
            access.fapl().mpio(world, None);
        }
        let alias = Alias::of(path);
        let name = alias.as_ref().map_or(path, |alias| &alias.path);
        let file = access.open_rw(name).map_err(cause).cannot("open", path)?;
        Ok(Self { path: path.to_owned(), file, _alias: alias })
    }

    /// Writes `planes`, which are (z, y, x) in standard layout, from the y index `first_y` on.
    ///
    /// The write is independent. Open MPI's collective write reports success when the disk has
    /// refused the data, and sends large messages of its own.
    pub fn write(&mut self, name: &str, first_y: usize, planes: ArrayView3<f64>) -> Result<()> {
        let (z, y, x) = planes.dim();
        let slab = (0..z, first_y..first_y + y, 0..x);
        self.file
            .dataset(name)
            .and_then(|field| field.write_slice(planes, slab))
            .map_err(cause)
            .cannot(&format!("write {name} to"), &self.path)
    }

    /// Collective. Under MPI the flush also syncs what each host has cached.
    pub fn close(self) -> Result<()> {
        // A rank whose flush failed must still join the others in closing.
        let flushed = self.file.flush().map_err(cause);
        let closed = self.file.close().map_err(cause);
        flushed.and(closed).cannot("finish", &self.path)
    }
}

/// A name without a colon. MPICH's MPI-IO takes what precedes one for a kind of file system.
struct Alias {
    path: PathBuf,
    _folder: std::fs::File,
}

impl Alias {
    fn of(path: &Path) -> Option<Self> {
        let folder = path.parent().filter(|folder| folder.to_string_lossy().contains(':'))?;
        let folder = std::fs::File::open(folder).ok()?;
        let link = PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()));
        Some(Self { path: link.join(path.file_name()?), _folder: folder })
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;
    use std::{fs, io};

    use hdf5::types::VarLenArray;
    use hdf5::{ObjectReference1, ReferencedObject};
    use ndarray::{Array3, s};
    use rustix::fs::{FallocateFlags, fallocate};
    use rustix::io::Errno;
    use tempfile::tempdir;

    use super::*;
    use crate::error::Kind;

    const GRID: Grid = Grid::periodic([8, 6, 5], [4.0, 3.0, 10.0], [0.0, -1.0, 2.0]);

    fn holding(names: &[&'static str]) -> Contents {
        Contents { time: 0.1, names: names.into(), precision: Precision::Double }
    }

    fn numbered() -> Array3<f64> {
        Array3::from_shape_fn((5, 6, 8), |(z, y, x)| (100 * z + 10 * y + x) as f64)
    }

    fn write_in_slabs(path: &Path, edges: &[usize]) {
        create(path, &GRID, 120, &holding(&["u", "v"])).unwrap();
        let mut writer = SlabWriter::open(path, None).unwrap();
        for (name, field) in [("u", numbered()), ("v", -numbered())] {
            for slab in edges.windows(2) {
                let planes = field.slice(s![.., slab[0]..slab[1], ..]);
                writer.write(name, slab[0], planes.as_standard_layout().view()).unwrap();
            }
        }
        writer.close().unwrap();
    }

    #[test]
    fn slabs_land_in_their_place() {
        let directory = tempdir().unwrap();
        let path = directory.path().join("snapshot.h5");
        write_in_slabs(&path, &[0, 0, 1, 4, 4, 6, 6]);

        assert_eq!(contents_of(&path, &["u", "v", "w"]).unwrap(), holding(&["u", "v"]));
        let file = without_locks().open(&path).unwrap();
        assert_eq!(file.attr("step").unwrap().read_scalar::<u64>().unwrap(), 120);
        assert_eq!(numbered(), file.dataset("u").unwrap().read::<f64, _>().unwrap());
        assert_eq!(-numbered(), file.dataset("v").unwrap().read::<f64, _>().unwrap());
    }

    #[test]
    fn bytes_depend_on_neither_the_slabs_nor_the_clock() {
        let directory = tempdir().unwrap();
        let [whole, split] = ["whole.h5", "split.h5"].map(|name| directory.path().join(name));
        write_in_slabs(&whole, &[0, 6]);
        // HDF5's timestamps count seconds.
        std::thread::sleep(std::time::Duration::from_millis(1100));
        write_in_slabs(&split, &[0, 1, 4, 6, 6]);
        assert!(fs::read(whole).unwrap() == fs::read(split).unwrap());
    }

    #[test]
    fn each_dimension_refers_to_its_coordinates() {
        let directory = tempdir().unwrap();
        let path = directory.path().join("snapshot.h5");
        create(&path, &GRID, 0, &holding(&["u"])).unwrap();

        let file = without_locks().open(&path).unwrap();
        let list = file.dataset("u").unwrap().attr("DIMENSION_LIST").unwrap();
        let list = list.read_raw::<VarLenArray<ObjectReference1>>().unwrap();
        assert_eq!(list.len(), 3);
        for (scales, axis) in list.iter().zip([2, 1, 0]) {
            let ReferencedObject::Dataset(scale) = file.dereference(&scales[0]).unwrap() else {
                panic!("a scale must be a dataset");
            };
            assert_eq!(scale.read_raw::<f64>().unwrap(), GRID.coordinates(axis));
        }
    }

    #[test]
    fn the_fields_have_their_blocks_before_they_are_written() {
        let directory = tempdir().unwrap();
        let probe = tempfile::tempfile_in(&directory).unwrap();
        let can_reserve = fallocate(&probe, FallocateFlags::empty(), 0, 1).is_ok();
        let path = directory.path().join("snapshot.h5");
        create(&path, &Grid { points: [64; 3], ..GRID }, 0, &holding(&["u"])).unwrap();

        let metadata = fs::metadata(path).unwrap();
        assert!(metadata.len() > 8 * 64 * 64 * 64);
        assert!(!can_reserve || metadata.blocks() * 512 >= metadata.len());
    }

    #[test]
    fn a_failure_names_the_file_and_the_system_error() {
        let directory = tempdir().unwrap();
        let path = directory.path().join("absent/snapshot.h5");
        let error = create(&path, &GRID, 0, &holding(&["u"])).unwrap_err();
        assert_eq!(error.kind, Kind::Io);
        let cause = io::Error::from(Errno::NOENT);
        assert_eq!(error.to_string(), format!("cannot create {}: {cause}", path.display()));
    }
}
