//! The Candle custom operation that computes a graph's losses and their gradients.

use std::{
    ops::Range,
    sync::{Arc, Mutex},
};

use candle_core::{CpuStorage, CustomOp1, Layout, Result, Shape, Tensor};
use pfnn_core::simd::{sum_pairs, vectorized};
use rayon::prelude::*;

use super::{
    backward::Gradients,
    forward::{Tape, chunk_samples},
    weights::{Layer, Weights, append_sum, deposit},
};
use crate::{
    graph::{parameters::lock, plan::Plan},
    host,
    kernel::View,
};

/// All buffers of one forward and backward pass.
#[derive(Default)]
pub(crate) struct Workspace {
    weights: Weights,
    shards: Vec<Shard>,
}

/// The buffers of a plan's finished training steps, for its next ones.
pub(crate) type SpareWorkspaces = Mutex<Vec<Workspace>>;

#[derive(Default)]
struct Shard {
    tapes: Vec<Tape>,
    gradients: Gradients,
}

struct MeanSquares {
    plan: Arc<Plan>,
    /// Where the workspace goes when this is dropped.
    spare: Arc<SpareWorkspaces>,
    inputs: Vec<Tensor>,
    samples: usize,
    workspace: Mutex<Workspace>,
}

pub(crate) fn mean_squares(
    plan: &Arc<Plan>,
    spare: &Arc<SpareWorkspaces>,
    inputs: &[Tensor],
    samples: usize,
) -> Result<Tensor> {
    let Some((_, anchor)) = plan.parameters.named().first() else {
        candle_core::bail!("a loss needs at least one parameter")
    };
    let inputs = inputs.iter().map(Tensor::contiguous).collect::<Result<_>>()?;
    let workspace = Mutex::new(lock(spare).pop().unwrap_or_default());
    // Any variable as the argument makes Candle call `bwd`.
    anchor.apply_op1(MeanSquares { plan: plan.clone(), spare: spare.clone(), inputs, samples, workspace })
}

/// `range` cut into `count` parts of nearly equal size; this is part `index`.
fn part(range: &Range<usize>, index: usize, count: usize) -> Range<usize> {
    let boundary = |index: usize| range.start + range.len() * index / count;
    boundary(index)..boundary(index + 1)
}

impl Shard {
    /// Runs `samples` and returns each loss's sum of squares.
    fn forward(
        &mut self,
        plan: &Plan,
        weights: &Weights,
        inputs: &[Tensor],
        samples: Range<usize>,
    ) -> Result<Vec<f64>> {
        let chunks = samples.len().div_ceil(chunk_samples(plan.graph.most_sites()));
        self.tapes.resize_with(chunks, || Tape::new(plan));
        let mut sums = vec![0.0; plan.graph.losses.len()];
        for (index, tape) in self.tapes.iter_mut().enumerate() {
            let chunk = part(&samples, index, chunks);
            for (node, input) in plan.graph.inputs.iter().zip(inputs) {
                host::read(input, |values| {
                    let values = &values[chunk.start * node.sample_len()..];
                    let rows = chunk.len() * node.sites;
                    tape.values[node.index].copy_from(View::dense(values, rows, node.width()));
                })?;
            }
            tape.forward(plan, weights, &mut self.gradients.gathered);
            for (sum, (a, b)) in sums.iter_mut().zip(&plan.graph.losses) {
                let (a, b) = (tape.values[a.index].padded(), tape.values[b.index].padded());
                *sum += f64::from(vectorized(
                    #[inline(always)]
                    || sum_pairs(a, b, |a, b| (a - b) * (a - b)),
                ));
            }
        }
        Ok(sums)
    }
}

impl MeanSquares {
    /// The number of entries that each loss averages over.
    fn entries(&self) -> impl Iterator<Item = f64> {
        self.plan.graph.losses.iter().map(|(a, _)| (self.samples * a.sample_len()) as f64)
    }
}

impl CustomOp1 for MeanSquares {
    fn name(&self) -> &'static str {
        "mean-squares"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout) -> Result<(CpuStorage, Shape)> {
        // A thread needs this many rows to repay the gradient buffers of its own.
        const LEAST_ROWS: usize = 32;
        let plan = &*self.plan;
        let Workspace { weights, shards } = &mut *lock(&self.workspace);
        weights.refresh(plan, true)?;
        let most = (self.samples * plan.graph.most_sites() / LEAST_ROWS).clamp(1, self.samples);
        let count = rayon::current_num_threads().min(most);
        shards.resize_with(count, Shard::default);
        let forward = |(index, shard): (usize, &mut Shard)| {
            shard.forward(plan, weights, &self.inputs, part(&(0..self.samples), index, count))
        };
        let sums = shards.par_iter_mut().enumerate().map(forward).collect::<Result<Vec<_>>>()?;
        let mean = |(loss, entries): (usize, f64)| {
            (sums.iter().map(|shard| shard[loss]).sum::<f64>() / entries) as f32
        };
        Ok((CpuStorage::F32(self.entries().enumerate().map(mean).collect()), plan.graph.losses.len().into()))
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<Option<Tensor>> {
        let plan = &*self.plan;
        let upstream = gradient.to_vec1::<f32>()?;
        let factors: Vec<_> =
            upstream.iter().zip(self.entries()).map(|(g, entries)| 2.0 * g / entries as f32).collect();
        let Workspace { weights, shards } = &mut *lock(&self.workspace);
        shards.par_iter_mut().for_each(|Shard { tapes, gradients }| {
            gradients.clear(plan, weights);
            // The last chunk is the one still in the cache.
            tapes.iter().rev().for_each(|tape| gradients.backward(plan, weights, tape, &factors));
        });
        let of_layer = |(index, (layer, &(weight, _))): (usize, (&Layer, _))| {
            let parts: Vec<_> = shards.iter().map(|shard| &shard.gradients.layers[index]).collect();
            layer.gradients(weight, &parts)
        };
        let layers = weights.layers.par_iter().zip(&plan.weights).enumerate().map(of_layer);
        let mut sums: Vec<_> = layers.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        for (op, node) in plan.graph.ops.iter().filter(|(_, node)| plan.details[node.index].tracked) {
            if let Some(id) = op.table() {
                let mut sum = Vec::with_capacity(weights.tables[node.index].padded().len());
                append_sum(&mut sum, shards.iter().map(|shard| &shard.gradients.tables[node.index]));
                sums.push((id, sum));
            }
        }
        // In a fixed order, so that the parts of a shared parameter always round alike.
        sums.into_iter().try_for_each(|(id, sum)| deposit(&plan.parameters, id, sum))?;
        Ok(None)
    }
}

impl Drop for MeanSquares {
    fn drop(&mut self) {
        lock(&self.spare).push(std::mem::take(&mut lock(&self.workspace)));
    }
}
