//! `f32` kernels for the CPU, with the instruction set chosen at run time.

mod activation;
mod matrix;
mod product;
mod row;
mod sparse;
mod tile;
mod transpose;

pub use activation::Activation;
pub(crate) use activation::activate;
pub(crate) use matrix::{LINE, Matrix, Panels, View, copy_short};
pub(crate) use product::{Onto, add_product, product, product_in_parts};
pub(crate) use row::row_product;
