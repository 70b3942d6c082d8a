use std::path::{Path, PathBuf};

use pfnn_core::{
    Error, Seed,
    settings::{self, Overrides},
};
use pfnn_experiments::{Event, Exponents, Registry};
use pfnn_stats::kaplan_yorke;
use serde_json::json;

use crate::{
    console::Console,
    options::{Device, Settings, conform_aloud},
    reading::Reading,
};

/// Measure the Lyapunov exponents of a system or a model
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn lyapunov lorenz63 --count 3")]
pub struct Lyapunov {
    /// A built-in system, or a file written by `train`
    subject: String,
    /// How many of the largest exponents to find [default: 1]
    #[arg(long, value_name = "K")]
    count: Option<usize>,
    /// Steps along each orbit [default: by the size of the state]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Trajectories to start from
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// The seed of the starts and their perturbations
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    settings: Settings,
}

impl Lyapunov {
    pub fn run(self, console: &Console) -> anyhow::Result<()> {
        // A name that the measurement does not have belongs to the system or the model.
        let overrides = self
            .settings
            .with_flags([("count", self.count.map(Into::into)), ("steps", self.steps.map(Into::into))])?;
        let known = settings::to_overrides(&Exponents::default());
        let (own, mut others): (Overrides, Overrides) =
            overrides.into_iter().partition(|(name, _)| known.contains_key(name));
        let (exponents, seed, registry) =
            (settings::apply(Exponents::default(), &own)?, Seed(self.seed), Registry::default());
        self.device.open()?;
        let paths = self.data.as_ref().map(std::slice::from_ref);

        console.show(&self.subject, Event::Stage("following orbits"));
        let (spectrum, dt) = if registry.has_system(&self.subject) {
            others.extend(self.reading.dt.map(|dt| ("dt".into(), dt.into())));
            let system = registry.system(&self.subject, &others)?.system;
            let data = paths
                .map(|paths| self.reading.open_sample(paths, console))
                .transpose()?
                .map(|loaded| loaded.data);
            (
                data.map_or_else(
                    || exponents.of_system(&*system, seed),
                    |data| exponents.from_data(&*system, &data, seed),
                )?,
                system.dt(),
            )
        } else if Path::new(&self.subject).exists() {
            let trained = self.device.load(Path::new(&self.subject), &others)?;
            let dt = trained.model.dt();
            match paths {
                Some(paths) => {
                    let data = self.reading.open_for(&trained, paths, false, console)?.loaded.data;
                    let (model, data) = conform_aloud(trained.model, data, console)?;
                    (exponents.from_data(&*model, &data, seed)?, dt)
                }
                None => {
                    console.note(
                        "all orbits start at the last training frames; --data spreads them over a file",
                    );
                    (exponents.of_model(&*trained.model, seed)?, dt)
                }
            }
        } else {
            let systems = registry.system_names().collect::<Vec<_>>().join(", ");
            return Err(Error::Setting(format!(
                "`{}` is neither a file nor a system; the systems are {systems}",
                self.subject
            ))
            .into());
        };

        let unit = if dt.is_some() { "unit of time" } else { "step" };
        let dimension = kaplan_yorke(&spectrum.exponents);
        let mut text =
            format!("Lyapunov exponents per {unit}, with standard errors over {} orbits\n", exponents.orbits);
        for (exponent, error) in spectrum.exponents.iter().zip(&spectrum.standard_errors) {
            text += &format!("{exponent:10.4} ± {error:.4}\n");
        }
        text += &match dimension.is_nan() {
            true => "Kaplan-Yorke dimension: needs more exponents, until their sum is negative".into(),
            false => format!("Kaplan-Yorke dimension: {dimension:.3}"),
        };
        let object = json!({ "exponents": spectrum.exponents, "standard_errors": spectrum.standard_errors, "kaplan_yorke": dimension, "dt": dt });
        console.result(text, object)
    }
}
