use std::f64::consts::TAU;

use pfnn_core::{Angle, Error, Result, Trajectories, settings};

/// The frames that follow some trajectories.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Forecast {
    /// The predicted variables of each member; one for a single forecast.
    pub members: Vec<Trajectories>,
    /// The share of the steps that a guard altered.
    pub guard_rate: f64,
}

/// The quantile at `level` of some `sorted` values, of which there is at least one.
fn quantile_of(sorted: &[f64], level: f64) -> f64 {
    let rank = (level * (sorted.len() + 1) as f64 - 1.0).clamp(0.0, (sorted.len() - 1) as f64);
    let below = sorted[rank.floor() as usize];
    let above = sorted[rank.ceil() as usize];
    below + rank.fract() * (above - below)
}

/// Moves `values` to within half a turn of their mean direction, so that they have an order.
fn gather_on_one_turn(values: &mut [f64], angle: &Angle) {
    let to_radians = TAU / angle.period;
    let sum = |part: fn(f64) -> f64| values.iter().map(|value| part(value * to_radians)).sum::<f64>();
    let centre = sum(f64::sin).atan2(sum(f64::cos)) / to_radians;
    values.iter_mut().for_each(|value| *value = angle.near(*value, centre));
}

impl Forecast {
    /// The members' quantile at `level`, value by value.
    ///
    /// The k-th smallest of n counts as level k/(n + 1), so that a band covers its nominal share of further draws.
    pub fn quantile(&self, level: f64) -> Result<Trajectories> {
        Ok(self.quantiles(&[level])?.swap_remove(0))
    }

    /// [`Self::quantile`] at several levels, for which the members are sorted once.
    pub fn quantiles(&self, levels: &[f64]) -> Result<Vec<Trajectories>> {
        levels.iter().try_for_each(|&level| settings::within("a quantile's level", level, 0.0..=1.0))?;
        let is_like_all = |first: &&Trajectories| {
            self.members
                .iter()
                .all(|member| member.lengths().eq(first.lengths()) && member.layout() == first.layout())
        };
        let Some(first) = self.members.first().filter(is_like_all) else {
            return Err(Error::shape("members", "some of one shape", "others"));
        };
        let mut by_level = vec![vec![Vec::new(); first.count()]; levels.len()];
        let mut sorted = Vec::new();
        for (trajectory, values) in first.series().iter().enumerate() {
            for place in 0..values.len() {
                sorted.clear();
                sorted.extend(self.members.iter().map(|member| member.series()[trajectory][place]));
                if let Some(angle) = first.layout().angle(place) {
                    gather_on_one_turn(&mut sorted, angle);
                }
                sorted.sort_by(f64::total_cmp);
                for (series, &level) in by_level.iter_mut().zip(levels) {
                    series[trajectory].push(first.layout().wrapped(place, quantile_of(&sorted, level)));
                }
            }
        }
        by_level
            .into_iter()
            .map(|series| Trajectories::new(first.layout().clone(), series, first.dt))
            .collect()
    }
}
