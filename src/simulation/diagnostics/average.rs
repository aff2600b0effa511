//! The running time average of the profiles, by the trapezoidal rule over its samples.

use super::moments::blend;
use super::profiles::Level;
use crate::case::{Case, Schedule};
use crate::layout::Z;
use crate::output::Log;
use crate::physics::{Clock, Ledger};

pub const ENTRY: &str = "average";

/// `from` and `until`, as finite numbers.
type Window = [f64; 2];

pub struct Average {
    window: Window,
    pub first_time: f64,
    pub last_time: f64,
    pub samples: u64,
    /// Its moments are about the mean over space and time.
    pub profile: Vec<Level>,
    last_sample: Vec<Level>,
}

fn window(schedule: &Schedule) -> Window {
    [schedule.from.unwrap_or(f64::MIN), schedule.until.unwrap_or(f64::MAX)]
}

/// The last step takes no sample of its own, so that an extended run averages like one made in one go.
pub fn window_if_due(case: &Case, clock: &Clock) -> Option<Window> {
    let schedule = case.output.average.as_ref()?;
    let is_due = schedule.is_due(clock) || (clock.step == 0 && schedule.covers(clock.time));
    is_due.then(|| window(schedule))
}

impl Average {
    /// What earlier steps have summed, if it is still the case's average.
    pub fn restore(case: &Case, ledger: &Ledger, log: &mut Log) -> Option<Self> {
        let schedule = case.output.average.as_ref()?;
        let (&[from, until, first_time, last_time, samples], levels) =
            ledger.get(ENTRY)?.split_first_chunk()?;
        if [from, until] != window(schedule) {
            log.line("the window of [average] has changed, so the averages start again");
            return None;
        }
        let levels: &[Level] = levels.as_chunks().0;
        let heights = case.grid.shape()[Z];
        if levels.len() != 2 * heights {
            log.line("warning: the stored averages do not fit the grid, so they start again");
            return None;
        }
        let (profile, last_sample) = levels.split_at(heights);
        Some(Self {
            window: [from, until],
            first_time,
            last_time,
            samples: samples as u64,
            profile: profile.into(),
            last_sample: last_sample.into(),
        })
    }

    pub fn entry(&self) -> Vec<f64> {
        let span = [self.first_time, self.last_time, self.samples as f64];
        [&self.window, &span[..], self.profile.as_flattened(), self.last_sample.as_flattened()]
            .concat()
    }

    pub fn with_sample(earlier: Option<Self>, window: Window, time: f64, sample: &[Level]) -> Self {
        let latest = Self {
            window,
            first_time: time,
            last_time: time,
            samples: 1,
            profile: sample.into(),
            last_sample: sample.into(),
        };
        let Some(Self { first_time, last_time, samples, mut profile, last_sample, .. }) = earlier
        else {
            return latest;
        };
        // Each end of the new interval stands for half of it.
        let (span, half) = (last_time - first_time, (time - last_time) / 2.0);
        for ((level, before), now) in profile.iter_mut().zip(&last_sample).zip(sample) {
            blend(level, before, half / (span + half));
            blend(level, now, half / (span + 2.0 * half));
        }
        Self { first_time, samples: samples.saturating_add(1), profile, ..latest }
    }
}
