//! An angle jumps where it wraps around. Its cosine and its sine do not.

use std::f64::consts::TAU;

use pfnn_core::{Error, Layout, Result};

/// `layout` with two variables in the place of each angle.
pub(super) fn unfolded(layout: &Layout) -> Result<Layout> {
    if !layout.angles.is_empty() && !layout.masked.is_empty() {
        return Err(Error::Setting(
            "option `angles` needs data without places that are never measured".into(),
        ));
    }
    let mut unfolded = layout.clone();
    unfolded.angles.clear();
    unfolded.variables.clear();
    for (channel, name) in layout.variables.iter().enumerate() {
        if layout.angle(channel).is_none() {
            unfolded.variables.push(name.clone());
            continue;
        }
        unfolded.variables.extend([format!("cos({name})"), format!("sin({name})")]);
        unfolded.inputs += usize::from(layout.is_input(channel));
    }
    Ok(unfolded)
}

/// Some `frames` of `layout` as frames of the [`unfolded`] one.
pub(super) fn unfold(layout: &Layout, frames: &[f64]) -> Vec<f64> {
    let mut unfolded = Vec::with_capacity(frames.len());
    for (place, &value) in frames.iter().enumerate() {
        match layout.angle(place) {
            Some(angle) => {
                let (sine, cosine) = (value / angle.period * TAU).sin_cos();
                unfolded.extend([cosine, sine]);
            }
            None => unfolded.push(value),
        }
    }
    unfolded
}

/// The inverse of [`unfold`].
pub(super) fn fold(layout: &Layout, unfolded: &[f64]) -> Vec<f64> {
    let mut frames = Vec::with_capacity(unfolded.len());
    let mut values = unfolded.iter().copied();
    while let Some(value) = values.next() {
        frames.push(match layout.angle(frames.len()) {
            Some(angle) => angle.wrapped(values.next().unwrap_or(f64::NAN).atan2(value) / TAU * angle.period),
            None => value,
        });
    }
    frames
}
