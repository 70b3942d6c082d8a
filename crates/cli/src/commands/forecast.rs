use std::path::PathBuf;

use pfnn_core::{Start, settings};
use pfnn_experiments::{Event, forecast};
use pfnn_io::Format;
use serde_json::json;

use crate::{
    console::Console,
    options::{Device, Reading, Settings, check_output, conform_aloud},
};

/// Continue each trajectory from its end
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn forecast laser.safetensors laser.npy --steps 100 --out next.csv")]
pub struct Forecast {
    /// A file written by `train`
    model: PathBuf,
    /// The trajectories to continue
    data: PathBuf,
    /// New frames for each
    #[arg(long, value_name = "N")]
    steps: usize,
    /// The file to write: .h5, .npy or .csv
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The data ends at initial states, so PFNN begins with its contraction
    #[arg(long)]
    cold: bool,
    /// Replace an existing file
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    settings: Settings,
}

impl Forecast {
    pub fn run(self, console: &Console) -> anyhow::Result<()> {
        settings::within("steps", self.steps, 1..=pfnn_core::MAX_VALUES)?;
        let (_, model) = self.device.load(&self.model, &self.settings.with_flags([])?)?;
        Format::for_writing(&self.out, model.layout())?;
        check_output(&self.out, self.force)?;
        let mut loaded = self.reading.read_usable(&self.data, console)?;
        let (model, data) = conform_aloud(model, loaded.data.clone(), console)?;

        console.show("forecast", Event::Stage("rolling out"));
        let (frames, guard_rate) =
            forecast(&*model, &data, self.steps, if self.cold { Start::Cold } else { Start::Warm })?;
        if guard_rate > 0.0 {
            console.warn(format!(
                "the guard held the forecast in the data's range at {:.2}% of the steps",
                100.0 * guard_rate
            ));
        }
        loaded.data.dt = data.dt;
        // A table keeps its own column names, even where the model sees a grid.
        let keeps_names = loaded.data.layout().is_named();
        let frames = if keeps_names { frames.with_layout(loaded.data.layout().clone())? } else { frames };
        pfnn_io::write(&self.out, &frames, &loaded.continuation())?;
        let (out, count) = (self.out.display().to_string(), frames.count());
        console.result(
            format!("wrote {out}: {count} × {} frames", self.steps),
            json!({ "out": out, "trajectories": count, "steps": frames.total_frames(), "guard_rate": guard_rate }),
        )
    }
}
