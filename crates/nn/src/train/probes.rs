use candle_core::Tensor;
use pfnn_core::{Error, JacobianForm, Random, Result, Trajectories};
use pfnn_learn::Embedding;

use super::context::Context;
use crate::{
    backend::OrDevice,
    graph::{Graph, Node, Parameters, Program},
};

/// The offset of each value, in deviations: large enough for `f32`, and small enough that a central
/// difference errs by about 1e-5.
const OFFSET: f64 = 0.01;
/// The values in the pool that probes are drawn from.
const POOL_VALUES: usize = 1 << 19;
/// The fewest probes in it, however large a frame is.
const FEWEST_PROBES: usize = 1024;

/// A loss that matches a network's Jacobian to the true one, along random directions at training frames.
///
/// The network's side is a central difference, so any network can be probed without second derivatives.
/// The loss is the mean square of the error's rows, in standard units.
#[doc(alias = "JacobianLoss", alias = "jvp")]
pub struct Probes {
    program: Program,
    /// Windows ahead of the frames and behind them, and the true differences; a row for each probe.
    pool: [Tensor; 3],
    width: usize,
}

impl Probes {
    /// For `function` of a window of `embedding`, which should have the Jacobian of [`Context::jacobian`] in
    /// this `form`, with each variable's row divided by its entry of `units`. It is probed at frames of `data`.
    pub fn new(
        (parameters, embedding): (&Parameters, &Embedding),
        function: impl Fn(&mut Graph, Node) -> Node,
        (form, units): (JacobianForm, &[f64]),
        data: &Trajectories,
        context: &Context,
    ) -> Result<Self> {
        let layout = embedding.layout();
        let width = embedding.frame_width();
        let jacobian = context.jacobian.ok_or_else(|| {
            Error::Unsuitable(
                "it needs Jacobians: those of a built-in ODE that made the data, or a file of them in option `jacobians`".into(),
            )
        })?;
        if embedding.delays() > 1 || layout.inputs > 0 {
            return Err(Error::Unsuitable("a Jacobian term needs `delays` = 1 and no inputs".into()));
        }
        let frames = data.spread_frames((POOL_VALUES / layout.frame_len()).max(FEWEST_PROBES)).concat();
        let draws = context.seed.derive("probes").random().normals(frames.len());
        let scales = || embedding.scales().iter().cycle();
        let offsets: Vec<_> = draws.iter().zip(scales()).map(|(draw, scale)| OFFSET * draw * scale).collect();
        let images = jacobian.products(form, &frames, &offsets)?;
        let differences: Vec<_> = (images.iter().zip(scales()).zip(units.iter().cycle()))
            .map(|((image, scale), unit)| 2.0 * image / (scale * unit))
            .collect();
        let in_site_order = differences
            .chunks_exact(layout.frame_len())
            .flat_map(|frame| embedding.order().iter().map(|&index| frame[index as usize]));
        let moved = |sign: f64| {
            embedding
                .windows(&Vec::from_iter(frames.iter().zip(&offsets).map(|(x, offset)| x + sign * offset)))
        };
        let shape = (frames.len() / layout.frame_len(), layout.frame_len());
        let [ahead, behind, differences] = [moved(1.0)?, moved(-1.0)?, in_site_order.collect()]
            .map(|values| parameters.backend().tensor(values, shape).or_device());

        let mut graph = Graph::new(embedding.sites().clone());
        let inputs = [(); 3].map(|()| graph.input(width));
        let far = function(&mut graph, inputs[0]);
        let near = function(&mut graph, inputs[1]);
        let expected = graph.add(near, inputs[2]);
        graph.mean_square(far, expected);
        Ok(Self { program: Program::new(graph, parameters)?, pool: [ahead?, behind?, differences?], width })
    }

    /// The loss on as many random probes as there are samples in `like`, a batch of windows.
    pub fn mean_square(&self, like: &Tensor, random: &mut Random) -> candle_core::Result<Tensor> {
        let (available, frame_len) = self.pool[0].dims2()?;
        let picks = (0..like.elem_count() / frame_len).map(|_| random.below(available) as u32);
        let picks = Tensor::from_iter(picks, like.device())?;
        let inputs = self.pool.iter().map(|rows| rows.index_select(&picks, 0)?.reshape(((), self.width)));
        self.program.mean_squares(&inputs.collect::<candle_core::Result<Vec<_>>>()?)?.sum_all()?
            * (2.0 * OFFSET).powi(-2)
    }
}
