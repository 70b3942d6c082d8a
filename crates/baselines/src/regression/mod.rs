//! Models that are a ridge regression, in `f64`, on fixed features of the state.
//!
//! Their matrices have a row for each site of each member, so that a feature is a contiguous column.

mod edmd;
mod esn;
mod fitting;
mod monomials;
mod neighbourhood;
mod nvar;

use pfnn_core::{Dynamics, Error, Group, Layout, Result, States};
use pfnn_learn::{Abilities, Ability, Eigenvalues, Model, ModelFile, ModelInfo};
use rayon::prelude::*;

use self::neighbourhood::Neighbourhood;
pub use self::{
    edmd::{Dictionary, Edmd},
    esn::Esn,
    nvar::Nvar,
};
use crate::arrays::{Matrix, store, stored};

/// The rows that a thread works on at a time.
const GROUP_ROWS: usize = 128;

/// Those of every regression.
fn abilities() -> Abilities {
    use Ability::*;
    Abilities::of(&[Delays, Transient, Ridge, Noise, Samples])
}

/// What the read-out is linear in.
trait Features: Send + Sync {
    fn count(&self) -> usize;

    /// The values in it that were fitted to the data.
    fn parameter_count(&self) -> usize {
        0
    }

    /// The values that it remembers at each site.
    fn memory_width(&self) -> usize {
        0
    }

    /// The features of `inputs`; it may also take them into its `memory`.
    fn compute(&self, inputs: &Matrix, memory: &mut Matrix) -> Matrix;
}

/// What the read-out predicts.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    /// The change from the newest frame to the next.
    Change,
    /// The next frame, and then the next features. Unless it is to `relift`, a roll-out goes on from those.
    FrameAndFeatures { relift: bool },
}

/// All of a [`Regression`] but its read-out.
struct Design {
    neighbourhood: Neighbourhood,
    features: Box<dyn Features>,
    target: Target,
    /// Windows that pass through the memory before a forecast's first.
    warm_up: usize,
}

impl Design {
    fn history(&self) -> usize {
        self.warm_up + self.neighbourhood.embedding.delays()
    }

    fn outputs(&self) -> usize {
        let features = if self.target == Target::Change { 0 } else { self.features.count() };
        self.neighbourhood.embedding.frame_width() + features
    }

    fn stays_lifted(&self) -> bool {
        self.target == Target::FrameAndFeatures { relift: false }
    }

    /// The memory that `spans` of frames leave after their windows `0..self.warm_up`.
    fn warmed(&self, spans: &[&[f64]]) -> Result<Matrix> {
        let rows = spans.len() * self.neighbourhood.embedding.sites().count();
        let mut memory = Matrix::zeros(rows, self.features.memory_width());
        for time in 0..self.warm_up {
            let windows = self.neighbourhood.windows(spans, time)?;
            self.features.compute(&self.neighbourhood.inputs(&windows), &mut memory);
        }
        Ok(memory)
    }
}

/// A fitted [`Edmd`], [`Esn`] or [`Nvar`]. Its state is the standardised window, followed by the reservoirs
/// or the lifted state if it has those.
pub struct Regression {
    file: ModelFile,
    design: Design,
    readout: Matrix,
}

impl Regression {
    fn load(file: ModelFile, design: Design) -> Result<Self> {
        let readout = stored(&file, "readout", design.features.count(), design.outputs())?;
        Ok(Self { file, design, readout })
    }

    fn memory_width(&self) -> usize {
        let features = &self.design.features;
        if self.design.stays_lifted() { features.count() } else { features.memory_width() }
    }

    fn write_states(&self, windows: &[f64], memory: &Matrix, states: &mut [f64]) {
        let window_len = self.design.neighbourhood.embedding.window_len();
        let (memory, memory_len) = (memory.transpose(), self.state_len() - window_len);
        for (member, state) in states.chunks_exact_mut(self.state_len()).enumerate() {
            state[..window_len].copy_from_slice(&windows[member * window_len..][..window_len]);
            state[window_len..].copy_from_slice(&memory.as_slice()[member * memory_len..][..memory_len]);
        }
    }

    fn advance_group(&self, (states, mut frames): Group, steps: usize) {
        let Design { neighbourhood, features, target, .. } = &self.design;
        let embedding = &neighbourhood.embedding;
        let (window_len, width, frame_len) =
            (embedding.window_len(), embedding.frame_width(), self.layout().frame_len());
        let members = || states.chunks_exact(self.state_len());
        let mut windows: Vec<_> = members().flat_map(|state| &state[..window_len]).copied().collect();
        let remembered = members().flat_map(|state| &state[window_len..]).copied();
        let mut memory =
            Matrix::from_iterator(self.memory_width(), windows.len() / embedding.window_width(), remembered)
                .transpose();
        let mut standard = vec![0.0; frame_len];
        for step in 0..steps {
            let predicted = if self.design.stays_lifted() {
                let predicted = &memory * &self.readout;
                memory.copy_from(&predicted.columns(width, features.count()));
                predicted
            } else {
                features.compute(&neighbourhood.inputs(&windows), &mut memory)
                    * self.readout.columns(0, width)
            };
            for (row, window) in windows.chunks_exact_mut(embedding.window_width()).enumerate() {
                window.copy_within(..window.len() - width, width);
                for (col, value) in window[..width].iter_mut().enumerate() {
                    *value = predicted[(row, col)] + if *target == Target::Change { *value } else { 0.0 };
                }
            }
            let outputs = frames.iter_mut().flat_map(|frames| frames.chunks_exact_mut(steps * frame_len));
            for (window, output) in windows.chunks_exact(window_len).zip(outputs) {
                embedding.newest(window, &mut standard);
                embedding.restore(&standard, &mut output[step * frame_len..]);
            }
        }
        self.write_states(&windows, &memory, states);
    }
}

impl Dynamics for Regression {
    fn layout(&self) -> &Layout {
        &self.file.info.layout
    }

    fn dt(&self) -> Option<f64> {
        self.file.info.dt
    }

    fn state_len(&self) -> usize {
        let embedding = &self.design.neighbourhood.embedding;
        embedding.window_len() + embedding.sites().count() * self.memory_width()
    }

    fn history(&self) -> usize {
        self.design.history()
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        let (design, span) = (&self.design, self.history() * self.layout().frame_len());
        if !history.len().is_multiple_of(span) {
            return Err(Error::shape("history", format!("{span} values for each member"), history.len()));
        }
        let spans: Vec<_> = history.chunks_exact(span).collect();
        let mut states = vec![0.0; pfnn_core::checked_values("states", &[spans.len(), self.state_len()])?];
        let group = design.neighbourhood.members_in(GROUP_ROWS);
        for (spans, states) in spans.chunks(group).zip(states.chunks_mut(group * self.state_len())) {
            let (mut memory, windows) =
                (design.warmed(spans)?, design.neighbourhood.windows(spans, design.warm_up)?);
            if design.stays_lifted() {
                memory = design.features.compute(&design.neighbourhood.inputs(&windows), &mut memory);
            }
            self.write_states(&windows, &memory, states);
        }
        States::new(states, self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        let groups =
            states.begin_advance(self, steps, frames, self.design.neighbourhood.members_in(GROUP_ROWS))?;
        groups.into_par_iter().for_each(|group| self.advance_group(group, steps));
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        states.check(self.state_len())?;
        Ok(self.design.neighbourhood.embedding.observe(states))
    }

    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        states.check(self.state_len())?;
        self.design.neighbourhood.embedding.amend(states, frames)
    }
}

impl Model for Regression {
    fn info(&self) -> &ModelInfo {
        &self.file.info
    }

    fn parameter_count(&self) -> usize {
        let Design { features, neighbourhood, .. } = &self.design;
        let used = if self.design.stays_lifted() {
            self.readout.ncols()
        } else {
            neighbourhood.embedding.frame_width()
        };
        features.parameter_count() + features.count() * used
    }

    fn to_file(&self) -> Result<ModelFile> {
        Ok(self.file.clone())
    }

    fn abilities(&self) -> Option<Abilities> {
        Some(abilities())
    }

    fn operator_eigenvalues(&self) -> Result<Vec<(&'static str, Eigenvalues)>> {
        if self.design.target == Target::Change {
            return Ok(Vec::new());
        }
        let operator = self.readout.columns_range(self.design.neighbourhood.embedding.frame_width()..);
        Ok(vec![("operator", pfnn_learn::eigenvalues(operator.into()))])
    }
}
