//! The `pfnn` command, with a system and a model of its own:
//!
//! ```sh
//! cargo run --release --example own_command -- simulate halvorsen --out halvorsen.h5
//! cargo run --release --example own_command -- compare halvorsen.h5 --models relaxation,nvar --out models
//! ```
//!
//! Outside this workspace it needs the crates `pfnn`, `pfnn-cli`, `clap` and `serde`.

use clap::Parser;
use pfnn::{
    Dynamics, Layout, ModelKind, Overrides, Registry, Result, System, SystemKind,
    core::{Split, States, settings},
    learn::{
        Abilities, Ability, Estimator, EstimatorContext, Fitted, History, Model, ModelFile, ModelInfo,
        StoredArray, Values,
    },
    systems::{Lanes, Ode, Timing},
};
use serde::{Deserialize, Serialize};

/// The Halvorsen attractor: ẋ = -a x - 4y - 4z - y², and so on in a cycle.
#[derive(Clone, Serialize, Deserialize)]
struct Halvorsen {
    a: f64,
    dt: f64,
}

impl Halvorsen {
    fn build(self) -> Result<impl System> {
        let field = move |state: &[Lanes], rate: &mut [Lanes]| {
            for (index, rate) in rate.iter_mut().enumerate() {
                let [x, y, z] = [0, 1, 2].map(|offset| state[(index + offset) % 3]);
                *rate = -self.a * x - 4.0 * y - 4.0 * z - y * y;
            }
        };
        Ode::new(Layout::new(vec![], &["x", "y", "z"]), Timing::new(0.01, self.dt)?, field)
    }
}

/// Each variable relaxes to its mean, by a factor that is fitted by least squares.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Relaxation {
    /// Shrinks the factors.
    penalty: f64,
}

impl Estimator for Relaxation {
    fn check_settings(&self) -> Result<()> {
        settings::within("penalty", self.penalty, 0.0..=1e6)
    }

    // With this, `train` chooses the penalty on the validation data unless the user sets it.
    fn declared_abilities(&self) -> Abilities {
        Abilities::default().with(Ability::Ridge, "penalty")
    }

    fn estimate(&self, data: &Split, _: &EstimatorContext) -> Result<Fitted> {
        let info = ModelInfo::checked(&data.train, 1)?;
        let channels = info.layout.channels();
        let mut products = vec![0.0; channels];
        let mut squares = vec![f64::MIN_POSITIVE; channels];
        for values in data.train.series() {
            for (place, (now, next)) in values.iter().zip(&values[data.train.frame_len()..]).enumerate() {
                let channel = place % channels;
                products[channel] += (now - info.mean[channel]) * (next - info.mean[channel]);
                squares[channel] += (now - info.mean[channel]).powi(2) * (1.0 + self.penalty);
            }
        }
        let factors = products.iter().zip(squares).map(|(product, square)| product / square).collect();
        let mut file = ModelFile::new("relaxation", &info, self);
        file.arrays
            .insert("factors".into(), StoredArray { shape: vec![channels], values: Values::Double(factors) });
        Ok(Fitted {
            model: Box::new(RelaxationModel::load(&file, &Overrides::new())?),
            history: History::default(),
        })
    }
}

struct RelaxationModel {
    file: ModelFile,
    factors: Vec<f64>,
}

impl RelaxationModel {
    fn load(file: &ModelFile, overrides: &Overrides) -> Result<Self> {
        // It has no setting that a roll-out may change.
        file.settings_as::<Relaxation>(overrides, &[])?;
        Ok(Self { factors: file.array("factors", &[file.info.layout.channels()])?, file: file.clone() })
    }
}

impl Dynamics for RelaxationModel {
    fn layout(&self) -> &Layout {
        &self.file.info.layout
    }

    fn dt(&self) -> Option<f64> {
        self.file.info.dt
    }

    fn state_len(&self) -> usize {
        self.layout().frame_len()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        States::new(history.to_vec(), self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        let laws = self.file.info.mean.iter().zip(&self.factors);
        for (state, mut frames) in states.begin_advance(self, steps, frames, 1)? {
            for step in 0..steps {
                for (value, (mean, factor)) in state.iter_mut().zip(laws.clone().cycle()) {
                    *value = mean + factor * (*value - mean);
                }
                if let Some(frames) = &mut frames {
                    frames[step * state.len()..][..state.len()].copy_from_slice(state);
                }
            }
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        states.check(self.state_len())?;
        Ok(states.values.clone())
    }
}

impl Model for RelaxationModel {
    fn info(&self) -> &ModelInfo {
        &self.file.info
    }

    fn parameter_count(&self) -> usize {
        self.factors.len()
    }

    fn to_file(&self) -> Result<ModelFile> {
        Ok(self.file.clone())
    }
}

/// The built-in systems and models, and those above.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add_system(SystemKind::new("halvorsen", Halvorsen { a: 1.4, dt: 0.05 }, Halvorsen::build));
    registry.add_model(ModelKind::new("relaxation", Relaxation::default(), |file, overrides, _| {
        RelaxationModel::load(file, overrides)
    }));
    registry
}

fn main() -> std::process::ExitCode {
    pfnn_cli::Cli::parse().run_with(&registry())
}
