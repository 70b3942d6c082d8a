use std::{path::Path, sync::Arc};

use pfnn_core::{Dynamics, Result, Seed, settings::Overrides};
use pfnn_io::ReadOptions;
use pfnn_workflow::{Dataset, Denoised, Forecasting, ParameterSweep, Past, Registry, Swept, Trained};

use crate::{Data, Evaluation, Forecast, reporter::Reporter};

/// A trained model.
pub struct Model {
    pub(crate) trained: Trained,
    pub(crate) registry: Arc<Registry>,
    pub(crate) seed: Seed,
    pub(crate) reporter: Reporter,
}

impl Model {
    /// The name of its kind.
    pub fn name(&self) -> &str {
        &self.trained.file.model
    }

    /// Its settings, with the automatic ones as they were chosen.
    pub fn settings(&self) -> &Overrides {
        &self.trained.file.settings
    }

    /// The steps for which its forecasts beat climatology on the validation data, if that was measured.
    pub fn horizon(&self) -> Option<usize> {
        self.trained.file.calibration.as_ref().map(|calibration| calibration.horizon)
    }

    /// The sparse law that it has found, if it is an `equations` model and has found one.
    pub fn equations(&self) -> Option<pfnn_equations::Law> {
        self.trained.found_law()
    }

    /// Writes that law to a TOML file, which serves as a system. Fails if it has none.
    pub fn save_system(&self, path: impl AsRef<Path>) -> Result<()> {
        self.trained.save_system(path.as_ref())
    }

    /// What its training warned of.
    pub fn warnings(&self) -> &[String] {
        &self.trained.file.warnings
    }

    /// The model as something to step, for [`stats`](crate::stats) and [`eval`](crate::eval).
    pub fn dynamics(&self) -> &dyn Dynamics {
        &*self.trained.model
    }

    /// Writes it to a safetensors file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.trained.save(path.as_ref())
    }

    /// Reads a file to continue or to score on, as the training data was read.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Data> {
        let paths = [path.as_ref().into()];
        Data::surveyed(Dataset::open_for(&self.trained, &paths, &ReadOptions::default(), Dataset::MEMORY)?)
    }

    /// The `steps` frames that follow each trajectory of `data`. Fails if the forecast diverges.
    pub fn forecast(&self, data: &Data, steps: usize) -> Result<Forecast> {
        self.forecast_with(data, Forecasting::of(steps), None)
    }

    /// The same for each of so many `members`, whose spread was calibrated on the validation data.
    pub fn ensemble(&self, data: &Data, steps: usize, members: usize) -> Result<Forecast> {
        let request = Forecasting { members: Some(members), seed: self.seed, ..Forecasting::of(steps) };
        self.forecast_with(data, request, None)
    }

    /// Any forecast. A model that was trained with known inputs needs their coming values in `future_inputs`.
    pub fn forecast_with(
        &self,
        data: &Data,
        mut request: Forecasting,
        future_inputs: Option<&Data>,
    ) -> Result<Forecast> {
        let ((frames, arrangement), warnings) = self.reporter.follow(|progress| {
            let past = Past::new(&self.trained, &data.0, progress)?;
            if let Some(future) = future_inputs {
                request.inputs = past.inputs_from(&future.0.loaded)?;
            }
            Ok((past.forecast(&request)?, past.loaded.continuation()))
        })?;
        Ok(Forecast { frames, arrangement, is_ensemble: request.members.is_some(), warnings })
    }

    /// Follows its attractor while one of its inputs changes. That runs on the CPU, and without the guard.
    pub fn sweep(&self, request: &ParameterSweep) -> Result<Swept> {
        let file = self.trained.file.clone();
        let rollout = ParameterSweep::rollout_settings(&file, Overrides::new());
        let backend = pfnn_nn::Backend::cpu().cancelled_by(self.trained.cancel.clone());
        request.of_model(
            &Trained::restore(file, &self.registry, &rollout, &backend)?,
            &*self.reporter.0,
            &|_| {},
        )
    }

    /// The best estimate of the true values behind noisy `data`, with its gaps filled, and their uncertainty.
    pub fn denoise(&self, data: &Data) -> Result<Denoised> {
        Denoised::new(&self.trained, &data.0, &*self.reporter.0)
    }

    /// Scores it on `data` that it was not trained on, beside persistence and the noise floor.
    pub fn evaluate(&self, data: &Data) -> Result<Evaluation> {
        self.evaluate_with(data, Overrides::new())
    }

    /// The same with changes to the [`Protocol`](crate::eval::Protocol), such as its `horizon`.
    pub fn evaluate_with(&self, data: &Data, protocol: Overrides) -> Result<Evaluation> {
        let mut evaluation = pfnn_workflow::Evaluation::default();
        evaluation.protocol = protocol;
        let (results, warnings) = self
            .reporter
            .follow(|progress| evaluation.run(&self.registry, &self.trained, &data.0, progress))?;
        Ok(Evaluation { results, warnings })
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Model({} with {} parameters)", self.name(), self.trained.model.parameter_count())
    }
}
