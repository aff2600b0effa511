//! Initial fields from an HDF5 file: a snapshot, or whatever a user wrote with h5py.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hdf5::types::TypeDescriptor;
use hdf5::{Container, Dataset, File};
use ndarray::Array3;

use super::{AXIS_NAMES, cause, field_shape, without_locks};
use crate::error::{Error, Result};
use crate::grid::Grid;

/// A result whose error does not name the file yet.
type Checked<T> = std::result::Result<T, String>;

/// The registered number of the filter that comes with h5py but not with HDF5.
const LZF_FILTER: i32 = 32000;

/// A file whose fields fit the grid. Every rank opens it for itself.
pub struct FieldFile {
    path: PathBuf,
    file: File,
    shape: [usize; 3],
    time: Option<f64>,
}

impl FieldFile {
    /// Checks all but the fields' values. The file must hold at least one of `names`.
    pub fn open(path: &Path, grid: &Grid, names: &[&str]) -> Result<Self> {
        let open = || -> Checked<Self> {
            let file = without_locks().open(path).map_err(cause)?;
            let shape = field_shape(grid);
            check_fields(&file, names, shape)?;
            (0..3).try_for_each(|axis| check_spacing(&file, grid, axis))?;
            let time = stored_time(&file)?;
            Ok(Self { path: path.to_owned(), file, shape, time })
        };
        open().map_err(|problem| refusal(path, problem))
    }

    /// The file's `time` attribute, if it has one.
    pub fn time(&self) -> Option<f64> {
        self.time
    }

    /// The planes `y` of a field, as (z, y, x). A field that the file lacks is zero.
    pub fn read(&self, name: &str, y: Range<usize>) -> Result<Array3<f64>> {
        if y.is_empty() || !self.file.link_exists(name) {
            return Ok(Array3::zeros((self.shape[0], y.len(), self.shape[2])));
        }
        let planes: Array3<f64> = self
            .file
            .dataset(name)
            .and_then(|field| field.read_slice((.., y.clone(), ..)))
            .map_err(|error| refusal(&self.path, format!("reading `{name}`: {}", cause(error))))?;
        if let Some(((k, j, i), value)) = planes.indexed_iter().find(|(_, v)| !v.is_finite()) {
            let place = format!("`{name}` at index (z, y, x) = ({k}, {}, {i})", y.start + j);
            return Err(refusal(&self.path, format!("{place} is {value}, which is not finite")));
        }
        Ok(planes)
    }
}

fn refusal(path: &Path, problem: impl Display) -> Error {
    Error::input(format!("cannot use {} as the initial field: {problem}", path.display()))
}

fn check_fields(file: &File, names: &[&str], shape: [usize; 3]) -> Checked<()> {
    let present: Vec<_> = names.iter().filter(|name| file.link_exists(name)).collect();
    if present.is_empty() {
        let members = file.member_names().map_err(cause)?;
        let content = if members.is_empty() { "nothing".into() } else { members.join(", ") };
        return Err(format!(
            "it has none of the datasets {}; it holds {content}",
            names.join(", ")
        ));
    }
    for name in present {
        let subject = format!("`{name}`");
        let field = file
            .dataset(name)
            .map_err(|error| format!("{subject} is not a readable dataset: {}", cause(error)))?;
        check_real(&field, &subject)?;
        check_shape(&field.shape(), shape, &subject)?;
        check_filters(&field, &subject)?;
    }
    Ok(())
}

fn check_real(values: &Container, subject: &str) -> Checked<()> {
    use TypeDescriptor::{Compound, FixedAscii, FixedUnicode, VarLenAscii, VarLenUnicode};

    let datatype = values.dtype().map_err(cause)?;
    if datatype.conv_to::<f64>().is_some() {
        return Ok(());
    }
    let content = match datatype.to_descriptor() {
        Ok(Compound(_)) => "complex or compound values",
        Ok(FixedAscii(_) | FixedUnicode(_) | VarLenAscii | VarLenUnicode) => "text",
        _ => "values of another type",
    };
    Err(format!("{subject} must hold real numbers, but holds {content}"))
}

fn check_shape(found: &[usize], needed: [usize; 3], subject: &str) -> Checked<()> {
    if found == needed {
        return Ok(());
    }
    let hint = if found.iter().rev().eq(&needed) {
        "; it looks like (x, y, z) order, so write the transposed array"
    } else {
        ""
    };
    Err(format!(
        "{subject} has the shape {found:?}, but grid.points needs (z, y, x) = {needed:?}{hint}"
    ))
}

fn check_filters(field: &Dataset, subject: &str) -> Checked<()> {
    let Some(lacking) = field.filters().into_iter().find(|filter| !filter.is_available()) else {
        return Ok(());
    };
    let filter = match lacking.id() {
        LZF_FILTER => "lzf".into(),
        number => format!("number {number}"),
    };
    Err(format!(
        "{subject} is compressed with the filter {filter}, which this HDF5 library lacks; \
         write it with gzip or without compression"
    ))
}

/// Compares the box with the coordinates of one axis, where the file has them. They may start
/// anywhere, since a shift leaves a periodic field what it is.
fn check_spacing(file: &File, grid: &Grid, axis: usize) -> Checked<()> {
    let (name, points, size) = (AXIS_NAMES[axis], grid.points[axis], grid.size[axis]);
    // netCDF marks an axis that has no coordinates with a dataset that it never writes.
    let is_scale = |scale: &Dataset| scale.shape() == [points] && scale.storage_size() > 0;
    let scale = file.dataset(name).ok().filter(is_scale);
    let coordinates = scale.and_then(|scale| scale.read_raw::<f64>().ok());
    let Some(&[first, .., last]) = coordinates.as_deref() else {
        return Ok(());
    };
    // Allows for coordinates in single precision, and for a size typed to six digits.
    let tolerance = 1e-5 * size + 2.0 * f64::from(f32::EPSILON) * first.abs().max(last.abs());
    let stored_size = (last - first) * points as f64 / (points - 1) as f64;
    if (stored_size - size).abs() <= tolerance {
        return Ok(());
    }
    let hint = if (last - first - size).abs() <= tolerance {
        "; a periodic axis leaves out its end point (endpoint=False in numpy.linspace)"
    } else {
        ""
    };
    Err(format!(
        "the spacing of `{name}` gives a box of size {stored_size} along {name}, \
         but grid.size has {size}{hint}"
    ))
}

fn stored_time(file: &File) -> Checked<Option<f64>> {
    const SUBJECT: &str = "the attribute `time`";

    if !file.attr_names().map_err(cause)?.iter().any(|name| name == "time") {
        return Ok(None);
    }
    let attribute = file.attr("time").map_err(cause)?;
    check_real(&attribute, SUBJECT)?;
    match attribute.read_raw::<f64>().map_err(cause)?[..] {
        [time] if time.is_finite() => Ok(Some(time)),
        [time] => Err(format!("{SUBJECT} is {time}, which is not finite")),
        ref times => Err(format!("{SUBJECT} must be one number, but holds {}", times.len())),
    }
}

#[cfg(test)]
mod tests {
    use hdf5::H5Type;
    use hdf5::datatype::{ByteOrder, Datatype};
    use hdf5::types::VarLenUnicode;
    use ndarray::{Array1, s};
    use tempfile::NamedTempFile;

    use super::*;
    use crate::error::Kind;

    const GRID: Grid = Grid::periodic([8, 6, 5], [4.0, 3.0, 1.0], [0.0; 3]);
    const NAMES: [&str; 3] = ["u", "v", "w"];

    fn numbered() -> Array3<f64> {
        Array3::from_shape_fn((5, 6, 8), |(z, y, x)| (100 * z + 10 * y + x) as f64)
    }

    fn add<T: H5Type>(file: &File, name: &str, shape: &[usize]) -> Dataset {
        file.new_dataset::<T>().shape(shape).create(name).unwrap()
    }

    fn add_u(file: &File) {
        add::<f64>(file, "u", &[5, 6, 8]).write(&numbered()).unwrap();
    }

    fn opened(fill: impl FnOnce(&File)) -> Result<FieldFile> {
        let path = NamedTempFile::new().unwrap().into_temp_path();
        fill(&without_locks().create(&path).unwrap());
        FieldFile::open(&path, &GRID, &NAMES)
    }

    #[track_caller]
    fn assert_refused<T>(result: Result<T>, expected: &str) {
        let error = result.err().expect("the file should be refused");
        assert_eq!(error.kind, Kind::Input);
        assert!(error.to_string().contains(expected), "{error}");
    }

    #[test]
    fn reads_any_real_type_and_layout() {
        let fields = opened(|file| {
            let big_endian = Datatype::from_type::<f64>().unwrap();
            let big_endian = big_endian.with_byte_order(ByteOrder::BigEndian).unwrap();
            for (name, builder) in NAMES.into_iter().zip([
                file.new_dataset::<f32>().chunk((2, 4, 3)).deflate(4),
                file.new_dataset::<i16>(),
                file.new_dataset_builder().empty_as(big_endian),
            ]) {
                builder.shape((5, 6, 8)).create(name).unwrap().write(&numbered()).unwrap();
            }
        })
        .unwrap();
        for name in NAMES {
            assert_eq!(fields.read(name, 2..5).unwrap(), numbered().slice(s![.., 2..5, ..]));
        }
    }

    #[test]
    fn what_is_absent_is_zero_or_empty() {
        let fields = opened(add_u).unwrap();
        assert_eq!(fields.time(), None);
        assert_eq!(fields.read("w", 1..3).unwrap(), Array3::<f64>::zeros((5, 2, 8)));
        assert_eq!(fields.read("u", 6..6).unwrap().dim(), (5, 0, 8));
    }

    #[test]
    fn time_is_one_finite_number() {
        fn with_time<T: H5Type>(shape: &[usize], values: &[T]) -> Result<FieldFile> {
            opened(|file| {
                add_u(file);
                let time = file.new_attr::<T>().shape(shape).create("time").unwrap();
                time.write_raw(values).unwrap();
            })
        }
        assert_eq!(with_time(&[], &[3_i64]).unwrap().time(), Some(3.0));
        assert_eq!(with_time(&[1], &[2.5_f32]).unwrap().time(), Some(2.5));
        assert_refused(with_time(&[2], &[1.0, 2.0]), "`time` must be one number, but holds 2");
        assert_refused(with_time(&[], &[f64::NAN]), "`time` is NaN");
        assert_refused(with_time(&[], &[VarLenUnicode::new()]), "holds text");
    }

    #[test]
    fn refuses_what_is_no_hdf5_file() {
        let path = NamedTempFile::new().unwrap().into_temp_path();
        std::fs::write(&path, "u, v, w\n1, 2, 3\n").unwrap();
        assert_refused(FieldFile::open(&path, &GRID, &NAMES), "it is not an HDF5 file");
        assert_refused(
            FieldFile::open(&path.with_extension("absent.h5"), &GRID, &NAMES),
            "absent.h5 as the initial field: No such file or directory",
        );
    }

    #[test]
    fn refuses_wrong_names_shapes_and_types() {
        fn holding<T: H5Type>(name: &str, shape: &[usize]) -> Result<FieldFile> {
            opened(|file| drop(add::<T>(file, name, shape)))
        }
        #[derive(H5Type)]
        #[repr(C)]
        struct Complex {
            r: f64,
            i: f64,
        }
        assert_refused(holding::<f64>("U", &[5, 6, 8]), "datasets u, v, w; it holds U");
        assert_refused(
            holding::<f64>("v", &[5, 6]),
            "`v` has the shape [5, 6], but grid.points needs (z, y, x) = [5, 6, 8]",
        );
        assert_refused(holding::<f64>("u", &[8, 6, 5]), "looks like (x, y, z) order");
        assert_refused(holding::<Complex>("u", &[5, 6, 8]), "holds complex");
        assert_refused(holding::<VarLenUnicode>("u", &[5, 6, 8]), "holds text");
    }

    #[test]
    fn scales_must_show_the_same_box() {
        let with_y = |first: f32, spacing: f32| {
            opened(|file| {
                add_u(file);
                let y = Array1::from_shape_fn(6, |index| first + spacing * index as f32);
                add::<f32>(file, "y", &[6]).write(&y).unwrap();
            })
        };
        assert!(with_y(-1023.3, 0.5).is_ok());
        let unwritten_scale = opened(|file| {
            add_u(file);
            add::<f32>(file, "y", &[6]);
        });
        assert!(unwritten_scale.is_ok());
        assert_refused(with_y(0.0, 1.0), "size 6 along y, but grid.size has 3");
        assert_refused(with_y(0.0, 0.6), "endpoint=False");
    }

    #[test]
    fn a_value_that_is_not_finite_is_named_by_its_index_in_the_file() {
        let mut values = numbered();
        values[[1, 4, 7]] = f64::INFINITY;
        let fields = opened(|file| add::<f64>(file, "v", &[5, 6, 8]).write(&values).unwrap());
        assert_refused(
            fields.unwrap().read("v", 3..6),
            "`v` at index (z, y, x) = (1, 4, 7) is inf",
        );
    }
}
