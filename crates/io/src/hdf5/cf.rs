//! Writing NetCDF-4: an array for each variable, in the form of the file that the data came from.

use std::{collections::BTreeMap, io, ops::Range, path::Path};

use super::{
    Attribute, Attributes, library,
    names::START_TIMES,
    plan::{Contents, Folder, Planned},
    skeleton::{fill_times_as, grid_coordinate, grid_names, shared_clock, start_times, time_coordinate},
};
use crate::{
    Role,
    calendar::SECONDS_IN_A_DAY,
    outline::Outline,
    schema::{Coordinate, Dimension, Schema, Values},
};

/// The plan of such a file.
pub(crate) struct CfFile {
    /// With all that does not fit the data mended.
    schema: Schema,
    time_name: String,
}

/// `name` as NetCDF allows it.
fn legal(name: &str) -> String {
    let name = name.trim().replace(|letter: char| letter == '/' || letter.is_control(), "_");
    if name.starts_with(|letter: char| letter.is_alphanumeric() || letter == '_') {
        name
    } else {
        format!("_{name}")
    }
}

/// The schema of the source, if it describes the frames of `outline`.
fn source_schema(outline: &Outline) -> Option<Schema> {
    let layout = outline.like.layout();
    let mut schema = outline.arrangement.schema.clone()?;
    let size = |role| schema.dimensions.iter().find(|axis| axis.role == Some(role)).map(|axis| axis.size);
    let has_grid = [Role::X, Role::Y].into_iter().filter_map(size).eq(layout.grid_shape());
    match size(Role::Variable) {
        // A ring is read from an axis of variables.
        Some(size) if !has_grid => (layout.shape() == [size] && schema.arrays.len() == 1).then_some(())?,
        Some(size) => (size * schema.arrays.len() == layout.channels()).then_some(())?,
        None => {
            has_grid.then_some(())?;
            // Inputs are not written, and a complex array has become two.
            let declared = |name: &String| {
                let found = schema.arrays.iter().find(|(known, _)| known == name);
                found.cloned().unwrap_or_else(|| (legal(name), Attributes::new()))
            };
            schema.arrays = layout.variables.iter().map(declared).collect();
        }
    }
    Some(schema)
}

/// A schema for data that came without one.
fn own_schema(outline: &Outline) -> Schema {
    let layout = outline.like.layout();
    let clock = outline.arrangement.clock.as_ref();
    let time = clock.map_or("time".into(), |clock| legal(&clock.name));
    let mut dimensions = vec![Dimension { name: time, role: Some(Role::Time), size: 0 }];
    let mut coordinates = Vec::new();
    for (index, (role, axis)) in [Role::X, Role::Y].into_iter().zip(&layout.grid).enumerate() {
        let name = grid_names(outline).map_or(role.to_string(), |names| names[index].into());
        if let Some(Planned { contents: Contents::Numbers(values), .. }) = grid_coordinate(outline, index) {
            let values = Values::Numbers(values.into_owned().into());
            coordinates.push(Coordinate {
                name: name.clone(),
                dimensions: vec![name.clone()],
                attributes: Attributes::new(),
                values,
            });
        }
        dimensions.push(Dimension { name, role: Some(role), size: axis.points });
    }
    let array = |name: &String| {
        let unit = outline.arrangement.metadata.units.get(name);
        (legal(name), unit.map(|unit| ("units".into(), Attribute::Text(unit.clone()))).into_iter().collect())
    };
    let mut arrays: Vec<(String, Attributes)> = Vec::new();
    for (place, (name, attributes)) in layout.variables.iter().map(array).enumerate() {
        // A table may use one heading twice.
        let is_taken = arrays.iter().any(|(known, _)| *known == name);
        arrays.push((if is_taken { format!("{name}_{place}") } else { name }, attributes));
    }
    Schema { dimensions, arrays, time_attributes: Attributes::new(), date_units: None, coordinates }
}

/// Gives `schema` an axis for the trajectories of `outline`, where its own does not suit them.
fn fit_trajectories(schema: &mut Schema, outline: &Outline) {
    let size = outline.trajectories();
    match schema.dimensions.iter_mut().find(|axis| axis.role == Some(Role::Trajectory)) {
        Some(axis) if axis.size == size => {}
        Some(axis) => {
            axis.size = size;
            schema.coordinates.retain(|coordinate| !coordinate.dimensions.contains(&axis.name));
        }
        None if size == 1 => {}
        None => {
            let name = Role::Trajectory.to_string();
            if let Some(ids) = outline.arrangement.ids.as_ref().filter(|ids| ids.labels.len() == size) {
                let values = Values::Texts(ids.labels.clone());
                schema.coordinates.push(Coordinate {
                    name: name.clone(),
                    dimensions: vec![name.clone()],
                    attributes: Attributes::new(),
                    values,
                });
            }
            schema.dimensions.insert(0, Dimension { name, role: Some(Role::Trajectory), size });
        }
    }
}

/// Gives the time of `schema` the units that it is written in.
fn fit_time(schema: &mut Schema, outline: &Outline) {
    let is_declared = schema.time_attributes.contains_key("units");
    match shared_clock(outline) {
        Some(clock) if clock.calendar && schema.date_units.is_none() => {
            // A fraction of a day would be read back a few nanoseconds off.
            let is_whole = |days: f64| days.fract() == 0.0;
            let has_whole_days = clock.starts.iter().copied().all(is_whole)
                && (clock.stride.is_some() || outline.like.dt.is_none_or(is_whole));
            let (unit, per_day) = if has_whole_days { ("days", 1.0) } else { ("seconds", SECONDS_IN_A_DAY) };
            schema.date_units = Some((per_day, 0.0));
            schema
                .time_attributes
                .insert("units".into(), Attribute::Text(format!("{unit} since 1970-01-01")));
        }
        Some(_) if is_declared => {}
        _ => {
            schema.date_units = None;
            schema.time_attributes = time_coordinate(outline).attributes;
        }
    }
}

impl CfFile {
    pub fn new(outline: &Outline) -> Self {
        let mut schema = source_schema(outline).unwrap_or_else(|| own_schema(outline));
        fit_trajectories(&mut schema, outline);
        fit_time(&mut schema, outline);
        let time =
            schema.dimensions.iter().find(|axis| axis.role == Some(Role::Time)).map(|axis| axis.name.clone());
        let time_name =
            outline.arrangement.clock.as_ref().map(|clock| legal(&clock.name)).or(time).unwrap_or_default();
        Self { schema, time_name }
    }

    /// The axes of the frames, with one for the variables even if no array has it.
    pub fn roles(&self) -> Vec<Role> {
        let mut roles = Vec::from_iter(self.schema.dimensions.iter().filter_map(|axis| axis.role));
        roles.extend((!roles.contains(&Role::Variable)).then_some(Role::Variable));
        roles
    }

    fn dimension(&self, role: Role) -> Option<&Dimension> {
        self.schema.dimensions.iter().find(|axis| axis.role == Some(role))
    }

    fn coordinates(&self, outline: &Outline) -> Vec<(String, Planned<'static>)> {
        let planned = |Coordinate { name, dimensions, attributes, values }: &Coordinate| {
            let planned = match values {
                Values::Numbers(array) => {
                    Planned::new(array.shape.clone(), Contents::Numbers(array.values.clone().into()))
                }
                Values::Texts(texts) => Planned::texts(texts),
            };
            (
                name.clone(),
                Planned { dimensions: dimensions.clone(), attributes: attributes.clone(), ..planned },
            )
        };
        let mut coordinates = Vec::from_iter(self.schema.coordinates.iter().map(planned));
        let along = |role| Vec::from_iter(self.dimension(role).map(|axis| axis.name.clone()));
        if outline.like.dt.is_some() {
            let attributes = self.schema.time_attributes.clone();
            coordinates.push((
                self.time_name.clone(),
                Planned { attributes, dimensions: along(Role::Time), ..time_coordinate(outline) },
            ));
        }
        let starts = start_times(outline).filter(|_| shared_clock(outline).is_none());
        coordinates.extend(
            starts.map(|starts| {
                (START_TIMES.into(), Planned { dimensions: along(Role::Trajectory), ..starts })
            }),
        );
        coordinates
    }

    /// Writes the file with room for its frames and times.
    pub fn create(&self, path: &Path, outline: &Outline) -> io::Result<()> {
        let size =
            |axis: &Dimension| if axis.role == Some(Role::Time) { outline.frames(0) } else { axis.size };
        let mut axes =
            Vec::from_iter(self.schema.dimensions.iter().map(|axis| (axis.name.clone(), size(axis))));
        let mut named = self.coordinates(outline);
        if let Some((name, keys)) = &outline.axis {
            // The source may be an ensemble itself.
            let name = if axes.iter().any(|(known, _)| known == name) {
                format!("forecast_{name}")
            } else {
                name.to_string()
            };
            axes.insert(0, (name.clone(), keys.len()));
            named.push((name, Planned::vector(keys.clone())));
        }
        let (dimensions, shape): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let auxiliary = Vec::from_iter(
            named.iter().map(|(name, _)| name.clone()).filter(|name| !dimensions.contains(name)),
        );
        for (name, attributes) in &self.schema.arrays {
            let mut attributes = attributes.clone();
            attributes.extend(
                (!auxiliary.is_empty()).then(|| ("coordinates".into(), Attribute::Text(auxiliary.join(" ")))),
            );
            let array = Planned {
                attributes,
                dimensions: dimensions.clone(),
                ..Planned::new(shape.clone(), Contents::Reserved)
            };
            named.push((name.clone(), array));
        }
        let mut datasets = BTreeMap::new();
        for (name, planned) in named {
            if datasets.insert(name.clone(), planned).is_some() {
                return Err(io::Error::other(format!(
                    "two arrays would be called `{name}`; write .h5 or .csv"
                )));
            }
        }
        library::write(
            path,
            &Folder::new(Attributes::from([("Conventions".into(), "CF-1.8".into())]), datasets)?,
        )
    }

    /// Writes `slabs` of whole frames, whose axes are any layers and then the [`Self::roles`].
    pub fn fill(&self, path: &Path, slabs: &[(Vec<Range<usize>>, Vec<f64>)]) -> io::Result<()> {
        let roles = self.roles();
        let from_variables = roles.iter().rev().position(|&role| role == Role::Variable).unwrap_or(0) + 1;
        for (index, (name, _)) in self.schema.arrays.iter().enumerate() {
            let of_array = |(slab, values): &(Vec<Range<usize>>, Vec<f64>)| {
                // Each array has an equal part of the variables.
                let span: usize = slab[slab.len() - from_variables..].iter().map(Range::len).product();
                let own = span / self.schema.arrays.len();
                let values =
                    values.chunks_exact(span).flat_map(|all| &all[index * own..][..own]).copied().collect();

                let (layers, ranges) = slab.split_at(slab.len() - roles.len());
                let range = |axis: &Dimension| match roles.iter().position(|&role| Some(role) == axis.role) {
                    Some(place) if roles[place] != Role::Variable => ranges[place].clone(),
                    _ => 0..axis.size,
                };
                (layers.iter().cloned().chain(self.schema.dimensions.iter().map(range)).collect(), values)
            };
            library::fill(path, name, slabs.iter().map(of_array))?;
        }
        Ok(())
    }

    pub fn fill_times(&self, path: &Path, outline: &Outline) -> io::Result<()> {
        let stored = |time: f64| {
            let Some((per_day, epoch)) = self.schema.date_units else { return time };
            // Days hold a date to within a microsecond.
            let count = (time - epoch) * per_day;
            if (count - count.round()).abs() < 1e-6 * per_day / SECONDS_IN_A_DAY {
                count.round()
            } else {
                count
            }
        };
        fill_times_as(path, outline, &self.time_name, stored)
    }
}
