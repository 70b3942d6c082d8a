//! Fitting a read-out by the normal equations.

use pfnn_core::{Error, Result, Trajectories, settings};
use pfnn_learn::{EstimatorContext, Fitted, History, ModelFile};

use super::{Design, Matrix, Regression, Target, store};
use crate::spans::settled_spans;

/// The most features of any regression. Their Gram matrix takes 512 MiB.
pub(super) const MOST_FEATURES: usize = 8192;
/// The rows that are added to the Gram matrix at a time.
const BLOCK_ROWS: usize = 512;

/// The settings that every regression has.
pub(super) struct Fitting {
    pub ridge: f64,
    pub noise: f64,
    pub samples: usize,
    pub transient: Option<usize>,
}

impl Fitting {
    pub fn check(&self) -> Result<()> {
        settings::within("ridge", self.ridge, 0.0..=1e6)?;
        settings::within("noise", self.noise, 0.0..=10.0)?;
        settings::within("samples", self.samples, 1..=1_000_000_000)
    }

    /// Adds the read-out of `design` to `file`, and returns the model.
    pub fn fit(
        &self,
        mut file: ModelFile,
        design: Design,
        data: &Trajectories,
        context: &EstimatorContext,
    ) -> Result<Fitted> {
        let Design { neighbourhood, features, target, warm_up } = &design;
        let (embedding, mut random) = (&neighbourhood.embedding, context.seed.derive("noise").random());
        let (width, count) = (embedding.frame_width(), features.count());
        // A memory serves for many steps, as far as the data is long enough. Even after a short warm-up
        // the read-out must see it full, as it is in a roll-out.
        let room = (data.lengths().max().unwrap_or(0) / 2).saturating_sub(design.history());
        let steps = if features.memory_width() > 0 { (4 * warm_up).max(32).min(room).max(1) } else { 1 };
        let wanted =
            self.samples.div_ceil(embedding.sites().count()).min(data.total_frames()).div_ceil(steps);
        let spans = settled_spans(data, self.transient, design.history() + steps, wanted)?;

        let (mut gram, mut cross) = (Matrix::zeros(count, count), Matrix::zeros(count, design.outputs()));
        for spans in spans.chunks(neighbourhood.members_in(BLOCK_ROWS)) {
            let mut memory = design.warmed(spans)?;
            for time in *warm_up..warm_up + steps {
                context.cancel.check()?;
                let (mut now, next) =
                    (neighbourhood.windows(spans, time)?, neighbourhood.windows(spans, time + 1)?);
                now.iter_mut().for_each(|value| *value += self.noise * random.normal());
                let found = features.compute(&neighbourhood.inputs(&now), &mut memory);
                let mut targets = Matrix::from_fn(found.nrows(), design.outputs(), |row, col| {
                    let place = row * embedding.window_width() + col;
                    match target {
                        Target::Change => next[place] - now[place],
                        _ if col < width => next[place],
                        _ => 0.0,
                    }
                });
                if *target != Target::Change {
                    targets
                        .columns_mut(width, count)
                        .copy_from(&features.compute(&neighbourhood.inputs(&next), &mut memory));
                }
                let transposed = found.transpose();
                gram.gemm(1.0, &transposed, &found, 1.0);
                cross.gemm(1.0, &transposed, &targets, 1.0);
            }
        }
        // Relative to each feature's own size, so that the ridge depends neither on that nor on the samples.
        let diagonal =
            gram.diagonal().map(|square| if square > 0.0 { square * (1.0 + self.ridge) } else { 1.0 });
        gram.set_diagonal(&diagonal);
        let singular = || {
            Error::Data(format!(
                "the least-squares problem is singular; raise `ridge` (now {:e})",
                self.ridge
            ))
        };
        store(&mut file, "readout", &gram.cholesky().ok_or_else(singular)?.solve(&cross));
        let mut history = History::default();
        history.samples = spans.len() * steps * embedding.sites().count();
        Ok(Fitted { model: Box::new(Regression::load(file, design)?), history })
    }
}
