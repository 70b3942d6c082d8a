//! Sharing out one table of settings among several models.

use std::collections::BTreeSet;

use pfnn_core::{
    Result,
    settings::{self, Overrides},
};

use super::Learning;
use crate::Registry;

impl Learning {
    /// How each of the models with these `names` is fitted. `shared` has a table of settings for a model under its name,
    /// and settings for all that have them. Fails for an unknown name or setting.
    pub(crate) fn plan(registry: &Registry, names: &[&str], shared: &Overrides) -> Result<Vec<Self>> {
        let mut plan = Vec::new();
        // The names of the models so far, and of all their settings.
        let mut known = BTreeSet::new();
        for &name in names {
            let kind = registry.model(name)?;
            let (_, defaults) = kind.configure(&Overrides::new())?;
            let mut settings = shared.clone();
            settings.retain(|key, _| defaults.contains_key(key));
            settings.extend(shared.get(name).and_then(|own| own.as_object()).cloned().unwrap_or_default());
            kind.configure(&settings)?;
            if known.insert(name.to_string()) {
                plan.push(Learning { model: name.into(), settings, ..Learning::default() });
            }
            known.extend(defaults.into_iter().map(|(key, _)| key));
        }
        match shared.keys().find(|key| !known.contains(*key)) {
            Some(key) => Err(settings::unknown("setting or model", key, known)),
            None => Ok(plan),
        }
    }
}
