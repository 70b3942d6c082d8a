//! Trying forms and libraries in turn, until a sparse law explains the record.

use pfnn_assimilate::interpolated;
use pfnn_core::{Error, Result, Split, Trajectories};
use pfnn_learn::{EstimatorContext, ModelInfo};

use super::{
    candidate::Candidate,
    doubts::{Trial, news},
    library::Library,
    regression,
    sample::{Sample, turnover},
    selection::CLEAN,
    shooting::{MOST_FREE_VALUES, Shooting},
    spectrum::Spectrum,
};
use crate::{
    formula::Form,
    law::{Equation, Law, Term},
    settings::Equations,
    solver::Scheme,
};

/// The values that libraries are tried on, and those that the best law is then fitted to.
const SEARCH_VALUES: usize = 6000;
const FINAL_VALUES: usize = 32_000;
/// Starts from a filter cost little and tell less, so there are so many times more.
const MORE_FOR_WIDE_FRAMES: usize = 8;
const LONGEST_TURNOVER: usize = 256;
const SEARCH_SUBSTEPS: usize = 16;
const FINAL_SUBSTEPS: usize = 256;
/// The residual of a true law is the noise, however long the pieces are. It may grow by this factor by chance, and by less
/// in the large sample of the final fit.
const MOST_GROWTH: f64 = 1.2;
const MOST_FINAL_GROWTH: f64 = 1.05;
/// A residual above this, in deviations, is too large to tell a law by.
const MOST_NOISE: f64 = 0.5;
/// A larger library must lower the residual on the validation data to this share.
const WORTHWHILE: f64 = 0.98;

struct Search<'a> {
    settings: &'a Equations,
    data: &'a Split,
    info: &'a ModelInfo,
    context: &'a EstimatorContext<'a>,
    /// The frames in which the record changes by a deviation.
    turnover: usize,
    /// Those of a piece, in each stage of a fit.
    lengths: Vec<usize>,
}

/// The law of `data`, or else the best approximation. `info` describes its training part.
pub(crate) fn search(
    settings: &Equations,
    data: &Split,
    info: &ModelInfo,
    context: &EstimatorContext,
) -> Result<Law> {
    let search = Search::new(settings, data, info, context)?;
    let sample = search.sample(&data.train, SEARCH_VALUES)?;
    let (best, libraries) = search.best_trial(&sample)?;
    let law = search.finish(best, &libraries)?;
    (context.progress)(news(&law, &sample.filled, info));
    Ok(law)
}

impl<'a> Search<'a> {
    fn new(
        settings: &'a Equations,
        data: &'a Split,
        info: &'a ModelInfo,
        context: &'a EstimatorContext<'a>,
    ) -> Result<Self> {
        let longest = data.train.lengths().max().unwrap_or(0);
        let room = (data.train.total_frames() / 8).min(longest / 4).clamp(2, LONGEST_TURNOVER);
        let turnover = turnover(&interpolated(&data.train)?, &info.scale, room);
        // A given start has an error, which a long piece would let grow beyond the noise.
        let first = if info.layout.frame_len() > MOST_FREE_VALUES { turnover / 4 } else { turnover }.max(2);
        // A record without a turnover is a map's, in which errors grow at every step.
        let factors: &[usize] = if turnover == 1 { &[1, 2] } else { &[1, 2, 4] };
        let lengths = factors.iter().map(|factor| factor * first).filter(|&length| length <= longest.max(2));
        Ok(Self { settings, data, info, context, turnover, lengths: lengths.collect() })
    }

    fn sample(&self, record: &Trajectories, values: usize) -> Result<Sample<'a>> {
        let longest = self.lengths[self.lengths.len() - 1];
        self.sample_for(record, longest, values)
    }

    fn sample_for(&self, record: &Trajectories, length: usize, values: usize) -> Result<Sample<'a>> {
        let factor = if record.frame_len() > MOST_FREE_VALUES { MORE_FOR_WIDE_FRAMES } else { 1 };
        Sample::new(record, &self.info.scale, length, factor * values)
    }

    /// A sample of the validation data and the length of its pieces, unless it has no two frames in a row.
    fn validation(&self) -> Result<Option<(Sample<'a>, usize)>> {
        match self.lengths[0].min(self.data.validation.lengths().max().unwrap_or(0)) {
            0 | 1 => Ok(None),
            length => Ok(Some((self.sample_for(&self.data.validation, length, SEARCH_VALUES)?, length))),
        }
    }

    /// The forms that suit the data, the likeliest first.
    fn schemes(&self, sample: &Sample) -> Vec<Scheme> {
        let layout = &self.info.layout;
        let is_field = layout.channels() == 1 && layout.sites() >= 8;
        let resolved = if is_field { Spectrum::of(&sample.filled).resolved() } else { 0 };
        let forms = match self.settings.form {
            Some(form) => vec![form],
            None if self.settings.length.is_some() => vec![Form::Pde],
            None if is_field && is_smooth(&sample.filled, self.info) => vec![Form::Pde, Form::Ode, Form::Map],
            None if self.turnover == 1 => vec![Form::Map, Form::Ode],
            None => vec![Form::Ode, Form::Map],
        };
        let scheme = |form| {
            let usual = Scheme::new(form, layout, self.info.dt);
            Scheme {
                substeps: self.settings.substeps.unwrap_or(1),
                length: self.settings.length.unwrap_or(usual.length),
                // Modes that the noise hides, or that lie between the points, still carry energy to the damped ones.
                modes: (2 * resolved).max(1),
                ..usual
            }
        };
        forms.into_iter().map(scheme).collect()
    }

    /// The first trial whose law holds on the validation data too, or else the one that misses that data the least.
    /// Also returns the libraries of its form.
    fn best_trial(&self, sample: &Sample) -> Result<(Trial, Vec<Library>)> {
        let validation = self.validation()?;
        let values = sample.record.series().iter().flatten().filter(|value| !value.is_nan()).count();
        let mut best: Option<(f64, Trial, Vec<Library>)> = None;
        for scheme in self.schemes(sample) {
            scheme.check(scheme.outputs())?;
            let libraries = Library::series(self.settings, &scheme, values)?;
            for library in &libraries {
                let mut trial = self.try_library(&scheme, library, sample)?;
                let missed = match &validation {
                    Some((validation, length)) => self.residual_on(&trial.law, validation, *length)?,
                    None => trial.residual,
                };
                trial.explains &= missed < f64::max(2.0 * trial.residual, CLEAN);
                if trial.doubt().is_none() {
                    return Ok((trial, libraries));
                }
                if best.as_ref().is_none_or(|(least, ..)| missed < WORTHWHILE * least) {
                    best = Some((missed, trial, libraries.clone()));
                }
            }
        }
        best.map(|(_, trial, libraries)| (trial, libraries)).ok_or_else(|| {
            let hint = if self.info.layout.grid.is_empty() {
                "; if they are the sites of a ring, say so with option `periodic`"
            } else {
                ""
            };
            let variables = self.info.layout.channels();
            Error::Unsuitable(format!(
                "the equations of {variables} variables would have too many terms to choose from{hint}"
            ))
        })
    }

    fn residual_on(&self, law: &Candidate, sample: &Sample, length: usize) -> Result<f64> {
        let mut shooting = Shooting::new(law.clone(), sample, length, &self.context.cancel)?;
        shooting.settle()?;
        Ok(shooting.residual())
    }

    fn try_library(&self, scheme: &Scheme, library: &Library, sample: &Sample) -> Result<Trial> {
        let mut law = Candidate::new(scheme.clone(), library.clone(), &sample.filled)?;
        let span = self.turnover.min(self.lengths[self.lengths.len() - 1] - 1);
        law.coefficients = regression::first_guess(library, scheme, &sample.filled, span, &self.info.scale);
        let mut shooting = self.start(law, sample, SEARCH_SUBSTEPS)?;
        shooting.select_terms(true)?;
        self.refine(&mut shooting, SEARCH_SUBSTEPS)?;
        shooting.refilter()?;
        let short = Trial { law: shooting.law.clone(), residual: shooting.residual(), explains: false };
        if short.residual < CLEAN {
            return Ok(Trial { explains: true, ..short });
        }
        if short.residual > MOST_NOISE
            || !self.lengthen(&mut shooting, true)?
            || !shooting.leaves_only_noise()
        {
            return Ok(short);
        }
        Ok(Trial { law: shooting.law, explains: true, ..short })
    }

    /// Fits `law` to the shortest pieces of `sample`.
    fn start<'s>(&'s self, law: Candidate, sample: &'s Sample, most_substeps: usize) -> Result<Shooting<'s>> {
        let mut shooting = Shooting::new(law, sample, self.lengths[0], &self.context.cancel)?;
        shooting.refine_steps(self.settings.substeps.unwrap_or(most_substeps))?;
        shooting.settle()?;
        shooting.fit()?;
        self.refine(&mut shooting, most_substeps)?;
        Ok(shooting)
    }

    fn refine(&self, shooting: &mut Shooting, most_substeps: usize) -> Result<()> {
        while shooting.refine_steps(self.settings.substeps.unwrap_or(most_substeps))? {
            shooting.fit()?;
        }
        Ok(())
    }

    /// Fits to ever longer pieces, and `selects` the terms anew on each. Returns whether the residual stayed the same.
    fn lengthen(&self, shooting: &mut Shooting, selects: bool) -> Result<bool> {
        let first = shooting.residual();
        for &length in &self.lengths[1..] {
            shooting.recut(length)?;
            shooting.fit()?;
            if selects && shooting.residual() < 2.0 * first {
                shooting.select_terms(true)?;
            }
            if shooting.residual() > MOST_GROWTH * first {
                return Ok(false);
            }
        }
        Ok(self.lengths.len() > 1)
    }

    /// `law` with the fewest steps that miss the validation data far less than its own do, if there are such. That is so
    /// if the data is itself a simulation with that step.
    fn with_fewer_steps(&self, law: &Candidate, residual: f64) -> Result<Option<Candidate>> {
        let is_open = law.scheme.form == Form::Ode && self.settings.substeps.is_none();
        let validation = if is_open && residual < CLEAN { self.validation()? } else { None };
        let Some((validation, length)) = validation else { return Ok(None) };
        let sample = self.sample(&self.data.train, 0)?;
        let missed = self.residual_on(law, &validation, length)?;
        for substeps in 1..law.scheme.substeps.min(2 * SEARCH_SUBSTEPS) {
            let mut coarser = law.clone();
            coarser.scheme.substeps = substeps;
            let mut shooting = Shooting::new(coarser, &sample, self.lengths[0], &self.context.cancel)?;
            shooting.fit()?;
            if shooting.residual() < residual
                && self.residual_on(&shooting.law, &validation, length)? < missed / 10.0
            {
                return Ok(Some(shooting.law));
            }
        }
        Ok(None)
    }

    /// Fits the `best` law to more of the data. One that seems to be true may then take terms from all `libraries`.
    fn finish(&self, mut best: Trial, libraries: &[Library]) -> Result<Law> {
        // Still longer pieces tell the coefficients of a noisy record better, if the starts can be fitted.
        let is_noisy = best.explains && best.residual >= CLEAN;
        let longer = 2 * self.lengths[self.lengths.len() - 1];
        let has_room = self.data.train.lengths().any(|len| len >= 8 * longer);
        let tries_longer = is_noisy && has_room && self.info.layout.frame_len() <= MOST_FREE_VALUES;
        let sample =
            self.sample_for(&self.data.train, if tries_longer { longer } else { longer / 2 }, FINAL_VALUES)?;
        let seems_true = best.doubt().is_none();
        let mut shooting = self.start(best.law.clone(), &sample, SEARCH_SUBSTEPS)?;
        if is_noisy {
            shooting.refilter()?;
            self.lengthen(&mut shooting, false)?;
        }
        if seems_true {
            shooting.select_terms(true)?;
            shooting.law = shooting.law.within(Library::union(libraries), &sample.filled)?;
            shooting.select_terms(false)?;
            self.refine(&mut shooting, FINAL_SUBSTEPS)?;
            if let Some(law) = self.with_fewer_steps(&shooting.law, shooting.residual())? {
                shooting = Shooting::new(law, &sample, self.lengths[0], &self.context.cancel)?;
                shooting.fit()?;
            }
            // Terms that only stood in for the coarser solver's error can go now.
            if !is_noisy {
                shooting.select_terms(false)?;
            }
        }
        if tries_longer {
            let mut lengthened = shooting.clone();
            lengthened.recut(longer)?;
            lengthened.fit()?;
            if lengthened.residual() < MOST_FINAL_GROWTH * shooting.residual() {
                shooting = lengthened;
            }
        }
        best.law = shooting.law.clone();
        best.residual = shooting.residual();

        let Candidate { scheme, library, coefficients, .. } = &best.law;
        let variables = scheme.layout.outputs_and_inputs().0.iter();
        let mut equations =
            Vec::from_iter(variables.map(|name| Equation { variable: name.clone(), terms: Vec::new() }));
        for (place, standard_error) in best.law.used().into_iter().zip(shooting.standard_errors()?) {
            let (output, term) = best.law.locate(place);
            let formula = library.entries[term].text.clone();
            equations[output].terms.push(Term { formula, coefficient: coefficients[place], standard_error });
        }
        let Scheme { form, substeps, length, modes, .. } = *scheme;
        Ok(Law { form, equations, doubt: best.doubt(), residual: best.residual, substeps, length, modes })
    }
}

/// Whether neighbouring points of a `field` of one variable have a correlation above a quarter.
fn is_smooth(field: &Trajectories, info: &ModelInfo) -> bool {
    let squares: f64 =
        field.frames().flat_map(|frame| frame.windows(2)).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    squares < 1.5 * (field.total_frames() * field.frame_len()) as f64 * info.scale[0].powi(2)
}
