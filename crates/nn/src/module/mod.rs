//! Networks that are written with [`candle_nn`], as models.

mod architecture;
mod convolution;
mod fit;
mod model;
mod network;
mod variables;

pub use architecture::{Architecture, Window};
pub use convolution::Convolution;
pub use fit::ModuleFit;
pub use model::ModuleModel;
