//! What is known of a named array before its values are loaded.

use crate::attributes::{Attribute, Attributes};

/// What an array holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Holds {
    #[default]
    Reals,
    Complex,
    /// Labels, which are never the state.
    Texts,
    /// What cannot be used, as in "is sparse".
    Unusable(&'static str),
}

/// A named array.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    /// With `/` between folders.
    pub name: String,
    /// For a cell array, that of its first cell.
    pub shape: Vec<usize>,
    /// The axes' names, if the file has them.
    pub dimensions: Vec<String>,
    pub attributes: Attributes,
    /// If it holds integers: their bytes, and whether they have a sign.
    pub integers: Option<(usize, bool)>,
    pub holds: Holds,
}

impl Entry {
    pub fn new(name: &str, shape: &[usize]) -> Self {
        Self { name: name.into(), shape: shape.into(), ..Self::default() }
    }

    pub fn base_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn folder(&self) -> Option<&str> {
        self.name.rsplit_once('/').map(|(folder, _)| folder)
    }

    pub fn text(&self, attribute: &str) -> Option<&str> {
        self.attributes.get(attribute)?.text()
    }

    /// Empty if it lacks the `attribute`.
    pub fn numbers(&self, attribute: &str) -> Vec<f64> {
        self.attributes.get(attribute).map(Attribute::numbers).unwrap_or_default()
    }

    /// Whether it is the coordinate of the dimension of its name.
    pub fn is_axis(&self) -> bool {
        self.dimensions == [self.base_name()]
    }

    /// Whether it is a vector, perhaps stored as a row or a column.
    pub fn is_vector(&self) -> bool {
        self.shape.len() == 1 || self.shape.iter().filter(|&&size| size > 1).count() == 1
    }

    pub fn len(&self) -> usize {
        self.shape.iter().fold(1, |len, &size| len.saturating_mul(size))
    }
}
