//! A first guess of a law, by linear least squares.
//!
//! A flow is fitted in the weak form: its change under a smooth window is set against the integral of each term under
//! that window. The window averages the noise, and no derivative in time is taken of the data.

use nalgebra::DMatrix;
use pfnn_core::{Error, Result, Trajectories};

use super::{library::Library, selection::Quadratic, spectrum::Spectrum};
use crate::{
    formula::{Form, Symbol},
    solver::Scheme,
};

/// The terms at each site of each frame of one trajectory, and below them the variables. A column is a site.
fn table(library: &Library, scheme: &Scheme, values: &[f64], line: &mut Option<Spectrum>) -> DMatrix<f64> {
    let (sites, channels) = (scheme.layout.sites(), scheme.layout.channels());
    let factors = line.as_ref().map_or(Vec::new(), |line| line.derivatives(scheme.length));
    let mut entries = Vec::new();
    for frame in values.chunks_exact(sites * channels) {
        let derivatives = line
            .as_mut()
            .map(|line| Vec::from_iter(factors.iter().map(|factors| line.filtered(frame, factors))));
        for site in 0..sites {
            let read = |Symbol { channel, shift }| match &derivatives {
                Some(derivatives) => derivatives[shift as usize][site],
                None => {
                    frame[(site as isize + shift).rem_euclid(sites as isize) as usize * channels + channel]
                }
            };
            entries.extend(library.entries.iter().map(|entry| entry.formula.value(&read)));
            entries.extend((0..scheme.outputs()).map(|channel| read(Symbol { channel, shift: 0 })));
        }
    }
    let rows = library.entries.len() + scheme.outputs();
    DMatrix::from_vec(rows, entries.len() / rows, entries)
}

fn tables(library: &Library, scheme: &Scheme, record: &Trajectories) -> Vec<DMatrix<f64>> {
    let mut line = (scheme.form == Form::Pde).then(|| Spectrum::of(record));
    record.series().iter().map(|values| table(library, scheme, values, &mut line)).collect()
}

/// The RMS of each term of `library` on a `record` without gaps. Fails for a term that is not finite there.
pub(super) fn sizes(library: &Library, scheme: &Scheme, record: &Trajectories) -> Result<Vec<f64>> {
    let tables = tables(library, scheme, record);
    let count = record.total_frames() * scheme.layout.sites();
    let size = |term: usize| {
        let squares: f64 = tables.iter().map(|table| table.row(term).norm_squared()).sum();
        if !squares.is_finite() {
            let text = &library.entries[term].text;
            return Err(Error::Data(format!("the term `{text}` is not finite on all of the data")));
        }
        Ok((squares / count as f64).sqrt())
    };
    (0..library.entries.len()).map(size).collect()
}

/// For each window of `span` steps and each site: the terms, and below them what they should add up to.
fn windows(table: &DMatrix<f64>, scheme: &Scheme, span: usize) -> Vec<DMatrix<f64>> {
    let (sites, outputs) = (scheme.layout.sites(), scheme.outputs());
    let terms = table.nrows() - outputs;
    let dt = scheme.dt.unwrap_or(1.0);
    let window = |first: usize| {
        let mut sums = DMatrix::zeros(table.nrows(), sites);
        for step in 0..span {
            let weight = (std::f64::consts::PI * (step as f64 + 0.5) / span as f64).sin().powi(2);
            let [now, next] =
                [first + step, first + step + 1].map(|frame| table.columns(frame * sites, sites));
            for (index, sum) in sums.iter_mut().enumerate() {
                let is_term = index % table.nrows() < terms;
                *sum += weight
                    * match (scheme.form, is_term) {
                        (Form::Map, true) => now[index],
                        (Form::Map, false) => next[index],
                        (_, true) => dt * (now[index] + next[index]) / 2.0,
                        (_, false) => next[index] - now[index],
                    };
            }
        }
        sums
    };
    let frames = table.ncols() / sites;
    (0..frames.saturating_sub(span)).step_by(span.div_ceil(3)).map(window).collect()
}

/// Sparse coefficients of shape (variable, term), from windows of `span` steps of a `record` without gaps.
pub(super) fn first_guess(
    library: &Library,
    scheme: &Scheme,
    record: &Trajectories,
    span: usize,
    deviations: &[f64],
) -> Vec<f64> {
    let terms = library.entries.len();
    let rows = terms + scheme.outputs();
    let span = if scheme.form == Form::Map { 1 } else { span };
    let windows = tables(library, scheme, record).into_iter().flat_map(|table| windows(&table, scheme, span));
    let mut windows = Vec::from_iter(windows);
    if scheme.form == Form::Pde {
        let mut line = Spectrum::of(record);
        let blur = line.blur();
        for mut row in windows.iter_mut().flat_map(DMatrix::row_iter_mut) {
            let blurred = line.filtered(&Vec::from_iter(row.iter().copied()), &blur);
            row.copy_from_slice(&blurred);
        }
    }
    let sums = Vec::from_iter(windows.iter().flatten().copied());
    let sums = DMatrix::from_vec(rows, sums.len() / rows, sums);
    let products = &sums * sums.transpose();
    let of_variable = |output: usize| {
        let own = Vec::from_iter((0..terms).chain([terms + output]));
        let products = products.select_rows(&own).select_columns(&own) / deviations[output].powi(2);
        Quadratic::new(&products, sums.ncols() as f64).select(&vec![0.0; terms], true)
    };
    (0..scheme.outputs()).flat_map(of_variable).collect()
}
