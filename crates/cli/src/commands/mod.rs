mod evaluate;
mod forecast;
mod inspect;
mod lyapunov;
mod reproduce;
mod simulate;
mod train;

pub use self::{
    evaluate::Evaluate, forecast::Forecast, inspect::Inspect, lyapunov::Lyapunov, reproduce::Reproduce,
    simulate::Simulate, train::Train,
};
