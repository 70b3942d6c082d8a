//! Steps without a precedent. All sizes are in units of a variable's usual range.

use pfnn_core::Trajectories;
use rayon::prelude::*;

use super::Break;

/// A state is a window of at least so many values, and of at least two frames.
const STATE_VALUES: usize = 6;
const ANALOGUES: usize = 12;
/// The sharpest turns are examined, and some ordinary frames for comparison.
const SUSPECTS: usize = 400;
const ORDINARY: usize = 100;
/// The states that analogues are drawn from hold at most so many values.
const LIBRARY_VALUES: usize = 1 << 17;
/// A jump is at least this large, and so many times what the analogues leave open.
const LEAST_JUMP: f64 = 0.03;
const JUMP_FACTOR: f64 = 6.0;
/// The steps from two states may differ by this share of the states' distance.
const SENSITIVITY: f64 = 0.3;
/// Noise with a heavy tail gives many large kicks. A jump is so many times as large as all but a few of the others.
const KICK_FACTOR: f64 = 1.5;
const RARE_KICKS: usize = 4;
/// If a greater share of the frames jumps, that is what the system does.
const MOST_JUMPS: f64 = 0.02;

/// A frame, with the state before it.
#[derive(Clone, Copy)]
struct Moment<'a> {
    trajectory: usize,
    frame: usize,
    state: &'a [f64],
    last: &'a [f64],
    next: &'a [f64],
    /// The frame after that, or nothing at the end of a trajectory.
    after: &'a [f64],
}

struct Search<'a> {
    /// For each value of a state.
    weights: Vec<f64>,
    /// The same for a frame, with 0 for known inputs, which may jump as they like.
    step_weights: Vec<f64>,
    library: Vec<Moment<'a>>,
}

/// What the analogues of a moment say of its step.
struct Surprise {
    /// Its distance from the most similar of theirs.
    size: f64,
    /// How far a step may be from that.
    leeway: f64,
    /// The same as `size`, for this step and the next together.
    size_after: f64,
}

impl Surprise {
    /// Whether the frame after a jump is back on the track.
    fn comes_back(&self) -> bool {
        self.size_after < self.size / 2.0
    }
}

impl Search<'_> {
    /// The largest of the differences that `at` gives for each place of a frame.
    fn size(&self, at: impl Fn(usize) -> f64) -> f64 {
        self.step_weights
            .iter()
            .enumerate()
            .map(|(place, weight)| (weight * at(place)).abs())
            .fold(0.0, f64::max)
    }

    fn turn(&self, moment: &Moment) -> f64 {
        let before = &moment.state[moment.state.len() - 2 * moment.last.len()..];
        self.size(|place| moment.next[place] - 2.0 * moment.last[place] + before[place])
    }

    fn step_distance(&self, a: &Moment, b: &Moment) -> f64 {
        self.size(|place| (a.next[place] - a.last[place]) - (b.next[place] - b.last[place]))
    }

    /// The last frame of all has nothing to vouch for it, so its jump counts as one that came back.
    fn two_step_distance(&self, moment: &Moment, analogue: &Moment) -> f64 {
        match (moment.after, analogue.after) {
            ([], _) => 0.0,
            (_, []) => f64::MAX,
            (own, other) => {
                self.size(|place| (own[place] - moment.last[place]) - (other[place] - analogue.last[place]))
            }
        }
    }

    fn state_distance(&self, a: &Moment, b: &Moment) -> f64 {
        let terms = a.state.iter().zip(b.state).zip(&self.weights);
        (terms.map(|((a, b), weight)| (weight * (a - b)).powi(2)).sum::<f64>() / a.state.len() as f64).sqrt()
    }

    fn surprise(&self, moment: &Moment) -> Surprise {
        let is_other = |other: &&Moment| (other.trajectory, other.frame) != (moment.trajectory, moment.frame);
        let others = self.library.iter().filter(is_other);
        let mut analogues: Vec<_> = others.map(|other| (self.state_distance(moment, other), other)).collect();
        analogues.select_nth_unstable_by(ANALOGUES, |a, b| a.0.total_cmp(&b.0));
        analogues.truncate(ANALOGUES);
        analogues.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (distance, nearest) = analogues[0];
        let distances_from = |from| analogues.iter().map(move |(_, other)| self.step_distance(from, other));
        let scatter = upper_quartile(distances_from(nearest).collect());
        let two_step_distances = analogues.iter().map(|(_, other)| self.two_step_distance(moment, other));
        Surprise {
            size: distances_from(moment).fold(f64::MAX, f64::min),
            leeway: scatter.max(SENSITIVITY * distance),
            size_after: two_step_distances.fold(f64::MAX, f64::min),
        }
    }
}

fn upper_quartile(mut values: Vec<f64>) -> f64 {
    let rank = 3 * values.len() / 4;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

fn spread<'a>(moments: &[Moment<'a>], count: usize) -> Vec<Moment<'a>> {
    let count = count.min(moments.len());
    (0..count).map(|index| moments[index * moments.len() / count]).collect()
}

/// The jumps among those frames of `data` that are sound, as are those before them. Each variable has its usual
/// range in `widths`.
pub(super) fn find(data: &Trajectories, is_sound: &[Vec<bool>], widths: &[f64]) -> Vec<Break> {
    let layout = data.layout();
    let frame_len = data.frame_len();
    let window = STATE_VALUES.div_ceil(frame_len).max(2);
    let mut moments = Vec::new();
    for (trajectory, is_sound) in is_sound.iter().enumerate() {
        for frame in
            (window..is_sound.len()).filter(|&frame| !is_sound[frame - window..=frame].contains(&false))
        {
            let [state, last, next, after] =
                [frame - window..frame, frame - 1..frame, frame..frame + 1, frame + 1..frame + 2]
                    .map(|frames| data.window(trajectory, frames));
            moments.push(Moment { trajectory, frame, state, last, next, after });
        }
    }
    if moments.len() < ORDINARY {
        return Vec::new();
    }
    let weight = |place: usize| match widths[place % widths.len()] {
        0.0 => 0.0,
        width => width.recip(),
    };
    let search = Search {
        weights: (0..window * frame_len).map(weight).collect(),
        step_weights: (0..frame_len)
            .map(|place| if layout.is_input(place) { 0.0 } else { weight(place) })
            .collect(),
        library: spread(&moments, (LIBRARY_VALUES / (window * frame_len)).max(2 * ANALOGUES)),
    };
    let usual = upper_quartile(
        spread(&moments, ORDINARY).par_iter().map(|moment| search.surprise(moment).size).collect(),
    );

    let mut suspects: Vec<_> = moments.iter().map(|moment| (search.turn(moment), moment)).collect();
    suspects.sort_by(|a, b| b.0.total_cmp(&a.0));
    suspects.truncate(SUSPECTS);
    let examine = |&(_, moment): &(f64, &Moment)| {
        let Moment { trajectory, frame, .. } = *moment;
        let surprise = search.surprise(moment);
        (Break { trajectory, frame, is_outlier: surprise.comes_back() }, surprise)
    };
    let is_jump = |(_, surprise): &(Break, Surprise)| {
        surprise.size > LEAST_JUMP.max(JUMP_FACTOR * surprise.leeway.max(usual))
    };
    let (mut jumps, others): (Vec<_>, Vec<_>) = suspects.par_iter().map(examine).partition(is_jump);
    let follows = |later: &Break, first: &Break| {
        later.trajectory == first.trajectory && (first.frame..=first.frame + window).contains(&later.frame)
    };
    let unaffected = others.iter().filter(|(other, _)| !jumps.iter().any(|(jump, _)| follows(other, jump)));
    let mut kicks = Vec::from_iter(unaffected.map(|(_, surprise)| surprise.size));
    kicks.sort_by(|a, b| b.total_cmp(a));
    jumps.retain(|(_, surprise)| surprise.size > KICK_FACTOR * kicks.get(RARE_KICKS).unwrap_or(&0.0));
    let mut jumps = Vec::from_iter(jumps.into_iter().map(|(jump, _)| jump));
    jumps.sort_unstable();
    // The frames that follow have the jump in their state, and an outlier's way back is a jump too.
    jumps.dedup_by(|later, first| follows(later, first));
    if jumps.len() as f64 > MOST_JUMPS * moments.len() as f64 { Vec::new() } else { jumps }
}
