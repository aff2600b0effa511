use hdf5::H5Type;
use hdf5::datatype::{ByteOrder, Datatype};
use hdf5::types::VarLenUnicode;
use ndarray::s;
use tempfile::NamedTempFile;

use super::*;
use crate::error::Kind;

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
    FieldFile::open(&path, &NAMES)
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
        assert_eq!(fields.read(name, 1..4, 2..5).unwrap(), numbered().slice(s![1..4, 2..5, ..]));
    }
}

#[test]
fn time_and_fields_may_be_absent() {
    let fields = opened(add_u).unwrap();
    assert_eq!((fields.time(), fields.has("u"), fields.has("w")), (None, true, false));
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
    assert_refused(FieldFile::open(&path, &NAMES), "it is not an HDF5 file");
    assert_refused(
        FieldFile::open(&path.with_extension("absent.h5"), &NAMES),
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
    assert_refused(holding::<f64>("v", &[5, 6]), "`v` has the shape [5, 6], but needs three axes");
    let unlike = opened(|file| {
        add_u(file);
        add::<f64>(file, "w", &[6, 6, 8]);
    });
    assert_refused(unlike, "`w` has the shape [6, 6, 8], but `u` has [5, 6, 8]");
    assert_refused(holding::<Complex>("u", &[5, 6, 8]), "holds complex");
    assert_refused(holding::<VarLenUnicode>("u", &[5, 6, 8]), "holds text");
}

#[test]
fn a_scale_counts_only_if_it_is_written_and_as_long_as_its_axis() {
    let fields = opened(|file| {
        add_u(file);
        add::<f32>(file, "x", &[8]);
        add::<i16>(file, "y", &[6]).write_raw(&[1, 2, 3, 4, 5, 6]).unwrap();
        add::<f64>(file, "z", &[2]).write_raw(&[0.0, 1.0]).unwrap();
    })
    .unwrap();
    let y = vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    assert_eq!([0, 1, 2].map(|axis| fields.coordinates(axis)), [None, Some(y), None]);
}

#[test]
fn a_value_that_is_not_finite_is_named_by_its_index_in_the_file() {
    let mut values = numbered();
    values[[1, 4, 7]] = f64::INFINITY;
    let fields = opened(|file| add::<f64>(file, "v", &[5, 6, 8]).write(&values).unwrap());
    assert_refused(
        fields.unwrap().read("v", 1..3, 3..6),
        "`v` at index (z, y, x) = (1, 4, 7) is inf",
    );
}
