//! What a file must be like, whatever its grid.

use hdf5::types::TypeDescriptor;
use hdf5::{Container, Dataset, File};

use crate::output::hdf::cause;

/// A result whose error does not name the file yet.
pub type Checked<T> = Result<T, String>;

/// The registered number of the filter that comes with h5py but not with HDF5.
const LZF_FILTER: i32 = 32000;

/// The shape that those of `names` share that the file holds.
pub fn common_shape(file: &File, names: &[&str]) -> Checked<[usize; 3]> {
    let mut present = names.iter().filter(|name| file.link_exists(name));
    let Some(first) = present.next() else {
        let members = file.member_names().map_err(cause)?;
        let content = if members.is_empty() { "nothing".into() } else { members.join(", ") };
        return Err(format!(
            "it has none of the datasets {}; it holds {content}",
            names.join(", ")
        ));
    };
    let shape = checked_shape(file, first)?;
    for name in present {
        let other = checked_shape(file, name)?;
        if other != shape {
            return Err(format!("`{name}` has the shape {other:?}, but `{first}` has {shape:?}"));
        }
    }
    Ok(shape)
}

fn checked_shape(file: &File, name: &str) -> Checked<[usize; 3]> {
    let subject = format!("`{name}`");
    let field = file
        .dataset(name)
        .map_err(|error| format!("{subject} is not a readable dataset: {}", cause(error)))?;
    check_real(&field, &subject)?;
    check_filters(&field, &subject)?;
    field.shape().try_into().map_err(|shape| {
        format!("{subject} has the shape {shape:?}, but needs three axes, (z, y, x)")
    })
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

pub fn stored_time(file: &File) -> Checked<Option<f64>> {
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
