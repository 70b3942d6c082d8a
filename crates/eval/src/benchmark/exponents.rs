//! The Lyapunov exponents among the scores.

use pfnn_core::{Dynamics, Error, Result, Seed};
use pfnn_results::Scores;
use pfnn_stats::{Spectrum, Starts};

use super::Benchmark;
use crate::{Exponents, Protocol};

/// Up to so many values in a frame, the whole spectrum belongs in the table.
const SMALL: usize = 3;

impl Benchmark {
    /// The leading exponent from many long orbits, and a costlier spectrum from a single one.
    pub(super) fn exponents(&self, dynamics: &dyn Dynamics, protocol: &Protocol) -> Result<Scores> {
        let usual = Exponents { interval: protocol.lyapunov_interval, ..Exponents::default() };
        let leading =
            Exponents { orbits: protocol.lyapunov_orbits, steps: Some(protocol.lyapunov_steps), ..usual };
        let count = protocol.spectrum_count.min(dynamics.state_len());
        let whole = Exponents { count, orbits: 1, steps: Some(protocol.spectrum_steps), ..usual };

        let mut scores = Scores::default();
        let leading = self.spectrum(dynamics, &leading)?;
        scores.set("lyapunov_max", leading.as_ref().map_or(f64::NAN, |spectrum| spectrum.exponents[0]));
        scores.set("lyapunov_max_error", leading.map_or(f64::NAN, |spectrum| spectrum.standard_errors[0]));

        let whole = self.spectrum(dynamics, &whole)?;
        scores.set("kaplan_yorke", whole.as_ref().map_or(f64::NAN, Spectrum::dimension));
        let mut exponents = whole.map_or(Vec::new(), |spectrum| spectrum.exponents);
        if count <= SMALL && dynamics.layout().frame_len() <= SMALL {
            for (index, &exponent) in exponents.iter().enumerate() {
                scores.set(&format!("lyapunov_{}", index + 1), exponent);
            }
        }
        exponents.retain(|exponent| !exponent.is_nan());
        scores.draw("lyapunov_spectrum", exponents);
        Ok(scores)
    }

    /// `None` if nothing is asked for, or if there are no exponents: the orbits diverge, or inputs drive them.
    fn spectrum(&self, dynamics: &dyn Dynamics, settings: &Exponents) -> Result<Option<Spectrum>> {
        if settings.count == 0 || settings.steps == Some(0) || dynamics.layout().inputs > 0 {
            return Ok(None);
        }
        let starts = Starts::spread(&self.settled, self.history, 1, settings.orbits)?.lift(dynamics)?;
        // Of a long spectrum, only the part that gives the dimension is worth a second measurement.
        let suffices = |spectrum: &Spectrum| {
            spectrum.resolved() == settings.count
                || (settings.count > SMALL && !spectrum.dimension().is_nan())
        };
        match settings.estimator(dynamics)?.measure_until(dynamics, &starts, Seed::default(), suffices) {
            Err(Error::Diverged(_)) => Ok(None),
            spectrum => spectrum.map(Some),
        }
    }
}
