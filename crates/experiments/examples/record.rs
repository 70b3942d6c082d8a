//! Prints `data/record.csv`: all three variables of Lorenz 63, with 5% noise and 30% of the values missing.

use pfnn_core::{Layout, Result, Seed, System, simulate};
use pfnn_systems::{Lanes, Ode, Timing};

const DT: f64 = 0.05;
const FRAMES: usize = 3000;
const TRANSIENT: usize = 200;
/// 5% of each variable's deviation.
const NOISE: [f64; 3] = [0.40, 0.45, 0.43];
const MISSING_SHARE: f64 = 0.3;

fn main() -> Result<()> {
    let field = |state: &[Lanes], rate: &mut [Lanes]| {
        let [x, y, z] = [state[0], state[1], state[2]];
        rate.copy_from_slice(&[10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z]);
    };
    let system = Ode::new(Layout::unnamed(vec![], 3), Timing::new(0.01, DT)?, field)?;
    let data = simulate(&system, system.start_from(&[1.0, 1.0, 30.0])?, TRANSIENT + FRAMES)?;
    let mut random = Seed(0).random();
    println!("time,x,y,z");
    for (index, frame) in data.frames().skip(TRANSIENT).enumerate() {
        print!("{:.2}", DT * index as f64);
        for (value, noise) in frame.iter().zip(NOISE) {
            if random.uniform(0.0, 1.0) < MISSING_SHARE {
                print!(",");
            } else {
                print!(",{:.2}", value + noise * random.normal());
            }
        }
        println!();
    }
    Ok(())
}
