//! The settings of any network, with [`Stabilisers`] beside them.

use pfnn_core::{
    Layout, Result, Split, Trajectories,
    settings::{self, Overrides},
};
use pfnn_learn::{Abilities, Ability, Fitted, Model, ModelFile};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use serde_json::Value;

use super::{
    context::Context,
    fit::{Fit, Untrained, restored_settings},
    stabilisers::Stabilisers,
    trainee::{NOISE, Trainee},
};
use crate::backend::Backend;

/// The settings of a network that can be [`Stabilised`]. They must include a number called `noise`.
pub trait Trainable: Fit + Clone + Default + Serialize + DeserializeOwned {
    /// The trained network.
    type Model: Model + 'static;

    /// The name that it is saved under when any stabiliser is on, if that is another than its own.
    const STABILISED_NAME: Option<&'static str> = None;

    /// The network that a fit to `data` begins with. It takes the normalisation of an `earlier` model.
    fn trainee(&self, earlier: Option<&ModelFile>, data: &Trajectories, context: &Context)
    -> Result<Trainee>;

    /// Restores a saved model. [`Stabilised::restored`] reads its settings.
    fn restore(file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Self::Model>;
}

/// Implements the methods of [`Fit`] that train, for a type that is [`Trainable`]. For pfnn's own crates.
#[doc(hidden)]
#[macro_export]
macro_rules! fit_by_trainee {
    () => {
        fn fit(
            &self,
            data: &::pfnn_core::Split,
            context: &$crate::Context,
        ) -> ::pfnn_core::Result<$crate::Fitted> {
            $crate::Stabilised::new(self.clone(), Default::default()).fit(data, context)
        }

        fn can_continue(&self) -> bool {
            true
        }

        fn fit_from(
            &self,
            earlier: &$crate::ModelFile,
            data: &::pfnn_core::Split,
            context: &$crate::Context,
        ) -> ::pfnn_core::Result<$crate::Fitted> {
            $crate::Stabilised::new(self.clone(), Default::default()).fit_from(earlier, data, context)
        }

        fn untrained(
            &self,
            data: &::pfnn_core::Trajectories,
            context: &$crate::Context,
        ) -> ::pfnn_core::Result<$crate::Untrained> {
            $crate::Trainable::trainee(self, None, data, context).map(|trainee| trainee.untrained)
        }
    };
}

/// A network's settings together with [`Stabilisers`]. By name, the settings of the two stand side by side.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stabilised<T> {
    /// The network and its training.
    pub network: T,
    /// What keeps its roll-outs sound.
    pub stabilisers: Stabilisers,
}

impl<T: Trainable> Stabilised<T> {
    /// `network` with `stabilisers`.
    pub fn new(network: T, stabilisers: Stabilisers) -> Self {
        Self { network, stabilisers }
    }

    /// The settings that `file` was saved with, changed by `overrides`. These may name the `changeable` settings of
    /// the network, and [`Stabilisers::OF_ROLLOUTS`].
    pub fn restored(file: &ModelFile, overrides: &Overrides, changeable: &[&str]) -> Result<Self> {
        let mut changeable = [changeable, &Stabilisers::OF_ROLLOUTS].concat();
        changeable.sort_unstable();
        restored_settings(file, overrides, &changeable)
    }

    /// What a model with these settings keeps of the `file` that it was restored from, to be saved again with its
    /// weights.
    pub fn header(&self, file: &ModelFile) -> ModelFile {
        let mut header = ModelFile::new(&file.model, &file.info, &self.network);
        header.findings = file.findings.clone();
        self.add_stabilisers_to(&mut header);
        header
    }

    /// If all are off, the `file` stays one that the network's own settings can read. Under a name of its own it keeps
    /// them all the same, since that name's defaults would switch them on for a training that goes on from it.
    fn add_stabilisers_to(&self, file: &mut ModelFile) {
        if self.stabilisers != Stabilisers::default() || T::STABILISED_NAME == Some(&file.model) {
            file.settings.extend(settings::to_overrides(&self.stabilisers));
        }
    }

    fn train(&self, earlier: Option<&ModelFile>, data: &Split, context: &Context) -> Result<Fitted> {
        self.stabilisers.check()?;
        let mut trainee = self.network.trainee(earlier, &data.train, context)?;
        if let Some(name) = T::STABILISED_NAME.filter(|_| self.stabilisers.any()) {
            trainee.file.model = name.into();
        }
        self.add_stabilisers_to(&mut trainee.file);
        let load = |file: &ModelFile| T::restore(file, &Overrides::new(), &context.backend);
        trainee.train(&self.stabilisers, earlier, data, context, load)
    }
}

impl<T: Serialize> Serialize for Stabilised<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut all = settings::to_overrides(&self.network);
        all.extend(settings::to_overrides(&self.stabilisers));
        if self.stabilisers.noise_search {
            all.insert(NOISE.into(), Value::Null);
        }
        all.serialize(serializer)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Stabilised<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut all = Overrides::deserialize(deserializer)?;
        // TOML and the command line have no null.
        let noise_search = all.get(NOISE).is_some_and(|noise| noise.is_null() || noise == "auto");
        if noise_search {
            all.insert(NOISE.into(), 0.0.into());
        }
        let all = Value::Object(all);
        let stabilisers = Stabilisers::deserialize(&all).map_err(serde::de::Error::custom)?;
        let network = T::deserialize(&all).map_err(serde::de::Error::custom)?;
        Ok(Self { network, stabilisers: Stabilisers { noise_search, ..stabilisers } })
    }
}

impl<T: Trainable> Fit for Stabilised<T> {
    fn check(&self) -> Result<()> {
        self.stabilisers.check()?;
        self.network.check()
    }

    fn abilities(&self) -> Option<Abilities> {
        let abilities = Abilities::resolve(self.network.abilities(), &settings::to_overrides(&self.network));
        Some(match self.stabilisers.noise_search {
            true => abilities.without(Ability::Noise).with(Ability::OwnNoiseSearch, NOISE),
            false => abilities,
        })
    }

    fn fit(&self, data: &Split, context: &Context) -> Result<Fitted> {
        self.train(None, data, context)
    }

    fn can_continue(&self) -> bool {
        true
    }

    fn fit_from(&self, earlier: &ModelFile, data: &Split, context: &Context) -> Result<Fitted> {
        self.train(Some(earlier), data, context)
    }

    fn settings_for_noise(&self, layout: &Layout) -> Overrides {
        self.network.settings_for_noise(layout)
    }

    fn untrained(&self, data: &Trajectories, context: &Context) -> Result<Untrained> {
        let Untrained { objective, sampling } = self.network.trainee(None, data, context)?.untrained;
        Ok(Untrained { objective, sampling: self.stabilisers.sampling(sampling) })
    }
}
