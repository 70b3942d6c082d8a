//! Training a model, and what it can do.

use std::path::PathBuf;

use pfnn::{
    Cancel, Forecasting, Learning, Overrides, Registry, Result, Seed, TrainingRun, Trajectories,
    core::Start,
    learn::{Listener, ModelFile},
    nn::{Backend, Context},
    workflow::{Denoised, Evaluation, ExponentSearch, ParameterSweep, Past, Trained, read_model_file},
};
use pfnn_report::Figure;
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;

use crate::{
    analysis::{SweepRequest, scores},
    calls::{Call, as_steps, exception, request},
    data::{Frames, Source, tell_warnings},
};

/// A forecast of so many values is over in a moment.
const QUICK_VALUES: usize = 10_000;

/// A trained model.
#[pyclass(frozen, module = "pfnn._native")]
pub struct Model(pub Trained);

/// Where some work runs, and with which seed.
#[derive(Deserialize)]
pub struct Surroundings {
    seed: u64,
    device: String,
}

impl Surroundings {
    pub fn context<'a>(&self, cancel: &Cancel, progress: &'a Listener<'a>) -> Result<Context<'a>> {
        let backend = Backend::open(&self.device)?.cancelled_by(cancel.clone());
        Ok(Context { backend, progress, ..Context::quiet(Seed(self.seed)) })
    }
}

#[derive(Deserialize)]
struct Training {
    model: String,
    settings: Overrides,
    validation: f64,
    spacing: Option<usize>,
    seconds: Option<f64>,
    keep_outliers: bool,
    #[serde(flatten)]
    surroundings: Surroundings,
}

#[pyfunction]
pub fn train(source: Source, json: &str, listener: &Bound<PyAny>) -> PyResult<Model> {
    let Training { model, settings, validation, spacing, seconds, keep_outliers, surroundings } =
        request(json)?;
    let mut training = TrainingRun::from(Learning { model, settings, validation });
    training.spacing = spacing;
    training.seconds = seconds;
    training.keeps_outliers = keep_outliers;
    let cancel = &Cancel::default();
    Call { listener, cancel }.long(|hear| {
        let registry = &Registry::default();
        training.check(registry, false)?;
        let dataset = source.to_learn_from(true, hear)?;
        Ok(Model(training.run_files(registry, &dataset, &surroundings.context(cancel, hear)?)?.0))
    })
}

#[derive(Deserialize)]
struct Forecast {
    steps: usize,
    members: Option<usize>,
    seed: u64,
    cold: bool,
    hold: Vec<(String, f64)>,
    has_figure: bool,
}

#[derive(Deserialize)]
struct Exponents {
    settings: Overrides,
    seed: u64,
    hold: Vec<(String, f64)>,
}

impl Model {
    fn call<'a, 'py>(&'a self, listener: &'a Bound<'py, PyAny>) -> Call<'a, 'py> {
        Call { listener, cancel: &self.0.cancel }
    }

    /// The same with some `rollout` settings changed, on the CPU.
    fn changed(&self, rollout: &Overrides) -> Result<Option<Trained>> {
        let backend = Backend::cpu().cancelled_by(self.0.cancel.clone());
        let restore = || Trained::restore(self.0.file.clone(), &Registry::default(), rollout, &backend);
        (!rollout.is_empty()).then(restore).transpose()
    }

    fn restored(py: Python, file: impl FnOnce() -> Result<ModelFile> + Send, device: &str) -> PyResult<Self> {
        let restore =
            || Trained::restore(file()?, &Registry::default(), &Overrides::new(), &Backend::open(device)?);
        py.detach(restore).map(Self).map_err(|error| exception(py, error))
    }

    fn continued(
        &self,
        source: &Source,
        future: Option<&Source>,
        asked: &Forecast,
        hear: &Listener,
    ) -> Result<(Frames, Option<String>)> {
        let dataset = source.open_for(&self.0)?;
        let loaded = dataset.to_continue(&self.0);
        loaded.usable()?;
        tell_warnings(loaded, hear);
        let mut past = Past::new(&self.0, &dataset, hear)?;
        past.hold(&asked.hold)?;
        let inputs = match future {
            Some(future) => past.inputs_from(&future.open()?.loaded)?,
            None => past.held_inputs()?,
        };
        let start = if asked.cold { Start::Cold } else { Start::Warm };
        let forecast = past.forecast(&Forecasting {
            steps: asked.steps,
            start,
            members: asked.members,
            seed: Seed(asked.seed),
            inputs,
        })?;

        let draw = || -> Result<String> {
            let [median, low, high] = [0.5, 0.05, 0.95].map(|level| forecast.quantile(level));
            let (low, high, data) = (low?, high?, &past.matched.data);
            let band = asked.members.map(|_| ("5% to 95% of the members", [&low, &high]));
            Ok(Figure::of_forecast(data, &median?, band, &past.subject()).to_svg())
        };
        let figure = asked.has_figure.then(draw).transpose()?;
        Ok((Frames::new(&forecast.members, &past.loaded.continuation(), &past.loaded), figure))
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(py: Python, path: PathBuf, device: &str) -> PyResult<Self> {
        Self::restored(py, || read_model_file(&path), device)
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        Self::restored(py, || ModelFile::from_bytes(bytes), "cpu")
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        self.0.file.to_bytes().map_err(|error| exception(py, error))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(&path)).map_err(|error| exception(py, error))
    }

    fn facts(&self) -> String {
        let (file, layout) = (&self.0.file, self.0.model.layout());
        let law = self.0.law();
        json!({
            "name": file.model,
            "parameters": self.0.model.parameter_count(),
            "settings": file.settings,
            "variables": layout.outputs_and_inputs().0,
            "inputs": layout.outputs_and_inputs().1,
            "dt": self.0.model.dt(),
            "time_unit": file.time_unit,
            "frames_looked_at": Past::frames_looked_at(&self.0),
            // Its rows are then frames, whatever their values do.
            "reads_plain_tables": file.reading.get("time") == Some(&json!("none"))
                && file.reading.get("format") == Some(&json!("npy"))
                && !file.reading.contains_key("axes"),
            "horizon_steps": file.calibration.as_ref().map(|calibration| calibration.horizon),
            "law_text": law.as_ref().map(ToString::to_string),
            "law": law,
        })
        .to_string()
    }

    /// The frames, and their figure if it is asked for.
    fn forecast(
        &self,
        source: Source,
        future: Option<Source>,
        json: &str,
        listener: &Bound<PyAny>,
    ) -> PyResult<(Frames, Option<String>)> {
        let asked: Forecast = request(json)?;
        let frames = asked.steps.saturating_mul(asked.members.unwrap_or(1));
        let is_quick =
            source.is_at_hand() && frames.saturating_mul(self.0.model.layout().frame_len()) <= QUICK_VALUES;
        let work = |hear: &Listener| self.continued(&source, future.as_ref(), &asked, hear);
        if is_quick { self.call(listener).quick(work) } else { self.call(listener).long(work) }
    }

    /// The means and the deviations, as two members.
    fn denoise(&self, source: Source, listener: &Bound<PyAny>) -> PyResult<Frames> {
        self.call(listener).long(|hear| {
            let dataset = source.open_for(&self.0)?;
            let loaded = dataset.to_smooth();
            loaded.usable()?;
            tell_warnings(loaded, hear);
            let Denoised { means, deviations, .. } = Denoised::new(&self.0, &dataset, hear)?;
            let both: [Trajectories; 2] = [means, deviations];
            Ok(Frames::new(&both, &loaded.arrangement, loaded))
        })
    }

    fn evaluate(&self, source: Source, settings: &str, listener: &Bound<PyAny>) -> PyResult<String> {
        let settings = request(settings)?;
        self.call(listener).long(|hear| {
            let evaluation = Evaluation::new(settings, &self.0.file)?;
            let changed = self.changed(&evaluation.rollout)?;
            let trained = changed.as_ref().unwrap_or(&self.0);
            let dataset = source.open_for(trained)?;
            dataset.loaded.usable()?;
            tell_warnings(&dataset.loaded, hear);
            Ok(scores(&evaluation.run(&Registry::default(), trained, &dataset, hear)?).to_string())
        })
    }

    fn lyapunov(&self, source: Option<Source>, json: &str, listener: &Bound<PyAny>) -> PyResult<String> {
        let Exponents { settings, seed, hold } = request(json)?;
        self.call(listener).long(|hear| {
            let mut search = ExponentSearch::new(settings, Seed(seed))?;
            search.held = hold;
            let changed = self.changed(&search.subject_settings)?;
            let trained = changed.as_ref().unwrap_or(&self.0);
            let dataset = source.map(|source| source.open_for(trained)).transpose()?;
            let found = search.of_model(trained, dataset.map(|dataset| dataset.loaded.data.clone()), hear)?;
            let spectrum = found.spectrum;
            let found = json!({
                "exponents": spectrum.exponents,
                "standard_errors": spectrum.standard_errors,
                "kaplan_yorke": found.dimension,
            });
            Ok(found.to_string())
        })
    }

    fn sweep(&self, json: &str, listener: &Bound<PyAny>) -> PyResult<String> {
        let asked: SweepRequest = request(json)?;
        self.call(listener).long(|hear| {
            let changed =
                self.changed(&ParameterSweep::rollout_settings(&self.0.file, asked.settings.clone()))?;
            let swept = asked.sweep().of_model(changed.as_ref().unwrap_or(&self.0), hear, &as_steps(hear))?;
            Ok(asked.findings(&swept))
        })
    }
}
