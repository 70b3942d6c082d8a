//! Numbers and tables as text.

use std::fmt;

/// `value` to `digits` significant digits.
pub fn significant(value: f64, digits: i32) -> String {
    match value.abs() {
        size if !size.is_finite() || size == 0.0 || (value.fract() == 0.0 && size < 1e9) => value.to_string(),
        size if (1e-4..1e5).contains(&size) => {
            format!("{value:.*}", (digits - 1 - size.log10().floor() as i32).max(0) as usize)
        }
        _ => format!("{value:.*e}", (digits - 2).max(0) as usize),
    }
}

/// Lines of cells, of which the first is the heading. `Display` aligns them as Markdown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table(Vec<Vec<String>>);

impl Table {
    /// A table with this `heading` and no other line yet.
    pub fn new(heading: impl IntoIterator<Item = impl ToString>) -> Self {
        Self(vec![heading.into_iter().map(|cell| cell.to_string()).collect()])
    }

    /// Adds a line with this `label` and these `cells`.
    pub fn push(&mut self, label: impl ToString, cells: impl IntoIterator<Item = String>) {
        self.0.push(std::iter::once(label.to_string()).chain(cells).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Some((heading, body)) = self.0.split_first() else { return Ok(()) };
        let width = |column| {
            self.0
                .iter()
                .filter_map(|line| line.get(column))
                .map(|cell: &String| cell.chars().count())
                .fold(1, usize::max)
        };
        let widths: Vec<_> = (0..heading.len()).map(width).collect();
        let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
        for line in [heading, &rule].into_iter().chain(body) {
            let cells: Vec<_> =
                line.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
            writeln!(formatter, "| {} |", cells.join(" | "))?;
        }
        Ok(())
    }
}
