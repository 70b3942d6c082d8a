//! Continuing trajectories with a trained model.

mod doubts;
mod file;
mod members;
mod past;
mod request;
mod scores;

pub(crate) use self::{doubts::of_start as doubt_of_start, file::own_layout, scores::Hindcasts};
pub use self::{
    file::Written,
    members::Forecast,
    past::Past,
    request::{Forecasting, forecast},
};
