mod orbits;
mod spectrum;

use pfnn_core::{Dynamics, Error, Precision, Result, Seed, States, settings};
use serde::{Deserialize, Serialize};

use self::orbits::{Offsets, follow};
pub use self::spectrum::{Spectrum, kaplan_yorke};

/// The mean square [asymmetry](orbits::Growth::asymmetries) up to which an exponent is resolved. With the default
/// offsets, so much arises only where a direction changes by many orders between renormalisations, and is then a
/// small part of its exponent.
const COARSE_LIMIT: f64 = 0.05;
/// The limit where the offsets' own size may be at fault, since that also spoils a slow exponent.
const FINE_LIMIT: f64 = 1e-5;

/// Lyapunov exponents by Benettin's method: nearby states follow each orbit, and their offsets are
/// re-orthonormalised by QR, over the whole state.
///
/// Now and then the offsets are also followed mirrored. In the linear range the two stay mirror images, so this
/// shows when curvature or rounding has taken over. The measurement is then repeated with safer settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lyapunov {
    /// How many of the largest exponents to find.
    pub count: usize,
    /// Steps taken before measuring, for the orbits to settle and the offsets to align.
    pub transient: usize,
    /// Steps measured along each orbit.
    pub steps: usize,
    /// Steps between re-orthonormalisations. If offsets grow or shrink too much in that time, 1 is used instead.
    pub interval: usize,
    /// The offsets' size relative to the state's. By default 1e-7 in `f64` and 3e-4 in `f32`, which balance
    /// rounding against curvature.
    pub perturbation: Option<f64>,
}

impl Default for Lyapunov {
    fn default() -> Self {
        Self { count: 1, transient: 1000, steps: 10_000, interval: 1, perturbation: None }
    }
}

impl Lyapunov {
    /// Fails for a setting that is out of range.
    pub fn check(&self) -> Result<()> {
        settings::within("count", self.count, 1..=1 << 16)?;
        settings::within("interval", self.interval, 1..=1 << 20)?;
        settings::within("steps", self.steps, 1..=1 << 30)?;
        settings::within("transient", self.transient, 0..=1 << 30)?;
        self.perturbation.map_or(Ok(()), |size| settings::positive("perturbation", size))
    }

    /// Follows one orbit from each of `starts`. Fails with [`Error::Diverged`] if one blows up, or if no setting
    /// resolves even the largest exponent. Smaller ones that cannot be resolved are NaN.
    pub fn measure(&self, dynamics: &dyn Dynamics, starts: &States, seed: Seed) -> Result<Spectrum> {
        self.measure_until(dynamics, starts, seed, |spectrum| spectrum.resolved() == self.count)
    }

    /// [`Self::measure`], which tries no safer settings once the spectrum `suffices`.
    pub fn measure_until(
        &self,
        dynamics: &dyn Dynamics,
        starts: &States,
        seed: Seed,
        suffices: impl Fn(&Spectrum) -> bool,
    ) -> Result<Spectrum> {
        self.check()?;
        settings::within("count", self.count, 1..=starts.state_len())?;
        let safe = Self { interval: 1, perturbation: None, ..*self };
        let mut spectrum = self.attempt(dynamics, starts, seed)?;
        if *self != safe && !(spectrum.resolved() > 0 && suffices(&spectrum)) {
            spectrum = safe.attempt(dynamics, starts, seed)?;
        }
        // The default size suits a state whose features are about as large as itself, but not one far from its zero.
        let (usual, factor) = usual_perturbation(dynamics.precision());
        for size in [usual / factor, usual * factor, usual / factor.powi(2)] {
            if spectrum.resolved() == 0 {
                spectrum = Self { perturbation: Some(size), ..safe }.attempt(dynamics, starts, seed)?;
            }
        }
        if spectrum.resolved() == 0 {
            return Err(Error::Diverged(
                "no exponent can be resolved: within one step, offsets of every size leave the linear range or drown in rounding; try a smaller `dt`".into(),
            ));
        }
        Ok(spectrum)
    }

    /// One measurement with just these settings.
    fn attempt(&self, dynamics: &dyn Dynamics, starts: &States, seed: Seed) -> Result<Spectrum> {
        let offsets = Offsets {
            count: self.count,
            relative_size: self.perturbation.unwrap_or(usual_perturbation(dynamics.precision()).0),
            interval: self.interval,
            skipped_rounds: self.transient.div_ceil(self.interval),
            rounds: self.steps.div_ceil(self.interval),
        };
        let growth = follow(&offsets, dynamics, starts, seed)?;
        let time = (offsets.rounds * self.interval) as f64 * dynamics.dt().unwrap_or(1.0);
        let mut spectrum = Spectrum::new(&growth.logarithms, self.clone(), time);
        spectrum.guard_rate = growth.guard_rate;

        let is_resolved = |&index: &usize| {
            // An offset that vanishes has been annihilated by the dynamics, unless the settings may have lost it.
            if spectrum.exponents[index] == f64::NEG_INFINITY {
                return self.interval == 1 && self.perturbation.is_none();
            }
            let is_smooth = index == 0 && dynamics.precision() == Precision::Double;
            let limit = if is_smooth || self.perturbation.is_some() { FINE_LIMIT } else { COARSE_LIMIT };
            growth.asymmetries[index] <= limit
        };
        let resolved = (0..self.count).take_while(is_resolved).count();
        spectrum.exponents[resolved..].fill(f64::NAN);
        spectrum.standard_errors[resolved..].fill(f64::NAN);
        Ok(spectrum)
    }
}

/// The default size of the offsets, and the factor between it and the other sizes that are tried.
fn usual_perturbation(precision: Precision) -> (f64, f64) {
    if precision == Precision::Single { (3e-4, 10.0) } else { (1e-7, 100.0) }
}
