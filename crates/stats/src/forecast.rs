use pfnn_core::{Dynamics, Error, Inputs, Result, Start, States, Trajectories, roll_out_streamed};

/// A forecast is valid until its RMS error, in deviations, first exceeds this.
pub const VALID_ERROR: f64 = 0.5;
/// A roll-out has diverged at this many times the data's largest magnitude.
const DIVERGED_MAGNITUDES: f64 = 1000.0;

/// A mean and a sample standard deviation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// NaN for no values.
    pub mean: f64,
    /// NaN for fewer than two.
    pub deviation: f64,
}

impl Spread {
    /// Of `values`.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<_> = values.into_iter().collect();
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { mean, deviation: (squares / (count - 1.0).max(0.0)).sqrt() }
    }
}

/// The sizes that errors are measured against, from the truth alone.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scales {
    /// The mean over trajectories of (max - min).
    pub range: f64,
    /// Each variable's standard deviation; 0 for a known input, which is not scored.
    pub deviations: Vec<f64>,
    /// The largest absolute value.
    pub magnitude: f64,
}

impl Scales {
    /// Of `truth`.
    pub fn of(truth: &Trajectories) -> Self {
        let range = |values: &Vec<f64>| {
            let (low, high) = pfnn_core::extremes(values.iter().copied());
            high - low
        };
        let outputs = truth.without_inputs();
        Self {
            range: Spread::of(outputs.series().iter().map(range)).mean,
            deviations: [outputs.moments().1, vec![0.0; truth.layout().inputs]].concat(),
            magnitude: truth.magnitude(),
        }
    }

    /// The size at which a roll-out counts as diverged.
    pub fn divergence_limit(&self) -> f64 {
        DIVERGED_MAGNITUDES * self.magnitude
    }
}

/// Places in some true trajectories from which to forecast.
#[derive(Clone, Debug)]
pub struct Starts<'a> {
    truth: &'a Trajectories,
    /// The trajectory, and the first frame to be forecast.
    places: Vec<(usize, usize)>,
    steps: usize,
}

impl<'a> Starts<'a> {
    /// Up to `count` places, evenly spread over those with `history` frames before and `steps` after.
    /// `steps` shrinks to what the longest trajectory allows.
    pub fn spread(truth: &'a Trajectories, history: usize, steps: usize, count: usize) -> Result<Self> {
        let longest = truth.lengths().max().unwrap_or(0);
        let steps = steps.min(longest.saturating_sub(history));
        if steps == 0 || count == 0 {
            return Err(Error::Data(format!(
                "too little data: a forecast needs {history} frames and one to compare with, and the longest trajectory has {longest}"
            )));
        }
        let room = |(index, len): (usize, usize)| {
            (history..(len + 1).saturating_sub(steps)).map(move |frame| (index, frame))
        };
        let all: Vec<_> = truth.lengths().enumerate().flat_map(room).collect();
        let count = count.min(all.len());
        Ok(Self { truth, places: (0..count).map(|index| all[index * all.len() / count]).collect(), steps })
    }

    /// The steps for which the truth is known from every place.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The true frames that follow place number `member`; none if there is no such place.
    pub fn future(&self, member: usize) -> &'a [f64] {
        self.places
            .get(member)
            .map_or(&[], |&(index, frame)| self.truth.window(index, frame..frame + self.steps))
    }

    /// Each place `times` times in a row, for ensembles.
    pub fn repeated(&self, times: usize) -> Self {
        let places = self.places.iter().flat_map(|&place| std::iter::repeat_n(place, times)).collect();
        Self { places, ..*self }
    }

    /// The states of `dynamics` at these places, steered by the true inputs if there are any.
    pub fn lift(&self, dynamics: &dyn Dynamics) -> Result<States> {
        let (expected, found) = (dynamics.layout().frame_len(), self.truth.frame_len());
        if expected != found {
            return Err(Error::shape("values in a frame", expected, found));
        }
        let mut history = Vec::new();
        for &(index, frame) in &self.places {
            let first = frame.checked_sub(dynamics.history());
            let first =
                first.ok_or_else(|| Error::shape("frames before a start", dynamics.history(), frame))?;
            history.extend_from_slice(self.truth.window(index, first..frame));
        }
        let mut states = dynamics.lift(&history)?;
        let inputs = Inputs::of(self.truth);
        let from = |&(index, frame): &(usize, usize)| Some(inputs.get(index)?.skip(frame));
        states.steering.inputs = self.places.iter().filter_map(from).collect();
        Ok(states)
    }
}

/// The error of each forecast at each lead. From where a forecast diverges, it is infinite.
#[derive(Clone, Debug)]
pub struct ForecastErrors {
    /// Mean squared errors by start and lead: in percent of the range, and in deviations.
    squared: Vec<Vec<[f64; 2]>>,
    steps: usize,
}

impl ForecastErrors {
    /// Forecasts from every start. A constant variable has no deviation, and counts as without error there.
    pub fn measure(dynamics: &dyn Dynamics, starts: &Starts, start: Start, scales: &Scales) -> Result<Self> {
        let mut states = starts.lift(dynamics)?.starting(start);
        let (frame_len, layout) = (starts.truth.frame_len(), starts.truth.layout());
        let scored = (frame_len - layout.sites() * layout.inputs) as f64;
        let weight = |&deviation: &f64| if deviation > 0.0 { deviation.powi(-2) } else { 0.0 };
        let weights: Vec<_> = scales.deviations.iter().map(weight).cycle().take(frame_len).collect();
        let mut squared = vec![Vec::new(); states.members()];
        roll_out_streamed(
            dynamics,
            &mut states,
            starts.steps,
            scales.divergence_limit(),
            |member, frames| {
                let truth = starts.future(member).chunks_exact(frame_len).skip(squared[member].len());
                squared[member].extend(frames.chunks_exact(frame_len).zip(truth).map(|(frame, truth)| {
                    let errors = frame.iter().zip(truth).map(|(a, b)| (a - b).powi(2)).zip(&weights);
                    let (raw, standard) = errors
                        .fold((0.0, 0.0), |sums, (error, weight)| (sums.0 + error, sums.1 + error * weight));
                    [raw * (100.0 / scales.range).powi(2), standard].map(|sum| sum / scored)
                }));
            },
        )?;
        squared.iter_mut().for_each(|errors| errors.resize(starts.steps, [f64::INFINITY; 2]));
        Ok(Self { squared, steps: starts.steps })
    }

    /// The length of the longest forecasts.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Adds the forecasts of `other`. Shorter ones count at the leads that they reach.
    pub fn extend(&mut self, other: Self) {
        self.steps = self.steps.max(other.steps);
        self.squared.extend(other.squared);
    }

    fn rms(&self, steps: usize, unit: usize) -> Spread {
        let rms = |errors: &[[f64; 2]]| Spread::of(errors.iter().map(|error| error[unit])).mean.sqrt();
        Spread::of(self.squared.iter().filter_map(|errors| errors.get(..steps).map(rms)))
    }

    /// Over starts: the RMS error of the first `steps` steps in percent of the range. NaN if the
    /// forecasts are shorter.
    pub fn nrmse(&self, steps: usize) -> Spread {
        self.rms(steps, 0)
    }

    /// The same in deviations.
    pub fn rmse_std(&self, steps: usize) -> Spread {
        self.rms(steps, 1)
    }

    /// For each start, the steps before the error first exceeds half a deviation, or all of them.
    pub fn valid_steps(&self) -> Vec<usize> {
        let valid =
            |errors: &Vec<[f64; 2]>| errors.iter().take_while(|error| error[1].sqrt() <= VALID_ERROR).count();
        self.squared.iter().map(valid).collect()
    }

    /// For each lead, the error in deviations over starts.
    pub fn by_lead(&self) -> Vec<Spread> {
        (0..self.steps)
            .map(|lead| {
                Spread::of(self.squared.iter().filter_map(|errors| Some(errors.get(lead)?[1].sqrt())))
            })
            .collect()
    }
}
