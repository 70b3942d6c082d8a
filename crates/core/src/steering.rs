//! Changing each frame of a roll-out before the next step is taken.

use std::sync::Arc;

use crate::{Dynamics, Error, Layout, Random, Result, Seed, States, Trajectories};

/// The values of the known inputs at a member's coming steps.
///
/// A roll-out that outlasts them plays them backwards and forwards again, which keeps them continuous.
#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    values: Arc<[f64]>,
    /// The values at one step.
    width: usize,
    first: usize,
    /// Whether its one step holds for ever.
    is_constant: bool,
}

impl Inputs {
    /// `values` of shape (step, site, input), for frames of `layout`.
    pub fn new(values: &[f64], layout: &Layout) -> Result<Self> {
        let width = layout.sites() * layout.inputs;
        if values.is_empty() || !values.len().is_multiple_of(width) {
            return Err(Error::shape(
                "inputs",
                format!("a positive multiple of {width} values"),
                values.len(),
            ));
        }
        Ok(Self { values: values.into(), width, first: 0, is_constant: false })
    }

    /// Those of each trajectory of `data`, from its first frame; none if it has no inputs.
    pub fn of(data: &Trajectories) -> Vec<Self> {
        let layout = data.layout();
        let inputs = |values: &Vec<f64>| {
            let sites = values.chunks_exact(layout.channels());
            let values = sites.flat_map(|site| &site[site.len() - layout.inputs..]).copied().collect();
            Self { values, width: layout.sites() * layout.inputs, first: 0, is_constant: false }
        };
        if layout.inputs == 0 { Vec::new() } else { data.series().iter().map(inputs).collect() }
    }

    /// Those of `layout`, of which each is `held` at a value or else is the next of the `others`. Fails unless the
    /// `others` are there exactly if one is not held, and are as many.
    pub fn partly_held(layout: &Layout, held: &[Option<f64>], others: Option<&Self>) -> Result<Self> {
        let free = held.iter().filter(|value| value.is_none()).count();
        let given = others.map_or(0, |others| others.width);
        if held.len() != layout.inputs || free * layout.sites() != given {
            return Err(Error::shape("values of the inputs that are not held", free * layout.sites(), given));
        }
        let steps = others.map_or(1, Self::steps);
        let mut values = Vec::new();
        for step in 0..steps {
            let mut given = others.iter().flat_map(|others| others.at(step)).copied();
            let row = held.iter().cycle().take(layout.sites() * layout.inputs);
            values.extend(row.filter_map(|value| value.or_else(|| given.next())));
        }
        Ok(Self { is_constant: others.is_none(), ..Self::new(&values, layout)? })
    }

    /// The same, `steps` later.
    pub fn skip(&self, steps: usize) -> Self {
        Self { first: self.first.saturating_add(steps), ..self.clone() }
    }

    /// The number of steps that are left before they turn back.
    pub fn steps(&self) -> usize {
        if self.is_constant {
            return usize::MAX;
        }
        (self.values.len() / self.width).saturating_sub(self.first)
    }

    fn at(&self, step: usize) -> &[f64] {
        let len = (self.values.len() / self.width).max(1);
        let turn = self.first.saturating_add(step) % (2 * len);
        let row = turn.min(2 * len - 1 - turn);
        self.values.get(row * self.width..(row + 1) * self.width).unwrap_or_default()
    }
}

/// What a roll-out changes in each new frame. It also holds [masked](Layout::masked) places still.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[doc(alias = "forcing", alias = "control", alias = "process noise")]
pub struct Steering {
    /// One for each member, if the layout has inputs.
    pub inputs: Vec<Inputs>,
    /// For each variable, the deviation of Gaussian noise that is added; empty for none.
    pub noise: Vec<f64>,
    /// The seed of that noise.
    pub seed: Seed,
    /// The same for noise that only the frames get, and that does not act on the next step.
    pub measurement_noise: Vec<f64>,
    /// For each variable, the least and the greatest value that a noisy frame may have; empty for no limits.
    pub limits: Vec<(f64, f64)>,
}

impl Steering {
    /// The same, with these `inputs`.
    pub fn with_inputs(&self, inputs: Vec<Inputs>) -> Self {
        Self { inputs, ..self.clone() }
    }

    /// Sets the [limits](Self::limits) so that a variable keeps its sign if its `extremes` have only one.
    pub fn keep_signs(&mut self, extremes: &[(f64, f64)]) {
        let limits = |&(low, high): &(f64, f64)| match (low >= 0.0, high <= 0.0) {
            (true, false) => (0.0, f64::INFINITY),
            (false, true) => (f64::NEG_INFINITY, 0.0),
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        };
        self.limits = extremes.iter().map(limits).collect();
    }

    /// Brings some whole `frames` within the [limits](Self::limits). What is not finite stays so, and is noticed.
    pub fn limit(&self, frames: &mut [f64]) {
        for (value, &(low, high)) in frames.iter_mut().zip(self.limits.iter().cycle()) {
            if value.is_finite() {
                *value = value.max(low).min(high);
            }
        }
    }

    fn add_noise(&self, frame: &mut [f64], deviations: &[f64], layout: &Layout, random: &mut Random) {
        if deviations.is_empty() {
            return;
        }
        for (place, (value, deviation)) in frame.iter_mut().zip(deviations.iter().cycle()).enumerate() {
            *value = layout.wrapped(place, *value + deviation * random.normal());
        }
        self.limit(frame);
    }
}

/// [`Dynamics::advance`], one step at a time if the frames need changing.
pub(crate) fn advance(
    dynamics: &dyn Dynamics,
    states: &mut States,
    steps: usize,
    frames: &mut [f64],
) -> Result<()> {
    let (layout, steering) = (dynamics.layout(), states.steering.clone());
    let has_noise = !steering.noise.is_empty() || !steering.measurement_noise.is_empty();
    if layout.inputs == 0 && layout.masked.is_empty() && !has_noise {
        return dynamics.advance(states, steps, Some(frames));
    }
    if layout.inputs > 0 && steering.inputs.len() != states.members() {
        return Err(Error::shape("members with known inputs", states.members(), steering.inputs.len()));
    }
    let (frame_len, first) = (layout.frame_len(), dynamics.observe(states)?);
    let input_places: Vec<_> = (0..frame_len).filter(|&place| layout.is_input(place)).collect();
    let mut current = first.clone();
    for step in 0..steps {
        let taken = states.steps;
        dynamics.advance(states, 1, Some(&mut current))?;
        for (member, frame) in current.chunks_exact_mut(frame_len).enumerate() {
            let mut random = steering.seed.index(member as u64).index(taken as u64).random();
            let given = steering.inputs.get(member).map_or(&[][..], |inputs| inputs.at(taken));
            let mut disturb = |frame: &mut [f64], deviations: &[f64]| {
                steering.add_noise(frame, deviations, layout, &mut random);
                input_places.iter().zip(given).for_each(|(&place, &value)| frame[place] = value);
                layout.masked.iter().for_each(|&place| frame[place] = first[member * frame_len + place]);
            };
            disturb(frame, &steering.noise);
            let measured = &mut frames[(member * steps + step) * frame_len..][..frame_len];
            measured.copy_from_slice(frame);
            disturb(measured, &steering.measurement_noise);
        }
        dynamics.amend(states, &current)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::roll_out;

    /// x' = x + u, with a third value that drifts.
    struct Integrator(Layout);

    impl Dynamics for Integrator {
        fn layout(&self) -> &Layout {
            &self.0
        }

        fn dt(&self) -> Option<f64> {
            None
        }

        fn state_len(&self) -> usize {
            3
        }

        fn lift(&self, history: &[f64]) -> Result<States> {
            States::new(history.to_vec(), 3)
        }

        fn advance(&self, states: &mut States, steps: usize, frames: Option<&mut [f64]>) -> Result<()> {
            for (state, frames) in states.begin_advance(self, steps, frames, 1)? {
                for frame in frames.unwrap_or_default().chunks_exact_mut(3) {
                    (state[0], state[1]) = (state[0] + state[2], state[1] + 1.0);
                    frame.copy_from_slice(state);
                }
            }
            Ok(())
        }

        fn observe(&self, states: &States) -> Result<Vec<f64>> {
            Ok(states.values.clone())
        }
    }

    #[test]
    fn inputs_drive_the_next_step_and_turn_back_and_masked_places_stand_still() {
        let system = Integrator(Layout { inputs: 1, masked: vec![1], ..Layout::unnamed(vec![], 3) });
        let mut states = system.lift(&[0.0, 7.0, 1.0]).unwrap();
        assert!(roll_out(&system, &mut states.clone(), 1, f64::MAX).is_err());
        states.steering.inputs = vec![Inputs::new(&[1.0, 10.0, 100.0], &system.0).unwrap().skip(1)];
        let frames = roll_out(&system, &mut states, 4, f64::MAX).unwrap().frames;
        let expected = [[1.0, 7.0, 10.0], [11.0, 7.0, 100.0], [111.0, 7.0, 100.0], [211.0, 7.0, 10.0]];
        assert_eq!(frames.series(), [expected.concat()]);
    }

    #[test]
    fn noise_feeds_back_so_that_an_integrator_walks_at_random() {
        let system = Integrator(Layout::unnamed(vec![], 3));
        let mut states = system.lift(&[0.0; 3 * 2000]).unwrap();
        states.steering.noise = vec![0.5, 0.0, 0.0];
        let ends = roll_out(&system, &mut states, 16, f64::MAX).unwrap().frames.select(|_, _| 15..16);
        assert!((ends.moments().1[0] - 2.0).abs() < 0.1);
    }

    #[test]
    fn measurement_noise_does_not_feed_back_and_a_sign_is_kept() {
        let system = Integrator(Layout::unnamed(vec![], 3));
        let mut states = system.lift(&[0.0; 3 * 2000]).unwrap();
        states.steering.measurement_noise = vec![0.5, 0.0, 0.5];
        states.steering.keep_signs(&[(-1.0, 1.0), (0.0, 1.0), (-3.0, 0.0)]);
        let ends = roll_out(&system, &mut states, 16, f64::MAX).unwrap().frames.select(|_, _| 15..16);
        assert!((ends.moments().1[0] - 0.5).abs() < 0.03);
        assert!(matches!(ends.extremes()[2], (..-1.0, 0.0)));
    }
}
