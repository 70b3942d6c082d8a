//! The equations that a fit has found, as a user reads them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::formula::Form;

/// A formula with its coefficient, in the data's units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Term {
    /// Such as `1`, `x*z`, `x[-1]^2` or `u*u_x`.
    pub formula: String,
    /// What it is multiplied by.
    pub coefficient: f64,
    /// The standard error of that, if the law's terms are the true ones.
    pub standard_error: f64,
}

/// The sum of terms that gives one variable's rate of change, or its next value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Equation {
    /// The variable's name.
    pub variable: String,
    /// The terms, from the simplest.
    pub terms: Vec<Term>,
}

/// The outcome of a search for equations. `Display` prints one line for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Law {
    /// What the equations give.
    pub form: Form,
    /// One for each variable that is not a known input.
    pub equations: Vec<Equation>,
    /// Why these are only an approximation, and not the system's law. `None` if a law was found.
    pub doubt: Option<String>,
    /// The RMS of what the equations leave unexplained, in deviations. For a law that was found, this is the noise.
    pub residual: f64,
    /// The solver's steps in a frame.
    pub substeps: usize,
    /// The length of a PDE's line.
    pub length: f64,
    /// The leading Fourier modes, which a PDE's nonlinear terms see and feed.
    pub modes: usize,
}

/// `number` to six significant digits, without zeros at its end.
fn rounded(number: f64) -> String {
    let rounded: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    if (1e-4..1e7).contains(&rounded) { rounded.to_string() } else { format!("{rounded:e}") }
}

impl Term {
    /// Its formula, in brackets if a factor before it could change its meaning.
    pub(crate) fn as_factor(&self) -> String {
        let mut depth = 0;
        let is_sum = self.formula.chars().any(|letter| {
            depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
            depth == 0 && "+-`".contains(letter)
        });
        if is_sum { format!("({})", self.formula) } else { self.formula.clone() }
    }
}

impl Equation {
    /// The sum of its terms, each of which `write` gives without its sign.
    pub(crate) fn written(&self, write: impl Fn(&Term) -> String) -> String {
        let mut text = String::new();
        for term in &self.terms {
            text += match (text.is_empty(), term.coefficient < 0.0) {
                (true, true) => "-",
                (true, false) => "",
                (false, true) => " - ",
                (false, false) => " + ",
            };
            text += &write(term);
        }
        if text.is_empty() { "0".into() } else { text }
    }
}

impl Law {
    /// The number of terms in all its equations.
    pub fn term_count(&self) -> usize {
        self.equations.iter().map(|equation| equation.terms.len()).sum()
    }

    /// What `equation` gives, such as `dx/dt` or `next x`.
    pub fn left_side(&self, equation: &Equation) -> String {
        let name = equation.variable.escape_debug();
        match self.form {
            Form::Ode => format!("d{name}/dt"),
            Form::Map => format!("next {name}"),
            Form::Pde => format!("{name}_t"),
        }
    }
}

impl fmt::Display for Law {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let term = |term: &Term| match (&*rounded(term.coefficient.abs()), &*term.as_factor()) {
            (number, "1") => number.into(),
            ("1", factor) => factor.into(),
            (number, factor) => format!("{number} {factor}"),
        };
        let line = |equation: &Equation| format!("{} = {}", self.left_side(equation), equation.written(term));
        out.write_str(&Vec::from_iter(self.equations.iter().map(line)).join("\n"))
    }
}
