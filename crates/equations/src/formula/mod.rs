//! Formulas: what they are, how they are read, and how they are made to run.

mod names;
mod parse;
mod program;
mod tree;

pub use self::names::Form;
pub(crate) use self::{
    names::{HIGHEST_DERIVATIVE, Names},
    parse::parse,
    program::Program,
    tree::{Formula, Symbol},
};
