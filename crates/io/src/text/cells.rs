//! The meaning of one cell.

use crate::calendar;

pub(super) enum Cell {
    Number(f64),
    /// In days since 1970.
    Date(f64),
    Missing,
    Text,
}

impl Cell {
    pub fn parse(text: &str) -> Self {
        if ["", "na", "n/a", "#n/a", "nan", "null"].iter().any(|mark| text.eq_ignore_ascii_case(mark)) {
            return Self::Missing;
        }
        let number = text.parse().or_else(|_| text.replacen(',', ".", 1).replace('\u{2212}', "-").parse());
        number.map(Self::Number).ok().or_else(|| calendar::parse(text).map(Self::Date)).unwrap_or(Self::Text)
    }
}

/// Watches a file's numbers, to tell decimal commas from thousands separators.
#[derive(Default)]
pub(super) struct Decimals {
    points: bool,
    commas: bool,
    /// Some comma cannot be a thousands separator.
    certain: bool,
    example: String,
}

impl Decimals {
    pub fn note(&mut self, number: &str) -> Result<(), &'static str> {
        self.points |= number.contains('.');
        if let Some((whole, fraction)) = number.trim_start_matches(['-', '+']).split_once(',') {
            self.commas = true;
            self.certain |= fraction.len() != 3 || !(1..=3).contains(&whole.len()) || whole.starts_with('0');
            number.clone_into(&mut self.example);
        }
        if self.points && self.commas {
            return Err(
                "mixes decimal points and commas with earlier numbers; save it with one decimal mark and no thousands separators",
            );
        }
        Ok(())
    }

    pub fn check(&self) -> Result<(), String> {
        if self.commas && !self.certain {
            return Err(format!(
                "the comma in `{}` may mark decimals or thousands; save the file with decimal points",
                self.example
            ));
        }
        Ok(())
    }
}
