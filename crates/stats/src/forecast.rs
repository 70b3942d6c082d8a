use pfnn_core::{Dynamics, Error, Inputs, Result, Start, States, Trajectories, roll_out_streamed_within};

use crate::{Scales, Spread};

/// A forecast is valid until its RMS error, in deviations, first exceeds this.
pub const VALID_ERROR: f64 = 0.5;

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

    /// The same places one frame later, if the truth is known for more than one step.
    pub(crate) fn one_later(&self) -> Option<Self> {
        let places = self.places.iter().map(|&(index, frame)| (index, frame + 1)).collect();
        (self.steps > 1).then_some(Self { truth: self.truth, places, steps: self.steps - 1 })
    }

    /// The states of `dynamics` at these places, steered by the true inputs if there are any.
    pub fn lift(&self, dynamics: &dyn Dynamics) -> Result<States> {
        let (expected, found) = (dynamics.layout().frame_len(), self.truth.frame_len());
        if expected != found {
            return Err(Error::shape("values in a frame", expected, found));
        }
        // Lifting holds the history, a standardised copy and the states.
        let each = 2 * dynamics.history() * found + dynamics.state_len();
        pfnn_core::check_memory("the states of the forecasts", &[self.places.len(), each])?;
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
        let range_weights = scales.range_weights().repeat(layout.sites());
        let deviation_weights = scales.deviation_weights().repeat(layout.sites());
        let squared_errors = |(frame, truth): (&[f64], &[f64])| {
            let mut in_ranges = 0.0;
            let mut in_deviations = 0.0;
            let weights = range_weights.iter().zip(&deviation_weights);
            for (place, (by_range, by_deviation)) in weights.enumerate() {
                let square = (layout.near(place, frame[place], truth[place]) - truth[place]).powi(2);
                in_ranges += square * by_range;
                in_deviations += square * by_deviation;
            }
            [in_ranges * scales.squared_percent() / scored, in_deviations / scored]
        };
        let mut squared = vec![Vec::new(); states.members()];
        let keep = |member: usize, frames: &[f64]| {
            let truth = starts.future(member).chunks_exact(frame_len).skip(squared[member].len());
            squared[member].extend(frames.chunks_exact(frame_len).zip(truth).map(squared_errors));
        };
        roll_out_streamed_within(dynamics, &mut states, starts.steps, &scales.divergence_bounds(), keep)?;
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
