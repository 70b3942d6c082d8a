//! Running systems × models × seeds.

mod cell;
mod checksums;
mod data;
mod estimate;
mod folder;
mod job;
mod plan;
mod profile;
mod request;
mod run;
mod worker;

use pfnn_core::{
    Cancel, Error, Result,
    settings::{self, Overrides},
};
use pfnn_learn::{Event, News};
use pfnn_results::REFERENCES;

pub use self::{
    estimate::{Estimate, Estimates},
    folder::Folder,
    request::{Hardware, Request, Shard, shell_line, with_flags},
};
use self::{plan::SystemPlan, profile::Profile};
use crate::{Registry, studies::Study};

/// A checked experiment.
pub struct Matrix<'a> {
    registry: &'a Registry,
    request: Request,
    /// The system and the name of each.
    rows: Vec<(String, String)>,
    systems: Vec<SystemPlan>,
    /// The parts of a study that has no systems and models.
    study: Vec<Box<dyn Study>>,
    cancel: Cancel,
}

impl<'a> Matrix<'a> {
    /// Checks every name and setting, before any data is made.
    pub fn new(registry: &'a Registry, request: Request) -> Result<Self> {
        settings::within("seeds", request.seeds, 1..=1000)?;
        let mut profile = Profile::resolve(&request.profile, request.study.as_deref(), &request.changes)?;
        for (chosen, listed) in
            [(&request.systems, &mut profile.systems), (&request.models, &mut profile.models)]
        {
            let mut seen = std::collections::HashSet::new();
            let names = if chosen.is_empty() { &*listed } else { chosen };
            *listed = names.iter().filter(|&name| seen.insert(name)).cloned().collect();
        }
        profile.name_system_files();
        let study = crate::studies::configure(profile.study_tables(), registry)?;
        let own_rows = Vec::from_iter(study.iter().flat_map(|part| part.rows()));
        // Names become the names of files and of HDF5 groups.
        let is_plain = |name: &&String| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        if let Some(name) = profile
            .systems
            .iter()
            .chain(&profile.models)
            .chain(own_rows.iter().map(|(group, _)| group))
            .find(|name| !is_plain(name))
        {
            return Err(Error::Setting(format!(
                "`{name}` is no name of a system or model: those have letters, digits, - and _"
            )));
        }
        for (name, _) in profile
            .system
            .iter()
            .filter(|(name, section)| section.kind.is_none() && !registry.has_system(name))
        {
            registry.system(name, &Overrides::new())?;
        }
        match (study.first(), profile.systems.is_empty() && profile.models.is_empty()) {
            (Some(_), false) => {
                return Err(Error::Setting("this study has no systems and models to choose".into()));
            }
            (None, _) if profile.systems.is_empty() => {
                return Err(Error::Setting("`systems` is empty".into()));
            }
            _ => {}
        }
        let plan = |name: &String| SystemPlan::new(registry, &profile, name, request.max_steps);
        let systems = profile.systems.iter().map(plan).collect::<Result<_>>()?;
        let models = profile
            .models
            .iter()
            .map(String::as_str)
            .filter(|row| !REFERENCES.contains(row))
            .chain(REFERENCES);
        let rows =
            profile.systems.iter().flat_map(|system| models.clone().map(|row| (system.clone(), row.into())));
        let rows = rows.chain(own_rows).collect();
        Ok(Self { registry, request, rows, systems, study, cancel: Cancel::default() })
    }

    /// The same experiment, whose run stops when `cancel` is requested. It keeps its cells and checkpoints.
    pub fn cancelled_by(mut self, cancel: Cancel) -> Self {
        for system in &mut self.systems {
            system.built.cancel = cancel.clone();
        }
        Self { cancel, ..self }
    }

    /// What was asked for.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The system and the name of every row, in the order of the results.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &str)> {
        self.rows.iter().map(|(system, row)| (&**system, &**row))
    }
}
