//! Initial fields from an HDF5 file: a snapshot, or whatever a user wrote with h5py.

mod checks;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use checks::{Checked, common_shape, stored_time};
use hdf5::{Dataset, File};
use ndarray::Array3;

use super::{AXIS_NAMES, cause, without_locks};
use crate::error::{Error, Result};

/// A file of real fields of one shape. Every rank opens it for itself.
pub struct FieldFile {
    path: PathBuf,
    file: File,
    points: [usize; 3],
    time: Option<f64>,
}

impl FieldFile {
    /// Checks all but the fields' grid and values. The file must hold at least one of `names`.
    pub fn open(path: &Path, names: &[&str]) -> Result<Self> {
        let open = || -> Checked<Self> {
            // HDF5 would wait for ever on a pipe.
            if path.exists() && !path.is_file() {
                return Err("it is not a regular file".into());
            }
            let file = without_locks().open(path).map_err(cause)?;
            let [z, y, x] = common_shape(&file, names)?;
            let time = stored_time(&file)?;
            Ok(Self { path: path.to_owned(), file, points: [x, y, z], time })
        };
        open().map_err(|problem| refusal(path, problem))
    }

    /// The file's `time` attribute, if it has one.
    pub fn time(&self) -> Option<f64> {
        self.time
    }

    /// Along x, y and z.
    pub fn points(&self) -> [usize; 3] {
        self.points
    }

    /// The scale of an axis, if the file has one.
    pub fn coordinates(&self, axis: usize) -> Option<Vec<f64>> {
        // netCDF marks an axis that has no coordinates with a dataset that it never writes.
        let is_scale =
            |scale: &Dataset| scale.shape() == [self.points[axis]] && scale.storage_size() > 0;
        self.file.dataset(AXIS_NAMES[axis]).ok().filter(is_scale)?.read_raw().ok()
    }

    pub fn has(&self, name: &str) -> bool {
        self.file.link_exists(name)
    }

    /// Whole rows of a field, as (z, y, x).
    pub fn read(&self, name: &str, z: Range<usize>, y: Range<usize>) -> Result<Array3<f64>> {
        let rows: Array3<f64> = self
            .file
            .dataset(name)
            .and_then(|field| field.read_slice((z.clone(), y.clone(), ..)))
            .map_err(|error| self.refusal(format!("reading `{name}`: {}", cause(error))))?;
        if let Some(((k, j, i), value)) = rows.indexed_iter().find(|(_, v)| !v.is_finite()) {
            let place =
                format!("`{name}` at index (z, y, x) = {:?}", (z.start + k, y.start + j, i));
            return Err(self.refusal(format!("{place} is {value}, which is not finite")));
        }
        Ok(rows)
    }

    pub fn refusal(&self, problem: impl Display) -> Error {
        refusal(&self.path, problem)
    }
}

fn refusal(path: &Path, problem: impl Display) -> Error {
    Error::input(format!("cannot use {} as the initial field: {problem}", path.display()))
}
