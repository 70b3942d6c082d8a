//! What our own trajectory files call their parts.

use crate::entry::Entry;

pub(super) const FORMAT_VERSION: u64 = 1;
pub(super) const DATASET: &str = "trajectories";
/// The dataset with the time of each trajectory's first frame, unless those are all 0.
pub(super) const START_TIMES: &str = "start_times";
/// The attribute of those that says that a step is a working day.
pub(super) const WORKING_DAYS: &str = "working_days";
/// The attribute in place of `units` for times that are to stay numbers, though they count from a date.
pub(super) const PLAIN_UNITS: &str = "plain_units";

pub(super) fn is_ours(entry: &Entry) -> bool {
    entry.name == DATASET && entry.attributes.contains_key("format_version")
}
