//! `f32` kernels for the CPU, with the instruction set chosen at run time.

mod activation;
mod blocking;
mod matrix;
mod product;
mod row;
mod sparse;
mod tile;
mod transpose;
mod view;

pub use activation::Activation;
pub(crate) use activation::activate;
pub(crate) use matrix::{Matrix, Onto, Panels, copy_short};
pub(crate) use product::{add_product, product, product_in_parts};
pub(crate) use row::row_product;
pub(crate) use view::{LINE, View};
