use nalgebra::{DMatrix, DVector};
use pfnn_core::{
    Dynamics, Error, Layout, Result, Split, States,
    settings::{self, Overrides},
};
use pfnn_learn::{
    Abilities, Ability, Embedding, Estimator, EstimatorContext, Fitted, History, Model, ModelFile, ModelInfo,
};
use pfnn_stats::PrincipalComponents;
use serde::{Deserialize, Serialize};

use crate::{
    arrays::{store, stored},
    spans::settled_spans,
};

/// Pairs of windows are thinned evenly to about this many values, but to no fewer than ten for each component.
const ENOUGH_VALUES: usize = 1 << 24;

/// Exact dynamic mode decomposition with rank truncation: the least-squares affine map from the leading
/// principal components of one window to the whole next window.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dmd {
    /// The most components that are kept.
    pub rank: usize,
    /// Frames in a window.
    pub delays: usize,
    /// Frames left out at the start of each trajectory. By default, until the statistics stop drifting.
    pub transient: Option<usize>,
}

impl Default for Dmd {
    fn default() -> Self {
        Self { rank: 256, delays: 1, transient: None }
    }
}

/// A fitted [`Dmd`]: x' = `modes` · `projection` · x + `offset`, in `f64`.
pub struct DmdModel {
    settings: Dmd,
    info: ModelInfo,
    embedding: Embedding,
    projection: DMatrix<f64>,
    modes: DMatrix<f64>,
    offset: DVector<f64>,
}

impl Estimator for Dmd {
    fn check_settings(&self) -> Result<()> {
        settings::within("rank", self.rank, 1..=4096)?;
        settings::within("delays", self.delays, 1..=4096)
    }

    fn declared_abilities(&self) -> Abilities {
        Abilities::of(&[Ability::Delays, Ability::Transient])
    }

    fn estimate(&self, data: &Split, context: &EstimatorContext) -> Result<Fitted> {
        self.check_settings()?;
        let data = &data.train;
        let info = ModelInfo::checked(data, self.delays)?;
        let embedding = Embedding::dense(&info, self.delays)?;
        let (frame_len, len) = (data.frame_len(), embedding.window_len());
        let spans =
            settled_spans(data, self.transient, self.delays + 1, (ENOUGH_VALUES / len).max(10 * self.rank))?;
        let pair =
            |span: &[f64]| Ok((embedding.windows(&span[..len])?, embedding.windows(&span[frame_len..])?));
        let pairs = spans.into_iter().map(pair).collect::<Result<Vec<_>>>()?;

        let components =
            PrincipalComponents::fit(&pairs.iter().map(|(now, _)| &now[..]).collect::<Vec<_>>(), self.rank)?;
        let (rank, mean) = (components.variances().len(), DVector::from_column_slice(components.mean()));
        if rank == 0 {
            return Err(Error::Data("the data does not vary, so there is nothing to fit".into()));
        }
        // Whitened coordinates keep the normal equations well conditioned.
        let whitened = |row: usize, col: usize| {
            components.directions()[row * len + col] / components.variances()[row].sqrt()
        };
        let projection = DMatrix::from_fn(rank, len, whitened);
        let (mut gram, mut cross, mut next_mean) =
            (DMatrix::zeros(rank, rank), DMatrix::zeros(len, rank), DVector::zeros(len));
        for block in pairs.chunks(256) {
            context.cancel.check()?;
            let now =
                &projection * DMatrix::from_fn(len, block.len(), |row, col| block[col].0[row] - mean[row]);
            let next = DMatrix::from_fn(len, block.len(), |row, col| block[col].1[row]);
            gram += &now * now.transpose();
            cross += &next * now.transpose();
            next_mean += next.column_sum() / pairs.len() as f64;
        }
        let singular = || Error::Data("the least-squares problem is singular; lower `rank`".into());
        let modes = gram.cholesky().ok_or_else(singular)?.solve(&cross.transpose()).transpose();
        let offset = next_mean - &modes * (&projection * mean);
        let model = DmdModel { settings: Self { rank, ..*self }, info, embedding, projection, modes, offset };
        Ok(Fitted { model: Box::new(model), history: History::default() })
    }
}

impl DmdModel {
    /// Restores a saved model. It has no roll-out settings, so `overrides` must be empty.
    pub fn load(file: &ModelFile, overrides: &Overrides) -> Result<Self> {
        let settings: Dmd = pfnn_nn::restored_settings(file, overrides, &[])?;
        let embedding = Embedding::dense(&file.info, settings.delays)?;
        let (len, rank) = (embedding.window_len(), settings.rank);
        Ok(Self {
            projection: stored(file, "projection", rank, len)?,
            modes: stored(file, "modes", len, rank)?,
            offset: file.array("offset", &[1, len])?.into(),
            settings,
            info: file.info.clone(),
            embedding,
        })
    }
}

impl Dynamics for DmdModel {
    fn layout(&self) -> &Layout {
        &self.info.layout
    }

    fn dt(&self) -> Option<f64> {
        self.info.dt
    }

    fn state_len(&self) -> usize {
        self.embedding.window_len()
    }

    fn history(&self) -> usize {
        self.settings.delays
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        States::new(self.embedding.windows(history)?, self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        let (len, frame_len) = (self.state_len(), self.layout().frame_len());
        let mut standard = vec![0.0; frame_len];
        for (states, mut frames) in states.begin_advance(self, steps, frames, usize::MAX)? {
            let mut windows = DMatrix::from_column_slice(len, states.len() / len, states);
            for step in 0..steps {
                windows = &self.modes * (&self.projection * windows);
                windows.column_iter_mut().for_each(|mut window| window += &self.offset);
                let outputs = frames.iter_mut().flat_map(|frames| frames.chunks_exact_mut(steps * frame_len));
                for (window, output) in windows.as_slice().chunks_exact(len).zip(outputs) {
                    self.embedding.newest(window, &mut standard);
                    self.embedding.restore(&standard, &mut output[step * frame_len..]);
                }
            }
            states.copy_from_slice(windows.as_slice());
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        states.check(self.state_len())?;
        Ok(self.embedding.observe(states))
    }

    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        states.check(self.state_len())?;
        self.embedding.amend(states, frames)
    }
}

impl Model for DmdModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn parameter_count(&self) -> usize {
        self.modes.len() + self.projection.len() + self.offset.len()
    }

    fn to_file(&self) -> Result<ModelFile> {
        let mut file = ModelFile::new("dmd", &self.info, &self.settings);
        store(&mut file, "projection", &self.projection);
        store(&mut file, "modes", &self.modes);
        store(&mut file, "offset", &DMatrix::from_row_slice(1, self.offset.len(), self.offset.as_slice()));
        Ok(file)
    }

    fn abilities(&self) -> Option<Abilities> {
        Some(self.settings.declared_abilities())
    }

    fn operator_eigenvalues(&self) -> Result<Vec<(&'static str, Vec<[f64; 2]>)>> {
        Ok(vec![("operator", pfnn_learn::eigenvalues(&self.projection * &self.modes))])
    }
}

#[cfg(test)]
mod tests {
    use pfnn_core::{Seed, Trajectories, roll_out};
    use pfnn_nn::{Context, Fit};

    use super::*;

    /// A damped rotation beside a decay, about the point (5, 0, 0).
    fn orbit(start: [f64; 3]) -> Vec<f64> {
        let step = |&[x, y, z]: &[f64; 3]| {
            Some([5.0 + 0.9 * (x - 5.0) - 0.3 * y, 0.3 * (x - 5.0) + 0.9 * y, 0.7 * z + 0.1 * y])
        };
        std::iter::successors(Some(start), step).take(40).flatten().collect()
    }

    #[test]
    fn a_linear_systems_eigenvalues_and_future_are_recovered() {
        let series = vec![orbit([1.0, 2.0, 3.0]), orbit([-2.0, 0.5, -1.0]), orbit([0.0, 1.0, 9.0])];
        let data = Trajectories::new(Layout::unnamed(vec![], 3), series, None).unwrap();
        let model = Dmd { transient: Some(0), ..Dmd::default() }
            .fit(&Split::new(&data, 0.3).unwrap(), &Context::quiet(Seed(0)))
            .unwrap()
            .model;
        let found = &model.operator_eigenvalues().unwrap()[0].1;
        for [re, im] in [[0.9, 0.3], [0.9, -0.3], [0.7, 0.0]] {
            assert!(found.iter().any(|value| (value[0] - re).hypot(value[1] - im) < 1e-8), "{found:?}");
        }
        let held_out = &data.series()[2];
        let forecast = roll_out(&*model, &mut model.lift(&held_out[..3]).unwrap(), 39, f64::MAX).unwrap();
        assert!(forecast.frames.series()[0].iter().zip(&held_out[3..]).all(|(a, b)| (a - b).abs() < 1e-8));
    }
}
