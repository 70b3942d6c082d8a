//! The Lyapunov spectrum of Lorenz 63, from `pfnn-systems` and `pfnn-stats` alone.

use pfnn_stats::{Lyapunov, kaplan_yorke};
use pfnn_systems::{Lorenz63, Seed, System};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let system = Lorenz63::default().build()?;
    let starts = system.initial_states(16, Seed(0))?;
    let spectrum = Lyapunov { count: 3, ..Lyapunov::default() }.measure(&system, &starts, Seed(1))?;
    println!("exponents {:.3?}, dimension {:.3}", spectrum.exponents, kaplan_yorke(&spectrum.exponents));
    Ok(())
}
