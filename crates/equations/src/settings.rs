//! What a user can set about the search for equations.

use pfnn_core::{Error, Layout, Result, settings};
use serde::{Deserialize, Serialize};

use crate::formula::Form;

/// A sparse ODE or map of a vector, one law for all sites of a ring, or a PDE on a periodic line. It is fitted
/// through the integrator, by multiple shooting, so the record may be noisy and have NaN for missing values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Equations {
    /// By default each that suits the data is tried.
    pub form: Option<Form>,
    /// The highest degree of the monomials. By default it is chosen from the data, up to 5.
    pub degree: Option<usize>,
    /// Whether the sine and the cosine of each variable are among the terms. By default both ways are tried.
    pub waves: Option<bool>,
    /// Further terms, as formulas of the variables' names.
    pub terms: Vec<String>,
    /// The neighbours on each side that the law of a ring may read.
    pub radius: usize,
    /// The length of a periodic line. It asks for a PDE.
    pub length: Option<f64>,
    /// The solver's steps in a frame. By default, so many that more change nothing.
    pub substeps: Option<usize>,
}

impl Default for Equations {
    fn default() -> Self {
        Self {
            form: None,
            degree: None,
            waves: None,
            terms: Vec::new(),
            radius: 2,
            length: None,
            substeps: None,
        }
    }
}

impl Equations {
    pub(crate) fn check_ranges(&self) -> Result<()> {
        settings::within("degree", self.degree.unwrap_or(1), 0..=10)?;
        settings::within("the number of `terms`", self.terms.len(), 0..=200)?;
        settings::within("radius", self.radius, 0..=10)?;
        settings::positive("length", self.length.unwrap_or(1.0))?;
        settings::within("substeps", self.substeps.unwrap_or(1), 1..=10_000)
    }

    /// Fails unless equations can be written for frames of `layout`.
    pub(crate) fn check_layout(&self, layout: &Layout) -> Result<()> {
        let names = &layout.variables;
        let repeated =
            names.iter().enumerate().take(1000).find(|&(index, name)| names[..index].contains(name));
        let cause = if layout.grid.len() > 1 {
            "equations are found for vectors, rings and lines, but not for a plane; `pfnn-plus` learns those"
                .into()
        } else if layout.grid.is_empty() && (self.length.is_some() || self.form == Some(Form::Pde)) {
            "a PDE needs a field on a line, but the data is a table of variables; option `periodic` reads it as a line".into()
        } else if !layout.grid.is_empty() && !layout.is_periodic() && self.length.is_none() {
            "equations on a line need it to be periodic; if it is, say so with option `periodic` or option `length`".into()
        } else if !layout.masked.is_empty() {
            "equations need every site of the line, but some are never measured".into()
        } else if let Some((_, name)) = repeated {
            format!("two variables are called `{name}`, so a formula cannot tell them apart")
        } else {
            return Ok(());
        };
        Err(Error::Unsuitable(cause))
    }
}
