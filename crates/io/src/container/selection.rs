//! Which arrays are the state, and which is the time.

use pfnn_core::{Error, Result, settings};

use crate::{ReadOptions, entry::Entry, time::is_time_name};

pub(crate) struct Selection<'a> {
    pub entries: &'a [Entry],
    /// Several are stacked as variables.
    pub state: Vec<&'a Entry>,
    pub time: Option<&'a Entry>,
    /// Whether option `columns` named the arrays.
    pub by_columns: bool,
}

pub(super) fn is_grid_name(name: &str) -> bool {
    ["x", "y", "z", "lat", "lon", "latitude", "longitude"].contains(&&*name.to_lowercase())
}

fn described(entries: &[Entry]) -> impl Iterator<Item = String> {
    entries.iter().map(|entry| format!("{} {:?}", entry.name, entry.shape))
}

fn named<'a>(entries: &'a [Entry], name: &str) -> Result<&'a Entry> {
    let found = entries.iter().find(|entry| entry.name == name.trim().trim_start_matches('/'));
    found.ok_or_else(|| settings::unknown("array", name, described(entries)))
}

fn is_time(entry: &Entry) -> bool {
    let is_axis = entry.dimensions == [entry.base_name()];
    let dated = is_axis && entry.text("units").is_some_and(|units| units.contains(" since "));
    entry.is_vector() && (is_time_name(entry.base_name()) || entry.text("axis") == Some("T") || dated)
}

/// Whether `entry` says where values lie, by the CF conventions or by its name.
fn is_coordinate(entry: &Entry, entries: &[Entry], time: Option<&Entry>) -> bool {
    let name = entry.base_name();
    let is_referred_to = |other: &Entry| {
        let lists = ["coordinates", "bounds"].into_iter().filter_map(|attribute| other.text(attribute));
        lists.flat_map(str::split_whitespace).any(|listed| listed == name)
    };
    // As long as the time, it is a coordinate only if the field has a second axis of that length.
    let needed = 1 + usize::from(time.is_some_and(|time| time.len() == entry.len()));
    let spans_a_field = |other: &Entry| {
        !other.is_vector() && other.shape.iter().filter(|&&size| size == entry.len()).count() >= needed
    };
    entry.dimensions == [name]
        || entries.iter().any(is_referred_to)
        || (is_grid_name(name) && entry.is_vector() && entries.iter().any(spans_a_field))
}

fn find_state<'a>(entries: &'a [Entry], time: Option<&Entry>) -> Result<Vec<&'a Entry>> {
    if let Some(ours) = entries.iter().find(|entry| entry.attributes.contains_key("format_version")) {
        return Ok(vec![ours]);
    }
    let mut arrays: Vec<_> = entries
        .iter()
        .filter(|entry| entry.len() > 1 && time.is_none_or(|time| time.name != entry.name))
        .filter(|entry| !is_coordinate(entry, entries, time))
        .collect();
    // Where axes have names, what lacks the time axis is a constant.
    let dimension = time.and_then(|time| time.dimensions.first());
    arrays.retain(|entry| dimension.is_none_or(|dimension| entry.dimensions.contains(dimension)));
    // Without names, two fields of one shape are as likely a state and its derivative as two variables.
    let stacks = |entry: &&Entry| {
        (&entry.shape, &entry.dimensions) == (&arrays[0].shape, &arrays[0].dimensions)
            && (dimension.is_some()
                || time.is_some_and(|time| entry.is_vector() && entry.len() == time.len()))
    };
    match arrays.len() {
        0 => Err(Error::Data("holds no array of real numbers besides coordinates".into())),
        1 => Ok(arrays),
        _ if arrays.iter().all(stacks) => Ok(arrays),
        _ => Err(Error::Setting(format!(
            "holds several arrays; pick one, or several to stack, with option `variable = A,B`: {}",
            Vec::from_iter(described(entries)).join(", ")
        ))),
    }
}

impl<'a> Selection<'a> {
    pub fn new(entries: &'a [Entry], options: &ReadOptions) -> Result<Self> {
        let mut time = match options.time.as_deref() {
            Some("none") => None,
            // A number is a column of the state's array.
            Some(name) if name.parse::<usize>().is_ok() => None,
            Some(name) => Some(named(entries, name)?),
            None => entries.iter().find(|entry| is_time(entry)),
        };
        let all = |names: &mut dyn Iterator<Item = &str>| names.map(|name| named(entries, name)).collect();
        let by_columns =
            options.variable.is_none() && options.columns.iter().any(|name| named(entries, name).is_ok());
        let mut state = match &options.variable {
            Some(names) => {
                named(entries, names).map(|entry| vec![entry]).or_else(|_| all(&mut names.split(',')))?
            }
            None if by_columns => all(&mut options.columns.iter().map(String::as_str))?,
            None => find_state(entries, time)?,
        };
        for input in options.inputs.iter().filter_map(|name| named(entries, name).ok()) {
            if state.iter().all(|entry| entry.name != input.name) {
                state.push(input);
            }
        }
        if options.time.is_none() {
            // Of several times, that in the state's own folder.
            let folder = |entry: &Entry| entry.name.rsplit_once('/').map(|(folder, _)| folder.to_string());
            time = entries.iter().find(|entry| is_time(entry) && folder(entry) == folder(state[0])).or(time);
        }
        Ok(Self { entries, time: time.filter(|time| time.name != state[0].name), state, by_columns })
    }
}
