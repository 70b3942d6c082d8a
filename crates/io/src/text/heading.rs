//! The names and units of the columns, from the lines above the rows.

use std::collections::HashSet;

use pfnn_core::{Error, Result};

use super::{
    cells::Spelling,
    delimiter::{Cutter, filled_width},
    extent::Extent,
    lines::Line,
    writer::unescaped,
};
use crate::{ReadSettings, notes::Notes, table::StatedTime, time::is_time_name};

/// The most lines of a header: loggers add units and other remarks below the names.
const MOST_LINES: usize = 4;
/// What a preamble may call the time between rows.
const STEP_NAMES: [&str; 6] =
    ["dt", "increment", "interval", "sample interval", "sampling interval", "time step"];

#[derive(Default)]
pub(super) struct Heading {
    pub names: Option<Vec<String>>,
    pub units: Option<Vec<String>>,
    /// The lines of the header as they stand, since they may come again among the rows.
    pub lines: Vec<String>,
    pub stated_time: Option<StatedTime>,
}

/// A line above the rows.
struct Above<'a> {
    line: Line<'a>,
    cells: Vec<String>,
}

impl Above<'_> {
    fn filled(&self) -> &[String] {
        &self.cells[..filled_width(&self.cells)]
    }

    fn is_distinct(&self) -> bool {
        let mut seen = HashSet::new();
        self.cells.iter().all(|cell| cell.is_empty() || seen.insert(cell))
    }

    /// Whether it has numbers, other than the 1, 2, 3 of channels.
    fn has_values(&self, spelling: &Spelling) -> bool {
        let values = self.cells.iter().filter(|cell| spelling.cell(cell).is_value());
        values.zip(1..).any(|(cell, channel): (_, usize)| *cell != channel.to_string())
    }
}

/// Takes from the last two lines those names, with a number below each, that have no column.
fn take_constants(above: &mut [Above], width: usize, spelling: &Spelling) -> Vec<(String, f64)> {
    let [.., names, numbers] = above else { return Vec::new() };
    let [keys, values] = [&*names, &*numbers].map(|line| line.filled().get(width..).unwrap_or_default());
    let pair = |(key, value): (&String, &String)| Some((key.clone(), spelling.number(value)?));
    match keys.iter().zip(values).map(pair).collect::<Option<Vec<_>>>() {
        Some(constants) if keys.len() == values.len() => {
            names.cells.truncate(width);
            numbers.cells.truncate(width);
            constants
        }
        _ => Vec::new(),
    }
}

fn stated_time(constants: &[(String, f64)]) -> Option<StatedTime> {
    let stated = |names: &[&str]| {
        let is_named =
            |key: &str| names.contains(&key.trim_end_matches([':', '=']).trim().to_lowercase().as_str());
        constants.iter().find(|(key, value)| is_named(key) && value.is_finite()).map(|&(_, value)| value)
    };
    let dt = stated(&STEP_NAMES).filter(|&dt| dt > 0.0)?;
    Some(StatedTime { start: stated(&["start"]).unwrap_or(0.0), dt })
}

/// The header `0,1,2,…` or `,0,1,…` of a data frame whose columns have no names.
fn is_numbered(cells: &[String]) -> bool {
    let first = usize::from(cells.first().is_some_and(String::is_empty));
    cells.len() >= 3 - first
        && cells[first..].iter().zip(0..).all(|(cell, number): (_, usize)| *cell == number.to_string())
}

/// Whether `cells` rise by one step, as the depths or positions of a header may.
fn rises_evenly(cells: &[String], spelling: &Spelling) -> bool {
    let numbers =
        cells.iter().map(|cell| spelling.number(cell)).collect::<Option<Vec<_>>>().unwrap_or_default();
    numbers.len() >= 3 && crate::time::common_step(&[&numbers]).is_some()
}

struct Search<'a> {
    extent: &'a Extent,
    spelling: &'a Spelling<'a>,
    is_delimited: bool,
}

impl Search<'_> {
    fn is_full(&self, above: &Above) -> bool {
        // Such a line of settings, or an instruction to a plotting program, may have as many words by chance.
        let is_remark = !self.is_delimited
            && (above.line.text.starts_with('@') || above.cells.iter().all(|cell| cell.contains('=')));
        (self.extent.least_width..=self.extent.width).contains(&above.filled().len()) && !is_remark
    }

    /// The lines from the names on, among those `above` the rows.
    fn header<'a, 'b>(&self, above: &'a [Above<'b>]) -> Option<&'a [Above<'b>]> {
        let are_joined = |upper: &Above, lower: &Above| {
            upper.line.number + 1 == lower.line.number
                && (self.is_delimited || (self.is_full(upper) && self.is_full(lower)))
        };
        let block = above.chunk_by(are_joined).last()?;
        let block = &block[block.len().saturating_sub(MOST_LINES)..];
        let could_name = |line: &Above| self.is_full(line) && line.is_distinct();
        let is_plain = |line: &Above| could_name(line) && !line.has_values(self.spelling);
        let names_time = |line: &Above| is_plain(line) && line.cells.iter().any(|cell| is_time_name(cell));

        // Of two lines that could be the names, the second has the units.
        let upper_if = |found: usize, is_alike: &dyn Fn(&Above) -> bool| {
            found - usize::from(found > 0 && is_alike(&block[found - 1]))
        };
        let names = match block.iter().rposition(names_time) {
            Some(found) => upper_if(found, &names_time),
            None => {
                // A line with numbers, further up, is an entry of a preamble.
                let last = block.len() - 1;
                let found =
                    (0..=last).rfind(|&at| is_plain(&block[at]) || (at == last && could_name(&block[at])));
                let found = found.or(self.is_full(&block[last]).then_some(last))?;
                let has_units = self.is_delimited || block[last].cells.iter().any(|cell| cell.contains('/'));
                upper_if(found, &|line| has_units && found == last && is_plain(line))
            }
        };
        Some(&block[names..])
    }
}

impl Heading {
    /// The `extent` loses its first row if that is the header.
    pub fn find(
        lines: &[Line],
        extent: &mut Extent,
        cutter: &mut Cutter,
        spelling: &Spelling,
        settings: &ReadSettings,
        notes: &mut Notes,
    ) -> Result<Self> {
        let is_delimited = cutter.is_delimited();
        let mut cut = |text: &str| -> Vec<String> {
            cutter.cells(text).into_iter().map(|cell| unescaped(&cell).into()).collect()
        };
        let mut above = Vec::new();
        let mut comments = Vec::new();
        for &line in &lines[..extent.rows.start] {
            match line.comment() {
                Some(text) => comments.push(Above { line, cells: cut(text) }),
                None if line.has_content() => above.push(Above { line, cells: cut(line.text) }),
                None => {}
            }
        }
        let mut constants = take_constants(&mut above, extent.least_width, spelling);
        let entry = |line: &Above| Some((line.cells.first()?.clone(), spelling.number(line.cells.get(1)?)?));
        constants.extend(above.iter().filter_map(entry));
        // R quotes its header, and gives the column of row names no heading.
        if let Some(last) = above.last_mut()
            && last.line.text.starts_with('"')
            && last.filled().len() + 1 == extent.least_width
            && extent.least_width > 1
        {
            last.cells.insert(0, String::new());
        }

        let search = Search { extent, spelling, is_delimited };
        // NumPy and gnuplot put the header in a comment.
        let commented = || search.header(&comments).filter(|_| extent.least_width > 1);
        let mut header = search.header(&above).or_else(commented).filter(|_| settings.header != Some(false));
        // Some instruments name a column that no row has.
        if let Some(last) = above.last().filter(|last| last.filled().len() > extent.width)
            && settings.header == Some(true)
        {
            header = header.or(Some(std::slice::from_ref(last)));
        }
        // A line of numbers below the names is a row with a mistake. CF writes 1 for "no unit".
        if let Some([names @ .., last]) =
            header.filter(|header| header.len() > 1 && header[0].line.comment().is_none())
            && last.cells.iter().any(|cell| cell != "1" && spelling.cell(cell).is_value())
        {
            header = Some(names);
            extent.rows.start = lines.partition_point(|line| line.number < last.line.number);
        }
        let line = lines[extent.rows.start];
        let first_row = [Above { line, cells: cut(line.text) }];
        let second = (extent.rows.start + 1..extent.rows.end).find(|&place| lines[place].has_content());
        if let Some(second) = second.filter(|_| header.is_none()) {
            if settings.header.unwrap_or_else(|| is_numbered(&first_row[0].cells)) {
                header = Some(&first_row);
                extent.rows.start = second;
            } else if settings.header.is_none()
                && rises_evenly(&first_row[0].cells, spelling)
                && !rises_evenly(&cut(lines[second].text), spelling)
            {
                notes.warn(
                    "the first row rises evenly; if it is a header, say so with option `header`".into(),
                );
            }
        }
        if let Some(last) = above.last().filter(|_| header.is_none() && settings.header.is_none())
            && is_delimited
            && last.filled().len() > 1
            && !last.has_values(spelling)
        {
            return Err(Error::Data(format!(
                "the header on line {} names {} columns, but the rows have {}; correct it, take its first names with option `header`, or set option `no_header`",
                last.line.number,
                last.filled().len(),
                extent.least_width
            )));
        }

        let header = header.unwrap_or_default();
        match header {
            [] => notes.decide("header", "none", "header"),
            [names] => notes.decide("header", format!("line {}", names.line.number), "no_header"),
            [names, ..] => {
                notes.decide("header", format!("line {}, with units below", names.line.number), "skip")
            }
        }
        extent.least_width =
            extent.least_width.max(header.first().map_or(0, |names| names.filled().len().min(extent.width)));
        let padded = |line: &Above| {
            Vec::from_iter(
                (0..extent.width).map(|column| line.cells.get(column).cloned().unwrap_or_default()),
            )
        };
        Ok(Self {
            names: header.first().map(padded),
            units: header.get(1).map(padded),
            lines: header.iter().map(|above| above.line.text.into()).collect(),
            stated_time: stated_time(&constants),
        })
    }
}
