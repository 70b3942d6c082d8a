//! Which arrays are the state, and which is the time.

use pfnn_core::{Error, Result, settings};

use crate::{
    ReadSettings,
    entry::{Entry, Holds},
    time::{is_calendar_name, is_time_name},
};

pub(crate) struct Selection<'a> {
    pub entries: &'a [Entry],
    /// Several are stacked as variables.
    pub state: Vec<&'a Entry>,
    pub time: Option<&'a Entry>,
    /// The arrays along the time that are no measurements, and that nothing declares as coordinates.
    pub left_out: Vec<&'a Entry>,
    /// Whether option `columns` named the arrays.
    pub by_columns: bool,
}

pub(super) fn is_grid_name(name: &str) -> bool {
    ["x", "y", "z", "lat", "lon", "latitude", "longitude"].contains(&&*name.to_lowercase())
}

fn described(entries: &[Entry]) -> impl Iterator<Item = String> {
    entries.iter().filter(|entry| entry.holds != Holds::Texts).map(|entry| match entry.holds {
        Holds::Unusable(reason) => format!("{} {:?} (which {reason})", entry.name, entry.shape),
        _ => format!("{} {:?}", entry.name, entry.shape),
    })
}

fn usable(entry: &Entry) -> Result<&Entry> {
    match entry.holds {
        Holds::Unusable(reason) => Err(Error::Data(format!("`{}` {reason}", entry.name))),
        Holds::Texts => Err(Error::Data(format!("`{}` holds text, where numbers are needed", entry.name))),
        Holds::Reals | Holds::Complex => Ok(entry),
    }
}

fn named<'a>(entries: &'a [Entry], name: &str) -> Result<&'a Entry> {
    let found = entries.iter().find(|entry| entry.name == name.trim().trim_start_matches('/'));
    usable(found.ok_or_else(|| settings::unknown("array", name, described(entries)))?)
}

/// How surely `entry` is the time, if it could be: a declaration counts for more than a name.
fn time_rank(entry: &Entry) -> Option<[bool; 3]> {
    let is_dated = entry.text("units").is_some_and(|units| units.contains(" since "));
    // A dimension scale has a name of its own.
    let is_declared = entry.text("axis") == Some("T")
        || ["standard_name", "NAME"].iter().any(|attribute| entry.text(attribute) == Some("time"));
    let is_called_so = is_time_name(entry.base_name()) || is_declared || (is_dated && entry.is_axis());
    let is_calendar_axis =
        entry.is_axis() && ["year", "month", "day"].contains(&&*entry.base_name().to_lowercase());
    let could_be = (is_called_so || is_calendar_axis) && entry.is_vector() && entry.holds == Holds::Reals;
    could_be.then_some([is_called_so, entry.is_axis(), is_dated || is_declared])
}

/// The first of the likeliest times among some `entries`.
fn find_time<'a>(entries: impl DoubleEndedIterator<Item = &'a Entry>) -> Option<&'a Entry> {
    entries.filter(|entry| time_rank(entry).is_some()).rev().max_by_key(|entry| time_rank(entry))
}

/// Whether an attribute of one of the `entries` that is among the `lists` names `entry`.
fn is_referred_to(entry: &Entry, entries: &[Entry], lists: &[&str]) -> bool {
    let lists = entries.iter().flat_map(|other| lists.iter().filter_map(|attribute| other.text(attribute)));
    lists.flat_map(str::split_whitespace).any(|listed| listed == entry.base_name())
}

/// Whether `entry` only accompanies the measurements, as a quality flag, a date or a count of steps does.
fn is_accessory(entry: &Entry, entries: &[Entry]) -> bool {
    let name = entry.base_name().to_lowercase();
    let is_clock = (is_time_name(&name) && !["t", "tt"].contains(&&*name))
        || is_calendar_name(&name)
        || ["datesec", "step", "iteration"].contains(&&*name)
        || entry
            .text("units")
            .is_some_and(|units| units.contains(" since ") || units.to_lowercase().contains("yyyy"));
    (is_clock && entry.is_vector())
        || ["flag_values", "flag_masks", "flag_meanings"]
            .iter()
            .any(|name| entry.attributes.contains_key(*name))
        || is_referred_to(entry, entries, &["ancillary_variables"])
}

/// Whether `entry` says where values lie, by the CF conventions or by its name.
fn is_coordinate(entry: &Entry, entries: &[Entry], time: Option<&Entry>) -> bool {
    let name = entry.base_name();
    // As long as the time, it is a coordinate only if the field has a second axis of that length.
    let needed = 1 + usize::from(time.is_some_and(|time| time.len() == entry.len()));
    let spans_a_field = |other: &Entry| {
        !other.is_vector() && other.shape.iter().filter(|&&size| size == entry.len()).count() >= needed
    };
    entry.is_axis()
        || is_referred_to(entry, entries, &["coordinates", "bounds", "climatology"])
        || (is_grid_name(name) && entry.is_vector() && entries.iter().any(spans_a_field))
}

/// The arrays of the state, and those that are [accessories](is_accessory) of it.
fn find_state<'a>(entries: &'a [Entry], time: Option<&Entry>) -> Result<[Vec<&'a Entry>; 2]> {
    if let Some(ours) = entries.iter().find(|entry| entry.attributes.contains_key("format_version")) {
        return Ok([vec![ours], Vec::new()]);
    }
    let mut arrays: Vec<_> = entries
        .iter()
        .filter(|entry| entry.len() > 1 && time.is_none_or(|time| time.name != entry.name))
        .filter(|entry| entry.holds != Holds::Texts && !is_coordinate(entry, entries, time))
        .collect();
    // Where axes have names, what lacks the time axis is a constant.
    let named_so = || entries.iter().flat_map(|entry| &entry.dimensions).find(|name| is_time_name(name));
    let dimension = time.map_or_else(named_so, |time| time.dimensions.first());
    let may_change = |entry: &Entry, dimension: &String| match entry.dimensions.is_empty() {
        true => time.is_some_and(|time| entry.shape.contains(&time.len())),
        false => entry.dimensions.contains(dimension),
    };
    arrays.retain(|entry| dimension.is_none_or(|dimension| may_change(entry, dimension)));
    let (mut accessories, measured): (Vec<_>, Vec<_>) =
        arrays.iter().partition(|entry| is_accessory(entry, entries));
    if measured.is_empty() {
        accessories.clear();
    } else {
        arrays = measured;
    }
    // A small table of settings is no rival of the state, but a large array must not be passed over.
    let is_usable = |entry: &Entry| usable(entry).is_ok();
    let largest = arrays.iter().filter(|entry| is_usable(entry)).map(|entry| entry.len()).max().unwrap_or(0);
    arrays.retain(|entry| is_usable(entry) || entry.len() >= largest);
    // Without names, two fields of one shape are as likely a state and its derivative as two variables.
    let stacks = |entry: &&Entry| {
        (&entry.shape, &entry.dimensions) == (&arrays[0].shape, &arrays[0].dimensions)
            && (dimension.is_some()
                || time.is_some_and(|time| entry.is_vector() && entry.len() == time.len()))
    };
    match arrays.len() {
        0 => Err(Error::Data("holds no array of numbers besides coordinates".into())),
        1 => usable(arrays[0]).map(|_| [arrays, accessories]),
        _ if arrays.iter().all(|entry| stacks(entry) && is_usable(entry)) => Ok([arrays, accessories]),
        _ => {
            let may_hold_time = time.is_none() && arrays.iter().any(|entry| entry.is_vector());
            Err(Error::Setting(format!(
                "holds several arrays; pick one, or several to stack, with option `variable = A,B`: {}{}",
                Vec::from_iter(described(entries)).join(", "),
                if may_hold_time { "; if one is the time, name it with option `time`" } else { "" }
            )))
        }
    }
}

impl<'a> Selection<'a> {
    pub fn new(entries: &'a [Entry], options: &ReadSettings) -> Result<Self> {
        let mut time = match options.time.as_deref() {
            Some("none") => None,
            // A number is a column of the state's array.
            Some(name) if name.parse::<usize>().is_ok() => None,
            Some(name) => Some(named(entries, name)?),
            None => find_time(entries.iter()),
        };
        let all = |names: &mut dyn Iterator<Item = &str>| names.map(|name| named(entries, name)).collect();
        let by_columns =
            options.variable.is_none() && options.columns.iter().any(|name| named(entries, name).is_ok());
        let mut left_out = Vec::new();
        let mut state = match &options.variable {
            Some(names) => {
                named(entries, names).map(|entry| vec![entry]).or_else(|_| all(&mut names.split(',')))?
            }
            None if by_columns => all(&mut options.columns.iter().map(String::as_str))?,
            None => {
                let [mut state, accessories] = find_state(entries, time)?;
                let kept;
                (kept, left_out) = accessories
                    .into_iter()
                    .partition::<Vec<_>, _>(|entry| options.makes_variable(&entry.name));
                state.extend(kept);
                state
            }
        };
        for input in options.inputs.iter().filter_map(|name| named(entries, name).ok()) {
            if state.iter().all(|entry| entry.name != input.name) {
                state.push(input);
            }
        }
        if options.time.is_none() {
            // Of several times, that in the state's own folder.
            time = find_time(entries.iter().filter(|entry| entry.folder() == state[0].folder())).or(time);
        }
        Ok(Self {
            entries,
            time: time.filter(|time| time.name != state[0].name),
            state,
            left_out,
            by_columns,
        })
    }
}
