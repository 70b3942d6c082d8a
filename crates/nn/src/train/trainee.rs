//! From an untrained network to a model, the same way for every kind.

use pfnn_core::{Result, Split, Trajectories, settings};
use pfnn_learn::{Candidate, Fitted, Model, ModelFile, NoiseSearch, Retraining};

use super::{
    context::Context, findings, fit::Untrained, stabilisers::Stabilisers, trainer::Trainer,
    training::Training,
};

/// The setting that holds a network's input noise.
pub(super) const NOISE: &str = "noise";

/// A network that is ready to be trained.
#[non_exhaustive]
pub struct Trainee {
    /// What it will be saved as, without the weights.
    pub file: ModelFile,
    /// Its loss and its samples.
    pub untrained: Untrained,
    /// The training loop's settings.
    pub training: Training,
    /// The Gaussian noise on its inputs, in deviations; for a search, the least.
    pub noise: f64,
    /// The frames before the attractor, if the network has a view of its own on that.
    pub transient: Option<usize>,
}

impl Trainee {
    /// One that leaves the transient to be estimated.
    pub fn new(file: ModelFile, untrained: Untrained, training: Training, noise: f64) -> Self {
        Self { file, untrained, training, noise, transient: None }
    }

    /// Trains with `stabilisers`, from `earlier` weights if there are any. `load` makes a model of a finished file.
    pub fn train<M: Model + 'static>(
        self,
        stabilisers: &Stabilisers,
        earlier: Option<&ModelFile>,
        data: &Split,
        context: &Context,
        load: impl Fn(&ModelFile) -> Result<M>,
    ) -> Result<Fitted> {
        let Self { mut file, untrained: Untrained { mut objective, sampling }, training, noise, transient } =
            self;
        let parameters = objective.parameters().clone();
        earlier.map_or(Ok(()), |earlier| parameters.load(earlier))?;
        let mut trainer = Trainer::new(data, stabilisers.sampling(sampling), &context.backend)?
            .continuing(earlier.is_some());
        transient.inspect(|frames| context.note(format!("transient: {frames} frames")));
        add_findings(&mut file, stabilisers, &data.train, context)?;

        let mut train = |trainer: &mut Trainer, training: &Training, noise: f64| {
            trainer.run(&mut *objective, training, noise, context)?;
            file.settings.insert(NOISE.into(), noise.into());
            parameters.save(&mut file)?;
            Ok(Candidate::new(noise, Box::new(load(&file)?), ()))
        };
        let mut best = train(&mut trainer, &training, noise)?;
        if stabilisers.noise_search {
            // Each level that is tried adds a tenth of the first run's steps.
            let steps = trainer.steps_taken().div_ceil(10);
            let tuning = Training { steps, learning_rate: training.learning_rate / 8.0, ..training };
            let validation =
                data.settled_validation(transient.unwrap_or_else(|| pfnn_stats::settling_time(&data.train)));
            let search =
                NoiseSearch::new(Retraining::FineTuning, &validation, context.progress, context.cancel());
            best = search.run(best, |noise| train(&mut trainer, &tuning, noise))?;
        }
        let (_, model, ()) = best.into_parts();
        Ok(Fitted { model, history: trainer.into_history() })
    }
}

/// All findings are stored, so that a constraint can also be switched on after training.
fn add_findings(
    file: &mut ModelFile,
    stabilisers: &Stabilisers,
    data: &Trajectories,
    context: &Context,
) -> Result<()> {
    let found = findings::find(data, &file.info);
    findings::describe(&stabilisers.active(&found)?, &file.info.layout)
        .for_each(|finding| context.note(finding));
    file.findings.extend(settings::to_overrides(&found));
    Ok(())
}
