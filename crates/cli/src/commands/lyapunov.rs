use std::path::PathBuf;

use pfnn_core::{Result, Seed};
use pfnn_learn::Event;
use pfnn_workflow::{ExponentSearch, FoundExponents, Trained};
use serde_json::json;

use crate::{
    environment::Environment,
    options::{Device, Holding},
    reading::{Purpose, Reading},
    settings::Settings,
    subject::read_model,
};

/// Measure the Lyapunov exponents of a system or a model
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn lyapunov lorenz63 --count 3")]
pub struct Lyapunov {
    /// A built-in system, a .toml file of equations, or a file written by `train`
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
    holding: Holding,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    settings: Settings,
}

impl Lyapunov {
    /// The exponents, and the unit of time if it is known.
    fn measure(
        &self,
        search: &ExponentSearch,
        environment: &Environment,
    ) -> Result<(FoundExponents, Option<String>)> {
        let Environment { console, registry, .. } = environment;
        let backend = self.device.open(environment)?;
        let paths = self.data.as_ref().map(std::slice::from_ref);
        let hear = |progress| console.hear(progress);
        if registry.has_system(&self.subject) {
            let mut settings = search.subject_settings.clone();
            settings.extend(self.reading.dt.map(|dt| ("dt".into(), dt.into())));
            let system = registry.system(&self.subject, &settings)?;
            let dataset = paths.map(|paths| self.reading.open_sample(paths, console)).transpose()?;
            let sample = dataset.as_ref().map(|dataset| &dataset.loaded.data);
            return Ok((search.of_system(&system, sample, &hear)?, None));
        }
        let file = read_model(
            &self.subject,
            registry,
            "`pfnn diagnose` finds its exponent, and says whether it is chaotic",
        )?;
        let trained = Trained::restore(file, registry, &search.subject_settings, &backend)?;
        let dataset = paths
            .map(|paths| self.reading.open_for(&trained, paths, Purpose::Starting, console))
            .transpose()?;
        let found = search.of_model(&trained, dataset.map(|dataset| dataset.loaded.data), &hear)?;
        Ok((found, trained.file.time_unit.clone()))
    }

    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let flags = [("count", self.count.map(Into::into)), ("steps", self.steps.map(Into::into))];
        let mut search = ExponentSearch::new(self.settings.with_flags(flags)?, Seed(self.seed))?;
        search.held = self.holding.values()?;
        environment.console.show(&self.subject, Event::Stage("following orbits"));
        let (FoundExponents { spectrum, dimension, dt, .. }, time_unit) =
            self.measure(&search, environment)?;

        let unit = match (dt, time_unit) {
            (None, _) => "step".into(),
            (_, None) => "unit of time".into(),
            (_, Some(unit)) => format!("unit of time ({unit})"),
        };
        let orbits = search.exponents.orbits;
        let mut text = format!("Lyapunov exponents per {unit}, with standard errors over {orbits} orbits\n");
        for (exponent, error) in spectrum.exponents.iter().zip(&spectrum.standard_errors) {
            text += &match *exponent {
                f64::NEG_INFINITY => "      -inf, since one step annihilates this direction\n".into(),
                _ if exponent.is_nan() => "  not resolved\n".into(),
                _ if error.is_nan() => format!("{exponent:10.4}\n"),
                _ => format!("{exponent:10.4} ± {error:.4}\n"),
            };
        }
        text += &match dimension.is_nan() {
            true => "Kaplan-Yorke dimension: needs more exponents, until their sum is negative".into(),
            false => format!("Kaplan-Yorke dimension: {dimension:.3}"),
        };
        if !environment.registry.has_system(&self.subject) {
            text += "\nThe errors cover only the differences between this model's orbits, and not the model's own error, which is often far larger.\
                \nA model of mere noise can have a positive exponent too. `pfnn diagnose DATA` tests the data itself.";
        }
        let object = json!({
            "exponents": spectrum.exponents,
            "standard_errors": spectrum.standard_errors,
            "kaplan_yorke": dimension,
            "guard_rate": spectrum.guard_rate,
            "dt": dt,
        });
        environment.console.result(text, object)
    }
}
