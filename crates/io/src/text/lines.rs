//! Cutting text into lines.

use crate::ReadSettings;

/// A quotation that is still open after so many lines was a stray mark.
const MOST_QUOTED_LINES: usize = 100;

/// A line, or several if a quoted cell runs over them.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub text: &'a str,
    /// Counted from 1.
    pub number: usize,
}

impl<'a> Line<'a> {
    /// What follows its mark, if it is a comment.
    pub fn comment(self) -> Option<&'a str> {
        // A spreadsheet's failed formulas begin like comments.
        const ERRORS: [&str; 7] = ["N/A", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!"];
        let rest = self.text.trim_start().strip_prefix(['#', '%'])?;
        (!ERRORS.iter().any(|error| rest.starts_with(error))).then_some(rest)
    }

    /// Whether it has more than a comment, spaces and delimiters.
    pub fn has_content(self) -> bool {
        self.text.contains(|letter: char| !letter.is_whitespace() && !",;|".contains(letter))
            && self.comment().is_none()
    }
}

/// Where the line from `start` ends, and where the next begins.
fn ends(text: &str, start: usize) -> (usize, usize) {
    let rest = &text.as_bytes()[start..];
    let end = start + rest.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(rest.len());
    (end, end + if text[end..].starts_with("\r\n") { 2 } else { 1 })
}

fn has_odd_quotes(text: &str) -> bool {
    text.bytes().filter(|&byte| byte == b'"').count() % 2 == 1
}

/// Whether a quotation begins at a cell and is open at the end. One within a cell, as in 5", is a letter.
fn leaves_quotation_open(line: Line) -> bool {
    let begins_cell = |before: &str| before.is_empty() || before.ends_with([',', ';', '\t', '|', '"']);
    has_odd_quotes(line.text)
        && line.text.rsplit_once('"').is_some_and(|(before, _)| begins_cell(before))
        && line.comment().is_none()
}

/// The [`ends`] of the line from `start` on that closes a quotation, and the number of lines up to there.
fn closing(text: &str, mut start: usize) -> Option<(usize, usize, usize)> {
    for count in 1..=MOST_QUOTED_LINES {
        text.get(start..)?;
        let (end, next) = ends(text, start);
        if has_odd_quotes(&text[start..end]) {
            return Some((end, next, count));
        }
        start = next;
    }
    None
}

/// The lines of `text`, less those that the `settings` pass over.
pub(super) fn split<'a>(text: &'a str, settings: &ReadSettings) -> Vec<Line<'a>> {
    let text = text.trim_end_matches('\0');
    let has_quotes = text.contains('"');
    let mut lines = Vec::new();
    let mut start = 0;
    let mut number = 1;
    while start < text.len() {
        let (mut end, mut next) = ends(text, start);
        let mut further = 0;
        if number > settings.skip.unwrap_or(0) {
            if has_quotes && leaves_quotation_open(Line { text: &text[start..end], number }) {
                (end, next, further) = closing(text, next).unwrap_or((end, next, 0));
            }
            lines.push(Line { text: &text[start..end], number });
        }
        start = next;
        number += 1 + further;
    }
    lines.truncate(lines.len().saturating_sub(settings.footer.unwrap_or(0)));
    lines
}

/// Some of the `lines` that have content, from all over the file.
pub(super) fn sample<'a>(lines: &[Line<'a>]) -> Vec<Line<'a>> {
    const SAMPLED: usize = 200;
    let of_part = |part: &[Line<'a>]| part.iter().copied().find(|line| line.has_content());
    lines.chunks(lines.len().div_ceil(SAMPLED).max(1)).filter_map(of_part).collect()
}
