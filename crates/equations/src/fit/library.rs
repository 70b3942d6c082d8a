//! The terms that a law may be made of.

use pfnn_core::{Error, Result};

use crate::{
    formula::{Form, Formula, Names, Symbol, parse},
    settings::Equations,
    solver::Scheme,
};

/// The most coefficients that a library may have for all variables together.
const MOST_COEFFICIENTS: usize = 700;
/// A library needs so many measured values for each coefficient.
const VALUES_PER_COEFFICIENT: usize = 4;
/// The highest derivative that a PDE has unless the user adds one.
const USUAL_DERIVATIVE: isize = 4;
/// The degree, and whether there are sines and cosines, in the order in which they are tried.
const KINDS: [(usize, bool); 8] =
    [(1, false), (2, false), (3, false), (1, true), (2, true), (4, false), (3, true), (5, false)];

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub text: String,
    pub formula: Formula,
}

/// Terms, from the simplest. Every variable's equation may have each.
#[derive(Clone, Debug)]
pub(super) struct Library {
    pub entries: Vec<Entry>,
}

/// The values that a site's law reads.
fn symbols(scheme: &Scheme, radius: usize) -> Vec<Symbol> {
    // On a small ring, a wider reach would read one site twice.
    let reach = radius.min((scheme.layout.sites() - 1) / 2) as isize;
    let shifts = if scheme.form == Form::Pde { 0..=USUAL_DERIVATIVE } else { -reach..=reach };
    let of = |channel| shifts.clone().map(move |shift| Symbol { channel, shift });
    (0..scheme.layout.channels()).flat_map(of).collect()
}

/// Each product of up to `degree` of the `symbols`, unless there are more than `most`.
fn monomials(symbols: &[Symbol], degree: usize, form: Form, most: usize) -> Option<Vec<Vec<usize>>> {
    let mut all = vec![Vec::new()];
    let mut next = 0;
    while let Some(factors) = all.get(next).filter(|factors| factors.len() < degree).cloned() {
        let last = factors.last().copied().unwrap_or(0);
        // A PDE has powers of u times one derivative, or times powers of the first.
        let highest = if form != Form::Pde || last == 0 { symbols.len() - 1 } else { 1 };
        all.extend((last..=highest).map(|factor| [&factors[..], &[factor]].concat()));
        next += 1;
        if all.len() > most {
            return None;
        }
    }
    Some(all)
}

fn spell(factors: &[usize], symbols: &[Symbol], names: &Names) -> String {
    let power = |same: &[usize]| match (names.spell(symbols[same[0]]), same.len()) {
        (name, 1) => name,
        (name, exponent) => format!("{name}^{exponent}"),
    };
    let powers = Vec::from_iter(factors.chunk_by(|a, b| a == b).map(power));
    if powers.is_empty() { "1".into() } else { powers.join("*") }
}

impl Library {
    /// `None` if it is too large, or too large for a record of so many `values`.
    fn new(
        settings: &Equations,
        scheme: &Scheme,
        (degree, has_waves): (usize, bool),
        values: usize,
    ) -> Result<Option<Self>> {
        let most = MOST_COEFFICIENTS.min(values / VALUES_PER_COEFFICIENT) / scheme.outputs();
        let (names, symbols) = (scheme.names(), symbols(scheme, settings.radius));
        let Some(monomials) = monomials(&symbols, degree, scheme.form, most) else { return Ok(None) };
        let mut texts = Vec::from_iter(monomials.iter().map(|factors| spell(factors, &symbols, &names)));
        for &symbol in symbols.iter().filter(|symbol| has_waves && symbol.shift == 0) {
            texts.extend(["sin", "cos"].map(|wave| format!("{wave}({})", names.spell(symbol))));
        }
        texts.extend(settings.terms.iter().map(|term| term.trim().into()));
        let entry = |text: String| match parse(&text, &names) {
            Ok(formula) => Ok(Entry { text, formula }),
            Err(mistake) => {
                let column = text[..text.len() - mistake.remaining].chars().count() + 1;
                Err(Error::Setting(format!("the term `{text}`, column {column}: {}", mistake.cause)))
            }
        };
        let entries = texts.into_iter().map(entry).collect::<Result<Vec<_>>>()?;
        Ok((entries.len() <= most).then_some(Self { entries }))
    }

    /// The libraries to try in turn on a record of so many `values`.
    pub fn series(settings: &Equations, scheme: &Scheme, values: usize) -> Result<Vec<Self>> {
        // A field's higher powers alias, and its sines are rare.
        let is_usual =
            |&(degree, has_waves): &(usize, bool)| scheme.form != Form::Pde || (degree <= 3 && !has_waves);
        let mut kinds = Vec::new();
        for (degree, has_waves) in KINDS.into_iter().filter(is_usual) {
            let kind = (settings.degree.unwrap_or(degree), settings.waves.unwrap_or(has_waves));
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        kinds.into_iter().filter_map(|kind| Self::new(settings, scheme, kind, values).transpose()).collect()
    }

    /// All terms of some `libraries`.
    pub fn union(libraries: &[Self]) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        for entry in libraries.iter().flat_map(|library| &library.entries) {
            if entries.iter().all(|known| known.text != entry.text) {
                entries.push(entry.clone());
            }
        }
        Self { entries }
    }
}
