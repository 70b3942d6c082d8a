//! Runs every method that applies on every named target, and prints a row for each.

use pfnn_transport::{Method, Target, Transport};

fn main() -> pfnn_core::Result<()> {
    let show = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.1e}"));
    println!("target         method       steps  seconds  KS       map      Cov      outcome");
    for name in Target::names() {
        let target = Target::named(name)?;
        for &method in if target.dimension() == 1 { Method::ALL } else { &[Method::Inverse] } {
            let solution = Transport { method, ..Transport::default() }.run(&target)?;
            let (steps, seconds, accuracy) = (solution.steps, solution.seconds, solution.accuracy);
            let errors = [Some(accuracy.ks), accuracy.map_error, accuracy.covariance_error].map(show);
            let errors = errors.map(|error| format!("{error:9}")).concat();
            println!("{name:15}{method:13}{steps:<7}{seconds:<9.4}{errors}{}", solution.outcome);
        }
    }
    Ok(())
}
