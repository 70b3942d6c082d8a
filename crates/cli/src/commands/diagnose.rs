use std::path::PathBuf;

use pfnn_core::Seed;
use pfnn_learn::Event;
use pfnn_nn::Context;
use pfnn_report::{DiagnosisReport, Figure};
use pfnn_results::Subject;
use pfnn_workflow::{DiagnosisRun, is_model_file};
use serde_json::json;

use crate::{
    environment::Environment,
    options::Device,
    outputs::Outputs,
    reading::{Angles, Purpose, Reading},
    writing::Plot,
};

/// Say whether a record is chaotic, and why
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn diagnose laser.npy --out laser-diagnosis")]
pub struct Diagnose {
    /// Text, npy, npz, HDF5, NetCDF or MAT files
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// A folder for report.html, with the figures behind the answer
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Take outliers and seams like any other frames
    #[arg(long)]
    keep_outliers: bool,
    /// The seed of the surrogates and the refits
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Replace existing files
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    plot: Plot,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    angles: Angles,
}

impl Diagnose {
    pub fn run(mut self, environment: &Environment) -> anyhow::Result<()> {
        self.reading.keep(&self.angles);
        let Environment { console, registry, .. } = environment;
        let mut outputs = Outputs::new(self.force, &self.data).files(self.plot.file()?);
        if let Some(folder) = &self.out {
            outputs = outputs.report(folder);
        }
        outputs.check()?;
        if let Some(model) = self.data.iter().find(|path| is_model_file(path)) {
            let cause = "this is a model, not data; `pfnn lyapunov` measures a model's exponents";
            return Err(pfnn_core::Error::Setting(format!("{}: {cause}", model.display())).into());
        }
        let context = Context {
            backend: self.device.open(environment)?,
            progress: &|progress| console.hear(progress),
            ..Context::quiet(Seed(self.seed))
        };
        let mut dataset = self.reading.open_usable(&self.data, Purpose::Training, console)?;
        self.angles.mark(&mut dataset)?;

        let _claim = environment.claim(&outputs)?;
        let mut request = DiagnosisRun::default();
        request.keeps_outliers = self.keep_outliers;
        let diagnosis = request
            .run(registry, &dataset, &context, &|stage| console.show("diagnose", Event::Stage(stage)))?;

        let subject = Subject::of(&dataset.loaded.data, &dataset.loaded.arrangement);
        self.plot.draw(|| Figure::of_diagnosis(&diagnosis, &subject), console)?;
        if let Some(folder) = &self.out {
            let names = self.data.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy());
            let page = DiagnosisReport::new(&diagnosis, &Vec::from_iter(names).join(", "), &subject)
                .write(folder)?;
            console.note(format!("wrote {}", page.display()));
        }
        let mut object = json!(diagnosis);
        object["time_unit"] = json!(subject.time_unit);
        console.result(diagnosis.to_text(subject.time_unit.as_deref()), object)
    }
}
