//! What the axes of an array are, from the coordinates beside it.

use pfnn_core::{Error, Result};

use super::selection::{Selection, is_grid_name};
use crate::{
    Role, axes,
    entry::{Entry, Holds},
    time::is_time_name,
};

/// The roles of the axes that count, and their sizes.
type Axes = (Vec<Role>, Vec<usize>);

/// The user's `roles`, which may leave out the axes of size 1.
pub(super) fn given(roles: &[Role], shape: &[usize]) -> Result<Axes> {
    let long: Vec<_> = shape.iter().copied().filter(|&size| size != 1).collect();
    let shape = if roles.len() == long.len() { long } else { shape.to_vec() };
    axes::check(roles, &shape).map(|()| (roles.to_vec(), shape))
}

/// Whether a word of `name`, as in `member_id`, is one of the `words`.
fn has_word(name: &str, words: &[&str]) -> bool {
    name.split(['_', ' ']).any(|word| words.iter().any(|known| word.eq_ignore_ascii_case(known)))
}

/// The numeric coordinate of the dimension `name`.
fn coordinate<'a>(selection: &Selection<'a>, name: &str) -> Option<&'a Entry> {
    selection
        .entries
        .iter()
        .find(|entry| entry.base_name() == name && entry.is_axis() && entry.holds == Holds::Reals)
}

fn holds_trajectories(selection: &Selection, name: &str) -> bool {
    const WORDS: [&str; 11] = [
        "trajectory",
        "member",
        "members",
        "ens",
        "ensemble",
        "realization",
        "realisation",
        "run",
        "sample",
        "replicate",
        "quantile",
    ];
    has_word(name, &WORDS)
        || name.eq_ignore_ascii_case("number")
        || coordinate(selection, name).is_some_and(|entry| entry.text("standard_name") == Some("realization"))
}

/// Whether the dimension `name` has positions as its coordinate. If it `could_hold_trajectories`, mere numbers are
/// not enough for that.
fn has_positions(selection: &Selection, name: &str, could_hold_trajectories: bool) -> bool {
    const NUMBERED: [&str; 8] =
        ["variable", "channel", "component", "feature", "id", "mode", "site", "station"];
    const VERTICAL: [&str; 5] = ["depth", "height", "altitude", "level", "lev"];
    let is_declared =
        |entry: &Entry| ["units", "axis", "positive"].iter().any(|name| entry.attributes.contains_key(*name));
    coordinate(selection, name).is_some_and(|entry| {
        !has_word(name, &NUMBERED)
            && (!could_hold_trajectories || is_declared(entry) || has_word(name, &VERTICAL))
    })
}

/// The time axis of a cell of this `shape`: by name, by the number of `times`, or as the one `varying` among cells.
fn time_axis(
    selection: &Selection,
    entry: &Entry,
    (shape, varying): (&[usize], &[bool]),
    times: Option<usize>,
) -> Result<Option<usize>, &'static str> {
    let dimension = selection.time.and_then(|time| time.dimensions.first());
    let is_time = |name: &String| dimension.map_or_else(|| is_time_name(name), |dimension| dimension == name);
    if let Some(axis) = entry.dimensions.iter().position(is_time) {
        return Ok(Some(axis));
    }
    let fits = |&axis: &usize| match times {
        Some(times) => shape[axis] == times,
        None => varying.get(axis) == Some(&true),
    };
    match (&Vec::from_iter((0..shape.len()).filter(fits))[..], times) {
        (&[axis], _) => Ok(Some(axis)),
        ([], None) => Ok(None),
        ([], Some(_)) => Err("none of its axes is as long as the time coordinate"),
        _ => Err("several of its axes could be time"),
    }
}

pub(super) fn infer(
    selection: &Selection,
    entry: &Entry,
    cell: (&[usize], &[bool]),
    times: Option<usize>,
) -> Result<Axes> {
    let shape = cell.0;
    let unclear = |cause: &str| {
        let names =
            if entry.dimensions.is_empty() { String::new() } else { format!(" {:?}", entry.dimensions) };
        Error::Setting(format!(
            "`{}` has shape {shape:?}{names}, and {cause}; name them with option `axes`, such as time,x,y",
            entry.name
        ))
    };
    let Some(time) = time_axis(selection, entry, cell, times).map_err(unclear)? else {
        return match entry.dimensions.len() {
            3.. => Err(unclear("none of its axes is called time")),
            _ => Ok((axes::conventional(shape)?, shape.to_vec())),
        };
    };
    let kept: Vec<_> = (0..shape.len()).filter(|&axis| axis == time || shape[axis] != 1).collect();
    let has_coordinate = |axis: usize| {
        let fits = |other: &Entry| {
            is_grid_name(other.base_name()) && other.is_vector() && other.len() == shape[axis]
        };
        selection.entries.iter().any(fits)
    };
    // `X` stands for either axis of the grid, and `Variable` for an axis of which nothing is known.
    let role = |&axis: &usize| match entry.dimensions.get(axis) {
        _ if axis == time => Role::Time,
        Some(name) if holds_trajectories(selection, name) => Role::Trajectory,
        Some(name) if is_grid_name(name) => Role::X,
        None if has_coordinate(axis) => Role::X,
        _ if axis < time && kept.last() != Some(&time) => Role::Trajectory,
        _ => Role::Variable,
    };
    let mut roles: Vec<_> = kept.iter().map(role).collect();
    // A grid has two axes at most, so the levels above a map stay its variables.
    for (place, &axis) in kept.iter().enumerate().rev() {
        let is_open = |name: &&String| axis != time && !holds_trajectories(selection, name);
        let name = entry.dimensions.get(axis).filter(is_open);
        if name.is_some_and(|name| has_positions(selection, name, roles[place] == Role::Trajectory))
            && roles.iter().filter(|&&role| role == Role::X).count() < 2
        {
            roles[place] = Role::X;
        }
    }
    let is_plane = !entry.dimensions.is_empty() || roles.contains(&Role::Trajectory);
    if is_plane && roles.iter().filter(|&&role| role == Role::Variable).count() == 2 {
        roles.iter_mut().filter(|role| **role == Role::Variable).for_each(|role| *role = Role::X);
    }
    roles.iter_mut().filter(|role| **role == Role::X).skip(1).for_each(|role| *role = Role::Y);
    let shape: Vec<_> = kept.iter().map(|&axis| shape[axis]).collect();
    axes::check(&roles, &shape).map_err(|_| unclear("nothing tells its axes apart"))?;
    Ok((roles, shape))
}
