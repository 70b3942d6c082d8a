//! Which method of transport is the most accurate in the same time?

use pfnn_core::{
    Result, Seed,
    settings::{self, Overrides},
};
use pfnn_io::Array;
use pfnn_nn::Context;
use pfnn_results::Scores;
use pfnn_transport::{Method, Solution, Target, Transport};
use serde::{Deserialize, Serialize};

use super::Study;
use crate::Registry;

/// The bins of a map's histogram, and the draws behind it.
const BINS: usize = 100;
const DRAWS: usize = 100_000;
/// Draws that are kept of a map on a plane.
const SCATTERED: usize = 2000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct TransportStudy {
    targets: Vec<String>,
    /// The seconds that each method on a line may take.
    time_limit: f64,
}

/// The default comes first, since it sets the time at which the others are compared.
fn methods(target: &Target) -> Vec<Method> {
    let others =
        Method::ALL.iter().copied().filter(|&method| method != Method::default() && target.dimension() == 1);
    std::iter::once(Method::default()).chain(others).collect()
}

/// The target's density and the map's, over the range of the draws of the `best` map.
fn draw_densities(
    scores: &mut Scores,
    target: &Target,
    [solution, best]: [&Solution; 2],
    seed: Seed,
) -> Result<()> {
    let ends = best.apply(&[-3.3, 3.3])?;
    let width = (ends[1] - ends[0]) / BINS as f64;
    let (centres, mut heights) =
        (Vec::from_iter((0..BINS).map(|bin| ends[0] + (bin as f64 + 0.5) * width)), vec![0.0; BINS]);
    for draw in solution.sample(DRAWS, seed)?.into_iter().filter(|draw| (ends[0]..ends[1]).contains(draw)) {
        heights[(((draw - ends[0]) / width) as usize).min(BINS - 1)] += 1.0 / (DRAWS as f64 * width);
    }
    for (name, values) in [("target_density", target.density(&centres)?), ("density", heights)] {
        scores
            .draw(name, Array::from_rows(&Vec::from_iter(centres.iter().zip(values).map(|(&x, y)| [x, y]))));
    }
    Ok(())
}

fn scores(target: &Target, solution: &Solution, first: &Solution, seed: Seed) -> Result<Scores> {
    let (mut scores, accuracy) = (Scores::default(), &solution.accuracy);
    // A method that has not finished a step by then still has its starting map.
    let in_time =
        solution.trace.iter().rfind(|point| point.seconds <= first.seconds).or(solution.trace.first());
    let metrics = [
        ("converged", Some(solution.converged().into())),
        ("iterations", Some(solution.steps as f64)),
        ("solve_seconds", Some(solution.seconds)),
        ("ks", Some(accuracy.ks)),
        ("ks_at_equal_time", in_time.map(|point| point.ks).filter(|_| target.dimension() == 1)),
        ("map_error", accuracy.map_error),
        ("mass_below_zero", accuracy.mass_below_zero),
        ("covariance_error", accuracy.covariance_error),
    ];
    scores.metrics.extend(metrics.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    scores.draw(
        "ks_by_time",
        Array::from_rows(&Vec::from_iter(solution.trace.iter().map(|point| [point.seconds, point.ks]))),
    );
    if target.dimension() == 1 {
        scores.draw("map", Array { shape: vec![161, 2], values: solution.table(161)? });
        draw_densities(&mut scores, target, [solution, first], seed)?;
    } else {
        scores
            .draw("samples", Array { shape: vec![SCATTERED, 2], values: solution.sample(SCATTERED, seed)? });
    }
    Ok(scores)
}

impl TransportStudy {
    pub fn new(table: &Overrides) -> Result<Self> {
        let mut study = settings::apply(Self::default(), table)?;
        let mut seen = std::collections::HashSet::new();
        study.targets.retain(|name| seen.insert(name.clone()));
        study.targets.iter().try_for_each(|name| Target::named(name).map(drop))?;
        settings::positive("time_limit", study.time_limit).map(|()| study)
    }
}

impl Study for TransportStudy {
    fn rows(&self) -> Vec<(String, String)> {
        let methods = |name: &String| Target::named(name).map(|target| methods(&target)).unwrap_or_default();
        self.targets
            .iter()
            .flat_map(|name| methods(name).into_iter().map(|method| (name.clone(), method.to_string())))
            .collect()
    }

    fn settings(&self) -> Overrides {
        settings::to_overrides(self)
    }

    fn uses_device(&self) -> bool {
        false
    }

    fn run(&self, _: &Registry, context: &Context) -> Result<Vec<Scores>> {
        let mut all = Vec::new();
        for name in &self.targets {
            context.cancel().check()?;
            let target = Target::named(name)?;
            let time_limit = (target.dimension() == 1).then_some(self.time_limit);
            let solve =
                |method| Transport { method, time_limit, trace: true, ..Transport::default() }.run(&target);
            let solutions = methods(&target).into_iter().map(solve).collect::<Result<Vec<_>>>()?;
            for solution in &solutions {
                all.push(scores(&target, solution, &solutions[0], context.seed)?);
            }
        }
        Ok(all)
    }
}
