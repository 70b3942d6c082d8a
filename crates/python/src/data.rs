//! Data on its way in and out.

use std::{path::PathBuf, sync::Arc};

use pfnn::{
    Overrides, Progress, ReadSettings, Registry, Result, Seed, Trajectories,
    io::{Arrangement, Array, InMemory, Loaded, hdf5},
    learn::Listener,
    results::Subject,
    workflow::{Dataset, Trained},
};
use pfnn_report::Figure;
use pyo3::{buffer::PyBuffer, prelude::*, types::PyByteArray};
use serde::Deserialize;
use serde_json::json;

use crate::calls::{Call, exception, request, with_keywords};

/// Trajectories that have been read or simulated.
#[pyclass(frozen, module = "pfnn._native")]
pub struct Data(Arc<Dataset>);

/// A name, its dimensions, its attributes of text, and its values.
type Variable = (String, Vec<String>, Vec<(String, String)>, PyBuffer<f64>);

/// The forms in which Python hands data over.
#[derive(FromPyObject)]
pub enum Given<'py> {
    Read(Bound<'py, Data>),
    Arrays(Vec<PyBuffer<f64>>),
    Named(Vec<Vec<Variable>>),
    Files(Vec<PathBuf>),
}

enum Contents {
    Read(Arc<Dataset>),
    Memory(Vec<InMemory>),
    Files(Vec<PathBuf>),
}

/// Data that is ready to be read without Python.
pub struct Source {
    contents: Contents,
    reading: Reading,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reading {
    settings: ReadSettings,
    memory: Option<usize>,
    angles: Vec<(String, Option<f64>)>,
}

fn array(py: Python, buffer: &PyBuffer<f64>) -> PyResult<Array> {
    Ok(Array { shape: buffer.shape().into(), values: buffer.to_vec(py)? })
}

fn named(py: Python, variables: Vec<Variable>) -> PyResult<InMemory> {
    let dataset = |(name, dimensions, attributes, values): Variable| {
        let attributes =
            attributes.into_iter().map(|(key, text)| (key, hdf5::Attribute::Text(text))).collect();
        Ok((name, hdf5::Dataset { array: array(py, &values)?, attributes, dimensions }))
    };
    variables.into_iter().map(dataset).collect::<PyResult<_>>().map(InMemory::Named)
}

/// Python's pair of the data and the JSON of how it is read.
impl<'py> FromPyObject<'_, 'py> for Source {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let py = object.py();
        let (given, reading): (Given, String) = object.extract()?;
        let contents = match given {
            Given::Read(data) => Contents::Read(data.get().0.clone()),
            Given::Files(paths) => Contents::Files(paths),
            Given::Arrays(buffers) => Contents::Memory(
                buffers
                    .iter()
                    .map(|buffer| array(py, buffer).map(InMemory::Array))
                    .collect::<PyResult<_>>()?,
            ),
            Given::Named(all) => {
                Contents::Memory(all.into_iter().map(|one| named(py, one)).collect::<PyResult<_>>()?)
            }
        };
        Ok(Self { contents, reading: request(&reading)? })
    }
}

pub fn tell_warnings(loaded: &Loaded, hear: &Listener) {
    loaded.warnings.iter().for_each(|warning| hear(Progress::Warning(warning.clone())));
}

impl Source {
    fn memory(&self) -> usize {
        self.reading.memory.unwrap_or(Dataset::MEMORY)
    }

    /// Whether reading it takes no time to speak of.
    pub fn is_at_hand(&self) -> bool {
        !matches!(self.contents, Contents::Files(_))
    }

    /// As it is, with nothing checked.
    pub fn open(&self) -> Result<Dataset> {
        let settings = &self.reading.settings;
        match &self.contents {
            Contents::Read(dataset) => Ok(dataset.loaded.clone().into()),
            Contents::Memory(sources) => settings.read_memory(sources).map(Dataset::from),
            Contents::Files(paths) => Dataset::open_with(paths, settings, self.memory()),
        }
    }

    /// As the command reads it to learn from. Scattered gaps are kept if the work `has_filter`.
    pub fn to_learn_from(&self, has_filter: bool, hear: &Listener) -> Result<Dataset> {
        let mut dataset = self.open()?;
        if has_filter {
            dataset.keep_scattered_gaps();
        }
        dataset.survey()?;
        tell_warnings(&dataset.loaded, hear);
        self.reading.angles.iter().try_for_each(|(name, period)| dataset.add_angle(name, *period))?;
        Ok(dataset)
    }

    /// As the data of a model's training was read.
    pub fn open_for(&self, trained: &Trained) -> Result<Arc<Dataset>> {
        let settings = &self.reading.settings;
        match &self.contents {
            Contents::Read(dataset) => Ok(dataset.clone()),
            Contents::Memory(sources) => Dataset::in_memory_for(trained, sources, settings).map(Arc::new),
            Contents::Files(paths) => {
                Dataset::open_for_with(trained, paths, settings, self.memory()).map(Arc::new)
            }
        }
    }
}

/// Frames for Python, which `pfnn._frames.Frames` describes.
#[derive(IntoPyObject)]
pub struct Frames {
    /// For each member and each piece.
    values: Vec<Vec<Values>>,
    times: Option<Vec<Values>>,
    has_dates: bool,
    /// The trajectory of the input that each piece belongs to.
    origins: Vec<usize>,
    grid: Vec<usize>,
    variables: Vec<String>,
    axes: Vec<String>,
}

pub struct Values(pub Vec<f64>);

impl<'py> IntoPyObject<'py> for Values {
    type Target = PyByteArray;
    type Output = Bound<'py, PyByteArray>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        PyByteArray::new_with(py, size_of_val(&self.0[..]), |bytes| {
            bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(self.0)
                .for_each(|(bytes, value)| *bytes = value.to_ne_bytes());
            Ok(())
        })
    }
}

impl Frames {
    /// Of some `members` in this `arrangement`, whose pieces are those of `source`.
    pub fn new(members: &[Trajectories], arrangement: &Arrangement, source: &Loaded) -> Self {
        let (first, layout) = (&members[0], members[0].layout());
        let with_mask = |values: &Vec<f64>| {
            let mut values = values.clone();
            for frame in values.chunks_exact_mut(layout.frame_len()) {
                layout.masked.iter().for_each(|&place| frame[place] = f64::NAN);
            }
            Values(values)
        };
        let times = arrangement.clock.as_ref().zip(first.dt).map(|(clock, dt)| {
            let of_piece = |(piece, len)| Values((0..len).map(|frame| clock.at(piece, frame, dt)).collect());
            first.lengths().enumerate().map(of_piece).collect()
        });
        Self {
            values: members.iter().map(|member| member.series().iter().map(with_mask).collect()).collect(),
            times,
            has_dates: arrangement.clock.as_ref().is_some_and(|clock| clock.calendar),
            origins: (0..first.count())
                .map(|piece| source.origin(piece).map_or(piece, |origin| origin.0))
                .collect(),
            grid: layout.grid_shape(),
            variables: layout.variables.clone(),
            axes: arrangement.axes.iter().map(ToString::to_string).collect(),
        }
    }
}

#[pymethods]
impl Data {
    /// All its rows, with NaN in the gaps.
    fn frames(&self) -> Frames {
        let loaded = self.0.to_smooth();
        Frames::new(std::slice::from_ref(&loaded.data), &loaded.arrangement, loaded)
    }

    fn facts(&self) -> String {
        let loaded = &self.0.loaded;
        let decision = |decision: &pfnn::io::Decision| (decision.topic.to_string(), json!(decision.finding));
        json!({
            "dt": loaded.data.dt,
            "variables": loaded.data.layout().variables,
            "units": loaded.arrangement.metadata.units,
            "decisions": Overrides::from_iter(loaded.decisions.iter().map(decision)),
            "warnings": Vec::from_iter(loaded.warnings.iter().map(|warning| with_keywords(warning))),
        })
        .to_string()
    }

    fn figure(&self) -> String {
        let Loaded { data, arrangement, .. } = &self.0.loaded;
        Figure::of_data(data, &Subject::of(data, arrangement)).to_svg()
    }

    fn write(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let loaded = self.0.to_smooth();
        py.detach(|| pfnn::io::write(&path, &loaded.data, &loaded.arrangement))
            .map_err(|error| exception(py, error))
    }
}

/// Whether a column of this `name` is the time, as it would be in a file.
#[pyfunction]
pub fn is_time_name(name: &str) -> bool {
    pfnn::io::is_time_name(name)
}

/// Reads all of `source` into memory.
#[pyfunction]
pub fn read(source: Source, listener: &Bound<PyAny>) -> PyResult<Data> {
    Call { listener, cancel: &Default::default() }.long(|hear| {
        let dataset = match &source.contents {
            Contents::Files(paths) => source.reading.settings.read(paths)?.into(),
            _ => source.open()?,
        };
        tell_warnings(&dataset.loaded, hear);
        Ok(Data(Arc::new(dataset)))
    })
}

#[derive(Deserialize)]
struct Simulation {
    system: String,
    trajectories: usize,
    steps: usize,
    seed: u64,
    settings: Overrides,
}

#[pyfunction]
pub fn simulate(json: &str, listener: &Bound<PyAny>) -> PyResult<Data> {
    let Simulation { system, trajectories, steps, seed, settings } = request(json)?;
    let cancel = &pfnn::Cancel::default();
    Call { listener, cancel }.long(|_| {
        let mut built = Registry::default().system(&system, &settings)?;
        built.cancel = cancel.clone();
        let mut loaded = Loaded::from(built.simulate(trajectories, steps, Seed(seed))?);
        loaded.arrangement.axes.retain(|&role| trajectories > 1 || role != pfnn::io::Role::Trajectory);
        Ok(Data(Arc::new(loaded.into())))
    })
}
