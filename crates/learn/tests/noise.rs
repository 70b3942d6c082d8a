//! The search for noise, on a model whose long-term behaviour at each level is known.

use std::{cell::RefCell, sync::Mutex};

use pfnn_core::{Cancel, Dynamics, Layout, Result, States, Trajectories};
use pfnn_learn::{Candidate, Model, ModelFile, ModelInfo, NoiseSearch, Progress, Retraining};

const ANGLE: f64 = 0.3;

/// A rotation whose radius moves by 1% of its distance to `radius` at each step.
struct Cycle {
    info: ModelInfo,
    radius: f64,
}

impl Dynamics for Cycle {
    fn layout(&self) -> &Layout {
        &self.info.layout
    }

    fn dt(&self) -> Option<f64> {
        None
    }

    fn state_len(&self) -> usize {
        2
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        States::new(history.to_vec(), 2)
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        for (state, frames) in states.begin_advance(self, steps, frames, 1)? {
            for frame in frames.unwrap_or_default().chunks_exact_mut(2) {
                let radius = 0.99 * state[0].hypot(state[1]) + 0.01 * self.radius;
                let angle = state[1].atan2(state[0]) + ANGLE;
                state.copy_from_slice(&[radius * angle.cos(), radius * angle.sin()]);
                frame.copy_from_slice(state);
            }
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        Ok(states.values.clone())
    }
}

impl Model for Cycle {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn parameter_count(&self) -> usize {
        1
    }

    fn to_file(&self) -> Result<ModelFile> {
        Ok(ModelFile::new("cycle", &self.info, &()))
    }
}

/// The radius of the winner, how many models were tried and the warnings, if the models have these `radii` in turn.
/// The data's is 1.
fn search(retraining: Retraining, radii: &[f64]) -> (f64, usize, Vec<String>) {
    let circle = (0..400).flat_map(|step| [(ANGLE * f64::from(step)).cos(), (ANGLE * f64::from(step)).sin()]);
    let data = Trajectories::new(Layout::unnamed(vec![], 2), vec![circle.collect()], None).unwrap();
    let tried = RefCell::new(0);
    let train = |noise| {
        let radius = radii[tried.replace_with(|tried| *tried + 1).min(radii.len() - 1)];
        Ok(Candidate::new(noise, Box::new(Cycle { info: ModelInfo::of(&data), radius }), radius))
    };
    let warnings = Mutex::new(Vec::new());
    let hear = |progress| {
        if let Progress::Warning(warning) = progress {
            warnings.lock().unwrap().push(warning);
        }
    };
    let cancel = Cancel::default();
    let best = NoiseSearch::new(retraining, &data, &hear, &cancel).run(train(0.0).unwrap(), train).unwrap();
    (best.into_parts().2, tried.into_inner(), warnings.into_inner().unwrap())
}

#[test]
fn a_sound_model_is_not_fitted_again() {
    assert_eq!(search(Retraining::Refit, &[1.05]), (1.05, 1, vec![]));
}

#[test]
fn a_level_between_a_blow_up_and_a_collapse_is_tried() {
    assert_eq!(search(Retraining::Refit, &[5.0, 5.0, 0.2, 1.0]), (1.0, 4, vec![]));
}

#[test]
fn a_collapse_is_no_cure_for_a_blow_up() {
    for retraining in [Retraining::Refit, Retraining::FineTuning] {
        let (_, _, warnings) = search(retraining, &[5.0, 0.2]);
        assert!(warnings[0].contains("lose the data's deviation (20% is left)"), "{warnings:?}");
    }
    assert_eq!(search(Retraining::FineTuning, &[5.0, 0.2, 0.95]).0, 0.95);
    // A slight loss is still better than a blow-up.
    assert_eq!(search(Retraining::Refit, &[5.0, 0.7]).0, 0.7);
}
