//! Stepping a system whose law is some formulas.

mod line;
mod scheme;
mod sites;

use pfnn_core::{Result, System};
use pfnn_systems::{Etdrk4, Timing};

use self::{line::Line, sites::Sites};
pub(crate) use self::{line::derivative, scheme::Scheme};
use crate::formula::{Form, Formula};

/// The solver of one formula for each variable that is not an input.
pub(crate) fn solver(scheme: &Scheme, formulas: &[Formula]) -> Result<Box<dyn System>> {
    scheme.check(formulas.len())?;
    if scheme.form != Form::Pde {
        return Ok(Box::new(Sites::new(scheme, formulas)));
    }
    let timing = Timing::new(scheme.step(), scheme.dt.unwrap_or(1.0))?;
    Ok(Box::new(Etdrk4::new(Line::new(scheme, &formulas[0]), timing)?))
}
