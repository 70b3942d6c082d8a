//! Finding the rows of the table among the lines around it.

use std::{collections::BTreeMap, ops::Range};

use pfnn_core::{Error, Result};

use super::{
    cells::{Cell, Spelling, are_values},
    delimiter::{Cutter, filled_width},
    lines::{self, Line},
};
use crate::notes::{Notes, quoted};

/// More lines of mere numbers than this, next to the table, are faulty rows of it.
const MOST_STRAY_LINES: usize = 3;

/// Where the table is.
pub(super) struct Extent {
    /// The places of its rows among the lines.
    pub rows: Range<usize>,
    /// The cells of a usual row.
    pub width: usize,
    /// Those of them that are not just padding.
    pub least_width: usize,
    /// Whether it has years by months, and its last row only those that have passed.
    pub ends_within_a_year: bool,
}

/// The meanings of a line's cells.
struct Row {
    cells: Vec<Cell>,
    filled: usize,
    /// Whether its first cell is only words, such as `Mean` or `Year`.
    has_label: bool,
}

impl Row {
    fn values(&self) -> usize {
        self.cells.iter().filter(|cell| cell.is_value()).count()
    }

    fn has_text(&self) -> bool {
        self.cells.contains(&Cell::Text)
    }
}

/// What the rows of the table look like.
struct Pattern {
    width: usize,
    least_width: usize,
    holds_values: Vec<bool>,
}

impl Pattern {
    /// That of the length of line which holds the most values of the `sample`.
    fn of(sample: &[Row]) -> Option<Self> {
        let mut values_by_width = BTreeMap::<usize, usize>::new();
        for row in sample.iter().filter(|row| row.values() > 0) {
            *values_by_width.entry(row.cells.len()).or_default() += row.values();
        }
        let (width, _) = values_by_width.into_iter().rev().max_by_key(|&(_, values)| values)?;
        let rows = Vec::from_iter(sample.iter().filter(|row| row.cells.len() == width && row.values() > 0));
        // A spreadsheet pads a wide preamble and the table alike, so the preamble must not count.
        let unlabelled = rows.iter().filter(|row| !row.has_label).map(|row| row.filled).max();
        let holds_values = |column: usize| {
            let texts = rows.iter().filter(|row| row.cells[column] == Cell::Text).count();
            are_values(rows.iter().filter(|row| row.cells[column].is_value()).count(), texts)
        };
        Some(Self {
            width,
            least_width: unlabelled.or(rows.iter().map(|row| row.filled).max())?,
            holds_values: (0..width).map(holds_values).collect(),
        })
    }

    fn has_width(&self, row: &Row) -> bool {
        row.cells.len() >= self.least_width
            && row.cells.iter().skip(self.width).all(|&cell| cell == Cell::Missing)
    }

    /// Whether `row` is surely one of the table.
    fn fits(&self, row: &Row) -> bool {
        let pairs = || row.cells.iter().zip(&self.holds_values).filter(|(_, holds_values)| **holds_values);
        self.has_width(row)
            && pairs().any(|(cell, _)| cell.is_value())
            && pairs().all(|(&cell, _)| cell != Cell::Text)
    }

    /// Whether it is one with nothing but missing values, or with a mistake, which must be reported.
    fn admits(&self, row: &Row) -> bool {
        self.has_width(row)
            && (row.values() > 0 || !row.has_text())
            && !(row.has_label && self.holds_values[0])
    }

    /// How many of the `rows`, which lead away from the table, still belong to it.
    fn reach(&self, rows: impl Iterator<Item = Row>) -> usize {
        let mut reach = 0;
        for (index, row) in rows.enumerate() {
            let strays = index - reach;
            if self.admits(&row)
                || (!row.has_text() && (strays >= MOST_STRAY_LINES || row.filled > self.width))
            {
                reach = index + 1;
            } else if row.has_text() {
                // Whatever stands between a header and its rows is a row too.
                let is_header = self.has_width(&row) && row.values() == 0 && row.filled > 1;
                return if is_header { index } else { reach };
            }
        }
        reach
    }
}

/// Whether a short `row` has the first months of the year after that of a full one `before` it.
fn begins_next_year(before: &Row, row: &Row) -> bool {
    let (&[Cell::Number(last), ..], &[Cell::Number(year), _, ..]) = (&before.cells[..], &row.cells[..])
    else {
        return false;
    };
    before.cells.len() >= 13
        && row.cells.len() < 13
        && !row.has_text()
        && year == last + 1.0
        && (1000.0..2300.0).contains(&year)
}

impl Extent {
    pub fn find(lines: &[Line], cutter: &mut Cutter, spelling: &Spelling) -> Result<Self> {
        let mut row = |line: Line| {
            let texts = cutter.cells(line.text);
            let cells = Vec::from_iter(texts.iter().map(|text| spelling.cell(text)));
            let has_label = cells.first() == Some(&Cell::Text)
                && texts[0].starts_with(char::is_alphabetic)
                && texts[0].split_whitespace().all(|word| spelling.number(word).is_none());
            Row { cells, filled: filled_width(&texts), has_label }
        };
        let no_rows = || Error::Data("found no rows of numbers".into());
        let sample = Vec::from_iter(lines::sample(lines).into_iter().map(&mut row));
        let pattern = Pattern::of(&sample).ok_or_else(no_rows)?;

        let places = Vec::from_iter((0..lines.len()).filter(|&place| lines[place].has_content()));
        let mut row = |&place: &usize| row(lines[place]);
        let mut ends = |is_row: &dyn Fn(&Row) -> bool| {
            let first = places.iter().position(|place| is_row(&row(place)))?;
            Some((first, places.iter().rposition(|place| is_row(&row(place)))?))
        };
        let (first, last) = ends(&|row| pattern.fits(row))
            .or_else(|| ends(&|row| pattern.has_width(row) && row.values() > 0))
            .ok_or_else(no_rows)?;
        let first = first - pattern.reach(places[..first].iter().rev().map(&mut row));
        let last = last + pattern.reach(places[last + 1..].iter().map(&mut row));
        let ends_within_a_year =
            places.get(last + 1).is_some_and(|next| begins_next_year(&row(&places[last]), &row(next)));
        let rows = places[first]..places[last + usize::from(ends_within_a_year)] + 1;
        Ok(Self { rows, width: pattern.width, least_width: pattern.least_width, ends_within_a_year })
    }

    pub fn describe(&self, lines: &[Line], notes: &mut Notes) {
        notes.decide("first row", format!("line {}", lines[self.rows.start].number), "skip");
        notes.decide("last row", format!("line {}", lines[self.rows.end - 1].number), "footer");
        let has_digits =
            |line: &&Line| line.has_content() && line.text.contains(|letter: char| letter.is_ascii_digit());
        let mut below = lines[self.rows.end..].iter().filter(has_digits);
        if let Some(line) = below.next() {
            let rest = if below.next().is_some() { ", with those below it" } else { "" };
            notes.warn(format!(
                "line {}, {}, is no whole row of the table, and is left out{rest}",
                line.number,
                quoted(line.text.trim())
            ));
        }
    }
}
