use std::any::TypeId;

use pfnn_baselines::{Dmd, DmdModel, Edmd, Esn, Fno, Koopman, Lstm, Mno, NeuralOde, Nvar, ResNet};
use pfnn_core::{
    Cancel, Error, Layout, Provenance, Result, System, Trajectories,
    settings::{self, Overrides},
};
use pfnn_equations::{Equations, EquationsModel, SystemFile};
use pfnn_learn::Abilities;
use pfnn_model::{PaperPfnn, Pfnn, PfnnPlus, Surrogate};
use pfnn_nn::{Backend, Fit, Model, ModelFile, ModuleFit, Stabilised, Stabilisers, Trainable};
use pfnn_systems::{Kolmogorov, KuramotoSivashinsky, Lorenz63, Lorenz96, Rossler};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    BuiltSystem,
    system_file::{self, is_system_file},
};

type BuildSystem = dyn Fn(&Overrides) -> Result<(Box<dyn System>, Overrides)> + Send + Sync;

/// A kind of system that can be made by name.
pub struct SystemKind {
    name: String,
    build: Box<BuildSystem>,
}

impl SystemKind {
    /// The systems that `build` makes from `defaults` with some settings changed. If it has a setting
    /// `size`, then `<name>-N` names the one of size N.
    pub fn new<T, S>(name: &str, defaults: T, build: fn(T) -> Result<S>) -> Self
    where
        T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static,
        S: System + 'static,
    {
        let build = move |overrides: &Overrides| {
            let settings = settings::apply(defaults.clone(), overrides)?;
            Ok((Box::new(build(settings.clone())?) as Box<dyn System>, settings::to_overrides(&settings)))
        };
        Self { name: name.into(), build: Box::new(build) }
    }
}

type Configure = dyn Fn(&Overrides) -> Result<(Box<dyn Fit>, Overrides)> + Send + Sync;
type Load = dyn Fn(&ModelFile, &Overrides, &Backend) -> Result<Box<dyn Model>> + Send + Sync;

/// A kind of model that can be trained and loaded by name.
pub struct ModelKind {
    name: String,
    /// The types of settings that it takes.
    settings_types: Vec<TypeId>,
    configure: Box<Configure>,
    load: Box<Load>,
    /// Another kind, and the roll-out settings with which its weights make this one.
    variant_of: Option<(String, Overrides)>,
    /// Another kind, whose network this one trains with stabilisers.
    stabilised_form_of: Option<String>,
}

impl ModelKind {
    /// The models fitted with `defaults`, or changes of them, and restored by `load`.
    pub fn new<T, M>(name: &str, defaults: T, load: fn(&ModelFile, &Overrides, &Backend) -> Result<M>) -> Self
    where
        T: Fit + Clone + Serialize + DeserializeOwned + 'static,
        M: Model + 'static,
    {
        let configure = move |overrides: &Overrides| {
            let fit = settings::apply(defaults.clone(), overrides)?;
            let resolved = settings::to_overrides(&fit);
            fit.check().map(|()| (Box::new(fit) as Box<dyn Fit>, resolved))
        };
        let load = move |file: &ModelFile, overrides: &Overrides, backend: &Backend| {
            Ok(Box::new(load(file, overrides, backend)?) as Box<dyn Model>)
        };
        Self {
            name: name.into(),
            settings_types: vec![TypeId::of::<T>()],
            configure: Box::new(configure),
            load: Box::new(load),
            variant_of: None,
            stabilised_form_of: None,
        }
    }

    /// The networks fitted with `defaults`, or changes of them. They also have the settings of the [`Stabilisers`].
    pub fn network<T: Trainable + 'static>(name: &str, defaults: T) -> Self {
        Self::new(name, Stabilised::new(defaults, Stabilisers::default()), T::restore).also_taking::<T>()
    }

    /// For a type `T` whose settings are some of its own.
    fn also_taking<T: 'static>(mut self) -> Self {
        self.settings_types.push(TypeId::of::<T>());
        self
    }

    /// Checked settings, and all their values by name.
    pub fn configure(&self, overrides: &Overrides) -> Result<(Box<dyn Fit>, Overrides)> {
        (self.configure)(overrides)
    }

    /// The same, with what the model can do.
    pub fn configured(&self, overrides: &Overrides) -> Result<Configured> {
        let (fit, settings) = self.configure(overrides)?;
        Ok(Configured { abilities: Abilities::resolve(fit.abilities(), &settings), fit, settings })
    }

    /// Its registered name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The kind whose weights this one shares, and the roll-out settings that set the two apart.
    pub fn variant_of(&self) -> Option<&(String, Overrides)> {
        self.variant_of.as_ref()
    }

    /// The kind whose network this one trains with stabilisers. An experiment's settings of that hold for both.
    pub fn stabilised_form_of(&self) -> Option<&str> {
        self.stabilised_form_of.as_deref()
    }
}

/// A kind of model with checked settings.
#[non_exhaustive]
pub struct Configured {
    /// What fits it.
    pub fit: Box<dyn Fit>,
    /// All its settings by name.
    pub settings: Overrides,
    /// What it can do, and which of those settings control that.
    pub abilities: Abilities,
}

/// The one list of systems and models. Add your own to run them through the same experiments.
pub struct Registry {
    systems: Vec<SystemKind>,
    models: Vec<ModelKind>,
}

impl Default for Registry {
    fn default() -> Self {
        let latent = Pfnn { reencode_every: 0, orthogonalize: true, ..Pfnn::default() };
        let mut latent_rollout = settings::to_overrides(&latent);
        latent_rollout.retain(|name, _| ["reencode_every", "orthogonalize"].contains(&&**name));
        let stable = Stabilised::new(PaperPfnn::default(), Stabilisers::usual());
        Self {
            systems: vec![
                SystemKind::new("lorenz63", Lorenz63::default(), Lorenz63::build),
                SystemKind::new("lorenz96", Lorenz96::default(), Lorenz96::build),
                SystemKind::new("rossler", Rossler::default(), Rossler::build),
                SystemKind::new("ks", KuramotoSivashinsky::default(), KuramotoSivashinsky::build),
                SystemKind::new("kolmogorov", Kolmogorov::default(), Kolmogorov::build),
            ],
            models: vec![
                ModelKind::new("pfnn-plus", PfnnPlus::default(), Surrogate::load_plus),
                ModelKind::network("pfnn", PaperPfnn::default())
                    .also_taking::<Pfnn>()
                    .also_taking::<Stabilised<Pfnn>>(),
                ModelKind {
                    variant_of: Some(("pfnn".into(), latent_rollout)),
                    ..ModelKind::network("pfnn-latent", PaperPfnn::from(latent))
                },
                ModelKind {
                    stabilised_form_of: Some("pfnn".into()),
                    ..ModelKind::new("pfnn-stable", stable, PaperPfnn::restore)
                },
                ModelKind::network("lstm", Lstm::default()),
                ModelKind::network("koopman", Koopman::default()),
                ModelKind::new("dmd", Dmd::default(), |file, overrides, _| DmdModel::load(file, overrides)),
                ModelKind::new("edmd", Edmd::default(), |file, overrides, _| Edmd::load(file, overrides)),
                ModelKind::network("fno", Fno::default()),
                ModelKind::network("mno", Mno::default()),
                ModelKind::network("resnet", ModuleFit::<ResNet>::default()),
                ModelKind::new("esn", Esn::default(), |file, overrides, _| Esn::load(file, overrides)),
                ModelKind::new("nvar", Nvar::default(), |file, overrides, _| Nvar::load(file, overrides)),
                ModelKind::network("node", NeuralOde::default()),
                ModelKind::network("node-jacobian", NeuralOde::with_jacobian()),
                ModelKind::new(EquationsModel::NAME, Equations::default(), |file, overrides, _| {
                    EquationsModel::load(file, overrides)
                }),
            ],
        }
    }
}

impl Registry {
    /// Adds a kind of system, in place of any of the same name.
    pub fn add_system(&mut self, kind: SystemKind) {
        self.systems.retain(|known| known.name != kind.name);
        self.systems.push(kind);
    }

    /// Adds a kind of model, in place of any of the same name.
    pub fn add_model(&mut self, kind: ModelKind) {
        self.models.retain(|known| known.name != kind.name);
        self.models.push(kind);
    }

    /// The kinds of system.
    pub fn system_names(&self) -> impl Iterator<Item = &str> {
        self.systems.iter().map(|kind| &*kind.name)
    }

    /// The kinds of model.
    pub fn model_names(&self) -> impl Iterator<Item = &str> {
        self.models.iter().map(|kind| &*kind.name)
    }

    /// The kind of system that `name` belongs to, and the size that the name gives.
    fn find_system(&self, name: &str) -> Option<(&SystemKind, Option<usize>)> {
        let kind = |name: &str| self.systems.iter().find(|kind| kind.name == name);
        let sized =
            || name.rsplit_once('-').and_then(|(stem, size)| Some((kind(stem)?, Some(size.parse().ok()?))));
        kind(name).map(|kind| (kind, None)).or_else(sized)
    }

    /// Whether `name` names a system.
    pub fn has_system(&self, name: &str) -> bool {
        self.find_system(name).is_some() || is_system_file(name)
    }

    /// The system `name`, with some settings changed. A name that ends in `.toml` is that of a [`SystemFile`].
    pub fn system(&self, name: &str, overrides: &Overrides) -> Result<BuiltSystem> {
        if is_system_file(name) && self.find_system(name).is_none() {
            let (system, provenance) = system_file::build(name, overrides)?;
            return Ok(BuiltSystem { system, provenance, cancel: Cancel::default() });
        }
        let (kind, size) =
            self.find_system(name).ok_or_else(|| settings::unknown("system", name, self.system_names()))?;
        let sized = size.map(|size| ("size".to_string(), size.into()));
        let (system, parameters) = (kind.build)(&sized.into_iter().chain(overrides.clone()).collect())?;
        let provenance = Provenance { system: name.into(), parameters, seed: None };
        Ok(BuiltSystem { system, provenance, cancel: Cancel::default() })
    }

    /// The solver that made `data`, if it is one of these and the data still has its step and its frames.
    pub fn solver_of(&self, data: &Trajectories) -> Result<Option<Box<dyn System>>> {
        // Data never makes us read another file.
        let is_known = |origin: &&Provenance| {
            let has_text =
                is_system_file(&origin.system) && origin.parameters.contains_key(SystemFile::SOURCE);
            has_text || self.find_system(&origin.system).is_some()
        };
        let origin = data.provenance.as_ref().filter(is_known);
        let built = origin.map(|origin| self.system(&origin.system, &origin.parameters)).transpose()?;
        let fits = |layout: &Layout| {
            (layout.shape(), layout.inputs) == (data.layout().shape(), data.layout().inputs)
        };
        Ok(built.map(|built| built.system).filter(|solver| solver.dt() == data.dt && fits(solver.layout())))
    }

    /// The kind of model called `name`.
    pub fn model(&self, name: &str) -> Result<&ModelKind> {
        self.models
            .iter()
            .find(|kind| kind.name == name)
            .ok_or_else(|| settings::unknown("model", name, self.model_names()))
    }

    /// The first kind of model whose settings have the type `T`.
    pub fn model_of<T: 'static>(&self) -> Result<&ModelKind> {
        self.models.iter().find(|kind| kind.settings_types.contains(&TypeId::of::<T>())).ok_or_else(|| {
            let name = std::any::type_name::<T>();
            Error::Setting(format!("no model has the settings `{name}`; add its kind to the registry"))
        })
    }

    /// The model in `file`, with some roll-out settings changed.
    pub fn load(&self, file: &ModelFile, overrides: &Overrides, backend: &Backend) -> Result<Box<dyn Model>> {
        let model = (self.model(&file.model)?.load)(file, overrides, backend)?;
        match &file.adapter {
            Some(adapter) => adapter.clone().around(model),
            None => Ok(model),
        }
    }
}
