//! A system as a TOML file of parameters and formulas.

use std::{collections::BTreeMap, ops::Range};

use pfnn_core::{
    Axis, Error, Layout, Result, System,
    settings::{self, Overrides},
};
use pfnn_systems::Timing;
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::{
    formula::{Form, Formula, Names, parse},
    solver::{Scheme, solver},
};

/// The settings that a file has besides its parameters.
pub(crate) const RESERVED: [&str; 6] = ["dt", "h", "sites", "length", "modes", SystemFile::SOURCE];
const USUAL_DT: f64 = 0.1;
const USUAL_STEP: f64 = 0.01;
/// The most operations that the formulas may have on all sites together.
const MOST_OPERATIONS: usize = 10_000_000;

type Section = BTreeMap<String, Spanned<Value>>;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(default)]
    kind: Form,
    dt: Option<f64>,
    h: Option<f64>,
    sites: Option<u32>,
    length: Option<f64>,
    modes: Option<u32>,
    #[serde(default)]
    parameters: Section,
    #[serde(default)]
    definitions: Section,
    equations: Section,
    #[serde(default)]
    initial: Section,
}

/// The entries of `section` in the file's order.
fn in_order(section: &Section) -> Vec<(&String, &Spanned<Value>)> {
    let mut entries = Vec::from_iter(section);
    entries.sort_by_key(|(_, value)| value.span().start);
    entries
}

fn number(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|whole| whole as f64)).filter(|number| number.is_finite())
}

/// A system that a text describes. The crate's example has one, and the manual has the rules.
#[derive(Clone, Debug)]
pub struct SystemFile {
    name: String,
    text: String,
    contents: Contents,
}

impl SystemFile {
    /// The most bytes that a text may have.
    pub const MOST_BYTES: usize = 1 << 20;
    /// The name under which a system's settings may hold its text, so that they make it again without the file.
    pub const SOURCE: &str = "source";

    /// Reads `text`. A mistake is reported with the file's `name`, its line and its column.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        if text.len() > Self::MOST_BYTES {
            return Err(Error::Setting(format!("{name}: a system's file may have at most 1 MiB")));
        }
        let contents = toml::from_str(text).map_err(|error: toml::de::Error| {
            mistake(name, text, error.span().map_or(0, |span| span.start), error.message())
        })?;
        Ok(Self { name: name.into(), text: text.into(), contents })
    }

    /// The solver with some parameters or settings changed, and the values of all of them.
    pub fn build(&self, overrides: &Overrides) -> Result<(Box<dyn System>, Overrides)> {
        let numbers = self.numbers(overrides)?;
        let in_file = |error: Error| Error::Setting(format!("{}: {error}", self.name));
        let mut scheme = self.scheme(&numbers).map_err(in_file)?;
        for (name, value) in &self.contents.initial {
            let channel = scheme.layout.variables.iter().position(|variable| variable == name);
            let channel =
                channel.ok_or_else(|| self.at(value.span(), &format!("`{name}` has no equation")))?;
            scheme.initial[channel] = Some(self.range(value)?);
        }
        let mut names = scheme.names();
        for (name, value) in &self.contents.parameters {
            self.define(&mut names, name, value, Formula::Number(numbers[name]))?;
        }
        for (name, value) in in_order(&self.contents.definitions) {
            let formula = self.formula(value, &names)?;
            self.define(&mut names, name, value, formula)?;
        }
        let equations = in_order(&self.contents.equations).into_iter();
        let formulas = equations.map(|(_, value)| self.formula(value, &names)).collect::<Result<Vec<_>>>()?;
        let operations = scheme.layout.sites() * formulas.iter().map(Formula::size).sum::<usize>();
        settings::within("the operations on all sites", operations, 1..=MOST_OPERATIONS).map_err(in_file)?;
        Ok((solver(&scheme, &formulas).map_err(in_file)?, settings::to_overrides(&numbers)))
    }

    /// The parameters, and the settings that suit the system's kind.
    fn numbers(&self, overrides: &Overrides) -> Result<BTreeMap<String, f64>> {
        let Contents { kind, dt, h, sites, length, modes, .. } = self.contents;
        let is_flow = kind != Form::Map;
        let own = [
            ("dt", dt.or(Some(if is_flow { USUAL_DT } else { 1.0 }))),
            ("h", h.or(is_flow.then_some(USUAL_STEP))),
            ("sites", sites.map(f64::from)),
            ("length", length),
            ("modes", modes.map(f64::from)),
        ];
        let mut numbers =
            BTreeMap::from_iter(own.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
        let Contents { parameters, definitions, equations, .. } = &self.contents;
        let constants = definitions.iter().chain(equations).filter(|(_, value)| !value.get_ref().is_str());
        if let Some((name, value)) =
            parameters.iter().chain(constants).find(|(name, _)| RESERVED.contains(&name.as_str()))
        {
            let cause = format!(
                "`{name}` is a setting, which belongs above the first [section]; anything else needs another name"
            );
            return Err(self.at(value.span(), &cause));
        }
        for (name, value) in parameters {
            let constant = match self.formula(value, &Names::new(&Layout::default(), kind)) {
                Ok(Formula::Number(constant)) => constant,
                _ => {
                    return Err(self.at(
                        value.span(),
                        "a parameter is a finite number, or a formula of numbers such as \"8/3\"",
                    ));
                }
            };
            numbers.insert(name.clone(), constant);
        }
        settings::apply(numbers, overrides)
    }

    fn scheme(&self, numbers: &BTreeMap<String, f64>) -> Result<Scheme> {
        let kind = self.contents.kind;
        let count = |name: &str| match numbers.get(name) {
            Some(count) if count.fract() != 0.0 || !(1.0..=1e6).contains(count) => {
                Err(Error::Setting(format!("`{name}` must be a whole number up to a million, not {count}")))
            }
            count => Ok(count.map(|&count| count as usize)),
        };
        let (sites, length) = (count("sites")?, numbers.get("length").copied());
        if self.contents.equations.is_empty() {
            return Err(Error::Setting("[equations] is empty".into()));
        }
        if kind == Form::Pde && sites.and(length).is_none() {
            return Err(Error::Setting("a PDE needs its `sites` and its `length`".into()));
        }
        let grid = sites.map(|sites| Axis::homogeneous(sites, length.unwrap_or(sites as f64)));
        let variables =
            Vec::from_iter(in_order(&self.contents.equations).into_iter().map(|(name, _)| &**name));
        let mut scheme =
            Scheme::new(kind, &Layout::new(Vec::from_iter(grid), &variables), Some(numbers["dt"]));
        scheme.modes = count("modes")?.unwrap_or(scheme.modes);
        if kind != Form::Map {
            scheme.substeps = Timing::new(numbers["h"], numbers["dt"])?.substeps();
        }
        Ok(scheme)
    }

    fn define(&self, names: &mut Names, name: &str, value: &Spanned<Value>, meaning: Formula) -> Result<()> {
        if self.contents.equations.contains_key(name) || names.defined.insert(name.into(), meaning).is_some()
        {
            return Err(self.at(value.span(), &format!("the name `{name}` is given twice")));
        }
        Ok(())
    }

    fn formula(&self, value: &Spanned<Value>, names: &Names) -> Result<Formula> {
        let Some(text) = value.get_ref().as_str() else {
            let constant = number(value.get_ref()).map(Formula::Number);
            return constant
                .ok_or_else(|| self.at(value.span(), "expected a formula in quotes, or a finite number"));
        };
        parse(text, names).map_err(|wrong| {
            // Where escapes have changed the text, only its beginning can be pointed at.
            let offset =
                self.text[value.span()].find(text).map_or(0, |first| first + text.len() - wrong.remaining);
            mistake(&self.name, &self.text, value.span().start + offset, &wrong.cause)
        })
    }

    fn range(&self, value: &Spanned<Value>) -> Result<[f64; 2]> {
        let ends = match value.get_ref() {
            Value::Array(ends) if ends.len() == 2 => number(&ends[0]).zip(number(&ends[1])),
            single => number(single).zip(number(single)),
        };
        ends.map(Into::into)
            .ok_or_else(|| self.at(value.span(), "expected a finite number, or a range such as [-1, 1]"))
    }

    fn at(&self, span: Range<usize>, cause: &str) -> Error {
        mistake(&self.name, &self.text, span.start, cause)
    }
}

/// The error for a mistake at the byte `offset` of the `text` of the file `name`.
fn mistake(name: &str, text: &str, offset: usize, cause: &str) -> Error {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = before.split('\n').count();
    let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
    Error::Setting(format!("{name}, line {line}, column {column}: {}", cause.trim_end()))
}
