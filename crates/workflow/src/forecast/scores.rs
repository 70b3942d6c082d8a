//! Scoring the very ensembles that a user gets.

use pfnn_assimilate::interpolated;
use pfnn_core::{Error, Inputs, Result, Seed, Trajectories};
use pfnn_learn::Model;
use pfnn_stats::{EnsembleScores, Scales};

use super::Forecasting;
use crate::Trained;

/// Stretches of a record, each of a past and of the future that followed it.
pub(crate) struct Hindcasts {
    pasts: Trajectories,
    futures: Trajectories,
    inputs: Vec<Inputs>,
    steps: usize,
    deviations: Vec<f64>,
}

impl Hindcasts {
    /// With so many frames of `history` and so many `steps`, from all over a `record` that may have gaps. `None`
    /// if it is too short.
    pub fn spread(record: &Trajectories, history: usize, steps: usize) -> Result<Option<Self>> {
        let frame_len = record.frame_len();
        let wanted = (512 / frame_len).clamp(4, 128);
        let len = (history + steps) * frame_len;
        let spans = record.series().iter().flat_map(|values| values.windows(len).step_by(frame_len));
        let stride = spans.clone().count().div_ceil(wanted);
        if stride == 0 {
            return Ok(None);
        }
        let spans = spans.step_by(stride).map(<[f64]>::to_vec).collect();
        let spans = Trajectories::new(record.layout().clone(), spans, record.dt)?;
        let future = |_, len| history..len;
        Ok(Some(Self {
            pasts: spans.select(|_, _| 0..history),
            futures: spans.select(future).without_inputs().into_owned(),
            inputs: Inputs::of(&interpolated(&spans)?.select(future)),
            steps,
            deviations: Scales::of(&interpolated(record)?).deviations,
        }))
    }

    /// Of the ensembles of `model`, which is that of `trained` on the record's grid. `None` if a member diverges.
    pub fn score(&self, trained: &Trained, model: &dyn Model, seed: Seed) -> Result<Option<EnsembleScores>> {
        let request = Forecasting {
            members: Some(EnsembleScores::MEMBERS),
            seed,
            inputs: self.inputs.clone(),
            ..Forecasting::of(self.steps)
        };
        match request.begin(trained, model, &self.pasts)?.whole() {
            Err(Error::Diverged(_)) => Ok(None),
            forecast => EnsembleScores::of(&forecast?.members, &self.futures, &self.deviations).map(Some),
        }
    }
}
