//! Snapshots: one rank lays the file out, then every rank fills in its own planes.
//!
//! No metadata changes after [`create`], so the bytes cannot depend on the number of ranks.

use std::fs::{self, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use hdf5::File;
use hdf5::dataset::{AllocTime, FillTime};
use ndarray::ArrayView3;
use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::{Errno, retry_on_intr};

use super::{cause, field_shape, scales, without_locks};
use crate::error::{OnFile, Result};
use crate::grid::Grid;
use crate::transport::RawComm;

/// Several times the bytes that describe one field, or the file and its scales.
const METADATA_ROOM: usize = 32 << 10;

/// Creates a snapshot with all its metadata, and room for the fields `names`. One rank calls it.
pub fn create(path: &Path, grid: &Grid, names: &[&str], step: u64, time: f64) -> Result<()> {
    let file = unbuffered().with_fcpl(|creation| creation.obj_track_times(false)).create(path);
    let file = file.map_err(cause).cannot("create", path)?;

    // Room comes first: once HDF5 has failed to close a file, it crashes in MPI_Finalize.
    let values =
        names.len() * grid.shape().iter().product::<usize>() + grid.shape().iter().sum::<usize>();
    let room = values * size_of::<f64>() + (names.len() + 1) * METADATA_ROOM;
    let bytes = reserve(path, room as u64).cannot("make room for", path)?;

    let length = lay_out(file, grid, names, step, time).map_err(cause).cannot("create", path)?;
    bytes.set_len(length).cannot("create", path)
}

/// Closes the file and gives its length.
fn lay_out(file: File, grid: &Grid, names: &[&str], step: u64, time: f64) -> hdf5::Result<u64> {
    file.new_attr::<f64>().create("time")?.write_scalar(&time)?;
    file.new_attr::<u64>().create("step")?.write_scalar(&step)?;
    for &name in names {
        file.new_dataset::<f64>()
            .no_chunk()
            .alloc_time(Some(AllocTime::Early))
            .fill_time(FillTime::Never)
            .shape(field_shape(grid))
            .create(name)?;
    }
    scales::attach(&file, grid, names)?;
    file.flush()?;
    let length = file.size();
    file.close()?;
    Ok(length)
}

/// HDF5 would empty its buffer when a dataset is dropped, where an error goes unseen.
fn unbuffered() -> hdf5::FileBuilder {
    let mut builder = without_locks();
    builder.fapl().sieve_buf_size(0);
    builder
}

/// HDF5 leaves the fields as holes, and MPI-IO may not report a disk too full to fill them.
fn reserve(path: &Path, length: u64) -> io::Result<fs::File> {
    let file = OpenOptions::new().write(true).open(path)?;
    match retry_on_intr(|| fallocate(&file, FallocateFlags::empty(), 0, length)) {
        Ok(()) | Err(Errno::OPNOTSUPP | Errno::NOSYS) => Ok(file),
        Err(errno) => Err(errno.into()),
    }
}

/// The time of a finished snapshot.
pub fn time_of(path: &Path) -> Result<f64> {
    let time = without_locks().open(path).and_then(|file| file.attr("time")?.read_scalar());
    time.map_err(cause).cannot("read the time of", path)
}

/// Fills in the fields of a file from [`create`]. Dropping it is collective, like closing it.
pub struct SlabWriter {
    path: PathBuf,
    file: File,
}

impl SlabWriter {
    /// Collective over `world`; `None` is a lone process without MPI.
    pub fn open(path: &Path, world: Option<RawComm>) -> Result<Self> {
        let mut access = unbuffered();
        if let Some(world) = world {
            access.fapl().mpio(world, None);
        }
        let file = access.open_rw(path).map_err(cause).cannot("open", path)?;
        Ok(Self { path: path.to_owned(), file })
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

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use hdf5::types::VarLenArray;
    use hdf5::{ObjectReference1, ReferencedObject};
    use ndarray::{Array3, s};
    use tempfile::tempdir;

    use super::*;
    use crate::error::Kind;

    const GRID: Grid = Grid::periodic([8, 6, 5], [4.0, 3.0, 10.0], [0.0, -1.0, 2.0]);

    fn numbered() -> Array3<f64> {
        Array3::from_shape_fn((5, 6, 8), |(z, y, x)| (100 * z + 10 * y + x) as f64)
    }

    fn write_in_slabs(path: &Path, edges: &[usize]) {
        create(path, &GRID, &["u", "v"], 120, 0.1).unwrap();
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

        assert_eq!(time_of(&path).unwrap(), 0.1);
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
        create(&path, &GRID, &["u"], 0, 0.0).unwrap();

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
        create(&path, &Grid { points: [64; 3], ..GRID }, &["u"], 0, 0.0).unwrap();

        let metadata = fs::metadata(path).unwrap();
        assert!(metadata.len() > 8 * 64 * 64 * 64);
        assert!(!can_reserve || metadata.blocks() * 512 >= metadata.len());
    }

    #[test]
    fn a_failure_names_the_file_and_the_system_error() {
        let directory = tempdir().unwrap();
        let path = directory.path().join("absent/snapshot.h5");
        let error = create(&path, &GRID, &["u"], 0, 0.0).unwrap_err();
        assert_eq!(error.kind, Kind::Io);
        let cause = io::Error::from(Errno::NOENT);
        assert_eq!(error.to_string(), format!("cannot create {}: {cause}", path.display()));
    }
}
