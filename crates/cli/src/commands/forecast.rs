use std::path::PathBuf;

use pfnn_core::{Error, Seed, Start, settings};
use pfnn_experiments::{Event, Forecasting, read_inputs};
use pfnn_io::Format;
use pfnn_report::Figure;
use pfnn_results::Subject;
use serde_json::json;

use super::horizon;
use crate::{
    console::Console,
    options::{Device, Settings, conform_aloud},
    output::{Plot, check_output},
    reading::Reading,
};

/// The frames of a streamed file that are read for the plot.
const PLOTTED: usize = 20;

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
    /// The file to write: .h5, .npy or .csv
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

    pub fn run(self, console: &Console) -> anyhow::Result<()> {
        self.quantiles.iter().try_for_each(|&level| settings::within("quantiles", level, 0.0..=1.0))?;
        let mut trained = self.device.load(&self.model, &self.settings.with_flags([])?)?;
        Format::for_writing(&self.out, trained.model.layout())?;
        let quantiles_path = self.quantiles_path();
        std::iter::once(&self.out)
            .chain(&quantiles_path)
            .try_for_each(|path| check_output(path, self.force))?;
        self.plot.check(self.force)?;
        let mut past = self
            .reading
            .open_for(&trained, &self.data, false, console)?
            .endings(trained.model.history().max(PLOTTED))?;
        let (model, data) = conform_aloud(trained.model, past.data.clone(), console)?;
        (trained.model, past.data.dt) = (model, data.dt);
        let inputs = match &self.future_inputs {
            None => Vec::new(),
            Some(_) if data.layout().inputs == 0 => {
                return Err(Error::Setting(
                    "--future-inputs needs a model that was trained with --inputs".into(),
                )
                .into());
            }
            Some(path) => {
                let future = read_inputs(data.layout(), path, &self.reading.options()?)?;
                trained.check(&future.arrangement.metadata).map_err(|error| Error::file(path, error))?;
                future
                    .warnings
                    .iter()
                    .for_each(|warning| console.warn(format!("{}: {warning}", path.display())));
                if future.arrangement.clock.is_none() || past.arrangement.clock.is_none() {
                    console.note(format!(
                        "without times in both files, the first row of {} goes with the first new frame",
                        path.display()
                    ));
                }
                future.inputs_after(&past, data.layout()).map_err(|error| Error::file(path, error))?
            }
        };

        console.show("forecast", Event::Stage("rolling out"));
        let start = if self.cold { Start::Cold } else { Start::Warm };
        let request =
            Forecasting { steps: self.steps, start, members: self.members, seed: Seed(self.seed), inputs };
        let quantiles = quantiles_path.as_deref().map(|path| (path, &self.quantiles[..]));
        let forecast = request.write(&trained, (&past, &data), &self.out, quantiles)?;
        if forecast.guard_rate > 0.0 {
            console.warn(format!(
                "the guard held the forecast in the data's range at {:.2}% of the steps",
                100.0 * forecast.guard_rate
            ));
        }
        let outermost = self.quantiles.iter().map(|level| level.min(1.0 - level)).fold(0.5, f64::min);
        if let Some(members) = self.members.filter(|&members| outermost * ((members + 1) as f64) < 0.999) {
            console.warn(format!(
                "{members} members are too few for the outer quantiles, which are only their extremes"
            ));
        }
        let [median, low, high] = &forecast.preview;
        let band = self.members.map(|_| ("5% to 95% of the members", [low, high]));
        self.plot.draw(
            || Figure::of_forecast(&data, median, band, &Subject::of(&data, &past.arrangement)),
            console,
        )?;

        let count = data.count();
        let mut text = format!("wrote {}: {count} × {} frames", self.out.display(), self.steps);
        if let Some((path, members)) = quantiles_path.as_ref().zip(self.members) {
            text += &format!(
                " for each of {members} members\nwrote {}: the quantiles {:?}",
                path.display(),
                self.quantiles
            );
        }
        let calibration = trained.file.calibration.as_ref();
        console.result(
            format!("{text}\n{}", horizon(&trained.file)),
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
