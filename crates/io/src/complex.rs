//! Complex arrays as real variables.

use pfnn_core::Result;

use crate::{limits::Advice, notes::quoted, raw::Raw};

/// An imaginary part below this share of the real one is the rounding of a Fourier transform.
const ROUNDING: f64 = 1e-6;

/// One half of a complex value. A real array has only the first.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Real,
    Imaginary,
}

/// The array `name`, whose parts `read` gives as variables that are called as it is told. `others` says whether
/// they will stand beside others.
pub(crate) fn as_variables(
    name: &str,
    others: bool,
    read: impl Fn(Part, &str, bool) -> Result<Raw>,
) -> Result<Raw> {
    let imaginary = read(Part::Imaginary, &format!("{name}_imag"), true)?;
    let real = read(Part::Real, &format!("{name}_real"), true)?;
    let size =
        |raw: &Raw| raw.data.series().iter().flatten().fold(0.0, |largest, value| value.abs().max(largest));
    if size(&imaginary) > ROUNDING * size(&real) {
        let mut both = Raw::stack(vec![real, imaginary], Advice::None)?;
        both.notes
            .warn(format!("{} is complex, so its real and imaginary parts are variables", quoted(name)));
        return Ok(both);
    }
    let mut real = read(Part::Real, name, others)?;
    real.notes.warn(format!("{} is complex only by rounding, so its real part is used", quoted(name)));
    Ok(real)
}
