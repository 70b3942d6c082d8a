//! What stands between the cells of a line.

use csv_core::ReadFieldResult;
use pfnn_core::{Error, Result};

use super::lines::{self, Line};
use crate::{ReadSettings, notes::Notes};

/// Cuts lines into cells.
pub(super) struct Cutter {
    /// None for runs of spaces.
    delimiter: Option<u8>,
    /// For lines with quotation marks.
    reader: csv_core::Reader,
    unquoted: Vec<u8>,
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The two sides of a number's decimal comma.
fn around_comma(word: &str) -> Option<(&str, &str)> {
    let (whole, fraction) = word.trim_start_matches(['-', '+']).split_once(',')?;
    let digits = fraction.split(['e', 'E']).next()?;
    (is_digits(whole) && is_digits(digits)).then_some((whole, digits))
}

/// Whether the commas of the `sample`, which has no other delimiter, are decimal marks.
fn has_decimal_commas(sample: &[Line]) -> bool {
    let with_commas = Vec::from_iter(sample.iter().map(|line| line.text).filter(|text| text.contains(',')));
    let words = || with_commas.iter().flat_map(|text| text.split_whitespace());
    let Some(numbers) =
        words().filter(|word| word.contains(',')).map(around_comma).collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    // Each line is now `12,5`, unless spaces make columns. Two whole numbers would have two headings, or no leading zero.
    let has_one_heading = sample.first().is_some_and(|line| !line.text.trim().contains([',', ' ']));
    let counts = numbers.iter().map(|(whole, _)| (whole.len(), whole)).is_sorted_by(|a, b| a < b);
    words().count() > with_commas.len()
        || numbers.iter().any(|(_, fraction)| fraction.len() > 1 && fraction.starts_with('0'))
        || (has_one_heading && !counts)
}

/// The delimiter of most lines. A comma comes last, as beside another delimiter it is a decimal mark.
fn guess(lines: &[Line], settings: &ReadSettings) -> Option<u8> {
    let sample = lines::sample(lines);
    let is_usual = |delimiter: &u8| {
        let has_it =
            |line: &&Line| line.text.split('"').step_by(2).any(|part| part.as_bytes().contains(delimiter));
        2 * sample.iter().filter(has_it).count() > sample.len()
    };
    let is_decimal =
        || settings.decimal.as_ref().map_or_else(|| has_decimal_commas(&sample), |mark| mark == "comma");
    b"\t;|,".iter().copied().find(is_usual).filter(|&delimiter| delimiter != b',' || !is_decimal())
}

impl Cutter {
    pub fn choose(lines: &[Line], settings: &ReadSettings, notes: &mut Notes) -> Result<Self> {
        let delimiter = match settings.delimiter.as_deref().map(str::as_bytes) {
            None => guess(lines, settings),
            Some(b"space" | b" ") => None,
            Some(b"tab" | b"\\t") => Some(b'\t'),
            Some(&[letter]) => Some(letter),
            Some(_) => {
                return Err(Error::Setting(
                    "option `delimiter` takes one character, `tab` or `space`".into(),
                ));
            }
        };
        let name = match delimiter {
            None => "spaces".into(),
            Some(b'\t') => "tabs".into(),
            Some(letter) => format!("`{}`", char::from(letter)),
        };
        notes.decide("delimiter", name, "delimiter");
        let reader = csv_core::ReaderBuilder::new().delimiter(delimiter.unwrap_or(b' ')).build();
        Ok(Self { delimiter, reader, unquoted: Vec::new() })
    }

    /// Whether cells are cut at a delimiter. A sentence that is cut at its spaces has cells too.
    pub fn is_delimited(&self) -> bool {
        self.delimiter.is_some()
    }

    /// Hands each cell of the `line` to `take`, trimmed.
    pub fn cut(&mut self, line: &str, mut take: impl FnMut(&str)) {
        let Some(delimiter) = self.delimiter else {
            // NumPy prints a space after a bracket.
            let is_cell = |word: &&str| !word.bytes().all(|byte| b"()[]".contains(&byte));
            for (index, part) in line.split('"').enumerate() {
                match index % 2 {
                    0 => part.split_whitespace().filter(is_cell).for_each(&mut take),
                    _ => take(part.trim()),
                }
            }
            return;
        };
        if !line.contains('"') {
            return line.split(char::from(delimiter)).for_each(|cell| take(cell.trim()));
        }
        self.reader.reset();
        self.unquoted.resize(line.len() + 1, 0);
        let mut rest = line.as_bytes();
        let mut filled = 0;
        loop {
            // An empty input tells the reader that the line has ended.
            let (outcome, read, written) = self.reader.read_field(rest, &mut self.unquoted[filled..]);
            rest = &rest[read..];
            filled += written;
            match outcome {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::Field { .. } => {
                    take(String::from_utf8_lossy(&self.unquoted[..filled]).trim().trim_matches('"'));
                    filled = 0;
                }
                ReadFieldResult::OutputFull | ReadFieldResult::End => return,
            }
        }
    }

    pub fn cells(&mut self, line: &str) -> Vec<String> {
        let mut cells = Vec::new();
        self.cut(line, |cell| cells.push(cell.into()));
        cells
    }
}

/// The number of `cells` up to the last that is not empty. Spreadsheets pad their rows.
pub(super) fn filled_width(cells: &[String]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}
