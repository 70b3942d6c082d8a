//! The two-phase loss that both kinds of PFNN are trained on.

use pfnn_core::{Random, Result};
use pfnn_nn::{Batch, Graphs, Ledger, Node, Objective, Parameters, Probes, Program, Term, Weight};

use crate::{
    network::Network,
    penalties::Penalties,
    transient::{CONTRACTION, INVARIANT},
};

/// The weights of the loss's terms. Each term is a root-mean-square error.
#[derive(Clone, Debug)]
pub(crate) struct Loss {
    /// D(Gz) against x'.
    pub prediction: f64,
    /// D(z) against x.
    pub reconstruction: f64,
    /// Gz against z'.
    pub latent: f64,
    pub backward: Option<Backward>,
    /// The steps that are predicted, and every how many of them the state is encoded afresh.
    pub horizon: usize,
    pub reencode_every: usize,
}

/// The terms that take a step back, on the attractor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backward {
    /// B.
    pub operator: Weight,
    /// The weight of D(Bz') against x.
    pub decoded: f64,
    /// The weight of Bz' against z.
    pub latent: f64,
}

pub(crate) struct TwoPhase {
    parameters: Parameters,
    /// Each phase's errors, with their names and weights.
    phases: Vec<(Program, Vec<(&'static str, f64)>)>,
    penalties: Option<Penalties>,
    /// The error of the Jacobian of a step on the attractor, and its weight.
    pub jacobian: Option<(Probes, f64)>,
}

impl TwoPhase {
    pub fn new(network: &Network, loss: &Loss, penalties: Option<Penalties>) -> Result<Self> {
        let phases = [INVARIANT, CONTRACTION]
            .iter()
            .map(|&phase| errors(network, loss, phase))
            .collect::<Result<_>>()?;
        Ok(Self { parameters: network.parameters.clone(), phases, penalties, jacobian: None })
    }
}

fn errors(network: &Network, loss: &Loss, phase: usize) -> Result<(Program, Vec<(&'static str, f64)>)> {
    let graph = &mut network.graph();
    let windows: Vec<_> = (0..=loss.horizon).map(|_| graph.input(network.embedding.window_width())).collect();
    let mut errors: Vec<(&'static str, f64, Node, Node)> = Vec::new();
    let first_frame = network.newest(graph, windows[0]);
    let first_latent = network.encode(graph, windows[0]);
    if loss.reconstruction > 0.0 {
        errors.push((
            "reconstruction",
            loss.reconstruction,
            network.decode(graph, first_latent),
            first_frame,
        ));
    }
    let backward =
        loss.backward.filter(|backward| phase == INVARIANT && backward.decoded + backward.latent > 0.0);
    let share = 1.0 / loss.horizon as f64;
    let mut window = windows[0];
    let mut latent = first_latent;
    for (step, &next) in windows[1..].iter().enumerate() {
        if Graphs::reencodes(loss.reencode_every, step) {
            latent = network.encode(graph, window);
        }
        latent = network.multiply(graph, latent, network.operator(phase));
        let frame = network.decode(graph, latent);
        errors.push(("prediction", share * loss.prediction, frame, network.newest(graph, next)));
        if step + 1 < loss.horizon {
            window = graph.shift_in(window, frame);
        }
        let backward = backward.filter(|_| step == 0);
        if loss.latent == 0.0 && backward.is_none() {
            continue;
        }
        let next_latent = network.encode(graph, next);
        errors.push(("latent prediction", share * loss.latent, latent, next_latent));
        if let Some(backward) = backward {
            let earlier = network.multiply(graph, next_latent, backward.operator);
            errors.push(("latent backward", backward.latent, earlier, first_latent));
            errors.push(("backward", backward.decoded, network.decode(graph, earlier), first_frame));
        }
    }
    errors.retain(|&(_, weight, ..)| weight > 0.0);
    errors.iter().for_each(|&(.., a, b)| graph.mean_square(a, b));
    Ok((
        Program::new(graph.clone(), &network.parameters)?,
        errors.iter().map(|&(name, weight, ..)| (name, weight)).collect(),
    ))
}

impl Objective for TwoPhase {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn terms(&mut self, batch: &Batch, random: &mut Random) -> candle_core::Result<Vec<Term>> {
        let (program, labels) = &self.phases[batch.phase];
        let mut terms = Term::each(&program.root_mean_squares(&batch.windows)?, labels)?;
        if let Some(penalties) = &mut self.penalties {
            terms.extend(if batch.phase == INVARIANT {
                penalties.consistency(random)?
            } else {
                penalties.expansion()?
            });
        }
        if let Some((probes, weight)) = self.jacobian.as_ref().filter(|_| batch.phase == INVARIANT) {
            let value = (probes.mean_square(&batch.windows[0], random)? + 1e-12)?.sqrt()?;
            terms.push(Term { name: "jacobian", weight: *weight, value });
        }
        Ok(terms)
    }

    fn exchange(&mut self, ledger: &mut Ledger) -> candle_core::Result<()> {
        self.penalties.iter_mut().try_for_each(|penalties| penalties.exchange(ledger))
    }
}
