use std::path::PathBuf;

use pfnn_io::Format;
use pfnn_learn::Event;
use pfnn_report::Figure;
use pfnn_results::Subject;
use pfnn_workflow::{Dataset, Denoised, Trained};
use serde_json::json;

use super::model_facts::noise_levels;
use crate::{
    environment::Environment, options::Device, outputs::Outputs, reading::Reading, subject::check_order,
    writing::Plot,
};

/// Take the noise out of a record and fill its gaps, with a model of its dynamics
#[derive(clap::Args)]
#[command(
    after_help = "Example: pfnn denoise laser.safetensors laser.npy --out smooth.csv --plot smooth.png"
)]
pub struct Denoise {
    /// A file written by `train`
    model: PathBuf,
    /// The measured trajectories
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The file to write: .csv, .nc, .h5 or .npy
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace an existing file
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    plot: Plot,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    reading: Reading,
}

impl Denoise {
    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let Environment { console, registry, .. } = environment;
        let inputs = self.data.iter().chain([&self.model]);
        let outputs = Outputs::new(self.force, inputs).files([&self.out]).files(self.plot.file()?);
        outputs.check()?;
        check_order(&self.model, &self.data)?;
        let trained =
            Trained::load(&self.model, registry, &Default::default(), &self.device.open(environment)?)?;
        Format::for_writing(&self.out, trained.model.layout())?;
        let dataset = self.reading.open_with_gaps(&trained, &self.data, Dataset::to_smooth, console)?;

        let _claim = environment.claim(&outputs)?;
        console.show("denoise", Event::Stage("smoothing"));
        let denoised = Denoised::new(&trained, &dataset, &|progress| console.hear(progress))?;
        denoised.write(&self.out)?;
        let Denoised { measured, means, filter, .. } = &denoised;
        let band = denoised.band()?;
        let subject = Subject::of(means, &dataset.to_smooth().arrangement);
        self.plot.draw(|| Figure::of_smoothing(measured, means, &band, &subject), console)?;

        let out = self.out.display().to_string();
        let filled = measured.series().iter().flatten().filter(|value| value.is_nan()).count();
        let noise = noise_levels(trained.model.layout(), &filter.measurement_noise, &filter.system_noise);
        console.result(
            format!(
                "wrote {out}: {} frames, with {filled} missing values filled in\n{noise}",
                means.total_frames()
            ),
            json!({
                "out": out,
                "trajectories": means.count(),
                "steps": means.total_frames(),
                "filled": filled,
                "measurement_noise": filter.measurement_noise,
                "system_noise": filter.system_noise,
            }),
        )
    }
}
