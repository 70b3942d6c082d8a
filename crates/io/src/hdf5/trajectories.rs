//! Our own trajectory files, as `docs/formats.md` specifies them.

use std::path::Path;

use pfnn_core::{Error, Provenance, Result, Trajectories};

use super::{Attribute, Attributes, Dataset, Group, check_version};
use crate::{Arrangement, Clock, Loaded, Role, axes};

const FORMAT_VERSION: u64 = 1;
pub(super) const DATASET: &str = "trajectories";

pub(crate) fn write_trajectories(path: &Path, data: &Trajectories, clock: Option<&Clock>) -> Result<()> {
    let (layout, roles) = (data.layout(), axes::full(data.layout()));
    let by_axis = |value: fn(&pfnn_core::Axis) -> f64| {
        (!layout.grid.is_empty()).then(|| Attribute::Numbers(layout.grid.iter().map(value).collect()))
    };
    let provenance = data.provenance.as_ref();
    let attributes = [
        ("format_version", Some(Attribute::Integer(FORMAT_VERSION))),
        ("axes", Some(Attribute::Text(roles.iter().map(Role::to_string).collect::<Vec<_>>().join(",")))),
        ("variables", Some(Attribute::Text(serde_json::Value::from(layout.variables.clone()).to_string()))),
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
    root.datasets.insert(DATASET.into(), Dataset { array: axes::to_array(data, &roles)?, attributes });
    if let Some(clock) = clock.filter(|clock| clock.starts.iter().any(|&start| start != 0.0)) {
        let mut starts = Dataset::from(clock.starts.clone());
        starts.attributes.extend(clock.calendar.then(|| ("units".into(), "days since 1970-01-01".into())));
        root.datasets.insert(START_TIMES.into(), starts);
    }
    root.write(path)
}

/// The dataset with the time of each trajectory's first frame, unless those are all 0.
pub(super) const START_TIMES: &str = "start_times";

/// Whether a dataset with these attributes is one of ours.
pub(super) fn is_ours(attributes: &Attributes) -> bool {
    attributes.contains_key("format_version")
}

pub(super) fn restore(
    Dataset { array, attributes }: Dataset,
    start_times: Option<Dataset>,
) -> Result<Loaded> {
    check_version(&attributes, FORMAT_VERSION)?;
    let damaged = |name: &str| Error::Data(format!("the attribute `{name}` is missing or damaged"));
    let text = |name: &str| attributes.get(name).and_then(Attribute::text).ok_or_else(|| damaged(name));
    let number = |name: &str, index: usize| {
        attributes.get(name)?.numbers().get(index).copied().filter(|&value| value > 0.0 && value.is_finite())
    };

    let roles = text("axes")?.split(',').map(str::parse).collect::<Result<Vec<Role>>>()?;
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
    if let (Some(clock), Some(starts)) = (&mut arrangement.clock, start_times) {
        (clock.calendar, clock.starts) = (starts.attributes.contains_key("units"), starts.array.values);
    }
    let mut loaded = Loaded::new(data, roles);
    loaded.arrangement = arrangement;
    Ok(loaded)
}
