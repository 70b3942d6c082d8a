//! Training on a user's files, and into a model file.

use std::{path::Path, time::Duration};

use pfnn_core::{Blocks, Error, JacobianTable, Result, Trajectories};
use pfnn_learn::{Ability, History, TrainingRange};
use pfnn_nn::Context;

use super::{
    CheckpointFolder, Learning, TrainingRun, attempts::keeping_warnings, choices::Choices, run::Prepared,
    weaknesses,
};
use crate::{Dataset, Matched, Registry, Stream, Trained};

/// Where a training puts its model, and keeps its checkpoints until then.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModelOutput<'a> {
    /// The model file. The checkpoints are in a folder of its name with `.checkpoints` added.
    pub path: &'a Path,
    /// The time between checkpoints.
    pub checkpoint_interval: Duration,
}

impl<'a> ModelOutput<'a> {
    /// With the usual time between checkpoints.
    pub fn new(path: &'a Path) -> Self {
        Self { path, checkpoint_interval: CheckpointFolder::INTERVAL }
    }
}

impl TrainingRun {
    /// Fails for an unknown model or a wrong setting, or if Jacobians are given to a model that would not use them.
    pub fn check(&self, registry: &Registry, has_jacobians: bool) -> Result<()> {
        let uses_jacobians = if self.is_race(registry) {
            self.race_plan(registry).map(|_| false)?
        } else if self.seconds.is_some() {
            return Err(Error::Setting("option `seconds` needs option `model = auto`".into()));
        } else {
            let model = registry.model(&self.learning.model)?.configured(&self.learning.settings)?;
            model.abilities.knows_equations(&model.settings)
        };
        if has_jacobians && !uses_jacobians {
            return Err(Error::Setting(
                "option `jacobians` needs option `model = node-jacobian`, or a `jacobian_weight` above 0"
                    .into(),
            ));
        }
        Ok(())
    }

    /// [`Self::run`] on a user's files, which may be streamed. A network then trains on each block in turn;
    /// everything else is found from the first.
    pub fn run_files(
        &self,
        registry: &Registry,
        dataset: &Dataset,
        context: &Context,
    ) -> Result<(Trained, History)> {
        if let Some(earlier) = self.restore_earlier(registry, context)? {
            earlier.check(&dataset.loaded.arrangement.metadata)?;
        }
        let (mut trained, history) = keeping_warnings(context, |context| match &dataset.stream {
            None => self.run_loaded(registry, &dataset.loaded.data, Some(&dataset.loaded), context),
            Some(_) if self.is_race(registry) => {
                context.warn("the data is streamed, so the race and the winner see only its first block; raise option `memory` for more".into());
                self.run(registry, &dataset.loaded.data, context)
            }
            Some(stream) => self.run_streamed(registry, stream, context),
        })?;
        trained.file.data_fingerprint = Some(dataset.fingerprint()?);
        trained.remember_source(&dataset.loaded.arrangement);
        Ok((trained, history))
    }

    /// [`Self::run_files`] with checkpoints, and saves the model. After an interruption, the same call goes on
    /// from the last checkpoint.
    pub fn run_to_file(
        &self,
        registry: &Registry,
        dataset: &Dataset,
        jacobians: Option<&JacobianTable>,
        output: &ModelOutput,
        context: &Context,
    ) -> Result<(Trained, History)> {
        self.check(registry, jacobians.is_some())?;
        let surroundings = (
            context.backend.name(),
            jacobians.map(JacobianTable::fingerprint),
            self.spacing,
            self.keeps_outliers,
        );
        let identity = format!("{} {surroundings:?}", self.learning.identity(dataset)?);
        let folder = output.path.with_added_extension("checkpoints");
        let checkpoints = CheckpointFolder::new(&folder, &identity, output.checkpoint_interval);
        let jacobian = jacobians.map(|table| table as _).or(context.jacobian);
        let context = Context { jacobian, checkpoints: Some(&checkpoints), ..context.clone() };
        let (trained, history) = self.run_files(registry, dataset, &context)?;
        trained.save(output.path)?;
        checkpoints.clear();
        Ok((trained, history))
    }

    fn run_streamed(
        &self,
        registry: &Registry,
        stream: &Stream,
        context: &Context,
    ) -> Result<(Trained, History)> {
        let model = registry.model(&self.learning.model)?.configured(&self.learning.settings)?;
        let mut settings = self.learning.settings.clone();
        let mut skipped = 0;
        // Pieces from the middle of a trajectory have no transient, so a stated one is left out instead.
        for ability in [Ability::Transient, Ability::Skip] {
            if stream.is_cut()
                && let Some(setting) = model.abilities.setting(ability)
            {
                skipped = model.abilities.count(ability, &self.learning.settings).unwrap_or(0);
                settings.insert(setting.into(), 0.into());
            }
        }
        let (blocks, split) = stream.split(self.learning.validation, skipped)?;
        let steps = model.abilities.count(Ability::Steps, &model.settings);
        if steps.is_some_and(|steps| steps < blocks.count()) {
            context.warn("there are fewer steps than blocks, so some are never read".into());
        }
        let turns = if model.abilities.has(Ability::Steps) {
            "it trains on each in turn"
        } else {
            "it is fitted to the first"
        };
        context.note(format!("the data is streamed in {} blocks, and {turns}", blocks.count()));
        let context = Context { blocks: Some(&blocks), ..context.clone() };
        self.check_streamed(registry, &split.train, &context)?;
        weaknesses::of_data(&split.train, &context);
        let choices = Choices::new(registry.model(&self.learning.model)?, &settings)?;
        let delays = choices.wanted_delays(&split.train)?;
        let prepared = Prepared::new(choices, delays, &split, None, &context);
        self.run_prepared(registry, prepared, TrainingRange::of(&split.train), &context)
    }

    /// Blocks reach the fit as they are stored, so the `first` must need no change.
    fn check_streamed(&self, registry: &Registry, first: &Trajectories, context: &Context) -> Result<()> {
        Learning::check_data(first)?;
        let mut needs_change = self.given_spacing(first, context)? > Some(1);
        if let Some(earlier) = self.restore_earlier(registry, context)? {
            needs_change |=
                Matched::new(&earlier, first.clone(), context.progress)?.data.layout() != first.layout();
        }
        if needs_change {
            return Err(Error::Setting(
                "streamed data is learned as it is stored, with no spacing and with the variables and the grid of any earlier model; raise option `memory`".into(),
            ));
        }
        Ok(())
    }
}
