//! What a reader says about how it has understood a file.

/// Something that was decided about a file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    /// What was to be decided, in a word or two.
    pub topic: &'static str,
    /// What was found.
    pub finding: String,
    /// The field of [`ReadSettings`](crate::ReadSettings) that overrules it.
    pub option: &'static str,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    pub decisions: Vec<Decision>,
    pub warnings: Vec<String>,
}

impl Notes {
    pub fn decide(&mut self, topic: &'static str, finding: impl Into<String>, option: &'static str) {
        self.decisions.push(Decision { topic, finding: finding.into(), option });
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// A user's `text` in backticks, on one line and cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    const MOST_LETTERS: usize = 60;
    let letter = |letter: char| match letter.is_control() {
        true => letter.escape_debug().to_string(),
        false => letter.into(),
    };
    let end = if text.chars().nth(MOST_LETTERS).is_some() { "…" } else { "" };
    format!("`{}{end}`", String::from_iter(text.chars().take(MOST_LETTERS).map(letter)))
}

/// The first few `names`, each [`quoted`].
pub(crate) fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MOST_NAMES: usize = 8;
    let mut names = names.into_iter();
    let mut shown = Vec::from_iter(names.by_ref().take(MOST_NAMES).map(|name| quoted(name.as_ref())));
    shown.extend(names.next().map(|_| "…".into()));
    shown.join(", ")
}
