use pfnn_core::{Dynamics, Layout, Precision, Result, Start, States};
use pfnn_learn::{Embedding, ModelInfo};
use rayon::prelude::*;

use super::{
    constraints::Constraints,
    device::{DeviceEngine, Function},
    graphs::{Graphs, Programs, Step},
    host::HostEngine,
};
use crate::{
    backend::{Backend, OrDevice},
    graph::{Node, Parameters, Program},
};

/// A GPU copies its states to the host and back in every call, so it takes many steps in each.
const VALUES_PER_CALL_ON_A_GPU: usize = 1 << 23;

enum Executor {
    Host(Box<HostEngine>),
    Device(Box<DeviceEngine>),
}

/// A network as [`Dynamics`], with the weights that it had when this was made.
pub struct Engine {
    embedding: Embedding,
    dt: Option<f64>,
    precision: Precision,
    memory_len: usize,
    cold_steps: usize,
    reencode_every: usize,
    executor: Executor,
}

impl Engine {
    /// Runs `graphs` where `parameters` live, and applies `constraints` to every frame.
    pub fn new(
        info: &ModelInfo,
        embedding: &Embedding,
        parameters: &Parameters,
        graphs: &Graphs,
        constraints: &Constraints,
    ) -> Result<Self> {
        constraints.check(embedding.layout())?;
        let backend = parameters.backend();
        let memory = graphs.memory(embedding)?;
        let memory_len = memory.map_or(0, Node::sample_len);
        let executor = if backend.is_fused() {
            let programs = graphs.compile(parameters, Program::pack)?;
            Executor::Host(HostEngine::new(embedding, programs, memory_len, constraints).into())
        } else {
            let programs = graphs.compile(parameters, |program| {
                let frozen = program.freeze()?;
                Ok(Box::new(move |inputs: &[_]| frozen.run(inputs)) as Function)
            })?;
            let width = memory.map(Node::width);
            Executor::Device(
                DeviceEngine::new(embedding, backend, programs, width, constraints).or_device()?.into(),
            )
        };
        Ok(Self {
            embedding: embedding.clone(),
            dt: info.dt,
            precision: backend.precision(),
            memory_len,
            cold_steps: graphs.cold.as_ref().map_or(0, |&(_, steps)| steps),
            reencode_every: graphs.reencode_every,
            executor,
        })
    }

    /// Runs `step`, which takes a window to the next frame by Candle operations on `backend`.
    pub(crate) fn of_function(
        info: &ModelInfo,
        embedding: &Embedding,
        backend: &Backend,
        step: Function,
        constraints: &Constraints,
    ) -> Result<Self> {
        constraints.check(embedding.layout())?;
        let programs = Programs { encode: None, steps: vec![step] };
        let engine = DeviceEngine::new(embedding, backend, programs, None, constraints).or_device()?;
        Ok(Self {
            embedding: embedding.clone(),
            dt: info.dt,
            precision: backend.precision(),
            memory_len: 0,
            cold_steps: 0,
            reencode_every: 0,
            executor: Executor::Device(engine.into()),
        })
    }
}

impl Dynamics for Engine {
    fn layout(&self) -> &Layout {
        self.embedding.layout()
    }

    fn dt(&self) -> Option<f64> {
        self.dt
    }

    fn state_len(&self) -> usize {
        self.embedding.window_len() + self.memory_len
    }

    fn history(&self) -> usize {
        self.embedding.delays()
    }

    fn precision(&self) -> Precision {
        self.precision
    }

    fn values_per_call(&self) -> usize {
        match &self.executor {
            Executor::Device(engine) if !engine.is_on_cpu() => VALUES_PER_CALL_ON_A_GPU,
            _ => pfnn_core::VALUES_PER_CALL,
        }
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        let windows = self.embedding.windows(history)?;
        if self.memory_len == 0 {
            return States::new(windows, self.state_len());
        }
        let memories = match &self.executor {
            Executor::Host(engine) => engine.encode(&windows),
            Executor::Device(engine) => engine.encode(&windows).or_device()?,
        };
        let parts =
            windows.chunks_exact(self.embedding.window_len()).zip(memories.chunks_exact(self.memory_len));
        States::new(parts.flat_map(|(window, memory)| [window, memory].concat()).collect(), self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        let cold_until = if states.start == Start::Cold { self.cold_steps } else { 0 };
        let schedule = (states.steps..states.steps.saturating_add(steps)).map(move |step| Step {
            reencode: Graphs::reencodes(self.reencode_every, step),
            program: usize::from(step < cold_until),
        });
        states.guarded += match &self.executor {
            Executor::Host(engine) => {
                let group = engine.group_size(states.members());
                engine.advance(states.begin_advance(self, steps, frames, group)?, schedule)
            }
            Executor::Device(engine) => {
                let group = engine.group_size(states.members());
                let groups = states.begin_advance(self, steps, frames, group)?;
                let advance = |group| engine.advance(group, self.state_len(), schedule.clone()).or_device();
                groups.into_par_iter().map(advance).sum::<Result<usize>>()?
            }
        };
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        states.check(self.state_len())?;
        Ok(self.embedding.observe(states))
    }

    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        states.check(self.state_len())?;
        self.embedding.amend(states, frames)
    }
}

/// Implements [`Dynamics`] for a type by its field `engine`, an [`Engine`]. For pfnn's own crates.
#[doc(hidden)]
#[macro_export]
macro_rules! dynamics_by_engine {
    ($model:ty) => {
        impl ::pfnn_core::Dynamics for $model {
            fn layout(&self) -> &::pfnn_core::Layout {
                self.engine.layout()
            }

            fn dt(&self) -> Option<f64> {
                self.engine.dt()
            }

            fn state_len(&self) -> usize {
                self.engine.state_len()
            }

            fn history(&self) -> usize {
                self.engine.history()
            }

            fn precision(&self) -> ::pfnn_core::Precision {
                self.engine.precision()
            }

            fn values_per_call(&self) -> usize {
                self.engine.values_per_call()
            }

            fn lift(&self, history: &[f64]) -> ::pfnn_core::Result<::pfnn_core::States> {
                self.engine.lift(history)
            }

            fn advance(
                &self,
                states: &mut ::pfnn_core::States,
                steps: usize,
                frames: Option<&mut [f64]>,
            ) -> ::pfnn_core::Result<()> {
                self.engine.advance(states, steps, frames)
            }

            fn observe(&self, states: &::pfnn_core::States) -> ::pfnn_core::Result<Vec<f64>> {
                self.engine.observe(states)
            }

            fn amend(&self, states: &mut ::pfnn_core::States, frames: &[f64]) -> ::pfnn_core::Result<()> {
                self.engine.amend(states, frames)
            }
        }
    };
}
