//! The models that PFNN is compared with.
//!
//! | Kind | Settings | Fitted as |
//! | --- | --- | --- |
//! | Networks | [`Lstm`], [`Fno`], [`Mno`], [`NeuralOde`] | [`Network`] |
//! | A network on candle-nn | [`ResNet`] in a [`pfnn_nn::ModuleFit`] | [`pfnn_nn::ModuleModel`] |
//! | A special case of PFNN | [`Koopman`] | [`pfnn_model::Surrogate`] |
//! | Ridge regressions | [`Edmd`], [`Esn`], [`Nvar`] | [`Regression`] |
//! | Linear | [`Dmd`] | [`DmdModel`] |
//!
//! Any model should beat the two [`Reference`] forecasts.
//!
//! ```
//! use pfnn_core::{Layout, Seed, Split, Trajectories, roll_out};
//! use pfnn_nn::{Context, Fit};
//!
//! let circle = (0..100).flat_map(|step| <[f64; 2]>::from((0.1 * step as f64).sin_cos())).collect();
//! let data = Trajectories::new(Layout::new(vec![], &["x", "y"]), vec![circle], Some(0.1))?;
//! let model = pfnn_baselines::Dmd::default().fit(&Split::new(&data, 0.1)?, &Context::quiet(Seed(0)))?.model;
//! let next = roll_out(&*model, &mut model.lift(&data.endings(1)?)?, 1, f64::MAX)?.frames;
//! assert!((next.series()[0][0] - 10f64.sin()).abs() < 1e-8);
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod arrays;
mod dmd;
mod koopman;
mod network;
mod regression;
mod resnet;
mod spans;

pub use dmd::{Dmd, DmdModel};
pub use koopman::Koopman;
pub use network::{Fno, Lstm, Mno, Network, NeuralOde};
pub use pfnn_learn::Reference;
pub use regression::{Dictionary, Edmd, Esn, Nvar, Regression};
pub use resnet::ResNet;
