//! The typed settings of each built-in model, for [`train_with`](crate::train_with).

pub use pfnn_baselines::{Dictionary, Dmd, Edmd, Esn, Fno, Koopman, Lstm, Mno, NeuralOde, Nvar, ResNet};
pub use pfnn_equations::Equations;
pub use pfnn_model::{PaperPfnn, Pfnn, PfnnPlus, Transient};
pub use pfnn_nn::{Method, ModuleFit, Schedule, Stabilised, Stabilisers, Training};
