//! The rows of the table as columns of cells, and what the blank lines among them mean.

use csv::StringRecord;
use pfnn_core::{Error, Result};

use super::{delimiter::Cutter, extent::Extent, heading::Heading, lines::Line};
use crate::{
    ReadSettings,
    notes::Notes,
    table::{LEAST_ROWS, Seams, Splitting},
};

pub(super) struct Body {
    pub columns: Vec<StringRecord>,
    /// The line of each row.
    pub line_numbers: Vec<usize>,
    pub seams: Seams,
    pub has_semicolons: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Blanks {
    Ignore,
    Missing,
    Split,
}

/// A row of empty cells has delimiters, which may be tabs.
fn is_blank(line: &Line) -> bool {
    line.text.bytes().all(|byte| byte == b' ')
}

/// What the blank lines among some `rows` of this `width` seem to mean.
fn guess(rows: &[Line], width: usize) -> Option<Blanks> {
    let runs = Vec::from_iter(rows.chunk_by(|a, b| is_blank(a) == is_blank(b)));
    // The rows begin and end with content, so blocks and blanks take turns.
    let blocks =
        || runs.iter().step_by(2).map(|block| block.iter().filter(|line| line.has_content()).count());
    let mut blanks = runs.iter().skip(1).step_by(2).map(|blanks| blanks.len());
    // Gnuplot puts two blank lines between data sets. One may be a slip, unless it comes regularly.
    let are_regular = || runs.len() > 3 && blocks().min() == blocks().max();
    Some(match runs.len() {
        1 => return None,
        _ if blocks().all(|len| len == 1) => Blanks::Ignore,
        _ if blocks().all(|len| len >= LEAST_ROWS)
            && (are_regular() || (width > 1 && blanks.all(|len| len > 1))) =>
        {
            Blanks::Split
        }
        // That is how a spreadsheet saves an empty cell of a single column.
        _ if width == 1 => Blanks::Missing,
        _ => Blanks::Ignore,
    })
}

fn meaning_of_blanks(
    rows: &[Line],
    width: usize,
    settings: &ReadSettings,
    notes: &mut Notes,
) -> Result<Blanks> {
    let blanks = match settings.blank_lines.as_deref() {
        None => guess(rows, width),
        Some("ignore") => Some(Blanks::Ignore),
        Some("missing") => Some(Blanks::Missing),
        Some("split") => Some(Blanks::Split),
        Some(other) => {
            return Err(Error::Setting(format!(
                "option `blank_lines` takes `ignore`, `missing` or `split`, not `{other}`"
            )));
        }
    };
    if let Some(blanks) = blanks {
        let finding = match blanks {
            Blanks::Ignore => "passed over",
            Blanks::Missing => "missing values",
            Blanks::Split => "between blocks",
        };
        notes.decide("blank lines", finding, "blank_lines");
    }
    Ok(blanks.unwrap_or(Blanks::Ignore))
}

impl Body {
    pub fn cut(
        lines: &[Line],
        extent: &Extent,
        heading: &Heading,
        cutter: &mut Cutter,
        settings: &ReadSettings,
        notes: &mut Notes,
    ) -> Result<Self> {
        let rows = &lines[extent.rows.clone()];
        let blanks = meaning_of_blanks(rows, extent.least_width, settings, notes)?;
        let splitting = match blanks {
            Blanks::Split if settings.blank_lines.is_some() => Splitting::Always,
            Blanks::Split => Splitting::UnlessTimeGoesOn,
            _ => Splitting::IfTimeRestarts,
        };
        let mut body = Self {
            columns: vec![StringRecord::new(); extent.width],
            line_numbers: Vec::with_capacity(rows.len()),
            seams: Seams { rows: Vec::new(), splitting },
            has_semicolons: rows[0].text.contains(';'),
        };
        // A header of numbers may equal a row by chance.
        let is_header = |line: &Line| {
            heading.lines.iter().any(|text| text == line.text) && line.text.contains(char::is_alphabetic)
        };
        for line in rows {
            let is_remark = line.comment().is_some() && splitting == Splitting::IfTimeRestarts;
            if (is_blank(line) && blanks != Blanks::Missing) || is_remark || is_header(line) {
                body.seams.rows.push(body.line_numbers.len());
            } else if line.comment().is_none() {
                let may_be_short = extent.ends_within_a_year && line.number == rows[rows.len() - 1].number;
                body.push(*line, if may_be_short { 0 } else { extent.least_width }, cutter)?;
            }
        }
        body.seams.rows.dedup();
        let is_padding = |column: &StringRecord| column.as_slice().is_empty();
        while body.columns.len() > extent.least_width && body.columns.last().is_some_and(is_padding) {
            body.columns.pop();
        }
        Ok(body)
    }

    fn push(&mut self, line: Line, least_width: usize, cutter: &mut Cutter) -> Result<()> {
        let mut count = 0;
        let mut filled = 0;
        cutter.cut(line.text, |cell| {
            if let Some(column) = self.columns.get_mut(count) {
                column.push_field(cell);
            }
            count += 1;
            // Archives put a star after a provisional row.
            let is_filler = cell.is_empty() || (count > self.columns.len() && cell == "*");
            filled = if is_filler { filled } else { count };
        });
        if filled > self.columns.len() || (filled > 0 && count < least_width) {
            return Err(Error::Data(format!(
                "line {} has {filled} values, but other rows have {least_width}; if the table begins below it or ends above it, set option `skip` or option `footer`",
                line.number
            )));
        }
        self.columns.iter_mut().skip(count).for_each(|column| column.push_field(""));
        self.line_numbers.push(line.number);
        Ok(())
    }
}
