//! A Python function as a model, so that it gets the same verdict as ours.

use std::sync::{Mutex, PoisonError};

use pfnn::{
    Cancel, Dynamics, Error, Layout, Overrides, Registry, Result,
    core::{Precision, States, settings},
    eval::{Benchmark, Protocol},
    learn::Reference,
    results::{Results, Row, Subject},
    workflow::OWN_DATA,
};
use pyo3::{buffer::PyBuffer, prelude::*};
use serde::Deserialize;

use crate::{
    analysis::scores,
    calls::{Call, request},
    data::{Source, Values},
};

/// Its state is a window of frames.
struct Function<'a> {
    /// Takes the bytes of some windows and the shape of a frame, and returns the next frames.
    step: &'a Py<PyAny>,
    layout: Layout,
    dt: Option<f64>,
    history: usize,
    /// The first exception that it raised.
    failure: &'a Mutex<Option<PyErr>>,
}

impl Function<'_> {
    fn next_frames(&self, windows: &[f64]) -> Result<Vec<f64>> {
        // Forecasters such as a reservoir keep a state, so they are never called from two threads at once.
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if failure.is_some() {
            return Err(Error::Cancelled);
        }
        let call = |py: Python| {
            self.step
                .bind(py)
                .call1((Values(windows.into()), self.layout.shape()))?
                .extract::<PyBuffer<f64>>()?
                .to_vec(py)
        };
        Python::attach(call).map_err(|error| {
            *failure = Some(error);
            Error::Cancelled
        })
    }
}

impl Dynamics for Function<'_> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn dt(&self) -> Option<f64> {
        self.dt
    }

    fn state_len(&self) -> usize {
        self.history * self.layout.frame_len()
    }

    fn history(&self) -> usize {
        self.history
    }

    fn precision(&self) -> Precision {
        // Offsets of the size for `f32` serve a function in either precision.
        Precision::Single
    }

    fn lift(&self, history: &[f64]) -> Result<States> {
        States::new(history.into(), self.state_len())
    }

    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
        let frame_len = self.layout.frame_len();
        for (windows, mut output) in states.begin_advance(self, steps, frames, usize::MAX)? {
            for step in 0..steps {
                let next = self.next_frames(windows)?;
                for (window, frame) in
                    windows.chunks_exact_mut(self.state_len()).zip(next.chunks_exact(frame_len))
                {
                    window[..frame_len].copy_from_slice(frame);
                    window.rotate_left(frame_len);
                }
                let members = output.iter_mut().flat_map(|output| output.chunks_exact_mut(steps * frame_len));
                for (member, frame) in members.zip(next.chunks_exact(frame_len)) {
                    member[step * frame_len..][..frame_len].copy_from_slice(frame);
                }
            }
        }
        Ok(())
    }

    fn observe(&self, states: &States) -> Result<Vec<f64>> {
        let newest = self.state_len() - self.layout.frame_len();
        Ok(states
            .values
            .chunks_exact(self.state_len())
            .flat_map(|window| &window[newest..])
            .copied()
            .collect())
    }

    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        let frame_len = self.layout.frame_len();
        for (window, frame) in
            states.values.chunks_exact_mut(self.state_len()).zip(frames.chunks_exact(frame_len))
        {
            window[self.state_len() - frame_len..].copy_from_slice(frame);
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Scoring {
    history: usize,
    settings: Overrides,
}

#[pyfunction]
pub fn evaluate_function(
    step: Py<PyAny>,
    source: Source,
    json: &str,
    listener: &Bound<PyAny>,
) -> PyResult<String> {
    let Scoring { history, settings } = request(json)?;
    let (cancel, failure) = (&Cancel::default(), &Mutex::new(None));
    let outcome = Call { listener, cancel }.long(|hear| {
        settings::within("history", history, 1..=100_000)?;
        let dataset = source.to_learn_from(false, hear)?;
        dataset.warn_if_sampled(hear);
        let data = &dataset.loaded.data;
        let protocol = settings::apply(Protocol::for_layout(data.layout()), &settings)?;
        let solver = Registry::default().solver_of(data)?;
        let benchmark = Benchmark::cancellable(data, solver.as_deref(), history, &protocol, cancel)?;
        let function = Function { step: &step, layout: data.layout().clone(), dt: data.dt, history, failure };
        let rows = [
            ("function", benchmark.score(&cancel.watching(&function))?),
            ("persistence", benchmark.score(&Reference::persistence(data))?),
            ("truth", benchmark.floor()?),
        ];
        let mut results = Results::new(rows.map(|(name, scores)| Row::done(OWN_DATA, name, scores)).into());
        results.subjects.insert(OWN_DATA.into(), Subject::of(data, &dataset.loaded.arrangement));
        Ok(scores(&results).to_string())
    });
    let raised = failure.lock().unwrap_or_else(PoisonError::into_inner).take();
    raised.map_or(outcome, Err)
}
