//! Continuing trajectories with a trained model.

mod doubts;
mod file;
mod members;
mod past;
mod request;

pub use self::{
    file::Written,
    members::Forecast,
    past::Past,
    request::{Forecasting, forecast},
};
