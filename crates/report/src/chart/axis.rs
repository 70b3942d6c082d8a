/// The least and the greatest finite value; (∞, -∞) if there is none.
pub(crate) fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    pfnn_core::extremes(values.into_iter().filter(|value| value.is_finite()))
}

#[derive(Clone, Debug)]
enum Kind {
    Linear,
    /// Linear, with ticks only at whole numbers.
    Counting,
    Logarithmic,
    /// Name i stands at i.
    Names(Vec<String>),
    /// In days since 1970.
    Dates,
    /// Point i of an uneven grid stands at i, and has this coordinate.
    Points(Vec<f64>),
}

/// A labelled range. It is never empty and always finite, whatever it was made from.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub label: String,
    kind: Kind,
    /// Powers of ten on a logarithmic axis.
    ends: (f64, f64),
}

fn superscript(power: i32) -> String {
    let raised =
        |letter: char| letter.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize));
    power.to_string().chars().map(|letter| raised(letter).unwrap_or('⁻')).collect()
}

impl Axis {
    fn new(label: impl Into<String>, kind: Kind, (low, high): (f64, f64)) -> Self {
        let ends = match high - low {
            span if !span.is_finite() || span < 0.0 => (0.0, 1.0),
            span if span <= 1e-12 * high.abs() || span < 1e-300 => {
                let margin = if low.abs() < 1e-290 { 0.5 } else { 0.1 * low.abs() };
                (low - margin, high + margin)
            }
            _ => (low, high),
        };
        Self { label: label.into(), kind, ends }
    }

    pub fn linear(label: impl Into<String>, ends: (f64, f64)) -> Self {
        Self::new(label, Kind::Linear, ends)
    }

    pub fn counting(label: impl Into<String>, ends: (f64, f64)) -> Self {
        Self::new(label, Kind::Counting, ends)
    }

    pub fn dates(label: impl Into<String>, ends: (f64, f64)) -> Self {
        Self::new(label, Kind::Dates, ends)
    }

    /// For a map whose cells lie side by side, at these rising `coordinates`.
    pub fn of_cells(label: impl Into<String>, coordinates: Vec<f64>) -> Self {
        let (low, high) = extent(coordinates.iter().copied());
        let step = (high - low) / (coordinates.len().max(2) - 1) as f64;
        let is_even = coordinates.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < 0.1 * step);
        let count = coordinates.len() as f64;
        match is_even {
            true => Self::linear(label, (low - step / 2.0, high + step / 2.0)),
            false => Self::new(label, Kind::Points(coordinates), (-0.5, count - 0.5)),
        }
    }

    /// Over the positive `values`, down to at most `decades` below the greatest. It spans at least one.
    pub fn logarithmic(
        label: impl Into<String>,
        values: impl IntoIterator<Item = f64>,
        decades: f64,
    ) -> Self {
        // Beyond this, the ticks would overflow.
        let is_drawable = |power: &f64| power.abs() < 300.0;
        let (low, high) = extent(values.into_iter().map(f64::log10).filter(is_drawable));
        let margin = (0.5 * (1.0 - (high - low))).max(0.0);
        Self::new(label, Kind::Logarithmic, (low.max(high - decades) - margin, high + margin))
    }

    pub fn names(label: impl Into<String>, names: Vec<String>) -> Self {
        let ends = (-0.5, names.len() as f64 - 0.5);
        Self::new(label, Kind::Names(names), ends)
    }

    /// With a little room at both ends.
    pub fn padded(self) -> Self {
        let margin = 0.05 * (self.ends.1 - self.ends.0);
        Self::new(self.label, self.kind, (self.ends.0 - margin, self.ends.1 + margin))
    }

    pub fn name_count(&self) -> usize {
        if let Kind::Names(names) = &self.kind { names.len() } else { 0 }
    }

    /// From 0 at the low end to 1 at the high one. What lies far outside is drawn near, and NaN stays NaN.
    pub fn share(&self, value: f64) -> f64 {
        let value = if matches!(self.kind, Kind::Logarithmic) { value.abs().log10() } else { value };
        ((value - self.ends.0) / (self.ends.1 - self.ends.0)).clamp(-2.0, 3.0)
    }

    /// At most about `most` ticks, each with its [share](Self::share) and its label.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let ((low, high), most) = (self.ends, most.max(2) as f64);
        let multiples = |step: f64| {
            let range = (low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64;
            range.take(100).map(move |multiple| multiple as f64 * step)
        };
        let ticks: Vec<(f64, String)> = match &self.kind {
            Kind::Names(names) => (0..).map(f64::from).zip(names.iter().cloned()).collect(),
            Kind::Dates => super::dates::ticks(self.ends, most).unwrap_or_default(),
            Kind::Points(coordinates) => {
                let tick =
                    |(place, &value): (usize, &f64)| (place as f64, pfnn_results::significant(value, 3));
                coordinates
                    .iter()
                    .enumerate()
                    .step_by(coordinates.len().div_ceil(most as usize).max(1))
                    .map(tick)
                    .collect()
            }
            Kind::Logarithmic if high - low < 2.0 => {
                let powers = low.floor() as i32..=high.ceil() as i32;
                let label = |factor: f64, power: i32| match power {
                    -3..=3 => format!("{:.*}", (-power).max(0) as usize, factor * 10f64.powi(power)),
                    _ => format!("{factor}e{power}"),
                };
                let both = powers.flat_map(|power| {
                    [1.0, 3.0].map(|factor| (factor * 10f64.powi(power), label(factor, power)))
                });
                both.filter(|(value, _)| (low - 1e-9..=high + 1e-9).contains(&value.log10())).collect()
            }
            Kind::Logarithmic => multiples(((high - low) / most).ceil())
                .map(|power| (10f64.powf(power), format!("10{}", superscript(power as i32))))
                .collect(),
            Kind::Linear | Kind::Counting => {
                let least =
                    ((high - low) / most).max(if matches!(self.kind, Kind::Counting) { 1.0 } else { 0.0 });
                let unit = 10f64.powf(least.log10().floor());
                let mut steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * unit).into_iter();
                // A single tick would give no scale.
                let is_last = |step: f64| step >= least || multiples(2.5 * step).count() < 2;
                let step = steps.find(|&step| is_last(step)).unwrap_or(least);
                let (power, size) = ((step.log10() + 1e-9).floor(), low.abs().max(high.abs()));
                let label = |value: f64| match value {
                    0.0 => "0".into(),
                    _ if (1e-3..1e5).contains(&size) => format!("{value:.*}", (-power).max(0.0) as usize),
                    _ => format!("{value:.*e}", (value.abs().log10() + 1e-9 - power).floor() as usize),
                };
                multiples(step).map(|value| (value, label(value))).collect()
            }
        };
        let minus = |label: String| {
            if matches!(self.kind, Kind::Names(_) | Kind::Dates) { label } else { label.replace('-', "−") }
        };
        ticks.into_iter().map(|(value, label)| (self.share(value), minus(label))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_has_distinct_ticks_inside_it() {
        let mut random = pfnn_core::Seed(0).random();
        let mut ranges =
            vec![(0.0, 0.0), (f64::INFINITY, f64::NEG_INFINITY), (f64::NAN, 1.0), (-1e308, 1e308)];
        for _ in 0..500 {
            let centre = random.normal() * 10f64.powf(random.uniform(-12.0, 12.0));
            ranges.push((centre, centre + centre.abs() * 10f64.powf(random.uniform(-8.0, 6.0))));
        }
        for (low, high) in ranges {
            for axis in [Axis::linear("", (low, high)), Axis::logarithmic("", [low, high], 12.0)] {
                let ticks = axis.ticks(4);
                assert!((2..=8).contains(&ticks.len()), "{axis:?}: {ticks:?}");
                assert!(
                    ticks.iter().all(|(share, _)| (-1e-6..=1.000001).contains(share)),
                    "{axis:?}: {ticks:?}"
                );
                assert!(ticks.windows(2).all(|pair| pair[0].1 != pair[1].1), "{axis:?}: {ticks:?}");
            }
        }
    }
}
