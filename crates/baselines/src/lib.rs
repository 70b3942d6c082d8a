//! The models that PFNN is compared with: [`Dmd`], and the two [`Reference`] forecasts that any model
//! should beat.

mod dmd;
mod reference;

pub use dmd::{Dmd, DmdModel};
pub use reference::Reference;
