//! Cutting text into records of cells.

use pfnn_core::{Error, Result};

/// One line's cells, trimmed.
pub(super) struct Record {
    cells: csv::StringRecord,
    /// Counted from 1.
    pub line: usize,
    /// Whether the cells were cut at a delimiter; a sentence cut at its spaces has cells too.
    pub is_delimited: bool,
    /// Whether it begins with a quotation mark.
    pub is_quoted: bool,
}

impl Record {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn after_empty_cell(self) -> Self {
        Self { cells: std::iter::once("").chain(&self.cells).collect(), ..self }
    }

    /// Empty beyond the end.
    pub fn get(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim().trim_matches('"')
    }

    /// The number of cells up to the last that is not empty.
    pub fn filled_width(&self) -> usize {
        (0..self.len()).rfind(|&column| !self.get(column).is_empty()).map_or(0, |last| last + 1)
    }
}

fn comment(line: &str) -> Option<&str> {
    // A spreadsheet's failed formulas begin like comments.
    const ERRORS: [&str; 7] = ["N/A", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!"];
    line.trim_start()
        .strip_prefix(['#', '%'])
        .filter(|rest| !ERRORS.iter().any(|error| rest.starts_with(error)))
}

/// The delimiter of most lines, or `None` for runs of spaces. A comma comes last, as beside another
/// delimiter it is a decimal mark.
fn delimiter(lines: &[&str]) -> Option<u8> {
    let sample: Vec<_> =
        lines.iter().filter(|line| !line.trim().is_empty() && comment(line).is_none()).take(200).collect();
    let unquoted = |line: &str, delimiter: u8| {
        line.split('"').step_by(2).any(|part| part.as_bytes().contains(&delimiter))
    };
    b"\t;|,"
        .iter()
        .copied()
        .find(|&delimiter| 2 * sample.iter().filter(|line| unquoted(line, delimiter)).count() > sample.len())
}

/// The records that are neither blank nor comments, and the last comment above them, where NumPy and
/// gnuplot put the header.
pub(super) fn split(text: &str) -> Result<(Vec<Record>, Option<Record>)> {
    let lines: Vec<_> =
        text.split('\n').flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r')).collect();
    let delimiter = delimiter(&lines);
    let cut = |index: usize, line: &str| {
        let cells = match delimiter {
            None => line.split_whitespace().collect(),
            Some(delimiter) if !line.contains('"') => line.split(char::from(delimiter)).collect(),
            Some(delimiter) => {
                let reader = csv::ReaderBuilder::new()
                    .has_headers(false)
                    .delimiter(delimiter)
                    .from_reader(line.as_bytes());
                let first = reader.into_records().next().transpose();
                first
                    .map_err(|error| Error::Data(format!("line {}: {error}", index + 1)))?
                    .unwrap_or_default()
            }
        };
        Ok::<_, Error>(Record {
            cells,
            line: index + 1,
            is_delimited: delimiter.is_some(),
            is_quoted: line.starts_with('"'),
        })
    };
    let (mut records, mut last_comment) = (Vec::new(), None);
    for (index, line) in lines.into_iter().enumerate() {
        match comment(line) {
            Some(comment) if records.is_empty() => last_comment = Some(cut(index, comment)?),
            Some(_) => {}
            None => records.extend(Some(cut(index, line)?).filter(|record| record.filled_width() > 0)),
        }
    }
    Ok((records, last_comment))
}
