//! The part of a record that a law is fitted to, cut into pieces of equal length.

use pfnn_core::{Dynamics, Error, Result, Trajectories};

/// A miss counts as at most so many deviations, so that an orbit which runs away has a finite cost.
pub(super) const WORST_MISS: f64 = 10.0;
/// A sample has at least so many of its longest pieces, if the record does.
const FEWEST_PIECES: usize = 8;

/// The lag, up to `longest`, at which the frames of a `record` without gaps differ by about a deviation.
pub(super) fn turnover(record: &Trajectories, deviations: &[f64], longest: usize) -> usize {
    let layout = record.layout();
    let mean_square = |lag: usize| {
        let (mut sum, mut count) = (0.0, 0.0);
        for values in record.series() {
            let frames = || values.chunks_exact(record.frame_len());
            for (now, later) in frames().zip(frames().skip(lag)).step_by(record.total_frames().div_ceil(2000))
            {
                for place in (0..now.len()).filter(|&place| !layout.is_input(place)) {
                    sum += ((later[place] - now[place]) / deviations[place % deviations.len()]).powi(2);
                    count += 1.0;
                }
            }
        }
        sum / count
    };
    let mut lags =
        std::iter::successors(Some(1), |lag| Some(lag + 1 + lag / 4)).take_while(|&lag| lag < longest);
    lags.find(|&lag| mean_square(lag) > 1.0).unwrap_or(longest)
}

/// The mean of `values` without their highest twentieth, which may be pieces that are stuck far from the record.
pub(super) fn trimmed_mean(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.truncate(values.len() - values.len() / 20);
    values.iter().sum::<f64>() / values.len() as f64
}

pub(super) struct Sample<'a> {
    /// With NaN where a value is missing. The length of each trajectory is a multiple of any piece's.
    pub record: Trajectories,
    /// The same with its gaps interpolated.
    pub filled: Trajectories,
    /// The values of each, one trajectory after another.
    measured: Vec<f64>,
    pub known: Vec<f64>,
    /// Of each variable.
    pub deviations: &'a [f64],
    /// For each place in a frame, the reciprocal of its deviation; 0 for a known input.
    weights: Vec<f64>,
}

impl<'a> Sample<'a> {
    /// About so many `values` from the ends of trajectories all over `record`, for pieces that divide `longest` frames.
    pub fn new(record: &Trajectories, deviations: &'a [f64], longest: usize, values: usize) -> Result<Self> {
        let usable = record.select(|_, len| len % longest..len);
        if usable.total_frames() == 0 {
            return Err(Error::Data(format!("too little data: no trajectory has {longest} frames")));
        }
        let wanted = (values / record.frame_len() / longest).max(FEWEST_PIECES);
        let mean_pieces = usable.total_frames() / longest / usable.count();
        let every = (usable.count() * mean_pieces.min(FEWEST_PIECES) / wanted).max(1);
        let taken = Vec::from_iter(usable.lengths().step_by(every).map(|len| len / longest));
        let total = |most: usize| taken.iter().map(|&pieces| pieces.min(most)).sum::<usize>();
        let most = (1..wanted).find(|&most| total(most) >= wanted).unwrap_or(wanted) * longest;
        let record =
            usable.select(|index, len| if index % every == 0 { len.saturating_sub(most)..len } else { 0..0 });
        let filled = pfnn_assimilate::interpolated(&record)?;
        let weight = |place| {
            if record.layout().is_input(place) { 0.0 } else { 1.0 / deviations[place % deviations.len()] }
        };
        Ok(Self {
            measured: record.series().concat(),
            known: filled.series().concat(),
            weights: (0..record.frame_len()).map(weight).collect(),
            record,
            filled,
            deviations,
        })
    }

    pub fn frame_len(&self) -> usize {
        self.weights.len()
    }

    /// The places in a frame that a law predicts.
    pub fn predicted(&self) -> Vec<usize> {
        (0..self.frame_len()).filter(|&place| self.weights[place] > 0.0).collect()
    }

    /// The pieces of `length` frames that `solver` makes from these `starts`, of which the first is that of piece
    /// number `first`. They get the record's inputs.
    pub fn orbits(
        &self,
        solver: &dyn Dynamics,
        starts: &[f64],
        first: usize,
        length: usize,
    ) -> Result<Vec<f64>> {
        let frame_len = self.frame_len();
        let piece_len = length * frame_len;
        let mut orbits = self.known[first * piece_len..][..starts.len() * length].to_vec();
        for (orbit, start) in orbits.chunks_exact_mut(piece_len).zip(starts.chunks_exact(frame_len)) {
            orbit[..frame_len].copy_from_slice(start);
        }
        let steps = if self.record.layout().inputs == 0 { length - 1 } else { 1 };
        let mut later = vec![0.0; starts.len() * steps];
        for from in (0..length - 1).step_by(steps) {
            let frames =
                orbits.chunks_exact(piece_len).flat_map(|orbit| &orbit[from * frame_len..][..frame_len]);
            solver.advance(&mut solver.lift(&Vec::from_iter(frames.copied()))?, steps, Some(&mut later))?;
            for (orbit, later) in
                orbits.chunks_exact_mut(piece_len).zip(later.chunks_exact(steps * frame_len))
            {
                let values = orbit[(from + 1) * frame_len..].iter_mut().zip(later);
                for ((value, &found), &weight) in values.zip(self.weights.iter().cycle()) {
                    if weight > 0.0 {
                        *value = found;
                    }
                }
            }
        }
        Ok(orbits)
    }

    /// What the difference of each value from the record is multiplied by; 0 for a value that tells nothing.
    /// Starts that are taken from the record are such.
    pub fn value_weights(&self, length: usize, has_free_starts: bool) -> Vec<f64> {
        let weight = |(index, value): (usize, &f64)| {
            let is_start = (index / self.frame_len()).is_multiple_of(length);
            if value.is_nan() || (is_start && !has_free_starts) {
                0.0
            } else {
                self.weights[index % self.frame_len()]
            }
        };
        self.measured.iter().enumerate().map(weight).collect()
    }
}

/// The weighted difference of two values.
pub(super) fn miss(wanted: f64, found: f64, weight: f64) -> f64 {
    match weight * (wanted - found) {
        _ if weight == 0.0 => 0.0,
        miss if miss.abs() < WORST_MISS => miss,
        _ => WORST_MISS,
    }
}
