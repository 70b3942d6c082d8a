use pfnn_core::{Error, Result};
use pfnn_learn::Embedding;

use crate::graph::{Graph, Node, Parameters, Program};

/// What a network does in a roll-out.
///
/// A state is a window of frames and perhaps a *memory*, such as a latent vector or a recurrent cell.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Graphs {
    /// From the window to the next frame; or from the window and the memory to the frame and the memory.
    pub step: Graph,
    /// What replaces `step` after a [cold start](pfnn_core::Start::Cold), and for how many steps.
    pub cold: Option<(Graph, usize)>,
    /// From the window to the memory, if there is one.
    pub encode: Option<Graph>,
    /// The memory is made afresh every this many steps; 0 is never.
    pub reencode_every: usize,
}

impl Graphs {
    /// A network that only takes this `step`.
    pub fn new(step: Graph) -> Self {
        Self { step, cold: None, encode: None, reencode_every: 0 }
    }

    /// Whether a roll-out that does so `every` few steps encodes afresh before `step`, counted from 0.
    pub fn reencodes(every: usize, step: usize) -> bool {
        step > 0 && step.is_multiple_of(every)
    }

    fn steps(&self) -> impl Iterator<Item = &Graph> {
        std::iter::once(&self.step).chain(self.cold.iter().map(|(graph, _)| graph))
    }

    /// The memory, if the graphs' inputs and outputs fit each other and `embedding`.
    pub(super) fn memory(&self, embedding: &Embedding) -> Result<Option<Node>> {
        let shapes = |nodes: &[Node]| nodes.iter().map(|node| (node.sites, node.width())).collect::<Vec<_>>();
        let memory = self.encode.as_ref().and_then(|encode| encode.outputs.first().copied());
        let with_memory =
            |width| [vec![(embedding.sites().count(), width)], shapes(memory.as_slice())].concat();
        let (inputs, outputs) = (with_memory(embedding.window_width()), with_memory(embedding.frame_width()));
        let steps = |graph: &Graph| shapes(&graph.inputs) == inputs && shapes(&graph.outputs) == outputs;
        let encodes = |graph: &Graph| shapes(&graph.inputs) == inputs[..1] && graph.outputs.len() == 1;
        if self.steps().all(steps) && self.encode.iter().all(encodes) {
            return Ok(memory);
        }
        Err(Error::shape("roll-out graphs", format!("steps from {inputs:?} to {outputs:?}"), "others"))
    }

    pub(super) fn compile<P>(
        &self,
        parameters: &Parameters,
        fix: impl Fn(&Program) -> Result<P>,
    ) -> Result<Programs<P>> {
        let compile = |graph: &Graph| fix(&Program::new(graph.clone(), parameters)?);
        Ok(Programs {
            encode: self.encode.as_ref().map(compile).transpose()?,
            steps: self.steps().map(compile).collect::<Result<_>>()?,
        })
    }
}

/// [`Graphs`] with fixed weights.
pub(super) struct Programs<P> {
    pub encode: Option<P>,
    /// The usual step, then the cold one.
    pub steps: Vec<P>,
}

/// What one step of a roll-out does.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub reencode: bool,
    /// Its entry in [`Programs::steps`].
    pub program: usize,
}
