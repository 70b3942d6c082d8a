//! Many small perceptrons trained as one network, which has a site for each.

use pfnn_core::{Axis, Random, Result};
use pfnn_nn::{
    Activation, Backend, Batch, Context, Graph, Objective, OrDevice, Parameters, Program, Sites, Term,
    candle_core,
};
use pfnn_results::Scores;

use super::Stability;

struct Ensemble {
    parameters: Parameters,
    /// Gives the predictions, and their mean squared error over all members.
    program: Program,
    members: usize,
}

impl Ensemble {
    /// Copies of one tanh perceptron with layers of these `sizes`, N(0, 1/fan-in) weights and zero biases.
    fn new(members: usize, sizes: &[usize], backend: &Backend, random: &mut Random) -> Result<Self> {
        let (mut parameters, mut graph) =
            (Parameters::new(backend), Graph::new(Sites::new(vec![Axis::new(members, false)])));
        let (mut x, target, one) =
            (graph.input(sizes[0]), graph.input(sizes[0]), graph.constant(&vec![1.0; members]));
        for (layer, &[inputs, outputs]) in sizes.array_windows().enumerate() {
            let draws = random.normals(inputs * outputs);
            let entry = |row: usize, col| {
                draws
                    .get(row % (inputs + 1) * outputs + col)
                    .map_or(0.0, |draw| draw / (inputs as f64).sqrt())
            };
            let matrices =
                parameters.add(&format!("layer.{layer}"), (members * (inputs + 1), outputs), entry)?;
            let activated =
                graph.activate(x, if layer == 0 { Activation::Identity } else { Activation::Tanh });
            let with_bias = graph.concat(activated, one);
            x = graph.grouped(with_bias, matrices, 1, outputs);
        }
        graph.output(x);
        graph.mean_square(x, target);
        Ok(Self { program: Program::new(graph, &parameters)?, parameters, members })
    }
}

impl Objective for Ensemble {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The sum of the members' losses, so that each has the gradient that it would have alone.
    fn terms(&mut self, batch: &Batch, _: &mut Random) -> candle_core::Result<Vec<Term>> {
        Term::each(&self.program.mean_squares(&batch.windows)?, &[("prediction", self.members as f64)])
    }
}

impl Stability {
    /// [`Self::run`] for a perceptron with `hidden` layers, all runs at once. `draw` gives an input and its target.
    pub(crate) fn run_perceptrons<const N: usize>(
        &self,
        hidden: &[usize],
        draw: impl FnOnce(usize) -> Result<Vec<[[f64; N]; 2]>>,
        context: &Context,
    ) -> Result<Vec<Scores>> {
        let (pool, runs, backend) = (self.pool(), self.runs(context.seed), &context.backend);
        // The second half supplies the unrelated targets.
        let pairs = draw(2 * pool)?;
        let corrupted: Vec<_> =
            self.corruption.iter().map(|&share| self.corrupted(share, context.seed)).collect();
        let members = corrupted.len() * runs.len();
        // Rows by sample, then share, then run; `example` gives a sample's example in a run.
        let gather = |samples: usize, example: &dyn Fn(usize, usize) -> usize| {
            let side = |side: usize| {
                let row = |row: usize| {
                    let (example, level) =
                        (example(row / members, row % runs.len()), row % members / runs.len());
                    pairs[example + side * pool * usize::from(corrupted[level][example])][side]
                };
                backend.tensor((0..samples * members).flat_map(row), (samples * members, N))
            };
            Ok(Batch { phase: 0, windows: vec![side(0)?, side(1)?] })
        };
        let sizes = [&[N], hidden, &[N]].concat();
        let mut ensemble =
            Ensemble::new(members, &sizes, backend, &mut context.seed.derive("weights").random())?;
        let (program, everything) =
            (ensemble.program.clone(), gather(pool, &|sample, _| sample).or_device()?.windows);
        let targets = Backend::values(&everything[1]).or_device()?;
        let measure = |_: &mut dyn Objective| {
            let predicted = program
                .freeze()?
                .run(&everything)
                .and_then(|outputs| Backend::values(&outputs[0]))
                .or_device()?;
            let loss = |(found, target): (&[f64], &[f64])| {
                found.iter().zip(target).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / N as f64
            };
            Ok(predicted.chunks_exact(N).zip(targets.chunks_exact(N)).map(loss).collect())
        };
        let mut orders: Vec<_> = runs.iter().map(|run| run.batches(self.batch)).collect();
        let next = || {
            let examples: Vec<_> = orders.iter_mut().filter_map(Iterator::next).collect();
            gather(examples[0].len(), &|sample, run| examples[run][sample])
        };
        let records = self.follow(&mut ensemble, context, next, measure)?;
        let of_member = |member: usize| {
            records.iter().map(|record| record[member..].iter().step_by(members).copied().collect()).collect()
        };
        let level = |(level, &share): (usize, &f64)| {
            self.scores(
                share,
                &runs,
                &Vec::from_iter((level * runs.len()..(level + 1) * runs.len()).map(of_member)),
            )
        };
        self.corruption.iter().enumerate().map(level).collect()
    }
}

#[cfg(test)]
mod tests {
    use pfnn_core::Seed;

    use super::*;

    #[test]
    fn a_member_trains_as_it_would_without_the_others() {
        let beta = |corruption: &[f64]| {
            let design = Stability {
                corruption: corruption.into(),
                epochs: 50,
                burn_in: 10,
                held_out: 20,
                ..Stability::default()
            };
            let pair = |index: usize| [[(index as f64).sin()], [(index as f64).sin().powi(2)]];
            let scores = design.run_perceptrons(
                &[8],
                |count| Ok((0..count).map(pair).collect()),
                &Context::quiet(Seed(0)),
            );
            scores.unwrap().pop().unwrap().get("beta")
        };
        let (alone, together) = (beta(&[0.5]), beta(&[0.0, 0.2, 0.5]));
        assert!(alone > 1e-3 && (alone / together - 1.0).abs() < 1e-3, "{alone} {together}");
    }
}
