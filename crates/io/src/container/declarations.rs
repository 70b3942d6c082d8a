//! Gathering the [`Schema`] of a file.

use pfnn_core::Result;

use super::{Container, conventions, selection::Selection};
use crate::{
    Role,
    attributes::Attributes,
    complex::Part,
    entry::{Entry, Holds},
    schema::{Coordinate, Dimension, Schema, Values},
};

/// Attributes that describe how values are stored, which values there are, or arrays that are not carried over.
const NOT_CARRIED: [&str; 19] = [
    "CLASS",
    "NAME",
    "actual_range",
    "add_offset",
    "ancillary_variables",
    "bounds",
    "cell_measures",
    "climatology",
    "coordinates",
    "dt",
    "format_version",
    "formula_terms",
    "grid_mapping",
    "missing_value",
    "scale_factor",
    "unpacked_valid_range",
    "valid_max",
    "valid_min",
    "valid_range",
];

fn carried(entry: &Entry) -> Attributes {
    let mut attributes = entry.attributes.clone();
    attributes.retain(|name, _| !name.starts_with('_') && !NOT_CARRIED.contains(&&**name));
    attributes
}

/// The dimensions of `entry`, whose axes have these `roles`, apart from some with a single point.
fn dimensions(entry: &Entry, time: Option<&Entry>, roles: &[Role]) -> Option<Vec<Dimension>> {
    let has_all = roles.len() == entry.shape.len();
    let mut roles = roles.iter().copied();
    let mut dimensions = Vec::new();
    for (name, &size) in entry.dimensions.iter().zip(&entry.shape) {
        let has_role = has_all || size != 1 || time.is_some_and(|time| time.dimensions.contains(name));
        let role = if has_role { Some(roles.next()?) } else { None };
        dimensions.push(Dimension {
            name: name.clone(),
            role,
            size: if role == Some(Role::Time) { 0 } else { size },
        });
    }
    roles.next().is_none().then_some(dimensions)
}

/// None unless the file names the dimensions of its state, which have these `roles`.
pub(super) fn schema(
    container: &dyn Container,
    selection: &Selection,
    roles: &[Role],
) -> Result<Option<Schema>> {
    let (first, time) = (selection.state[0], selection.time);
    let Some(dimensions) = dimensions(first, time, roles) else { return Ok(None) };
    let is_constant =
        |name: &String| dimensions.iter().any(|known| known.name == *name && known.role != Some(Role::Time));
    let listed = Vec::from_iter(
        selection.state.iter().filter_map(|entry| entry.text("coordinates")).flat_map(str::split_whitespace),
    );
    let is_coordinate = |entry: &&Entry| {
        (entry.is_axis() || listed.contains(&entry.base_name()))
            && entry.folder() == first.folder()
            && entry.dimensions.len() == entry.shape.len()
            && entry.dimensions.iter().all(is_constant)
    };
    let mut coordinates = Vec::new();
    for entry in container.entries().iter().filter(is_coordinate) {
        let values = match entry.holds {
            Holds::Reals => conventions::unpacked(container, entry, Part::Real)?.pop().map(Values::Numbers),
            Holds::Texts if entry.shape.len() == 1 => container.load_texts(entry).map(Values::Texts),
            _ => None,
        };
        let (name, dimensions) = (entry.base_name().into(), entry.dimensions.clone());
        coordinates.extend(values.map(|values| Coordinate {
            name,
            dimensions,
            attributes: carried(entry),
            values,
        }));
    }
    Ok(Some(Schema {
        dimensions,
        arrays: selection.state.iter().map(|entry| (entry.base_name().into(), carried(entry))).collect(),
        time_attributes: time.map(carried).unwrap_or_default(),
        date_units: time.and_then(conventions::date_units),
        coordinates,
    }))
}
