use crate::{Error, Jacobian, Layout, Random, Result, Seed, Steering};

/// The arithmetic that a [`Dynamics`] steps in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// `f32`.
    Single,
    /// `f64`.
    Double,
}

/// Where a roll-out begins. A model with a separate law for the transient needs to know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// On the attractor.
    #[default]
    Warm,
    /// At an initial state, before the transient.
    Cold,
}

/// A batch of states, owned by the caller and advanced by a [`Dynamics`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct States {
    /// The members' states, one after another.
    pub values: Vec<f64>,
    /// Where the roll-out began.
    pub start: Start,
    /// The steps taken since then.
    pub steps: usize,
    /// How many steps, over all members, a model's guard has altered.
    pub guarded: usize,
    /// What a [`roll_out`](crate::roll_out) changes in each new frame.
    pub steering: Steering,
    state_len: usize,
}

impl States {
    /// Warm states of `state_len` values each.
    pub fn new(values: Vec<f64>, state_len: usize) -> Result<Self> {
        if values.is_empty() || !values.len().is_multiple_of(state_len) {
            let expected = format!("a positive multiple of {state_len} values");
            return Err(Error::shape("states", expected, values.len()));
        }
        Ok(Self {
            values,
            start: Start::Warm,
            steps: 0,
            guarded: 0,
            steering: Steering::default(),
            state_len,
        })
    }

    /// The same states, marked as beginning at `start`.
    pub fn starting(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// The number of values in one state.
    pub fn state_len(&self) -> usize {
        self.state_len
    }

    /// The number of states.
    pub fn members(&self) -> usize {
        self.values.len() / self.state_len
    }

    /// Fails unless these are states of `state_len` values.
    pub fn check(&self, state_len: usize) -> Result<()> {
        if self.state_len != state_len || !self.values.len().is_multiple_of(state_len) {
            return Err(Error::shape("values in a state", state_len, self.state_len));
        }
        Ok(())
    }

    /// For implementors of [`Dynamics::advance`]: checks the arguments, counts the steps, and cuts
    /// the states and the output into matching groups of `group` members.
    pub fn begin_advance<'a>(
        &'a mut self,
        dynamics: &dyn Dynamics,
        steps: usize,
        frames: Option<&'a mut [f64]>,
        group: usize,
    ) -> Result<Vec<Group<'a>>> {
        self.check(dynamics.state_len())?;
        let per_member = steps.saturating_mul(dynamics.layout().frame_len());
        let needed = per_member.saturating_mul(self.members());
        if let Some(frames) = frames.as_ref().filter(|frames| frames.len() != needed) {
            return Err(Error::shape("frame buffer", needed, frames.len()));
        }
        self.steps += steps;
        let group = group.clamp(1, self.members().max(1));
        let mut outputs =
            frames.into_iter().flat_map(|frames| frames.chunks_mut((group * per_member).max(1)));
        Ok(self.values.chunks_mut(group * self.state_len).map(|states| (states, outputs.next())).collect())
    }
}

/// Some members' states, and room for their frames if those are wanted.
pub type Group<'a> = (&'a mut [f64], Option<&'a mut [f64]>);

/// The usual [`Dynamics::values_per_call`].
pub const VALUES_PER_CALL: usize = 1 << 19;

/// Anything that can be stepped: a true solver or a trained model.
///
/// The *state* is whatever must be carried from step to step, such as a spectrum, a window of
/// delays or a latent vector. A *frame* is what is observed of it.
pub trait Dynamics: Send + Sync {
    /// What a frame holds.
    fn layout(&self) -> &Layout;

    /// The time that one step spans, if it is known.
    fn dt(&self) -> Option<f64>;

    /// The number of values in a state.
    fn state_len(&self) -> usize;

    /// The number of consecutive frames that determine a state.
    fn history(&self) -> usize {
        1
    }

    /// The arithmetic of a step.
    fn precision(&self) -> Precision {
        Precision::Double
    }

    /// How many values of frames a call to [`Self::advance`] should compute, to hide the cost of the call. On a GPU
    /// that cost includes copying the states there and back.
    fn values_per_call(&self) -> usize {
        VALUES_PER_CALL
    }

    /// States from observations of shape (member, [`Self::history`], frame), oldest frame first.
    fn lift(&self, history: &[f64]) -> Result<States>;

    /// Takes `steps` steps. If given, `frames` of shape (member, step, frame) receives the frame after
    /// each. A member that leaves the finite numbers is no error and does not disturb the others.
    fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()>;

    /// The current frames, of shape (member, frame).
    fn observe(&self, states: &States) -> Result<Vec<f64>>;

    /// Replaces the current frames by `frames`, and keeps what the states remember of earlier ones.
    /// Dynamics with a [`Self::history`] above 1 need their own.
    #[doc(alias = "overwrite", alias = "set_frames", alias = "nudge")]
    fn amend(&self, states: &mut States, frames: &[f64]) -> Result<()> {
        if self.history() > 1 {
            return Err(Error::Unsuitable("the model takes no inputs, masks or ensemble noise".into()));
        }
        self.lift(frames).map(|lifted| states.values = lifted.values)
    }
}

/// [`Dynamics`] that knows its own initial conditions.
pub trait System: Dynamics {
    /// The shape of an initial condition: the solver's grid, which may be finer than a frame's.
    fn initial_shape(&self) -> Vec<usize>;

    /// Draws one initial condition.
    fn draw_initial(&self, random: &mut Random) -> Vec<f64>;

    /// States from initial conditions of [`Self::initial_shape`], one after another.
    fn start_from(&self, initial: &[f64]) -> Result<States>;

    /// Its exact Jacobian, if it knows it.
    fn jacobian(&self) -> Option<&dyn Jacobian> {
        None
    }

    /// `count` random states. Member `i` depends on `seed` and `i` alone.
    fn initial_states(&self, count: usize, seed: Seed) -> Result<States> {
        crate::settings::within("trajectories", count, 1..=crate::MAX_VALUES)?;
        crate::checked_values("initial states", &[count, self.state_len()])?;
        let draws = (0..count as u64).flat_map(|index| self.draw_initial(&mut seed.index(index).random()));
        self.start_from(&draws.collect::<Vec<_>>())
    }
}
