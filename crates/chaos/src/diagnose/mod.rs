//! Is a record chaotic? A fitted model's exponent is no evidence by itself, so three things must hold: the record is
//! nonlinear, the exponent stays positive in refits, and their long roll-outs look like the record.

mod finding;
mod judgement;
mod nonlinearity;
mod pattern;
mod record;
mod refit;
mod wording;

use pfnn_assimilate::interpolated;
use pfnn_core::{Cancel, Error, Result, Seed, Trajectories};
use rayon::prelude::*;

use self::{
    finding::Kind,
    judgement::Evidence,
    record::Table,
    refit::{Examined, Examiner},
};
pub use self::{
    finding::{Answer, Diagnosis},
    nonlinearity::Nonlinearity,
    pattern::Pattern,
    refit::{Fit, Refit},
};
use crate::law::{Law, Search, Shape};

/// Fewer frames, or only shorter pieces, cannot be diagnosed.
const FEWEST_FRAMES: usize = 200;
const SHORTEST_PIECE: usize = 80;
/// The most variables of a nonlinear law, of a linear one, and of the test against surrogates.
const LAW_VALUES: usize = 6;
const LINEAR_VALUES: usize = 12;
const TESTED_VALUES: usize = 24;
/// Principal components stand for a larger frame if they hold this share of its variance.
const ENOUGH_SHARE: f64 = 0.98;
/// A law is fitted to at most so many frames and values. The refits of a longer record have less in common.
const FITTED_FRAMES: usize = 5000;
const FITTED_VALUES: usize = 10_000;
const LAW_REFITS: usize = 12;
const NETWORK_REFITS: usize = 6;
/// A nonlinear law must gain this much over the linear one, in the mean log-likelihood of a held-out value.
const LEAST_GAIN: f64 = 0.01;

/// Fits a model to a record in standard units, which may have NaN for missing values.
pub type Fitter<'a> = dyn Fn(&Trajectories, Seed) -> Result<Fit> + Sync + 'a;

/// How a record is diagnosed.
#[derive(Clone)]
#[non_exhaustive]
pub struct Diagnosing<'a> {
    /// The root of all its randomness.
    pub seed: Seed,
    /// Asks it to stop.
    pub cancel: Cancel,
    /// What fits networks to a nonlinear record, if six principal components cannot stand for it, or if small models
    /// have a positive exponent but unsound roll-outs. Without it, the answer for such a record is that it cannot tell.
    pub fitter: Option<&'a Fitter<'a>>,
    /// Receives the name of each stage that begins.
    pub on_stage: &'a (dyn Fn(&'static str) + Sync),
}

/// Models of different parts of a record.
struct Models {
    /// What they were fitted to, without gaps.
    filled: Trajectories,
    kind: Kind,
    /// The first has seen only the beginning of the record.
    fits: Vec<Fit>,
}

/// The frames that each refit sees.
fn part_len(record: &Trajectories) -> usize {
    record.total_frames() * 2 / 3
}

impl Diagnosing<'_> {
    /// With this `seed`, and nothing that listens or cancels.
    pub fn new(seed: Seed) -> Self {
        Self { seed, cancel: Cancel::default(), fitter: None, on_stage: &|_| {} }
    }

    /// Diagnoses `data`, which has NaN for missing values. Fails if it has inputs, or never changes.
    pub fn run(&self, data: &Trajectories) -> Result<Diagnosis> {
        if let [input, ..] = data.layout().outputs_and_inputs().1 {
            return Err(Error::Unsuitable(format!(
                "`{input}` drives the record, so it has no exponent of its own; train a model, and sweep that input or hold it fixed"
            )));
        }
        let standard = record::standardized(data)?;
        let filled = interpolated(&standard)?;
        let spacing = record::widest_spacing(&filled);
        let record = record::averaged(&standard, spacing)?;
        let record = record.select(|_, len| if len < SHORTEST_PIECE { 0..0 } else { 0..len });
        let mut diagnosis = Diagnosis::undecided(filled, spacing);
        if record.total_frames() < FEWEST_FRAMES {
            diagnosis.reasons.push(wording::too_short(data.total_frames(), FEWEST_FRAMES, SHORTEST_PIECE));
            return Ok(diagnosis);
        }

        (self.on_stage)("testing against surrogates");
        let tested = self.table(&record, TESTED_VALUES)?;
        let filled = interpolated(&tested.record)?;
        let nonlinearity = Nonlinearity::test(&filled, self.seed.derive("surrogates"), &self.cancel)?;
        diagnosis.reasons.push(wording::nonlinearity(&nonlinearity));
        let is_nonlinear = nonlinearity.is_found();
        diagnosis.nonlinearity = Some(nonlinearity);

        let table = self.table(&record, if is_nonlinear { LAW_VALUES } else { LINEAR_VALUES })?;
        let mut conclusion = wording::too_large(LAW_VALUES);
        let mut needs_networks = is_nonlinear && table.share < ENOUGH_SHARE;
        if !needs_networks {
            let laws = self.laws(&table.record, is_nonlinear)?;
            let kind = laws.kind;
            let is_positive = self.weigh(laws, tested.share, &mut diagnosis)?;
            conclusion = wording::conclusion(&diagnosis, kind, tested.share, is_positive);
            // A network that is fitted to noise can be chaotic too, so it may only confirm what the laws have found.
            needs_networks = is_positive && diagnosis.answer == Answer::CannotTell;
        }
        if let Some(fitter) = self.fitter.filter(|_| needs_networks) {
            let is_positive = self.weigh(self.networks(&record, fitter)?, tested.share, &mut diagnosis)?;
            conclusion = wording::conclusion(&diagnosis, Kind::Network, tested.share, is_positive);
        }
        diagnosis.reasons.push(conclusion);
        Ok(diagnosis)
    }

    /// Enters what the `models` show in the `diagnosis`, and says whether they agree on a positive exponent.
    fn weigh(&self, models: Models, share_tested: f64, diagnosis: &mut Diagnosis) -> Result<bool> {
        let Models { filled, kind, fits } = models;
        (self.on_stage)("following the refits' orbits");
        let examiner = Examiner::new(&filled, &self.cancel)?;
        let (horizon, is_longer) = examiner.horizon(&fits[0], part_len(&filled))?;
        if diagnosis.horizon.is_nan() || horizon > diagnosis.horizon {
            diagnosis.horizon = horizon;
            diagnosis.horizon_is_longer = is_longer;
        }
        let examine = |(index, fit): (usize, Fit)| {
            examiner.examine(fit, self.seed.derive("orbits").index(index as u64))
        };
        let examined: Vec<Examined> = fits.into_par_iter().enumerate().map(examine).collect::<Result<_>>()?;
        let evidence = Evidence { record: &filled, kind, share: share_tested, examined: &examined };
        evidence.conclude(diagnosis, self.seed, &self.cancel)?;
        let is_positive = evidence.is_positive();
        diagnosis.record = filled;
        Ok(is_positive)
    }

    fn table(&self, record: &Trajectories, values: usize) -> Result<Table> {
        let table = Table::of(record, values)?;
        Ok(Table { record: record::dithered(&table.record, self.seed.derive("dither"))?, ..table })
    }

    fn networks(&self, record: &Trajectories, fitter: &Fitter) -> Result<Models> {
        (self.on_stage)("training networks");
        let refit = |index: usize| {
            let part = record::part(record, index as f64 / NETWORK_REFITS as f64, part_len(record))?;
            fitter(&part, self.seed.derive("networks").index(index as u64))
        };
        let fits = (0..NETWORK_REFITS).into_par_iter().map(refit).collect::<Result<_>>()?;
        Ok(Models { filled: interpolated(record)?, kind: Kind::Network, fits })
    }

    fn laws(&self, record: &Trajectories, is_nonlinear: bool) -> Result<Models> {
        (self.on_stage)("choosing a model");
        let frames = part_len(record).min(FITTED_FRAMES).min(FITTED_VALUES / record.frame_len());
        let (train, rest) = record.split_at(frames);
        let held_out = &rest.split_at(frames).0;
        let search =
            Search { train: &train, held_out, seed: self.seed.derive("search"), cancel: &self.cancel };
        let linear = search.linear()?;
        let nonlinear = is_nonlinear.then(|| search.nonlinear()).transpose()?;
        let best = nonlinear.filter(|found| found.score > linear.score + LEAST_GAIN).unwrap_or(linear).law;

        (self.on_stage)("refitting");
        let shape = best.shape();
        let refit = |index: usize| {
            let part = record::part(record, index as f64 / LAW_REFITS as f64, frames)?;
            // Every other has a longer window, so that the spread includes that choice.
            let shape =
                Shape { delays: shape.delays + index % 2 * usize::from(record.frame_len() == 1), ..shape };
            Law::fit(&part, shape, self.seed.derive("refits").index(index as u64), &self.cancel)
        };
        let others: Vec<_> = (1..LAW_REFITS).into_par_iter().map(refit).collect::<Result<_>>()?;
        let fits =
            [vec![best], others].concat().into_par_iter().map(|law| Fit::of_law(law, record)).collect();
        let kind = if shape.hidden == 0 { Kind::Linear } else { Kind::SmallLaw };
        Ok(Models { filled: interpolated(record)?, kind, fits })
    }
}
