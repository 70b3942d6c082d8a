use std::{fmt, str::FromStr};

use pfnn_core::{Axis, Error, Layout, Result, Trajectories, settings};
use serde::{Deserialize, Serialize};

use crate::Array;

/// What an axis of an array stands for. They are declared in the order in which we hold them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// Independent series.
    Trajectory,
    /// Frames.
    Time,
    /// The grid's first axis.
    X,
    /// The grid's second axis.
    Y,
    /// Variables, or a grid's channels.
    Variable,
}

const NAMES: [(&str, Role); 5] = [
    ("trajectory", Role::Trajectory),
    ("time", Role::Time),
    ("x", Role::X),
    ("y", Role::Y),
    ("variable", Role::Variable),
];

impl FromStr for Role {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        found
            .map(|&(_, role)| role)
            .ok_or_else(|| settings::unknown("axis", name, NAMES.map(|(name, _)| name)))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(NAMES[*self as usize].0)
    }
}

/// The axes of an array of this `shape` that does not name them.
pub(crate) fn conventional(shape: &[usize]) -> Result<Vec<Role>> {
    use Role::*;
    Ok(match shape.len() {
        1 => vec![Time],
        2 => vec![Time, Variable],
        3 => vec![Trajectory, Time, Variable],
        4 => vec![Trajectory, Time, X, Y],
        _ => {
            return Err(Error::shape(
                "array",
                "1 to 4 axes, or option `axes` to name them",
                format!("{shape:?}"),
            ));
        }
    })
}

/// The axes of frames of `layout`, after those of trajectory and time.
pub(crate) fn full(layout: &Layout) -> Vec<Role> {
    let grid = [Role::X, Role::Y].into_iter().take(layout.grid.len());
    let roles = [Role::Trajectory, Role::Time].into_iter().chain(grid).chain([Role::Variable]);
    roles.take(2 + layout.shape().len()).collect()
}

/// The positions in `roles` of its axes in our order.
pub(crate) fn sorting(roles: &[Role]) -> Vec<usize> {
    let mut order: Vec<_> = (0..roles.len()).collect();
    order.sort_by_key(|&index| roles[index]);
    order
}

/// Fails unless `roles` can name the axes of an array of this `shape`.
pub(crate) fn check(roles: &[Role], shape: &[usize]) -> Result<()> {
    if roles.len() != shape.len() {
        return Err(Error::Setting(format!(
            "option `axes` names {} axes, but the array has shape {shape:?}",
            roles.len()
        )));
    }
    if !roles.contains(&Role::Time)
        || roles.iter().any(|role| roles.iter().filter(|&other| other == role).count() > 1)
    {
        return Err(Error::Setting("option `axes` must name `time`, and no axis twice".into()));
    }
    Ok(())
}

/// `array`, whose axes are `roles`, with unnamed variables and a grid that is not periodic.
pub(crate) fn to_trajectories(array: Array, roles: &[Role]) -> Result<Trajectories> {
    check(roles, &array.shape)?;
    if array.values.is_empty() {
        return Err(Error::Data(format!("the array of shape {:?} is empty", array.shape)));
    }
    let size = |role| roles.iter().position(|&other| other == role).map(|axis| array.shape[axis]);
    let grid =
        [Role::X, Role::Y].into_iter().filter_map(size).map(|points| Axis::new(points, false)).collect();
    let layout = Layout::unnamed(grid, size(Role::Variable).unwrap_or(1));
    let len = array.values.len() / size(Role::Trajectory).unwrap_or(1);
    Trajectories::new(
        layout,
        array.permuted(&sorting(roles)).values.chunks(len).map(<[f64]>::to_vec).collect(),
        None,
    )
}
