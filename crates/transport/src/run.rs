//! The one loop that drives every method, times it and judges its result.

use std::time::{Duration, Instant};

use pfnn_core::Result;

use crate::{
    Method, Outcome, Solution, Target, TracePoint, Transport,
    accuracy::Judge,
    map::Map,
    methods::{Forward, Inverse, Iteration, Parametric, Planar, Step, Svgd},
    settings::Limits,
    target::Shape,
};

impl Transport {
    /// Finds a map from N(0, I) to `target`.
    ///
    /// A run that fails to converge is not an error: it returns its last map, and says why in
    /// [`Solution::outcome`]. Errors are settings out of range and targets that the method cannot take.
    pub fn run(&self, target: &Target) -> Result<Solution> {
        let limits = self.limits(target)?;
        let nodes = limits.nodes;
        let run = Run { settings: self, target, limits, start: Instant::now(), measuring: Duration::ZERO };
        Ok(match (&target.shape, self.method) {
            (Shape::Plane(plane), _) => run.solve(Planar::new(plane, nodes)?, plane, Map::Plane),
            (Shape::Line(line), Method::Inverse) => run.solve(Inverse::new(line, nodes), line, Map::Line),
            (Shape::Line(line), Method::Forward) => run.solve(Forward::new(line, nodes), line, Map::Line),
            (Shape::Line(line), Method::Svgd) => run.solve(Svgd::new(line, nodes, false), line, Map::Line),
            (Shape::Line(line), Method::SvgdScaled) => {
                run.solve(Svgd::new(line, nodes, true), line, Map::Line)
            }
            (Shape::Line(line), Method::Parametric) => run.solve(Parametric::new(line), line, Map::Line),
        })
    }
}

struct Run<'a> {
    settings: &'a Transport,
    target: &'a Target,
    limits: Limits,
    start: Instant,
    /// The time spent on the trace, which is not the method's.
    measuring: Duration,
}

impl Run<'_> {
    fn seconds(&self) -> f64 {
        self.start.elapsed().saturating_sub(self.measuring).as_secs_f64()
    }

    fn solve<M>(
        mut self,
        mut iteration: impl Iteration<Map = M>,
        judge: &impl Judge<M>,
        wrap: fn(M) -> Map,
    ) -> Solution {
        let (mut residuals, mut trace, mut next_traced) = (Vec::new(), Vec::new(), 0);
        let interruption = loop {
            let (step, seconds) = (residuals.len(), self.seconds());
            if step == self.limits.steps {
                break Some(Outcome::StepLimit);
            }
            if seconds >= self.limits.seconds {
                break Some(Outcome::TimeLimit);
            }
            if self.settings.trace && step == next_traced {
                let pause = Instant::now();
                trace.push(TracePoint { step, seconds, ks: judge.ks(&iteration.map()) });
                next_traced = step + 1 + step / 10;
                self.measuring += pause.elapsed();
            }
            match iteration.step() {
                Step::Taken(residual) => residuals.push(residual),
                Step::Last(residual) => {
                    residuals.push(residual);
                    break None;
                }
                Step::Stalled => break None,
                Step::Broken => break Some(Outcome::BrokeDown),
            }
        };
        let (steps, seconds, map) = (residuals.len(), self.seconds(), iteration.map());
        let accuracy = judge.accuracy(&map, &self.target.samples);
        if self.settings.trace {
            trace.pop_if(|last| last.step == steps);
            trace.push(TracePoint { step: steps, seconds, ks: accuracy.ks });
        }
        let outcome = self.verdict(interruption, accuracy.distance());
        Solution {
            outcome,
            accuracy,
            steps,
            seconds,
            residuals,
            trace,
            map: wrap(map),
            units: self.target.units(),
        }
    }

    /// `interruption` is what ended the run, unless that was the method's own stopping rule.
    fn verdict(&self, interruption: Option<Outcome>, ks: f64) -> Outcome {
        let (tolerance, mass) = (self.limits.tolerance, self.target.mass_cut_off());
        match interruption {
            _ if mass > tolerance => Outcome::CutOff { mass },
            None if ks <= tolerance => Outcome::Converged,
            None => Outcome::Inaccurate { ks, tolerance },
            // SVGD has no stopping rule, so a limit is its ordinary end.
            Some(Outcome::StepLimit | Outcome::TimeLimit)
                if self.settings.method.is_svgd() && ks <= tolerance =>
            {
                Outcome::Converged
            }
            Some(outcome) => outcome,
        }
    }
}
