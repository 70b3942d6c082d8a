//! Whether fitted equations are the system's law, and what the user is told.

use nalgebra::DMatrix;
use pfnn_core::{Layout, Trajectories};
use pfnn_learn::{ModelInfo, Progress};

use super::{candidate::Candidate, selection::CLEAN};
use crate::law::Law;

/// A law after its fit.
pub(super) struct Trial {
    pub law: Candidate,
    /// On the shortest pieces.
    pub residual: f64,
    /// Whether it leaves nothing but noise.
    pub explains: bool,
}

/// The most terms that a sparse law has in an average equation. A few can fit almost any function of few values.
fn most_terms(layout: &Layout) -> usize {
    (2 + layout.frame_len()).min(6)
}

impl Trial {
    /// Why it is not the system's law, if so.
    pub fn doubt(&self) -> Option<String> {
        let terms = self.law.used().len();
        let most = most_terms(&self.law.scheme.layout) * self.law.scheme.outputs();
        let percent = 100.0 * self.residual;
        if !self.explains {
            Some(format!(
                "the best equations miss the data by {percent:.1}% of a deviation, and that is not just noise"
            ))
        } else if terms > most {
            Some(format!("the best equations need {terms} terms, and a sparse law has at most {most}"))
        } else {
            None
        }
    }
}

/// Whether some weighted sum of the variables of a `table` that vary is constant, but for this `noise` in deviations.
fn has_constant_sum(table: &Trajectories, info: &ModelInfo, noise: f64) -> bool {
    let extremes = table.extremes();
    let varying =
        Vec::from_iter((0..table.frame_len()).filter(|&place| extremes[place].0 < extremes[place].1));
    let frames = Vec::from_iter(table.frames());
    let standard = DMatrix::from_fn(varying.len(), frames.len(), |row, frame| {
        (frames[frame][varying[row]] - info.mean[varying[row]]) / info.scale[varying[row]]
    });
    let covariance = &standard * standard.transpose() / frames.len() as f64;
    varying.len() > 1 && covariance.symmetric_eigenvalues().min() < (1.3 * noise).max(CLEAN).powi(2)
}

/// What to say of the `law` that was fitted to a `record` without gaps.
pub(super) fn news(law: &Law, record: &Trajectories, info: &ModelInfo) -> Progress {
    let layout = &info.layout;
    let Some(doubt) = &law.doubt else {
        if layout.grid.is_empty() && has_constant_sum(record, info, law.residual) {
            return Progress::Warning(
                "a weighted sum of the variables is constant within the noise, so other terms would fit as well as these; option `columns` can leave one variable out".into(),
            );
        }
        return Progress::Note("found a sparse law".into());
    };
    let hint = if layout.inputs > 0 {
        " An input that changes smoothly must be given as it is midway to the next frame."
    } else if layout.channels() > 12 {
        " If its columns are the sites of a ring, say so with option `periodic`."
    } else {
        ""
    };
    Progress::Warning(format!(
        "no sparse law fits: {doubt}. The model is only an approximation. The data may hide a variable, be driven by chance, or need other `terms`.{hint}"
    ))
}
