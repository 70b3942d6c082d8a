//! How a model's error falls with the time that it is trained for.

use crate::{Published, Row, Status};

/// The rows of one model on one system in the study `budget`, which are named like `pfnn-4x`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trend<'a> {
    /// The model's name.
    pub model: &'a str,
    /// Its finished rows, from the least budget on.
    pub rows: Vec<&'a Row>,
}

/// The model in the name of a row that has a budget.
fn model_of(row: &Row) -> Option<&str> {
    let (model, factor) = row.model.strip_suffix('x')?.rsplit_once('-')?;
    factor.parse::<u32>().is_ok().then_some(model)
}

impl<'a> Trend<'a> {
    /// Those among the `rows` of a system.
    pub fn of(rows: &'a [Row]) -> Vec<Self> {
        let trend = |rows: &'a [Row]| {
            let finished = rows.iter().filter(|row| row.status == Status::Done).collect();
            Some(Self { model: model_of(&rows[0])?, rows: finished })
        };
        rows.chunk_by(|a, b| model_of(a) == model_of(b)).filter_map(trend).collect()
    }

    /// Each row's CPU seconds of training, and its `nrmse_10`.
    pub fn points(&self) -> Vec<[f64; 2]> {
        self.rows
            .iter()
            .map(|row| ["train_cpu_seconds", "nrmse_10"].map(|name| row.metric(name).mean))
            .collect()
    }

    /// The paper's `nrmse_10` for this model and system.
    pub fn published(&self) -> Option<f64> {
        Published::figure(&self.rows.first()?.system, self.model, "nrmse_10")
    }

    /// The power of the time in the least-squares power law of the error; NaN for fewer than two points.
    pub fn exponent(&self) -> f64 {
        let logs: Vec<_> = self.points().into_iter().map(|point| point.map(f64::ln)).collect();
        let mean_time = logs.iter().map(|[time, _]| time).sum::<f64>() / logs.len() as f64;
        let covariance =
            |axis: usize| logs.iter().map(|point| (point[0] - mean_time) * point[axis]).sum::<f64>();
        covariance(1) / covariance(0)
    }

    /// The CPU seconds of the first row that is as good as the paper's figure. If none is, those at which the power law
    /// would get there from the last row, which is never if the error does not fall.
    pub fn seconds_to_published(&self) -> Option<f64> {
        let (target, points) = (self.published()?, self.points());
        if let Some(&[seconds, _]) = points.iter().find(|[_, error]| *error <= target) {
            return Some(seconds);
        }
        let [seconds, error] = *points.last()?;
        let exponent = self.exponent();
        Some(if exponent < 0.0 { seconds * (target / error).powf(exponent.recip()) } else { f64::INFINITY })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scores;

    #[test]
    fn a_power_law_is_followed_to_the_papers_figure() {
        let row = |(name, seconds, error): (&str, f64, f64)| {
            let mut scores = Scores::default();
            scores.set("train_cpu_seconds", seconds);
            scores.set("nrmse_10", error);
            Row::done("ks", name, scores)
        };
        let rows = [
            ("pfnn-1x", 10.0, 4.0),
            ("pfnn-4x", 40.0, 2.0),
            ("pfnn-16x", 160.0, 1.0),
            ("fno-1x", 10.0, 0.6),
            ("fno-4x", 40.0, 0.5),
            ("koopman-1x", 10.0, 2.0),
            ("koopman-4x", 40.0, 3.0),
            ("persistence", 0.0, 3.5),
        ]
        .map(row);
        let [pfnn, fno, koopman] = &Trend::of(&rows)[..] else { panic!("three models have budgets") };
        assert!((pfnn.exponent() + 0.5).abs() < 1e-12);
        // The paper has 0.25 for `pfnn` and 0.53 for `fno`.
        assert!((pfnn.seconds_to_published().unwrap() - 2560.0).abs() < 1e-6);
        assert_eq!([fno, koopman].map(Trend::seconds_to_published), [Some(40.0), Some(f64::INFINITY)]);
    }
}
