//! Showing any model the data in the form that is easiest to learn, while its users keep theirs.

mod angles;
mod spaced;

use std::borrow::Cow;

use pfnn_core::{Dynamics, Error, Layout, Precision, Result, States, Trajectories, settings};

use self::spaced::Spaced;
use crate::{Abilities, Adapter, Eigenvalues, Model, ModelFile, ModelInfo};

impl Adapter {
    /// The greatest [`Self::spacing`].
    pub const WIDEST: usize = 1024;

    /// `data` as a model with this `spacing` sees it. Each trajectory gives one for each of the first `phases` frames
    /// at which it can begin.
    pub fn shown(data: &Trajectories, spacing: usize, phases: usize) -> Result<Cow<'_, Trajectories>> {
        settings::within("spacing", spacing, 1..=Self::WIDEST)?;
        let layout = data.layout();
        if spacing == 1 && layout.angles.is_empty() {
            return Ok(Cow::Borrowed(data));
        }
        let mut series = Vec::new();
        for values in data.series() {
            let frames = values.chunks_exact(data.frame_len());
            for phase in 0..phases.min(frames.len()) {
                let kept: Vec<_> = frames.clone().skip(phase).step_by(spacing).flatten().copied().collect();
                series.push(angles::unfold(layout, &kept));
            }
        }
        let dt = data.dt.map(|dt| dt * spacing as f64);
        Trajectories::new(angles::unfolded(layout)?, series, dt).map(Cow::Owned)
    }

    /// A `model` of what was [shown](Self::shown) of `train`, as one of `train` itself.
    pub fn fitted(model: Box<dyn Model>, train: &Trajectories, spacing: usize) -> Result<Box<dyn Model>> {
        if spacing == 1 && train.layout().angles.is_empty() {
            return Ok(model);
        }
        let info = ModelInfo::checked(train, spaced::history(model.history(), spacing))?;
        Self { spacing, info }.around(model)
    }

    /// `model` behind this adapter. Fails if the two do not fit together.
    pub fn around(self, model: Box<dyn Model>) -> Result<Box<dyn Model>> {
        settings::within("spacing", self.spacing, 1..=Self::WIDEST)?;
        self.info.check()?;
        let shape = angles::unfolded(&self.info.layout)?.shape();
        if shape != model.layout().shape() {
            return Err(Error::shape(
                "the model's frame",
                format!("{shape:?}"),
                format!("{:?}", model.layout().shape()),
            ));
        }
        Ok(Box::new(Adapted { spaced: Spaced::new(model, self.spacing)?, adapter: self }))
    }
}

struct Adapted {
    adapter: Adapter,
    spaced: Spaced,
}

impl Dynamics for Adapted {
    fn layout(&self) -> &Layout {
        &self.adapter.info.layout
    }

    fn dt(&self) -> Option<f64> {
        self.adapter.info.dt
    }

    fn state_len(&self) -> usize {
        self.spaced.state_len()
    }

    fn history(&self) -> usize {
        self.spaced.history()
    }

    fn precision(&self) -> Precision {
        self.spaced.model.precision()
    }

    fn values_per_call(&self) -> usize {
        self.spaced.model.values_per_call()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        self.spaced.lift(&angles::unfold(self.layout(), history))
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        let Some(frames) = frames else { return self.spaced.advance(states, steps, None) };
        let mut unfolded = angles::unfold(self.layout(), frames);
        self.spaced.advance(states, steps, Some(&mut unfolded))?;
        frames.copy_from_slice(&angles::fold(self.layout(), &unfolded));
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        Ok(angles::fold(self.layout(), &self.spaced.observe(states)?))
    }

    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        self.spaced.amend(states, &angles::unfold(self.layout(), frames))
    }
}

impl Model for Adapted {
    fn info(&self) -> &ModelInfo {
        &self.adapter.info
    }

    fn parameter_count(&self) -> usize {
        self.spaced.model.parameter_count()
    }

    fn to_file(&self) -> Result<ModelFile> {
        let mut file = self.spaced.model.to_file()?;
        file.adapter = Some(self.adapter.clone());
        Ok(file)
    }

    fn abilities(&self) -> Option<Abilities> {
        self.spaced.model.abilities()
    }

    fn operator_eigenvalues(&self) -> Result<Vec<(&'static str, Eigenvalues)>> {
        self.spaced.model.operator_eigenvalues()
    }

    fn relaxation_steps(&self) -> Option<usize> {
        self.spaced.model.relaxation_steps().map(|steps| steps * self.adapter.spacing)
    }
}
