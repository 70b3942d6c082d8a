//! Files of named arrays: HDF5, NetCDF, MATLAB and npz. Each format only lists and loads; what the arrays
//! mean is decided here.

mod conventions;
mod roles;
mod selection;

use pfnn_core::{Error, Result};

use self::selection::Selection;
use crate::{
    Array, ReadOptions, Role,
    format::from_array,
    hdf5::{Attribute, Attributes},
    raw::Raw,
};

/// A named array of real numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    /// With `/` between folders.
    pub name: String,
    /// For a cell array, that of its first cell.
    pub shape: Vec<usize>,
    /// The axes' names, if the file has them.
    pub dimensions: Vec<String>,
    pub attributes: Attributes,
    /// If it holds integers: their bytes, and whether they have a sign.
    pub integers: Option<(usize, bool)>,
}

impl Entry {
    pub fn new(name: &str, shape: &[usize]) -> Self {
        Self { name: name.into(), shape: shape.into(), ..Self::default() }
    }

    pub fn base_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn text(&self, attribute: &str) -> Option<&str> {
        self.attributes.get(attribute)?.text()
    }

    /// Empty if it lacks the `attribute`.
    pub fn numbers(&self, attribute: &str) -> Vec<f64> {
        self.attributes.get(attribute).map(Attribute::numbers).unwrap_or_default()
    }

    /// Whether it is a vector, perhaps stored as a row or a column.
    fn is_vector(&self) -> bool {
        self.shape.len() == 1 || self.shape.iter().filter(|&&size| size > 1).count() == 1
    }

    fn len(&self) -> usize {
        self.shape.iter().fold(1, |len, &size| len.saturating_mul(size))
    }
}

pub(crate) trait Container {
    fn entries(&self) -> &[Entry];

    /// The values of `entry`: one array, or one for each cell of a cell array.
    fn load(&self, entry: &Entry) -> Result<Vec<Array>>;
}

/// Deflate packs at most this many bytes into one.
const MOST_COMPRESSION: u64 = 1032;

/// The number of values in an array of this `shape`, unless a file of `bytes` bytes cannot hold them.
pub(crate) fn checked_claim(name: &str, shape: &[usize], bytes: u64) -> Result<usize> {
    let count = pfnn_core::checked_values(&format!("`{name}`"), shape)?;
    if count as u64 > bytes.saturating_mul(MOST_COMPRESSION) {
        return Err(Error::Data(format!(
            "`{name}` claims shape {shape:?}, which is more than the file holds"
        )));
    }
    Ok(count)
}

pub(crate) fn read_only_array(container: &dyn Container) -> Result<Array> {
    let options = ReadOptions { time: Some("none".into()), ..ReadOptions::default() };
    match &Selection::new(container.entries(), &options)?.state[..] {
        [only] => Ok(conventions::unpacked(container, only)?.swap_remove(0)),
        _ => Err(Error::Data("holds several arrays, where one is needed".into())),
    }
}

pub(crate) fn read(container: &dyn Container, options: &ReadOptions) -> Result<Raw> {
    let selection = Selection::new(container.entries(), options)?;
    let time = selection.time.map(|entry| conventions::times(container, entry)).transpose()?;
    let columns = if selection.by_columns { Vec::new() } else { options.columns.clone() };
    let shared_dt = container.entries().iter().find(|entry| entry.name == "dt" && entry.len() == 1);
    let shared_dt = shared_dt
        .map(|entry| container.load(entry))
        .transpose()?
        .and_then(|cells| cells.first()?.values.first().copied());
    let read_entry = |&entry: &&Entry| {
        let cells = conventions::unpacked(container, entry)?;
        let varies = |(axis, size)| cells.iter().any(|cell| cell.shape.get(axis) != Some(size));
        let varying: Vec<_> = entry.shape.iter().enumerate().map(varies).collect();
        let read_cell = |(index, cell): (usize, &Array)| {
            let times = time.as_ref().map(|(_, times)| &times[index.min(times.len() - 1)][..]);
            let (axes, shape) = match &options.axes[..] {
                [] => roles::infer(&selection, entry, (&cell.shape, &varying), times.map(<[f64]>::len))?,
                given => roles::given(given, &cell.shape)?,
            };
            let time_name = if times.is_some() { Some("none".into()) } else { options.time.clone() };
            let options = ReadOptions { axes, time: time_name, columns: columns.clone(), ..options.clone() };
            let mut raw = from_array(Array { shape, values: cell.values.clone() }, &options)?;
            if let Some(((clock, _), times)) = time.as_ref().zip(times) {
                raw.set_shared_times(clock.clone(), times)?;
            }
            Ok(raw)
        };
        let mut cells = cells.iter().enumerate().map(read_cell);
        let first = cells.next().unwrap_or_else(|| Err(Error::Data(format!("`{}` is empty", entry.name))))?;
        let others = cells.map(|cell| first.admit(cell?)).collect::<Result<_>>()?;
        let mut raw = first.join(others)?;
        let dt = entry.numbers("dt").pop().or(shared_dt);
        raw.data.dt = dt.filter(|dt| dt.is_finite() && *dt > 0.0 && raw.arrangement.clock.is_none());
        raw.arrangement.metadata.coordinates =
            conventions::coordinates(container, entry, &raw.arrangement.axes)?;
        let is_unique =
            selection.state.iter().filter(|other| other.base_name() == entry.base_name()).count() == 1;
        raw.named(
            if is_unique { entry.base_name() } else { &entry.name },
            entry.text("units"),
            selection.state.len() > 1,
        )
    };
    let mut raw = Raw::stack(selection.state.iter().map(read_entry).collect::<Result<_>>()?)?;
    if selection.state.len() > 1 && !raw.arrangement.axes.contains(&Role::Variable) {
        raw.arrangement.axes.push(Role::Variable);
    }
    raw.dataset = Some(Vec::from_iter(selection.state.iter().map(|entry| &*entry.name)).join(","));
    Ok(raw)
}
