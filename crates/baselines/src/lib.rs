//! The models that PFNN is compared with.
//!
//! | Kind | Settings | Fitted as |
//! | --- | --- | --- |
//! | Networks | [`Lstm`], [`Fno`], [`Mno`] | [`Network`] |
//! | A special case of PFNN | [`Koopman`] | [`pfnn_model::Surrogate`] |
//! | Ridge regressions | [`Edmd`], [`Esn`], [`Nvar`] | [`Regression`] |
//! | Linear | [`Dmd`] | [`DmdModel`] |
//!
//! Any model should beat the two [`Reference`] forecasts.

mod arrays;
mod dmd;
mod koopman;
mod network;
mod reference;
mod regression;
mod spans;

pub use dmd::{Dmd, DmdModel};
pub use koopman::Koopman;
pub use network::{Fno, Lstm, Mno, Network};
pub use reference::Reference;
pub use regression::{Dictionary, Edmd, Esn, Nvar, Regression};
