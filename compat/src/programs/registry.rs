//! The user's own system and model in the registry, and a forecast through it.

use pfnn_baselines::DmdModel;
use pfnn_core::{Result, Seed, Trajectories, settings::Overrides, simulate};
use pfnn_experiments::{Forecasting, Learning, ModelKind, Registry, SystemKind};
use pfnn_nn::Context;
use pfnn_systems::Lorenz96;

use super::own_fit::AnnouncedDmd;

fn main() -> Result<Trajectories> {
    let mut registry = Registry::default();
    let forced = Lorenz96 { forcing: 10.0, ..Lorenz96::default() };
    registry.add_system(SystemKind::new("forced", forced, Lorenz96::build));
    registry.add_model(ModelKind::new("announced", AnnouncedDmd::default(), |file, overrides, _| {
        DmdModel::load(file, overrides)
    }));

    let system = registry.system("forced", &Overrides::new())?.system;
    let data = simulate(&*system, system.initial_states(4, Seed(0))?, 100)?;
    let learning = Learning { model: "announced".into(), ..Learning::default() };
    let (trained, _) = learning.run(&registry, &data, &Context::quiet(Seed(0)))?;
    let forecast = Forecasting { members: Some(50), ..Forecasting::of(40) }.run(&trained, &data)?;
    forecast.quantile(0.5)
}
