use std::sync::{Arc, Mutex};

use super::{
    forward::{Tape, chunk_samples},
    weights::Weights,
};
use crate::{
    graph::{parameters::lock, plan::Plan},
    kernel::{Matrix, View},
};

/// A [`Plan`] with fixed weights, packed for the CPU. Threads share it, each with its own [`Runner`].
pub struct Packed {
    plan: Arc<Plan>,
    weights: Weights,
    spare: Mutex<Vec<(Tape, Matrix)>>,
}

impl Packed {
    pub(crate) fn new(plan: &Arc<Plan>) -> candle_core::Result<Self> {
        let mut weights = Weights::default();
        weights.refresh(plan, false)?;
        Ok(Self { plan: plan.clone(), weights, spare: Mutex::default() })
    }

    /// How many of `members` samples one runner should take, to use every thread and stay in the cache.
    pub fn group_size(&self, members: usize) -> usize {
        let threads = rayon::current_num_threads();
        let groups = members.div_ceil(chunk_samples(self.plan.graph.most_sites())).next_multiple_of(threads);
        members.div_ceil(groups.max(1))
    }

    /// Buffers for one caller, reused from earlier runners where possible. Large layers are spread over
    /// `threads` threads, which pays only if those are idle and the caller is in their pool.
    pub fn runner(&self, threads: usize) -> Runner<'_> {
        let (mut tape, gathered) =
            lock(&self.spare).pop().unwrap_or_else(|| (Tape::new(&self.plan), Matrix::default()));
        tape.threads = threads;
        Runner { packed: self, tape, gathered }
    }
}

/// Runs a [`Packed`] graph again and again without allocating.
pub struct Runner<'a> {
    packed: &'a Packed,
    tape: Tape,
    gathered: Matrix,
}

impl Runner<'_> {
    /// Computes the graph's outputs, row-major, from its inputs.
    ///
    /// # Panics
    /// If the slices do not all hold the same whole, positive number of samples.
    pub fn run(&mut self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let plan = &*self.packed.plan;
        assert_eq!(inputs.len(), plan.graph.inputs.len(), "number of inputs");
        for (node, values) in plan.graph.inputs.iter().zip(inputs) {
            self.tape.values[node.index].copy_from(View::dense(
                values,
                values.len() / node.width(),
                node.width(),
            ));
        }
        self.tape.forward(plan, &self.packed.weights, &mut self.gathered);
        for (node, values) in plan.graph.outputs.iter().zip(outputs) {
            self.tape.values[node.index].copy_to(values);
        }
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        lock(&self.packed.spare).push((std::mem::take(&mut self.tape), std::mem::take(&mut self.gathered)));
    }
}
