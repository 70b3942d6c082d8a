//! Roll-outs by Candle operations. States and frames cross to the host once a call, not once a step.

use candle_core::{Result, Tensor};
use pfnn_core::Group;
use pfnn_learn::Embedding;

use super::{
    constraints::{Constraints, OnDevice},
    graphs::{Programs, Step},
};
use crate::backend::Backend;

/// A network with fixed weights, from its inputs to its outputs. Each has a row for each site of each member.
pub(crate) type Function = Box<dyn Fn(&[Tensor]) -> Result<Vec<Tensor>> + Send + Sync>;

/// The sites that a thread of a CPU takes at a time. Candle hands larger tensors to a thread pool of its own.
const GROUP_SITES: usize = 512;

pub(super) struct DeviceEngine {
    backend: Backend,
    embedding: Embedding,
    memory_width: Option<usize>,
    programs: Programs<Function>,
    constraints: OnDevice,
    /// The indices that take a frame from grid order to site order, and back.
    to_sites: Tensor,
    to_grid: Tensor,
}

impl DeviceEngine {
    pub fn new(
        embedding: &Embedding,
        backend: &Backend,
        programs: Programs<Function>,
        memory_width: Option<usize>,
        constraints: &Constraints,
    ) -> Result<Self> {
        let backend = backend.clone();
        let embedding = embedding.clone();
        Ok(Self {
            constraints: OnDevice::new(constraints, embedding.layout(), &backend)?,
            to_sites: Tensor::new(embedding.order(), backend.device())?,
            to_grid: Tensor::new(embedding.places(), backend.device())?,
            memory_width,
            backend,
            embedding,
            programs,
        })
    }

    pub fn is_on_cpu(&self) -> bool {
        self.backend.device().is_cpu()
    }

    /// How many of `members` states should advance together.
    pub fn group_size(&self, members: usize) -> usize {
        if !self.is_on_cpu() {
            return usize::MAX;
        }
        let most = (GROUP_SITES / self.embedding.sites().count()).max(1);
        members.div_ceil(rayon::current_num_threads()).clamp(1, most)
    }

    fn rows(&self, values: Vec<f64>, width: usize) -> Result<Tensor> {
        let shape = (values.len() / width, width);
        self.backend.tensor(values, shape)
    }

    /// The memories of `windows`, if states have one.
    pub fn encode(&self, windows: &[f64]) -> Result<Vec<f64>> {
        let Some(encode) = &self.programs.encode else { return Ok(Vec::new()) };
        Backend::values(&encode(&[self.rows(windows.to_vec(), self.embedding.window_width())?])?[0])
    }

    /// Returns the number of steps that the guard altered.
    pub fn advance(
        &self,
        (states, output): Group,
        state_len: usize,
        schedule: impl Iterator<Item = Step>,
    ) -> Result<usize> {
        let layout = self.embedding.layout();
        let members = states.len() / state_len;
        let window_len = self.embedding.window_len();
        let width = self.embedding.frame_width();
        let part = |range: std::ops::Range<usize>| {
            states.chunks_exact(state_len).flat_map(|state| &state[range.clone()]).copied().collect()
        };
        let mut windows = self.rows(part(0..window_len), self.embedding.window_width())?;
        let mut memories =
            self.memory_width.map(|width| self.rows(part(window_len..state_len), width)).transpose()?;
        let on_grid = |rows: &Tensor| {
            let frames = rows.narrow(1, 0, width)?.contiguous()?.reshape((members, ()))?;
            frames.index_select(&self.to_grid, 1)?.reshape((members, layout.sites(), layout.channels()))
        };
        let mut kept = Vec::new();
        let mut guarded = self.backend.tensor([0.0], ())?;
        for step in schedule {
            if step.reencode
                && let Some(encode) = &self.programs.encode
            {
                memories = encode(std::slice::from_ref(&windows))?.pop();
            }
            let inputs: Vec<_> = std::iter::once(windows.clone()).chain(memories).collect();
            let outputs = self.programs.steps[step.program](&inputs)?;
            memories = outputs.get(1).cloned();
            let (frames, altered) = self.constraints.apply(&on_grid(&windows)?, on_grid(&outputs[0])?)?;
            if let Some(altered) = altered {
                guarded = (altered + &guarded)?;
            }
            let newest = frames.flatten_from(1)?.index_select(&self.to_sites, 1)?.reshape(((), width))?;
            windows = match windows.dim(1)? - width {
                0 => newest,
                older => Tensor::cat(&[&newest, &windows.narrow(1, 0, older)?], 1)?,
            };
            if output.is_some() {
                kept.push(frames);
            }
        }
        if let Some(output) = output.filter(|_| !kept.is_empty()) {
            self.embedding.restore(&Backend::values(&Tensor::stack(&kept, 1)?)?, output);
        }
        let parts = [Some(windows), memories]
            .into_iter()
            .flatten()
            .map(|rows| rows.contiguous()?.reshape((members, ())));
        states.copy_from_slice(&Backend::values(&Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 1)?)?);
        Ok(Backend::values(&guarded)?[0] as usize)
    }
}
