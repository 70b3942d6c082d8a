//! What a file with named dimensions declares beside its values, so that others can be written like it.

use crate::{Array, Role, attributes::Attributes};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schema {
    /// Those of the state's arrays, in their order.
    pub dimensions: Vec<Dimension>,
    /// The arrays of the state, by name.
    pub arrays: Vec<(String, Attributes)>,
    /// Those of the time coordinate.
    pub time_attributes: Attributes,
    /// If that holds dates: its units in a day, and their epoch in days since 1970.
    pub date_units: Option<(f64, f64)>,
    /// The coordinates that do not depend on the time.
    pub coordinates: Vec<Coordinate>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Dimension {
    pub name: String,
    /// None if it has a single point, and so was passed over.
    pub role: Option<Role>,
    /// 0 for the time, whose length is no part of the form.
    pub size: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Coordinate {
    pub name: String,
    pub dimensions: Vec<String>,
    pub attributes: Attributes,
    pub values: Values,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Values {
    Numbers(Array),
    Texts(Vec<String>),
}
