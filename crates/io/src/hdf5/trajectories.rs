//! Our own trajectory files, as `docs/formats.md` specifies them.

use std::path::Path;

use pfnn_core::{Error, Provenance, Result};

use super::{Attribute, Dataset, Group, Hdf5File, check_version};
use crate::{
    Arrangement, Metadata, ReadOptions, Role,
    arrangement::Ids,
    axes,
    calendar::{self, Months},
    container::Container,
    output::{LAYER_NAMES, Output},
    raw::Raw,
};

const FORMAT_VERSION: u64 = 1;
const DATASET: &str = "trajectories";
/// The dataset with the time of each trajectory's first frame, unless those are all 0.
const START_TIMES: &str = "start_times";

pub(crate) fn write_ours(path: &Path, output: &Output) -> Result<()> {
    let (data, Arrangement { clock, metadata, ids, .. }) = (&output.layers[0], output.arrangement);
    let (layout, roles) = (data.layout(), axes::full(data.layout()));
    let axis_names =
        output.axis.iter().map(|(name, _)| name.to_string()).chain(roles.iter().map(Role::to_string));
    let by_axis = |value: fn(&pfnn_core::Axis) -> f64| {
        (!layout.grid.is_empty()).then(|| Attribute::Numbers(layout.grid.iter().map(value).collect()))
    };
    let provenance = data.provenance.as_ref();
    let attributes = [
        ("format_version", Some(Attribute::Integer(FORMAT_VERSION))),
        ("axes", Some(Attribute::Text(Vec::from_iter(axis_names).join(",")))),
        ("variables", Some(Attribute::Text(serde_json::Value::from(layout.variables.clone()).to_string()))),
        (
            "metadata",
            (*metadata != Metadata::default())
                .then(|| Attribute::Text(serde_json::json!(metadata).to_string())),
        ),
        ("ids", ids.as_ref().map(|ids| Attribute::Text(serde_json::json!(ids.labels).to_string()))),
        ("dt", data.dt.map(Attribute::Number)),
        ("periodic", by_axis(|axis| axis.periodic.into())),
        ("length", by_axis(|axis| axis.length.unwrap_or(0.0))),
        ("symmetry", by_axis(|axis| axis.symmetry.unwrap_or(0) as f64)),
        ("system", provenance.map(|origin| Attribute::Text(origin.system.clone()))),
        (
            "parameters",
            provenance.map(|origin| {
                Attribute::Text(serde_json::Value::from(origin.parameters.clone()).to_string())
            }),
        ),
        ("seed", provenance.and_then(|origin| origin.seed).map(Attribute::Integer)),
    ];
    let attributes =
        attributes.into_iter().filter_map(|(name, value)| Some((name.to_string(), value?))).collect();
    let mut root = Group::default();
    root.set("format_version", Attribute::Integer(FORMAT_VERSION));
    root.datasets.insert(DATASET.into(), Dataset { array: output.to_array(&roles)?, attributes });
    root.datasets.extend(output.axis.iter().map(|(name, keys)| (name.to_string(), keys.clone().into())));
    if let Some(clock) =
        clock.as_ref().filter(|clock| clock.calendar || clock.starts.iter().any(|&start| start != 0.0))
    {
        let mut starts = Dataset::from(clock.starts.clone());
        let unit = if clock.calendar { Some(calendar::UNITS) } else { clock.unit.as_deref() };
        starts.attributes.extend(unit.map(|unit| ("units".into(), unit.into())));
        for (name, value) in clock
            .months
            .iter()
            .flat_map(|months| [("months", months.count), ("month_ends", months.at_end.into())])
        {
            starts.attributes.insert(name.into(), Attribute::Integer(value.into()));
        }
        root.datasets.insert(START_TIMES.into(), starts);
    }
    root.write(path)
}

/// `None` if `file` is not one of ours, or `options` ask for another reading.
pub(crate) fn read_ours(file: &Hdf5File, options: &ReadOptions) -> Option<Result<Raw>> {
    let entry = |name: &str| file.entries().iter().find(|entry| entry.name == name);
    entry(DATASET).filter(|entry| entry.attributes.contains_key("format_version"))?;
    let is_wanted = options.axes.is_empty()
        && options.variable.as_ref().is_none_or(|name| name.trim_start_matches('/') == DATASET);
    is_wanted.then(|| {
        let starts = entry(START_TIMES).map(|_| file.reader.dataset(START_TIMES)).transpose()?;
        let mut raw = restore(file.reader.dataset(DATASET)?, starts)?;
        if !options.columns.is_empty() && options.columns != raw.data.layout().variables {
            let inputs = options.inputs.iter().filter(|name| !options.columns.contains(name));
            raw.data = raw.data.pick(&Vec::from_iter(options.columns.iter().chain(inputs)), 0)?;
            // Some of a system's variables are no longer that system.
            raw.data.provenance = None;
        }
        Ok(raw)
    })
}

fn restore(Dataset { mut array, attributes }: Dataset, start_times: Option<Dataset>) -> Result<Raw> {
    check_version(&attributes, FORMAT_VERSION)?;
    let damaged = |name: &str| Error::Data(format!("the attribute `{name}` is missing or damaged"));
    let text = |name: &str| attributes.get(name).and_then(Attribute::text).ok_or_else(|| damaged(name));
    let number = |name: &str, index: usize| {
        attributes.get(name)?.numbers().get(index).copied().filter(|&value| value > 0.0 && value.is_finite())
    };

    let mut names: Vec<_> = text("axes")?.split(',').collect();
    // The members of an ensemble are read as further trajectories.
    if LAYER_NAMES.contains(&names[0]) && array.shape.len() > 1 {
        names.remove(0);
        let layers = array.shape.remove(0);
        array.shape[0] *= layers;
    }
    let roles = names.into_iter().map(str::parse).collect::<Result<Vec<Role>>>()?;
    let data = axes::to_trajectories(array, &roles)?;
    let mut layout = data.layout().clone();
    layout.variables = serde_json::from_str(text("variables")?).map_err(|_| damaged("variables"))?;
    for (index, axis) in layout.grid.iter_mut().enumerate() {
        axis.periodic = number("periodic", index).is_some();
        axis.length = number("length", index);
        axis.symmetry = number("symmetry", index).map(|shift| shift.ceil() as usize);
    }
    let mut data = data.with_layout(layout)?;
    data.dt = number("dt", 0);
    if let Ok(system) = text("system") {
        let parameters = serde_json::from_str(text("parameters")?).map_err(|_| damaged("parameters"))?;
        let seed = attributes
            .get("seed")
            .and_then(|seed| if let Attribute::Integer(seed) = seed { Some(*seed) } else { None });
        data.provenance = Some(Provenance { system: system.into(), parameters, seed });
    }
    let mut arrangement = Arrangement::standard(&data);
    if let Ok(metadata) = text("metadata") {
        arrangement.metadata = serde_json::from_str(metadata).map_err(|_| damaged("metadata"))?;
    }
    let labels = text("ids").ok().and_then(|ids| serde_json::from_str::<Vec<String>>(ids).ok());
    arrangement.ids = labels
        .filter(|labels| labels.len() == data.count())
        .map(|labels| Ids { heading: "id".into(), labels });
    if let (Some(clock), Some(Dataset { array, attributes })) = (&mut arrangement.clock, start_times) {
        let unit = attributes.get("units").and_then(Attribute::text);
        let integer = |name: &str| attributes.get(name)?.numbers().pop().map(|value| value as u32);
        clock.starts = array.values.into_iter().cycle().take(data.count()).collect();
        clock.calendar = unit == Some(calendar::UNITS);
        clock.unit = unit.filter(|_| !clock.calendar).map(Into::into);
        clock.months =
            integer("months").map(|count| Months { count, at_end: integer("month_ends") == Some(1) });
    }
    let times = arrangement.clock.iter().zip(data.dt).flat_map(|(clock, dt)| {
        data.lengths()
            .enumerate()
            .map(move |(index, len)| (0..len).map(|frame| clock.at(index, frame, dt)).collect())
    });
    Ok(Raw { times: times.collect(), data, arrangement, dataset: Some(DATASET.into()) })
}
