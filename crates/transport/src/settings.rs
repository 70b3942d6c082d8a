//! The choice of method, and its settings.

use std::{fmt, str::FromStr};

use pfnn_core::{
    Error, Result,
    settings::{positive, unknown, within},
};
use serde::{Deserialize, Serialize};

use crate::{Target, target::MOST_LINE_NODES};

/// How a map is found. On a plane both Newton methods name one iteration, and the baselines are refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// Newton's method for T⁻¹. It also handles well separated modes.
    #[default]
    Inverse,
    /// Newton's method for T, as published but damped. It fails across deep valleys.
    Forward,
    /// A baseline: Stein variational gradient descent with a constant rate.
    Svgd,
    /// A baseline: SVGD with each particle's step divided by its running root mean square.
    SvgdScaled,
    /// A baseline: a monotone map with eleven coefficients, fitted by BFGS.
    Parametric,
}

impl Method {
    /// Every method.
    pub const ALL: &[Self] = &[Self::Inverse, Self::Forward, Self::Svgd, Self::SvgdScaled, Self::Parametric];

    fn name(self) -> &'static str {
        match self {
            Self::Inverse => "inverse",
            Self::Forward => "forward",
            Self::Svgd => "svgd",
            Self::SvgdScaled => "svgd-scaled",
            Self::Parametric => "parametric",
        }
    }

    pub(crate) fn is_svgd(self) -> bool {
        matches!(self, Self::Svgd | Self::SvgdScaled)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|method| method.name() == name);
        found.copied().ok_or_else(|| unknown("method", name, Self::ALL))
    }
}

/// The settings of a run. Those left at `None` are chosen for the method and the target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Transport {
    /// How the map is found.
    pub method: Method,
    /// The grid's nodes along each side, or SVGD's particles. By default 512 on a line, or more for the fine
    /// detail of a mixture or an estimate; and 128 on a plane, or 64 for a named target. From 16 to 16,384
    /// on a line, 4,096 for SVGD and 256 on a plane. The parametric map ignores it.
    pub nodes: Option<usize>,
    /// The most steps: 60 for the forward iteration on a line and 200 for the others, up to 1,000. SVGD
    /// takes 1,000, or with a time limit as many as fit, up to ten million.
    pub most_steps: Option<usize>,
    /// Seconds after which no further step is begun.
    pub time_limit: Option<f64>,
    /// The largest KS of a converged map: 1e-3 for Newton's methods on a line, and otherwise 0.01.
    pub tolerance: Option<f64>,
    /// Whether to fill [`Solution::trace`](crate::Solution::trace).
    pub trace: bool,
}

/// Settings that have been checked and completed.
pub(crate) struct Limits {
    pub nodes: usize,
    pub steps: usize,
    pub seconds: f64,
    pub tolerance: f64,
}

impl Transport {
    pub(crate) fn limits(&self, target: &Target) -> Result<Limits> {
        const MOST_SVGD_STEPS: usize = 10_000_000;
        let (nodes, most_nodes, steps, tolerance) = match (self.method, target.dimension()) {
            (Method::Inverse, 1) => (target.nodes, MOST_LINE_NODES, 200, 1e-3),
            (Method::Forward, 1) => (target.nodes, MOST_LINE_NODES, 60, 1e-3),
            (Method::Parametric, 1) => (512, MOST_LINE_NODES, 200, 0.01),
            (_, 1) => (512, 4096, if self.time_limit.is_some() { MOST_SVGD_STEPS } else { 1000 }, 0.01),
            (Method::Inverse | Method::Forward, _) => (target.nodes, 256, 200, 0.01),
            (method, _) => {
                return Err(Error::Setting(format!(
                    "`{method}` works in one dimension; two take only the Newton iteration (inverse or forward)"
                )));
            }
        };
        let limits = Limits {
            nodes: self.nodes.unwrap_or(nodes),
            steps: self.most_steps.unwrap_or(steps),
            seconds: self.time_limit.unwrap_or(f64::MAX),
            tolerance: self.tolerance.unwrap_or(tolerance),
        };
        within("nodes", limits.nodes, 16..=most_nodes)?;
        within("most_steps", limits.steps, 1..=if self.method.is_svgd() { MOST_SVGD_STEPS } else { 1000 })?;
        positive("time_limit", limits.seconds)?;
        within("tolerance", limits.tolerance, 1e-12..=0.5)?;
        Ok(limits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_limit_lifts_only_the_default_steps_of_svgd() {
        let target = Target::named("gaussian").unwrap();
        let steps = |most_steps, time_limit| {
            let transport =
                Transport { method: Method::Svgd, most_steps, time_limit, ..Transport::default() };
            transport.limits(&target).unwrap().steps
        };
        assert_eq!(
            [steps(None, None), steps(None, Some(1.0)), steps(Some(5), Some(1.0))],
            [1000, 10_000_000, 5]
        );
    }
}
