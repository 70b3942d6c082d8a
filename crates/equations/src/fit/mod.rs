//! Finding a sparse law in a record.
//!
//! Each [`library`] of terms gets a first guess by [`regression`]. [`shooting`] then fits it through the integrator,
//! and [`selection`] adds and drops terms. The [`search`] keeps the first library whose law explains the record.

mod candidate;
mod doubts;
mod library;
mod regression;
mod sample;
mod search;
mod selection;
mod shooting;
mod slopes;
mod spectrum;

pub(crate) use self::search::search;
