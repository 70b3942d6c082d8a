mod compare;
mod completions;
mod denoise;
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
    compare::Compare, completions::Completions, denoise::Denoise, evaluate::Evaluate, forecast::Forecast,
    inspect::Inspect, licenses::Licenses, lyapunov::Lyapunov, report::Report, reproduce::Reproduce,
    simulate::Simulate, stability::Stability, train::Train, transport::Transport,
};

/// How far a model's forecasts reach, in words; nothing if that was not measured.
fn horizon(file: &pfnn_nn::ModelFile) -> String {
    let Some(calibration) = &file.calibration else { return String::new() };
    let steps = calibration.horizon;
    let bound = if steps == calibration.lead { "at least " } else { "" };
    let time = file.data_info().dt.map_or(String::new(), |dt| {
        format!(", a time of {}", pfnn_results::significant(dt * steps as f64, 3))
    });
    format!("horizon: on validation data, forecasts beat climatology for {bound}{steps} steps{time}")
}

/// The deviations of the two kinds of noise, in words.
fn noise_levels(layout: &pfnn_core::Layout, measurement: &[f64], system: &[f64]) -> String {
    const MOST_NAMED: usize = 8;
    let (names, _) = layout.outputs_and_inputs();
    let listed = |noise: &[f64]| {
        let entry =
            |(name, &noise): (&String, &f64)| format!("{name} {}", pfnn_results::significant(noise, 3));
        let more = (names.len() > MOST_NAMED).then(|| "…".into());
        Vec::from_iter(names.iter().zip(noise).take(MOST_NAMED).map(entry).chain(more)).join(", ")
    };
    format!(
        "measurement noise: {}\nsystem noise, with the model's error: {}",
        listed(measurement),
        listed(system)
    )
}
