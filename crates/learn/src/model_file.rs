use std::collections::{BTreeMap, HashMap};

use pfnn_assimilate::Filter;
use pfnn_core::{
    Error, Result,
    settings::{self, Overrides},
};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{ModelInfo, TrainingRange};

const FORMAT_VERSION: u32 = 1;
/// One metadata entry holds everything, because safetensors writes several in a random order.
const METADATA_KEY: &str = "pfnn";
/// What the names of the arrays of [`ModelFile::linear`] begin with.
const LINEAR_PREFIX: &str = "linear/";

/// The entries of a [`StoredArray`], row-major.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Values {
    /// `f32`.
    Single(Vec<f32>),
    /// `f64`.
    Double(Vec<f64>),
}

impl Values {
    fn as_bytes(&self) -> (Dtype, &[u8]) {
        // The HDF5 library already confines us to little-endian machines, which safetensors stores.
        match self {
            Self::Single(values) => (Dtype::F32, bytemuck::cast_slice(values)),
            Self::Double(values) => (Dtype::F64, bytemuck::cast_slice(values)),
        }
    }
}

/// A fitted array.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredArray {
    /// Its shape.
    pub shape: Vec<usize>,
    /// Its entries.
    pub values: Values,
}

/// How far a model's forecasts can be trusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Calibration {
    /// The steps for which a forecast was better than the mean frame.
    pub horizon: usize,
    /// The length of the validation forecasts. If `horizon` equals it, the true one is longer.
    pub lead: usize,
    /// For each variable, the deviation of the noise that an ensemble adds at each step, in the data's units.
    pub noise: Vec<f64>,
    /// The share of the validation values that lay in that ensemble's 90% band.
    pub coverage: f64,
    /// Each variable's RMS error after one step, in the data's units; empty in a file that lacks them.
    #[serde(default)]
    pub one_step_errors: Vec<f64>,
}

/// What stands between the data and a model that sees each [angle](pfnn_core::Layout::angles) as its cosine and its sine, or
/// that takes longer steps than the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Adapter {
    /// The frames of the data that one step of the model spans. Those between are interpolated.
    pub spacing: usize,
    /// The training data as its user has it.
    pub info: ModelInfo,
}

/// A model as it is stored: one safetensors file, which loads on any device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelFile {
    format_version: u32,
    /// The registered name of the kind of model.
    pub model: String,
    /// What it keeps of its training data.
    pub info: ModelInfo,
    /// Its settings, with the automatic ones as they were chosen.
    pub settings: Overrides,
    /// Whatever else it found in the data.
    pub findings: Overrides,
    /// The [`fingerprint`](pfnn_core::Trajectories::fingerprint) of the data it was made from.
    pub data_fingerprint: Option<u64>,
    /// What validation forecasts said of its errors, if they were made.
    #[serde(default)]
    pub calibration: Option<Calibration>,
    /// The units and coordinates of the file that it was made from.
    #[serde(default)]
    pub metadata: Overrides,
    /// The unit of its dt, if the file that it was made from gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_unit: Option<String>,
    /// The `format` of the file that it was made from, and the settings that it was read with; empty if unknown.
    #[serde(default, skip_serializing_if = "Overrides::is_empty")]
    pub reading: Overrides,
    /// What each variable did in the training data; empty in a file that lacks it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranges: Vec<TrainingRange>,
    /// The filter that its forecasts start from, if it was learned through noise or gaps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<Filter>,
    /// What stands between the model and the data, if it does not see that as it is. [`Self::info`] then describes
    /// what it sees; the calibration, the ranges and the filter are those of the data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adapter: Option<Adapter>,
    /// A linear model of the same data, to be judged against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub linear: Option<Box<ModelFile>>,
    /// What its training warned of; empty also in a file that lacks them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Its fitted arrays.
    #[serde(skip)]
    pub arrays: BTreeMap<String, StoredArray>,
}

/// The last field of the metadata, and its closing brace.
fn checksum_field(checksum: u32) -> String {
    format!(",\"crc32\":{checksum}}}")
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Data(format!("not a pfnn model file, or a damaged one ({cause})"))
}

impl ModelFile {
    /// A file without arrays or findings yet.
    pub fn new(model: &str, info: &ModelInfo, settings: &impl Serialize) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            model: model.into(),
            info: info.clone(),
            settings: settings::to_overrides(settings),
            findings: Overrides::new(),
            data_fingerprint: None,
            calibration: None,
            metadata: Overrides::new(),
            time_unit: None,
            ranges: Vec::new(),
            filter: None,
            adapter: None,
            linear: None,
            warnings: Vec::new(),
            reading: Overrides::new(),
            arrays: BTreeMap::new(),
        }
    }

    /// The training data as its user has it.
    pub fn data_info(&self) -> &ModelInfo {
        self.adapter.as_ref().map_or(&self.info, |adapter| &adapter.info)
    }

    /// The frames of the data that one step of the model spans.
    pub fn spacing(&self) -> usize {
        self.adapter.as_ref().map_or(1, |adapter| adapter.spacing)
    }

    /// Its arrays and those of its linear model, by the names that they are stored under.
    fn stored_arrays(&self) -> BTreeMap<String, &StoredArray> {
        let own = self.arrays.iter().map(|(name, array)| (name.clone(), array));
        let linear = self.linear.iter().flat_map(|linear| &linear.arrays);
        own.chain(linear.map(|(name, array)| (format!("{LINEAR_PREFIX}{name}"), array))).collect()
    }

    /// [`Self::settings`] as the type that wrote them, changed by `overrides`, which may name only the
    /// `changeable` ones.
    pub fn settings_as<T>(&self, overrides: &Overrides, changeable: &[&str]) -> Result<T>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        match overrides.keys().find(|name| !changeable.contains(&name.as_str())) {
            Some(name) if changeable.is_empty() => Err(Error::Setting(format!(
                "unknown setting `{name}`; a trained `{}` has none to change",
                self.model
            ))),
            Some(name) => Err(settings::unknown("roll-out setting", name, changeable)),
            None => settings::apply(settings::apply(T::default(), &self.settings)?, overrides),
        }
    }

    /// [`Self::findings`] as the type that wrote them.
    pub fn findings_as<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_value(self.findings.clone().into()).map_err(damaged)
    }

    /// The entries of the array `name`, which must be finite and have this `shape`.
    pub fn array(&self, name: &str, shape: &[usize]) -> Result<Vec<f64>> {
        let array = self
            .arrays
            .get(name)
            .ok_or_else(|| Error::Data(format!("the model lacks the array `{name}`")))?;
        let values: Vec<f64> = match &array.values {
            Values::Single(values) => values.iter().map(|&value| value.into()).collect(),
            Values::Double(values) => values.clone(),
        };
        if array.shape != shape || values.len() != shape.iter().product::<usize>() {
            return Err(Error::shape(
                &format!("the model's array `{name}`"),
                format!("{shape:?}"),
                format!("{:?}", array.shape),
            ));
        }
        if values.iter().any(|value| !value.is_finite()) {
            return Err(Error::Data(format!("the model's array `{name}` is not finite")));
        }
        Ok(values)
    }

    /// The file's contents.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let unwritable =
            |cause: &dyn std::fmt::Display| Error::Data(format!("cannot encode the model: {cause}"));
        let views = self.stored_arrays().into_iter().map(|(name, array)| {
            let (dtype, bytes) = array.values.as_bytes();
            TensorView::new(dtype, array.shape.clone(), bytes).map(|view| (name, view))
        });
        let views = views.collect::<Result<Vec<_>, _>>().map_err(|error| unwritable(&error))?;
        let metadata = serde_json::to_string(self).map_err(|error| unwritable(&error))?;
        let fields = metadata.strip_suffix('}').unwrap_or(&metadata);
        let metadata = format!("{fields}{}", checksum_field(self.checksum(fields)));
        safetensors::serialize(views, Some(HashMap::from([(METADATA_KEY.into(), metadata)])))
            .map_err(|error| unwritable(&error))
    }

    /// The CRC-32 of the metadata's other `fields`, and of each array's name, shape and bytes.
    fn checksum(&self, fields: &str) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(fields.as_bytes());
        for (name, array) in self.stored_arrays() {
            hasher.update(name.as_bytes());
            array.shape.iter().for_each(|&size| hasher.update(&(size as u64).to_le_bytes()));
            hasher.update(array.values.as_bytes().1);
        }
        hasher.finalize()
    }

    /// Reads a file's contents. Fails if they have a checksum and do not match it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
            crc32: Option<u32>,
        }
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let metadata = header.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let metadata = metadata.ok_or_else(|| damaged("safetensors without our metadata"))?;
        let Versioned { format_version, crc32 } = serde_json::from_str(metadata).map_err(damaged)?;
        if format_version > FORMAT_VERSION {
            return Err(Error::Data(format!(
                "model format {format_version} is newer than this pfnn reads ({FORMAT_VERSION}); upgrade pfnn"
            )));
        }
        let mut file: Self = serde_json::from_str(metadata).map_err(damaged)?;
        for (name, view) in SafeTensors::deserialize(bytes).map_err(damaged)?.tensors() {
            let values = match view.dtype() {
                Dtype::F32 => Values::Single(bytemuck::pod_collect_to_vec(view.data())),
                Dtype::F64 => Values::Double(bytemuck::pod_collect_to_vec(view.data())),
                other => return Err(damaged(format!("`{name}` has type {other:?}"))),
            };
            let array = StoredArray { shape: view.shape().to_vec(), values };
            match (&mut file.linear, name.strip_prefix(LINEAR_PREFIX)) {
                (Some(linear), Some(name)) => linear.arrays.insert(name.into(), array),
                _ => file.arrays.insert(name, array),
            };
        }
        if let Some(stated) = crc32 {
            let fields = metadata.strip_suffix(&checksum_field(stated));
            if fields.map(|fields| file.checksum(fields)) != Some(stated) {
                return Err(Error::Data("the model is damaged: it does not match its checksum".into()));
            }
        }
        for part in std::iter::once(&file).chain(file.linear.as_deref()) {
            part.info.check()?;
            part.data_info().check()?;
            part.filter.iter().try_for_each(|filter| filter.check(&part.data_info().layout))?;
        }
        Ok(file)
    }
}
