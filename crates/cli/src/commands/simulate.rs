use std::path::PathBuf;

use pfnn_core::{Seed, settings};
use pfnn_io::Format;
use pfnn_learn::Event;
use pfnn_report::Figure;
use pfnn_results::Subject;
use pfnn_workflow::{Initial, is_system_file};
use serde_json::json;

use crate::{environment::Environment, outputs::Outputs, settings::Settings, writing::Plot};

/// Write trajectories of a system
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn simulate lorenz96-40 --set forcing=10 --out l96.h5")]
pub struct Simulate {
    /// lorenz63, lorenz96-N, rossler, ks, kolmogorov, or a .toml file of equations
    system: String,
    /// The file to write: .csv, .nc, .h5 or .npy
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Trajectories from random initial states [default: 100, or 20 for a 2-D field]
    #[arg(long, value_name = "N", conflicts_with = "initial")]
    trajectories: Option<usize>,
    /// Frames in each, the initial state included [default: 1000, or 300 for a 2-D field]
    #[arg(long, value_name = "T")]
    steps: Option<usize>,
    /// The time between frames
    #[arg(long, allow_negative_numbers = true)]
    dt: Option<f64>,
    /// Initial states, of shape (n, the solver's grid)
    #[arg(long, value_name = "FILE")]
    initial: Option<PathBuf>,
    /// The seed of the initial states
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Replace an existing file
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    plot: Plot,
    #[command(flatten)]
    settings: Settings,
}

impl Simulate {
    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let Environment { console, registry, .. } = environment;
        let file = is_system_file(&self.system).then(|| PathBuf::from(&self.system));
        let inputs = self.initial.iter().chain(&self.settings.config).chain(&file);
        let outputs = Outputs::new(self.force, inputs).files([&self.out]).files(self.plot.file()?);
        outputs.check()?;
        self.dt.map_or(Ok(()), |dt| settings::positive("dt", dt))?;
        let settings = self.settings.with_flags([("dt", self.dt.map(Into::into))])?;
        let mut built = registry.system(&self.system, &settings)?;
        built.cancel = environment.cancel();
        Format::for_writing(&self.out, built.system.layout())?;
        let (count, frames) = if built.system.layout().grid.len() < 2 { (100, 1000) } else { (20, 300) };
        let frames = self.steps.unwrap_or(frames);
        let initial = match &self.initial {
            Some(path) => Initial::Given(pfnn_io::read_array(path)?),
            None => Initial::Random(self.trajectories.unwrap_or(count), Seed(self.seed)),
        };
        let _claim = environment.claim(&outputs)?;
        console.show(&self.system, Event::Stage("simulating"));
        let (count, data) = built
            .simulate_to(&self.out, &initial, frames, &|share| console.show_share(&self.system, share))?;
        self.plot.draw(|| Figure::of_data(&data, &Subject::new(data.layout(), data.dt)), console)?;
        let out = self.out.display().to_string();
        let shape = data.layout().shape();
        console.result(
            format!("wrote {out}: {count} × {frames} frames of shape {shape:?}"),
            json!({ "out": out, "trajectories": count, "steps": count * frames, "state_shape": shape, "dt": data.dt }),
        )
    }
}
