mod compare;
mod completions;
mod denoise;
mod diagnose;
mod evaluate;
mod forecast;
mod inspect;
mod licenses;
mod lyapunov;
mod model_facts;
mod report;
mod reproduce;
mod simulate;
mod stability;
mod sweep;
mod train;
mod transport;

pub use self::{
    compare::Compare, completions::Completions, denoise::Denoise, diagnose::Diagnose, evaluate::Evaluate,
    forecast::Forecast, inspect::Inspect, licenses::Licenses, lyapunov::Lyapunov, report::Report,
    reproduce::Reproduce, simulate::Simulate, stability::Stability, sweep::Sweep, train::Train,
    transport::Transport,
};
