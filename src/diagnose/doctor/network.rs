//! The speed of the network for `check`, from a doctor's report.

use std::path::Path;

use super::report::Report;
use crate::error::{Error, Result};
use crate::output::notes::Notes;

/// The seconds a message, and the bytes a second that a rank sends while all do, from the
/// transposes on all ranks that a doctor timed: the smallest size and the largest fix a line.
pub fn measured_network(folder: &Path) -> Result<(f64, f64)> {
    let refuse = |problem| Error::input(format!("--doctor {}: {problem}", folder.display()));
    let report: Report = Notes::new(folder.into())
        .read()
        .ok_or_else(|| refuse("holds no report.json of virvel doctor"))?;
    let (ranks, [inbound, outbound]) = (report.hosts.len(), report.fields);
    let on_all = || {
        report.operations.iter().filter(|timed| {
            timed.trial.operation.transpose().is_some() && timed.trial.ranks == ranks
        })
    };
    let fastest = |bytes| {
        on_all()
            .filter(|timed| timed.trial.bytes == bytes)
            .map(|timed| timed.seconds)
            .fold(f64::INFINITY, f64::min)
    };
    let sizes = on_all().map(|timed| timed.trial.bytes);
    let ends = sizes
        .clone()
        .min()
        .zip(sizes.max())
        .filter(|(small, large)| fastest(*large) > fastest(*small));
    let (small, large) =
        ends.ok_or_else(|| refuse("it timed no transposes of two sizes on all its ranks"))?;
    let peers = (ranks - 1) as f64;
    let sent = (large - small) as f64 * peers * (inbound + outbound) as f64 / outbound as f64;
    Ok((fastest(small) / (2.0 * peers), sent / (fastest(large) - fastest(small))))
}
