//! Scoring one model on a user's data.

use pfnn_core::{
    Blocks, Cancel, Dynamics, Result, Trajectories,
    settings::{self, Overrides},
};
use pfnn_eval::{Benchmark, Protocol};
use pfnn_learn::{Listener, Model, ModelFile, Progress, Reference};
use pfnn_results::{Results, Row, Subject};
use serde_json::json;

use crate::{Dataset, Matched, Registry, Stream, Trained, conform::laid_out, data::Dealt};

/// What results call a user's own data, in the place of a system.
pub const OWN_DATA: &str = "data";

/// Blocks as they suit `model`, like the `first`.
struct Conformed<'a> {
    blocks: Dealt<'a>,
    model: &'a dyn Model,
    first: &'a Trajectories,
}

impl Blocks for Conformed<'_> {
    fn count(&self) -> usize {
        self.blocks.count()
    }

    fn read(&self, index: usize) -> Result<Trajectories> {
        laid_out(self.model, self.first.layout().clone(), self.blocks.read(index)?)
    }
}

/// The rows of a named `model`, of persistence and of the noise floor on `data`, and the frames that
/// counted as transient. If one of the registry's solvers made the data, it gives the true exponents.
///
/// If `data` is the first block of a `stream`, forecasts start in every block, and the rest is found from this one.
pub fn evaluate(
    registry: &Registry,
    (name, model): (&str, &dyn Model),
    (data, stream): (&Trajectories, Option<&Stream>),
    protocol: &Protocol,
) -> Result<(Results, usize)> {
    let scoring = Scoring { registry, name, model, dynamics: model, protocol, cancel: &Cancel::default() };
    scoring.run(data, stream)
}

/// How a trained model is scored on a [`Dataset`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// Changes to the [`Protocol`] that suits the data.
    pub protocol: Overrides,
    /// Changes to the model's roll-out settings, which it should be loaded with.
    pub rollout: Overrides,
}

impl Evaluation {
    /// Sorts a user's `settings`: a name that only the model in `file` has is a roll-out setting, and any other
    /// belongs to the protocol.
    pub fn new(settings: Overrides, file: &ModelFile) -> Result<Self> {
        let usual = Protocol::for_layout(&file.info.layout);
        let known = settings::to_overrides(&usual);
        let is_rollout = |name: &String| file.settings.contains_key(name) && !known.contains_key(name);
        let (rollout, protocol) = settings.into_iter().partition(|(name, _)| is_rollout(name));
        settings::apply(usual, &protocol)?.check()?;
        Ok(Self { protocol, rollout })
    }

    /// The rows of the model, of persistence and of the noise floor; see [`evaluate`].
    pub fn run(
        &self,
        registry: &Registry,
        trained: &Trained,
        dataset: &Dataset,
        progress: &Listener,
    ) -> Result<Results> {
        trained.check(&dataset.loaded.arrangement.metadata)?;
        let matched = Matched::new(trained, dataset.loaded.data.clone(), progress)?;
        let protocol = &settings::apply(Protocol::for_layout(matched.data.layout()), &self.protocol)?;
        let name = &trained.file.model;
        let model = matched.model();
        let cancel = &trained.cancel;
        let watched = cancel.watching(model);
        let filtered = trained.with_filter(&watched, &matched.data);
        let dynamics = filtered.as_ref().map_or(model as &dyn Dynamics, |filtered| filtered);
        let scoring = Scoring { registry, name, model, dynamics, protocol, cancel };
        let (mut results, transient) = scoring.run(&matched.data, dataset.stream.as_ref())?;
        results.subjects.insert(OWN_DATA.into(), Subject::of(&matched.data, &dataset.loaded.arrangement));

        // The model may have been trained on the data as it was read, or on a file with its columns reordered.
        let fingerprints = [dataset.fingerprint()?, matched.data.fingerprint()];
        if trained.file.data_fingerprint.is_some_and(|known| fingerprints.contains(&known)) {
            let warning = "this is the data that the model was trained on, so the errors flatter it";
            progress(Progress::Warning(warning.into()));
        }
        if let Some(doubt) = trained.doubt_time_unit(&dataset.loaded.arrangement) {
            progress(Progress::Warning(doubt));
        }
        if results.rows[0].metric("rmse_std").mean.is_nan() {
            progress(Progress::Warning(format!(
                "no trajectory has room for a forecast of {} steps, so there is no rmse_std; lower option `horizon`",
                protocol.horizon
            )));
        }
        if transient > 0 {
            progress(Progress::Note(format!(
                "the first {transient} frames of each trajectory count as transient; the setting `transient` changes that"
            )));
        }
        Ok(results)
    }
}

struct Scoring<'a> {
    registry: &'a Registry,
    name: &'a str,
    model: &'a dyn Model,
    /// The model, with its filter if it has one.
    dynamics: &'a dyn Dynamics,
    protocol: &'a Protocol,
    cancel: &'a Cancel,
}

impl Scoring<'_> {
    fn run(&self, data: &Trajectories, stream: Option<&Stream>) -> Result<(Results, usize)> {
        let Self { registry, name, model, dynamics, protocol, cancel } = *self;
        // Pieces from the middle of a trajectory have no transient, and no initial states. A stated transient is
        // left out when they are cut.
        let is_cut = stream.is_some_and(Stream::is_cut);
        let skipped = if is_cut { protocol.transient.unwrap_or(0) } else { 0 };
        let blocks =
            stream.map(|stream| Conformed { blocks: stream.whole().skipping(skipped), model, first: data });
        let mut own_protocol = protocol.clone();
        let mut first_block = None;
        if is_cut && let Some(blocks) = &blocks {
            own_protocol.transient = Some(0);
            first_block = Some(blocks.read(0)?);
        }
        let data = first_block.as_ref().unwrap_or(data);

        let solver = registry.solver_of(data)?;
        let benchmark =
            Benchmark::cancellable(data, solver.as_deref(), dynamics.history(), &own_protocol, cancel)?;
        let mut scores = benchmark.score(dynamics)?;
        scores.extend(benchmark.examine(model)?);
        let persistence = Reference::persistence(data);
        let mut rows =
            [(name, scores), ("persistence", benchmark.score(&persistence)?), ("truth", benchmark.floor()?)];
        if let Some(blocks) = &blocks {
            let everywhere = benchmark.forecast_over(blocks, &[dynamics, &persistence])?;
            for ((_, scores), found) in rows.iter_mut().zip(everywhere) {
                scores.extend(found);
            }
        }
        if is_cut {
            for (_, scores) in &mut rows {
                scores.metrics.retain(|name, _| !name.starts_with("cold_"));
                scores.curves.retain(|name, _| !name.starts_with("cold_"));
            }
        }
        let mut results = Results::new(rows.map(|(name, scores)| Row::done(OWN_DATA, name, scores)).into());
        results.subjects.insert(OWN_DATA.into(), Subject::new(data.layout(), data.dt));
        results.run.settings = json!({ "evaluation": protocol, "model": model.to_file()?.settings });
        Ok((results, benchmark.transient()))
    }
}
