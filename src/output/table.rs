//! CSV files with a row for each scheduled step, such as `series.csv`.

use std::fs::{self, File, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Lease;
use crate::error::{OnFile, Result};

/// The step, and the values of the other columns.
type Row = (u64, Vec<f64>);

pub struct Table {
    lease: Lease,
    path: PathBuf,
    writer: csv::Writer<File>,
    /// How many of the earlier rows could not be read.
    pub damaged_rows: usize,
}

impl Table {
    /// Keeps the rows before `step`, from which the run goes on, and sets the others aside.
    /// `columns` follow `step`; one that the kept rows lack is NaN in them.
    ///
    /// The file is replaced, not cut, so an earlier owner that wakes up appends to nothing.
    pub fn continue_at(
        lease: &Lease,
        path: &Path,
        columns: &[String],
        step: u64,
        row_is_due: bool,
    ) -> Result<Self> {
        let old = Stored::read(path)?;
        let places: Vec<_> =
            columns.iter().map(|name| old.columns.iter().position(|own| own == name)).collect();
        let rearranged = |(step, values): &Row| {
            (*step, places.iter().map(|place| place.map_or(f64::NAN, |at| values[at])).collect())
        };
        let rows = || old.rows.iter().flatten();
        let kept: Vec<_> = rows().filter(|row| row.0 < step).map(rearranged).collect();
        let rewritten = rows().filter(|row| row.0 == step && row_is_due).count();
        let loses_columns = places.iter().flatten().count() < old.columns.len();
        let is_torn = whole_lines(&old.bytes).len() < old.bytes.len();
        if kept.len() + rewritten < old.rows.len() || loses_columns || is_torn {
            lease.keep_copy(path, &old.bytes)?;
        }
        let damaged_rows = old.rows.len() - rows().count();
        lease.write(path, encode(columns, &kept).cannot("write", path)?)?;
        let file = OpenOptions::new().append(true).open(path).cannot("open", path)?;
        // Having opened the file by name, make sure that it is not yet a successor's.
        lease.verify()?;
        Ok(Self { lease: lease.clone(), path: path.to_owned(), writer: writer(file), damaged_rows })
    }

    /// Sets aside the rows after `step`, of a table that the case no longer asks for.
    pub fn end_at(lease: &Lease, path: &Path, step: u64) -> Result<()> {
        let old = Stored::read(path)?;
        if old.rows.iter().flatten().any(|row| row.0 > step) {
            Self::continue_at(lease, path, &old.columns, step + 1, false)?;
        }
        Ok(())
    }

    pub fn append(&mut self, step: u64, values: &[f64]) -> Result<()> {
        self.verify()?;
        let written =
            self.writer.serialize((step, values)).and_then(|()| Ok(self.writer.flush()?));
        written.cannot("write", &self.path)
    }

    pub fn sync(&self) -> Result<()> {
        self.verify()?;
        self.writer.get_ref().sync_all().cannot("write", &self.path)
    }

    /// A file that has been removed or replaced would take rows without complaint, and lose them.
    fn verify(&self) -> Result<()> {
        self.lease.verify()?;
        let has_no_name = self.writer.get_ref().metadata().is_ok_and(|file| file.nlink() == 0);
        if has_no_name || matches!(self.path.try_exists(), Ok(false)) {
            return Err("it has been removed or replaced").cannot("write", &self.path);
        }
        Ok(())
    }
}

/// What earlier attempts have left. A file that does not exist holds nothing.
struct Stored {
    bytes: Vec<u8>,
    columns: Vec<String>,
    rows: Vec<csv::Result<Row>>,
}

impl Stored {
    fn read(path: &Path) -> Result<Self> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.cannot("read", path)?,
        };
        let mut reader = csv::Reader::from_reader(whole_lines(&bytes));
        let names = reader.byte_headers().into_iter().flatten().skip(1);
        let columns = names.map(|name| String::from_utf8_lossy(name).into()).collect();
        let rows = reader.into_records().map(|record| record?.deserialize(None)).collect();
        Ok(Self { bytes, columns, rows })
    }
}

fn writer<W: std::io::Write>(target: W) -> csv::Writer<W> {
    csv::WriterBuilder::new().has_headers(false).from_writer(target)
}

fn encode(columns: &[String], rows: &[Row]) -> csv::Result<Vec<u8>> {
    let mut writer = writer(Vec::new());
    writer.serialize(("step", columns))?;
    rows.iter().try_for_each(|row| writer.serialize(row))?;
    Ok(writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// Without a last line that has no end.
pub(super) fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)]
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::output::{RunDirectory, Vacancy};
    use crate::testing::damage;

    fn open(lease: &Lease, columns: [&str; 2], step: u64) -> Table {
        let columns = columns.map(String::from);
        Table::continue_at(lease, &lease.directory.series(), &columns, step, true).unwrap()
    }

    #[test]
    fn later_and_torn_rows_go_and_earlier_ones_keep_their_bits() {
        let root = tempfile::tempdir().unwrap();
        let directory = RunDirectory::new(root.path());
        let lease = Vacancy::find(&directory).unwrap().claim().unwrap();
        let append = |table: &mut Table, step: u64| {
            table.append(step, &[0.1 * step as f64, 1e-17 / step as f64]).unwrap();
        };
        let mut table = open(&lease, ["time", "small"], 0);
        (0..=3).for_each(|step| append(&mut table, step));
        let expected = fs::read(directory.series()).unwrap();
        append(&mut table, 4);
        table.writer.get_ref().write_all(b"1").unwrap();
        let whole = fs::read(directory.series()).unwrap();

        append(&mut open(&lease, ["time", "small"], 3), 3);
        assert!(table.append(5, &[0.0; 2]).unwrap_err().to_string().contains("replaced"));
        assert_eq!(fs::read(directory.series()).unwrap(), expected);
        assert_eq!(fs::read(root.path().join("superseded/attempt_1/series.csv")).unwrap(), whole);
    }

    #[test]
    fn no_number_of_a_damaged_table_is_lost() {
        let root = tempfile::tempdir().unwrap();
        let lease = Vacancy::find(&RunDirectory::new(root.path())).unwrap().claim().unwrap();
        let (path, copy) =
            (lease.directory.series(), root.path().join("superseded/attempt_1/series.csv"));
        let numbers = |bytes: &[u8]| -> Vec<f64> {
            let text = String::from_utf8_lossy(bytes);
            text.split([',', '\n']).filter_map(|cell| cell.parse().ok()).collect()
        };
        let sound = b"step,time,x\n0,0.0,1.5\n1,0.25,-2e-7\n2,0.5,3.25\n";
        for bytes in damage::of_bytes(sound, 60).chain([b"step,x,x\n0,1.0,2.0\n".into()]) {
            let _ = fs::remove_file(&copy);
            fs::write(&path, &bytes).unwrap();
            open(&lease, ["time", "x"], 3);
            let kept = numbers(&fs::read(&path).unwrap());
            let is_kept = numbers(&bytes).iter().all(|number| kept.contains(number));
            let is_copied = fs::read(&copy).is_ok_and(|copy| copy == bytes);
            assert!(is_kept || is_copied, "{:?}", String::from_utf8_lossy(&bytes));
        }
    }

    #[test]
    fn columns_are_matched_by_name_and_a_lost_one_is_set_aside() {
        let root = tempfile::tempdir().unwrap();
        let lease = Vacancy::find(&RunDirectory::new(root.path())).unwrap().claim().unwrap();
        open(&lease, ["kept", "lost"], 0).append(0, &[1.0, 2.0]).unwrap();
        open(&lease, ["new", "kept"], 1).append(1, &[3.0, 4.0]).unwrap();
        let text = |name| fs::read_to_string(root.path().join(name)).unwrap();
        assert_eq!(text("series.csv"), "step,new,kept\n0,NaN,1.0\n1,3.0,4.0\n");
        assert_eq!(text("superseded/attempt_1/series.csv"), "step,kept,lost\n0,1.0,2.0\n");
    }
}
