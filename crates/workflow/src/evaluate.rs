//! Scoring one model on a user's data.

use pfnn_core::{
    Blocks, Cancel, Dynamics, Result, Trajectories,
    settings::{self, Overrides},
};
use pfnn_eval::{Benchmark, Protocol};
use pfnn_learn::{Listener, Model, ModelFile, Progress, Reference};
use pfnn_nn::Stabilisers;
use pfnn_results::{Results, Row, Subject};
use pfnn_stats::settling_time;
use serde_json::json;

use crate::{
    Dataset, Matched, Registry, Stream, Trained,
    conform::laid_out,
    data::Dealt,
    scoring::{Entrant, hindcasts},
};

/// What results call a user's own data, in the place of a system.
pub const OWN_DATA: &str = "data";

/// The linear model is left out unless the data is so many times as long as its history, which may exceed the model's.
const ROOM_FOR_LINEAR: usize = 8;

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
    let entrant = Entrant { trained: None, model, data };
    Scoring { registry, name, entrant, linear: None, protocol, cancel: &Cancel::default() }.run(stream)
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
        let usual = Protocol::for_layout(&file.data_info().layout);
        let known = settings::to_overrides(&usual);
        // A file lists its stabilisers only if one of them is on.
        let is_models =
            |name: &str| file.settings.contains_key(name) || Stabilisers::OF_ROLLOUTS.contains(&name);
        let is_rollout = |name: &String| is_models(name) && !known.contains_key(name);
        let (rollout, protocol) = settings.into_iter().partition(|(name, _)| is_rollout(name));
        settings::apply(usual, &protocol)?.check()?;
        Ok(Self { protocol, rollout })
    }

    /// The rows of the model, of persistence and of the noise floor; see [`evaluate`]. If the model's file has a
    /// linear model, the row of that is the last.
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
        let data = &matched.data;
        let entrant = Entrant { trained: Some(trained), model: matched.model(), data };
        let suits_data = |linear: &Trained| {
            // The reference must not take the room that the model's own forecasts need.
            let needed =
                protocol.transient.unwrap_or_else(|| settling_time(data)).saturating_add(protocol.horizon);
            let history = linear.model.history();
            let has_room =
                |len: usize| len > ROOM_FOR_LINEAR * history && len.saturating_sub(history) >= needed;
            linear.model.layout().shape() == data.layout().shape() && data.lengths().any(has_room)
        };
        let linear = trained.linear()?.filter(suits_data);
        let linear = linear.as_ref().map(|linear| Entrant::new(linear, data));
        let scoring = Scoring { registry, name, entrant, linear, protocol, cancel: &trained.cancel };
        let (mut results, transient) = scoring.run(dataset.stream.as_ref())?;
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
        if results.rows[0].has_noise() {
            progress(Progress::Note(
                "the data is noisy, so the long roll-outs have the noise of the ensembles".into(),
            ));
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
    entrant: Entrant<'a>,
    linear: Option<Entrant<'a>>,
    protocol: &'a Protocol,
    cancel: &'a Cancel,
}

impl Scoring<'_> {
    fn run(&self, stream: Option<&Stream>) -> Result<(Results, usize)> {
        let Self { registry, name, entrant, linear, protocol, cancel } = *self;
        let Entrant { model, data, .. } = entrant;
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
        let history = entrant.history().max(linear.map_or(0, |linear| linear.history()));
        let benchmark = Benchmark::cancellable(data, solver.as_deref(), history, &own_protocol, cancel)?;
        let hindcasts = hindcasts(data, &benchmark, history, protocol.horizon)?;
        let has_noise = entrant.finds_noise()?;
        let score = |entrant: Entrant| entrant.score(&benchmark, hindcasts.as_ref(), has_noise);
        let persistence = Reference::persistence(data);
        let mut own = score(entrant)?;
        let mut of_persistence = benchmark.score(&persistence)?;
        let mut of_linear = linear.map(score).transpose()?;
        if let Some(blocks) = &blocks {
            let everywhere = entrant.with_dynamics(|dynamics| {
                let mut all = vec![dynamics, &persistence];
                all.extend(linear.map(|linear| linear.model as &dyn Dynamics));
                benchmark.forecast_over(blocks, &all)
            })?;
            for (scores, found) in
                [&mut own, &mut of_persistence].into_iter().chain(&mut of_linear).zip(everywhere)
            {
                scores.extend(found);
            }
        }
        let rows = [(name, own), ("persistence", of_persistence), ("truth", benchmark.floor()?)];
        let mut rows = Vec::from(rows.map(|(name, scores)| Row::done(OWN_DATA, name, scores)));
        rows.extend(of_linear.filter(|_| name != Row::LINEAR).map(|scores| Row::linear(OWN_DATA, scores)));
        if is_cut {
            for scores in rows.iter_mut().flat_map(|row| &mut row.seeds) {
                scores.metrics.retain(|name, _| !name.starts_with("cold_"));
                scores.curves.retain(|name, _| !name.starts_with("cold_"));
            }
        }
        let mut results = Results::new(rows);
        results.subjects.insert(OWN_DATA.into(), Subject::new(data.layout(), data.dt));
        results.run.settings = json!({ "evaluation": protocol, "model": model.to_file()?.settings });
        Ok((results, benchmark.transient()))
    }
}
