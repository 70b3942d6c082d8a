//! What the names in a formula mean, and how each value is written.

use std::collections::BTreeMap;

use pfnn_core::Layout;
use serde::{Deserialize, Serialize};

use super::tree::{Formula, Symbol};

/// The highest order of a derivative along a line.
pub(crate) const HIGHEST_DERIVATIVE: isize = 6;

/// What the formulas of a system give. On a periodic grid, an ODE or a map has one law for every site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Form {
    /// Each variable's rate of change.
    #[default]
    Ode,
    /// Each variable's next value.
    Map,
    /// The rate of change of one field on a periodic line, from its derivatives along that line.
    Pde,
}

pub(super) fn is_part_of_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The names that the formulas of one system may use.
#[derive(Clone)]
pub(crate) struct Names<'a> {
    variables: &'a [String],
    is_ring: bool,
    is_pde: bool,
    /// Parameters and abbreviations.
    pub defined: BTreeMap<String, Formula>,
}

impl<'a> Names<'a> {
    pub fn new(layout: &'a Layout, form: Form) -> Self {
        let is_pde = form == Form::Pde;
        let is_ring = !is_pde && !layout.grid.is_empty();
        Self { variables: &layout.variables, is_ring, is_pde, defined: BTreeMap::new() }
    }

    /// What `name` means, or `name[shift]`; or else why it means nothing.
    pub(super) fn resolve(&self, name: &str, shift: Option<isize>) -> Result<Formula, String> {
        let channel = self.variables.iter().position(|variable| variable == name);
        if shift.is_some() && !(self.is_ring && channel.is_some()) {
            return Err(format!("`{name}` has no neighbours: only a variable on a ring does"));
        }
        let variable = channel.map(|channel| Symbol { channel, shift: shift.unwrap_or(0) });
        let mut derivatives = (1..=HIGHEST_DERIVATIVE).map(|shift| Symbol { channel: 0, shift });
        let derivative = derivatives.find(|&symbol| self.is_pde && self.bare(symbol) == name);
        let meaning = variable.or(derivative).map(Formula::Value).or_else(|| self.defined.get(name).cloned());
        meaning.or((name == "pi").then_some(Formula::Number(std::f64::consts::PI))).ok_or_else(|| {
            let known = Vec::from_iter(self.variables.iter().chain(self.defined.keys()).map(String::as_str));
            format!("unknown name `{name}`; the names are {}", known.join(", "))
        })
    }

    fn bare(&self, Symbol { channel, shift }: Symbol) -> String {
        match shift {
            1.. if self.is_pde => format!("{}_{}", self.variables[channel], "x".repeat(shift as usize)),
            _ => self.variables[channel].clone(),
        }
    }

    /// `symbol` as a formula has it: `x`, `x[-1]` or `u_xx`, with any other kind of name in backticks.
    pub fn spell(&self, symbol: Symbol) -> String {
        let bare = self.bare(symbol);
        let is_word =
            bare.starts_with(|first: char| !first.is_numeric()) && bare.chars().all(is_part_of_name);
        let name = if is_word { bare } else { format!("`{}`", bare.replace('`', "``")) };
        if self.is_ring && symbol.shift != 0 { format!("{name}[{:+}]", symbol.shift) } else { name }
    }
}
