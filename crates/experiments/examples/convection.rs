//! Prints `data/convection.csv`: Lorenz 63 with a ρ that swings slowly, of which x is measured with noise.

use pfnn_core::{Layout, Result, Seed, System, simulate};
use pfnn_systems::{Lanes, Ode, Timing};

const DT: f64 = 0.05;
const FRAMES: usize = 8000;
const TRANSIENT: usize = 200;
/// About 1% of the deviation of x.
const NOISE: f64 = 0.1;

fn main() -> Result<()> {
    // The last two variables are an oscillator, and ρ is 40 plus the first of them.
    let field = |state: &[Lanes], rate: &mut [Lanes]| {
        let [x, y, z, swing, pace] = [0, 1, 2, 3, 4].map(|index| state[index]);
        rate.copy_from_slice(&[
            10.0 * (y - x),
            x * (swing + 40.0 - z) - y,
            x * y - 8.0 / 3.0 * z,
            0.2 * pace,
            -0.2 * swing,
        ]);
    };
    let system = Ode::new(Layout::unnamed(vec![], 5), Timing::new(0.01, DT)?, field)?;
    let data = simulate(&system, system.start_from(&[1.0, 1.0, 30.0, 0.0, 12.0])?, TRANSIENT + FRAMES)?;
    let mut random = Seed(0).random();
    println!("time,flow,heating");
    for (index, frame) in data.frames().skip(TRANSIENT).enumerate() {
        println!("{:.2},{:.2},{:.2}", DT * index as f64, frame[0] + NOISE * random.normal(), frame[3] + 40.0);
    }
    Ok(())
}
