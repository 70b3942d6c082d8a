//! Two crates imported whole. A name becomes ambiguous if they come to export different items under it.

mod core_and_systems {
    use pfnn_core::*;
    use pfnn_systems::*;

    fn main() -> Result<Trajectories> {
        let system: Box<dyn System> = Box::new(Lorenz63::default().build()?);
        let dynamics: &dyn Dynamics = &*system;
        let layout: &Layout = dynamics.layout();
        simulate(dynamics, system.initial_states(4, Seed(0))?, 100)
    }
}

mod experiments_and_nn {
    use pfnn_experiments::*;
    use pfnn_nn::*;

    fn main(data: &pfnn_core::Trajectories, context: &Context) -> pfnn_core::Result<Forecast> {
        let registry = Registry::default();
        let (trained, _): (Trained, _) = Learning::default().run(&registry, data, context)?;
        let _: Option<(Box<dyn Fit>, Box<dyn Model>, ModelFile, Backend, Benchmark, Protocol)> = None;
        Forecasting::of(40).run(&trained, data)
    }
}

mod core_and_experiments {
    use pfnn_core::*;
    use pfnn_experiments::*;

    fn main(registry: &Registry, data: &Trajectories) -> Result<Option<Box<dyn System>>> {
        let _: Option<(Dataset, Split, Stream, Rollout, Event, Outcome, Error)> = None;
        registry.solver_of(data)
    }
}
