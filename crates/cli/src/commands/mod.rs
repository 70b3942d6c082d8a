mod compare;
mod completions;
mod evaluate;
mod forecast;
mod inspect;
mod licenses;
mod lyapunov;
mod report;
mod reproduce;
mod simulate;
mod stability;
mod train;
mod transport;

pub use self::{
    compare::Compare, completions::Completions, evaluate::Evaluate, forecast::Forecast, inspect::Inspect,
    licenses::Licenses, lyapunov::Lyapunov, report::Report, reproduce::Reproduce, simulate::Simulate,
    stability::Stability, train::Train, transport::Transport,
};

/// How far a model's forecasts reach, in words; nothing if that was not measured.
fn horizon(file: &pfnn_nn::ModelFile) -> String {
    let Some(calibration) = &file.calibration else { return String::new() };
    let steps = calibration.horizon;
    let bound = if steps == calibration.lead { "at least " } else { "" };
    let time = file.info.dt.map_or(String::new(), |dt| {
        format!(", a time of {}", pfnn_results::significant(dt * steps as f64, 3))
    });
    format!("horizon: on validation data, forecasts beat climatology for {bound}{steps} steps{time}")
}
