//! The meaning of one cell.

use pfnn_core::{Error, Result};

use crate::{ReadSettings, dates};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cell {
    Number(f64),
    /// A date, or a time of day.
    Moment,
    Missing,
    Text,
}

impl Cell {
    pub fn is_value(self) -> bool {
        matches!(self, Self::Number(_) | Self::Moment)
    }
}

/// How a file spells its values, as far as the user has said.
pub(super) struct Spelling<'a> {
    /// What stands between thousands.
    separator: Option<char>,
    missing: &'a [String],
    pub date_format: Option<&'a str>,
}

impl<'a> Spelling<'a> {
    pub fn new(settings: &'a ReadSettings) -> Result<Self> {
        let separator = match settings.decimal.as_deref() {
            None => None,
            Some("point") => Some(','),
            Some("comma") => Some('.'),
            Some(other) => {
                return Err(Error::Setting(format!(
                    "option `decimal` takes `point` or `comma`, not `{other}`"
                )));
            }
        };
        Ok(Self { separator, missing: &settings.missing, date_format: settings.date_format.as_deref() })
    }

    pub fn knows_decimal_mark(&self) -> bool {
        self.separator.is_some()
    }

    /// Whether `text` is a usual mark for a missing value, one of the user's, or only signs such as `-` or `***`.
    pub fn is_missing(&self, text: &str) -> bool {
        text.chars().all(|letter| "-–—*?.".contains(letter))
            || ["na", "n/a", "#n/a", "<na>", "nan", "nat", "null"]
                .iter()
                .any(|mark| text.eq_ignore_ascii_case(mark))
            || self.missing.iter().any(|mark| mark == text)
    }

    pub fn number(&self, text: &str) -> Option<f64> {
        if let Some(separator) = self.separator {
            let groups = Vec::from_iter(text.split([separator, ' ', '\'', '\u{a0}', '\u{202f}']));
            // Otherwise 31.01.2024 would be a number.
            let has_three_digits = |group: &&str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
            return groups[1..].iter().all(has_three_digits).then(|| respelled(&groups.concat()))?;
        }
        text.parse().ok().or_else(|| respelled(text))
    }

    pub fn cell(&self, text: &str) -> Cell {
        match self.number(text) {
            _ if self.is_missing(text) => Cell::Missing,
            Some(number) => Cell::Number(number),
            None if dates::is_date(text, self.date_format) || dates::time_of_day(text).is_some() => {
                Cell::Moment
            }
            None => Cell::Text,
        }
    }
}

/// A number with a decimal comma, a typeset minus, Fortran's exponent or a sign such as % or $, or at an end of a
/// vector in brackets.
fn respelled(text: &str) -> Option<f64> {
    // Accountants write a negative number so.
    if text.starts_with('(') && text.ends_with(')') {
        return None;
    }
    let plain = |letter: char| match letter {
        ',' => '.',
        '\u{2212}' => '-',
        'D' | 'd' => 'e',
        other => other,
    };
    let bare =
        text.trim_start_matches(['(', '[', '$', '€', '£']).trim_end_matches([')', ']', '%', '€']).trim();
    String::from_iter(bare.chars().map(plain)).parse().ok()
}

/// Whether a column with so many `values` and `texts` is one of values, with mistakes in it.
pub(super) fn are_values(values: usize, texts: usize) -> bool {
    values > 0 && 9 * values >= texts
}

/// Whether `text` is meant as a number, though it cannot be read as one.
pub(super) fn resembles_number(text: &str) -> bool {
    text.contains(|letter: char| letter.is_ascii_digit())
        && text.chars().all(|letter| {
            letter.is_ascii_digit() || letter.is_whitespace() || "+-.,'%$€£<>()".contains(letter)
        })
}

/// Whether a number with these two parts could be a thousand or more, with a separator between them.
fn could_be_thousands((whole, fraction): (&str, &str)) -> bool {
    fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0')
}

/// Watches a file's numbers, to tell decimal marks from thousands separators.
#[derive(Clone, Default)]
pub(super) struct Decimals {
    points: bool,
    pub commas: bool,
    /// Some mark cannot be a thousands separator.
    certain: bool,
    example: String,
}

impl Decimals {
    pub fn note(&mut self, number: &str) -> Result<(), &'static str> {
        let has_comma = number.contains(',');
        self.commas |= has_comma;
        self.points = self.points || number.contains('.');
        if !self.certain
            && let Some(parts) = number.trim_start_matches(['-', '+']).split_once(['.', ','])
        {
            self.certain = !could_be_thousands(parts);
            number.clone_into(&mut self.example);
        }
        if self.points && self.commas {
            return Err(
                "mixes decimal points and commas with earlier numbers; if one of them separates thousands, name the other with option `decimal`",
            );
        }
        Ok(())
    }

    /// A warning if every point might separate thousands, as it does where semicolons part the cells.
    pub fn doubt_of_points(&self) -> Option<String> {
        (self.points && !self.certain).then(|| {
            format!("the point in `{}` is taken as a decimal mark; if it separates thousands, set option `decimal = comma`", self.example)
        })
    }

    pub fn check(&self) -> Result<()> {
        if self.commas && !self.certain {
            return Err(Error::Data(format!(
                "the comma in `{}` may mark decimals or thousands; set option `decimal = comma` or option `decimal = point`",
                self.example
            )));
        }
        Ok(())
    }
}
