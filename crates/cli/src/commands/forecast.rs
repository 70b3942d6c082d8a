use std::path::PathBuf;

use pfnn_core::{Seed, Start, settings};
use pfnn_io::Format;
use pfnn_learn::Event;
use pfnn_report::Figure;
use pfnn_workflow::{Forecasting, Past, Trained};
use serde_json::json;

use super::model_facts::horizon;
use crate::{
    environment::Environment,
    options::{Device, Holding},
    outputs::Outputs,
    reading::Reading,
    settings::Settings,
    subject::check_order,
    writing::Plot,
};

/// Continue each trajectory from its end
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn forecast laser.safetensors laser.npy --steps 100 --out next.csv")]
pub struct Forecast {
    /// A file written by `train`
    model: PathBuf,
    /// The trajectories to continue
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// New frames for each
    #[arg(long, value_name = "N")]
    steps: usize,
    /// The file to write: .csv, .nc, .h5 or .npy
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The data ends at initial states, so PFNN begins with its contraction
    #[arg(long)]
    cold: bool,
    /// Write an ensemble of this size, and its quantiles to FILE's name with -quantiles added
    #[arg(long, value_name = "N")]
    members: Option<usize>,
    /// Their levels
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        default_value = "0.05,0.25,0.5,0.75,0.95",
        requires = "members"
    )]
    quantiles: Vec<f64>,
    /// The seed of the ensemble
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The coming values of the inputs that the model was trained with
    #[arg(long, value_name = "FILE")]
    future_inputs: Option<PathBuf>,
    #[command(flatten)]
    holding: Holding,
    /// Replace an existing file
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    plot: Plot,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    settings: Settings,
}

impl Forecast {
    fn quantiles_path(&self) -> Option<PathBuf> {
        let mut name = self.out.file_stem()?.to_owned();
        name.push("-quantiles.");
        name.push(self.out.extension()?);
        self.members.map(|_| self.out.with_file_name(name))
    }

    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let Environment { console, registry, .. } = environment;
        let quantiles_path = self.quantiles_path();
        let inputs =
            self.data.iter().chain([&self.model]).chain(&self.future_inputs).chain(&self.settings.config);
        let outputs = Outputs::new(self.force, inputs)
            .files([&self.out])
            .files(&quantiles_path)
            .files(self.plot.file()?);
        outputs.check()?;
        self.quantiles.iter().try_for_each(|&level| settings::within("quantiles", level, 0.0..=1.0))?;
        let backend = self.device.open(environment)?;
        check_order(&self.model, &self.data)?;
        let trained = Trained::load(&self.model, registry, &self.settings.with_flags([])?, &backend)?;
        Format::for_writing(&self.out, trained.model.layout())?;
        let hear = |progress| console.hear(progress);
        let dataset =
            self.reading.open_with_gaps(&trained, &self.data, |data| data.to_continue(&trained), console)?;
        let mut past = Past::new(&trained, &dataset, &hear)?;
        drop(dataset);
        past.hold(&self.holding.values()?)?;
        let inputs = match &self.future_inputs {
            Some(path) => past.read_inputs(path, &self.reading.options()?)?,
            None => past.held_inputs()?,
        };

        let _claim = environment.claim(&outputs)?;
        console.show("forecast", Event::Stage("rolling out"));
        let start = if self.cold { Start::Cold } else { Start::Warm };
        let request =
            Forecasting { steps: self.steps, start, members: self.members, seed: Seed(self.seed), inputs };
        let quantiles = quantiles_path.as_deref().map(|path| (path, &self.quantiles[..]));
        let forecast = past.write(&request, &self.out, quantiles)?;
        let data = &past.matched.data;
        let [median, low, high] = &forecast.preview;
        let band = self.members.map(|_| ("5% to 95% of the members", [low, high]));
        let figure = || Figure::of_forecast(data, median, band, &past.subject());
        self.plot.draw(figure, console)?;

        let count = data.count();
        let mut text = format!("wrote {}: {count} × {} frames", self.out.display(), self.steps);
        if let Some((path, members)) = quantiles_path.as_ref().zip(self.members) {
            text += &format!(
                " for each of {members} members\nwrote {}: the quantiles {:?}",
                path.display(),
                self.quantiles
            );
        }
        let calibration = trained.file.calibration.as_ref().filter(|_| past.is_familiar());
        let horizon = match past.is_familiar() {
            true => horizon(&trained.file),
            false => "horizon: unknown, since the data is unlike that of training".into(),
        };
        console.result(
            format!("{text}\n{horizon}"),
            json!({
                "out": self.out.display().to_string(),
                "quantiles": quantiles_path.map(|path| path.display().to_string()),
                "trajectories": count,
                "steps": count * self.steps,
                "members": self.members,
                "guard_rate": forecast.guard_rate,
                "horizon": calibration.map(|calibration| calibration.horizon),
            }),
        )
    }
}
