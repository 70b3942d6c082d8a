//! Reading our own trajectory files, as `docs/formats.md` specifies them.

use pfnn_core::{Error, Provenance, Result, Trajectories};

use super::{
    Attribute, Hdf5File, check_version,
    names::{DATASET, FORMAT_VERSION, PLAIN_UNITS, START_TIMES, WORKING_DAYS, is_ours},
};
use crate::{
    Arrangement, Array, ReadSettings, Role,
    arrangement::Ids,
    axes,
    calendar::{self, Months, Stride},
    container::Container,
    entry::Entry,
    outline::LAYER_NAMES,
    raw::Raw,
    repair::Piece,
    slab,
};

fn damaged(name: &str) -> Error {
    Error::Data(format!("the attribute `{name}` is missing or damaged"))
}

/// What one of our files says about its frames.
pub(crate) struct Ours {
    entry: Entry,
    /// The axes, less that of any layers. The members of an ensemble are read as further trajectories.
    roles: Vec<Role>,
    shape: Vec<usize>,
    start_times: Option<(Entry, Vec<f64>)>,
}

impl Ours {
    /// `None` if `file` is not one of ours, or `options` ask for another reading.
    pub fn find(file: &Hdf5File, options: &ReadSettings) -> Result<Option<Self>> {
        let is_wanted = options.axes.is_empty()
            && options.variable.as_ref().is_none_or(|name| name.trim_start_matches('/') == DATASET);
        let Some(entry) = file.entries().iter().find(|entry| is_wanted && is_ours(entry)) else {
            return Ok(None);
        };
        check_version(&entry.attributes, FORMAT_VERSION)?;
        let mut names: Vec<_> = entry.text("axes").ok_or_else(|| damaged("axes"))?.split(',').collect();
        let mut shape = entry.shape.clone();
        if LAYER_NAMES.contains(&names[0]) && shape.len() > 1 {
            names.remove(0);
            let layers = shape.remove(0);
            shape[0] = shape[0].saturating_mul(layers);
        }
        let roles = names.into_iter().map(str::parse).collect::<Result<Vec<Role>>>()?;
        axes::check(&roles, &shape)?;
        let start_times = match file.entries().iter().find(|entry| entry.name == START_TIMES) {
            Some(starts) => Some((starts.clone(), file.reader.array(START_TIMES)?.values)),
            None => None,
        };
        Ok(Some(Self { entry: entry.clone(), roles, shape, start_times }))
    }

    pub fn read(&self, file: &Hdf5File, options: &ReadSettings) -> Result<Raw> {
        let array = Array { shape: self.shape.clone(), values: file.reader.array(DATASET)?.values };
        let data = axes::to_trajectories(array, &self.roles)?;
        let whole = Vec::from_iter(
            data.lengths().enumerate().map(|(trajectory, len)| Piece { trajectory, frames: 0..len }),
        );
        self.restore(data, &whole, whole.len(), options)
    }

    /// Whether the axes are in the order that we write, which [`Self::extent`] and [`Self::read_pieces`] need.
    pub fn has_pieces(&self, file: &Hdf5File) -> Result<bool> {
        Ok(file.has_slabs(&self.entry)? && self.roles.starts_with(&[Role::Trajectory, Role::Time]))
    }

    /// The trajectories, the frames of each, and the values in a frame.
    pub fn extent(&self) -> [usize; 3] {
        [self.shape[0], self.shape[1], self.shape[2..].iter().product()]
    }

    pub fn read_pieces(&self, file: &Hdf5File, options: &ReadSettings, pieces: &[Piece]) -> Result<Raw> {
        let layer_axes = self.entry.shape.len() - self.shape.len();
        let in_a_layer = self.entry.shape[layer_axes];
        let read = |Piece { trajectory, frames }: &Piece| {
            let (layer, index) = (trajectory / in_a_layer, trajectory % in_a_layer);
            let mut slab = vec![layer..layer + 1, index..index + 1, frames.clone()];
            slab.extend(self.shape[2..].iter().map(|&size| 0..size));
            let values = file.load_slab(&self.entry, &slab[1 - layer_axes..])?;
            let data = axes::to_trajectories(Array { shape: slab::shape(&slab[1..]), values }, &self.roles)?;
            Ok(Raw::new(data, Vec::new()))
        };
        self.restore(Raw::join_all(pieces.iter().map(read))?.data, pieces, self.shape[0], options)
    }

    /// `data` with the layout, dt and provenance that the attributes give.
    fn described(&self, data: Trajectories) -> Result<Trajectories> {
        let text = |name: &str| self.entry.text(name).ok_or_else(|| damaged(name));
        let number = |name: &str, index: usize| {
            self.entry.numbers(name).get(index).copied().filter(|&value| value > 0.0 && value.is_finite())
        };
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
            let seed = self
                .entry
                .attributes
                .get("seed")
                .and_then(|seed| if let Attribute::Integer(seed) = seed { Some(*seed) } else { None });
            data.provenance = Some(Provenance { system: system.into(), parameters, seed });
        }
        Ok(data)
    }

    /// How the file's `count` trajectories are set out.
    fn arrangement(&self, data: &Trajectories, count: usize) -> Result<Arrangement> {
        let mut arrangement = Arrangement::standard(data);
        if let Some(metadata) = self.entry.text("metadata") {
            arrangement.metadata = serde_json::from_str(metadata).map_err(|_| damaged("metadata"))?;
        }
        let labels = self.entry.text("ids").and_then(|ids| serde_json::from_str::<Vec<String>>(ids).ok());
        arrangement.ids =
            labels.filter(|labels| labels.len() == count).map(|labels| Ids { heading: "id".into(), labels });
        if let (Some(clock), Some((entry, starts))) = (&mut arrangement.clock, &self.start_times) {
            let integer = |name: &str| entry.numbers(name).pop().map(|value| value as u32);
            clock.starts = starts.clone();
            clock.calendar = entry.text("units") == Some(calendar::UNITS);
            clock.unit =
                entry.text("units").or(entry.text(PLAIN_UNITS)).filter(|_| !clock.calendar).map(Into::into);
            let months =
                integer("months").map(|count| Months { count, at_end: integer("month_ends") == Some(1) });
            clock.stride = months.map(Stride::Months).or(integer(WORKING_DAYS).map(|_| Stride::WorkingDay));
        }
        Ok(arrangement)
    }

    /// Gives `data`, which holds these `pieces` of the file's `count` trajectories, its meaning.
    fn restore(
        &self,
        data: Trajectories,
        pieces: &[Piece],
        count: usize,
        options: &ReadSettings,
    ) -> Result<Raw> {
        let mut data = self.described(data)?;
        let mut arrangement = self.arrangement(&data, count)?;
        if let Some(ids) = &mut arrangement.ids {
            ids.labels = pieces.iter().map(|piece| ids.labels[piece.trajectory].clone()).collect();
        }
        let times = arrangement.clock.iter().zip(data.dt).flat_map(|(clock, dt)| {
            pieces.iter().map(move |Piece { trajectory, frames }| {
                // All layers share the start times.
                let index = trajectory % clock.starts.len().max(1);
                frames.clone().map(|frame| clock.at(index, frame, dt)).collect()
            })
        });
        let times = times.collect();
        if !options.columns.is_empty() && options.columns != data.layout().variables {
            let inputs = options.inputs.iter().filter(|name| !options.columns.contains(name));
            data = data.pick(&Vec::from_iter(options.columns.iter().chain(inputs)), 0)?;
            // Some of a system's variables are no longer that system.
            data.provenance = None;
        }
        Ok(Raw { times, data, arrangement, dataset: Some(DATASET.into()), notes: Default::default() })
    }
}
