//! What a file says about an array or a folder.

use std::collections::BTreeMap;

/// A small value attached to a group or a dataset.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Attribute {
    /// A string.
    Text(String),
    /// One integer.
    Integer(u64),
    /// One real number.
    Number(f64),
    /// A vector of real numbers.
    Numbers(Vec<f64>),
}

impl Attribute {
    /// The string, if this is one.
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The numbers; none for a string.
    pub fn numbers(&self) -> Vec<f64> {
        match self {
            Self::Text(_) => Vec::new(),
            Self::Integer(value) => vec![*value as f64],
            Self::Number(value) => vec![*value],
            Self::Numbers(values) => values.clone(),
        }
    }
}

impl From<&str> for Attribute {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// Attributes by name.
pub type Attributes = BTreeMap<String, Attribute>;
