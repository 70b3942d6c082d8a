//! What a run would cost, extrapolated from a few timed steps of each cell.

use std::{fmt, sync::Mutex, time::Instant};

use pfnn_core::{Error, Result, Seed, Split, settings::Overrides};
use pfnn_learn::Ability;
use pfnn_nn::{Backend, Context, Footprint, candle_core::Tensor};
use pfnn_results::{REFERENCES, Table, significant};
use serde::Serialize;

use super::{
    Event, Matrix, News,
    cell::step_microseconds,
    plan::{SystemPlan, TrainingPlan, cap},
};

/// Training steps that are timed, after a first that allocates.
const TIMED_STEPS: u64 = 8;
/// The largest batch that is timed holds about this many values.
const TIMED_VALUES: usize = 1 << 14;
/// The curves of a row, which stand in its cell and again in `results.h5`.
const CURVE_BYTES: f64 = 1.2e6;

/// The cost of the rows that share one training, over all seeds.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The system's name.
    pub system: String,
    /// The rows' names. The reference rows bear the simulation.
    pub rows: Vec<String>,
    /// Seconds of one core; 0 where the model does not apply.
    pub seconds: f64,
    /// Bytes on disk.
    pub bytes: f64,
    /// The peak memory of the training on a GPU, with its data; `None` for rows that use none. See [`Footprint`].
    pub gpu_bytes: Option<f64>,
    /// The operations of a forward pass there.
    pub gpu_operations: Option<usize>,
}

impl Estimate {
    /// Of `rows` that cost nothing.
    fn free(system: &SystemPlan, rows: impl Iterator<Item = String>) -> Self {
        let (system, rows) = (system.name.clone(), rows.collect());
        Self { system, rows, seconds: 0.0, bytes: 0.0, gpu_bytes: None, gpu_operations: None }
    }
}

/// The costs of a whole run. `Display` prints them as a table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimates {
    /// By system.
    pub cells: Vec<Estimate>,
    /// The cells that would run side by side.
    pub threads: usize,
}

/// That of one training and its rows, with one seed.
struct Cost {
    seconds: f64,
    bytes: f64,
    on_gpu: Option<Footprint>,
}

impl Matrix<'_> {
    /// Estimates, to within a factor of about two, what [`Self::run`] would cost in an empty folder.
    pub fn estimate(&self, news: &News) -> Result<Estimates> {
        if !self.study.is_empty() {
            return Err(Error::Setting(
                "this study has no systems and models, and so has no estimate".into(),
            ));
        }
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .map_err(|error| Error::Device(error.to_string()))?;
        let (backend, mut cells) = (Backend::open(&self.request.device)?, Vec::new());
        for system in &self.systems {
            news(&system.name, Event::Stage("timing"));
            cells.extend(pool.install(|| self.estimate_system(system, &backend))?);
            news(&system.name, Event::Finished("timed".into()));
        }
        Ok(Estimates {
            cells,
            threads: if backend.device().is_cpu() { rayon::current_num_threads() } else { 1 },
        })
    }

    fn estimate_system(&self, system: &SystemPlan, backend: &Backend) -> Result<Vec<Estimate>> {
        let (sizes, seeds) = (&system.data, self.request.seeds as f64);
        let sample =
            system.built.simulate(8, sizes.minimal().frames + 2 * system.history, Seed::default())?;
        let (split, mut cells) = (Split::new(&sample, 0.5)?, Vec::new());
        for plan in system.trainings.iter().filter(|plan| !plan.left_out) {
            let mut cell = Estimate::free(system, plan.rows.iter().map(|(row, _)| row.clone()));
            match self.estimate_training(system, plan, &split, backend) {
                Err(Error::Unsuitable(_)) => {}
                cost => {
                    let Cost { seconds, bytes, on_gpu } = cost?;
                    let data_values = (sizes.train + sizes.validation) * sizes.frames * sample.frame_len();
                    cell.seconds = seeds * seconds;
                    cell.bytes = seeds * bytes;
                    cell.gpu_bytes = on_gpu.map(|step| step.bytes + (size_of::<f32>() * data_values) as f64);
                    cell.gpu_operations = on_gpu.map(|step| step.operations);
                }
            }
            cells.push(cell);
        }
        let frames = (sizes.train + sizes.validation) * sizes.frames + sizes.test * sizes.test_frames;
        let steps = frames as f64 + system.protocol.steps()[1];
        cells.push(Estimate {
            seconds: steps * 1e-6 * step_microseconds(&*system.built.system, &sample, 8)?,
            bytes: REFERENCES.len() as f64 * CURVE_BYTES + 8.0 * frames as f64 * sample.frame_len() as f64,
            ..Estimate::free(system, REFERENCES.into_iter().map(String::from))
        });
        Ok(cells)
    }

    fn estimate_training(
        &self,
        system: &SystemPlan,
        plan: &TrainingPlan,
        split: &Split,
        backend: &Backend,
    ) -> Result<Cost> {
        let mut settings = plan.settings.clone();
        let batch = (TIMED_VALUES / split.train.frame_len()).max(2) as u64;
        let abilities = &plan.abilities;
        cap(&mut settings, abilities, Ability::Steps, TIMED_STEPS + 1);
        cap(&mut settings, abilities, Ability::Batch, batch);
        // An automatic noise would be chosen by long roll-outs.
        if let Some(noise) = abilities.any_noise().and_then(|noise| abilities.setting(noise)) {
            settings.insert(noise.into(), 0.0.into());
        }
        let ratio = |ability: Ability| {
            let full = abilities.number(ability, &plan.settings);
            let timed = abilities.number(ability, &settings);
            full.zip(timed).map_or(1.0, |(full, timed)| full.max(1.0) / timed.max(1.0))
        };
        let (start, times) = (Instant::now(), Mutex::new(Vec::new()));
        let watch = |_: &Tensor, _: &[Option<Tensor>]| {
            times.lock().into_iter().for_each(|mut times| times.push(Instant::now()))
        };
        let context = Context {
            backend: backend.clone(),
            watch: Some(&watch),
            jacobian: system.built.system.jacobian(),
            ..Context::quiet(Seed::default())
        };
        let fitted = self.registry.model(&plan.model)?.configure(&settings)?.0.fit(split, &context)?;
        let file = fitted.model.to_file()?;
        let times = times.lock().map(|times| times.clone()).unwrap_or_default();
        let mut steps: Vec<_> = times.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64()).collect();
        steps.sort_by(f64::total_cmp);
        let mut seconds = match steps.get(steps.len() / 2) {
            Some(median) => median * times.len() as f64 * ratio(Ability::Steps) * ratio(Ability::Batch),
            // A fit in closed form grows with its samples, which its settings and the data limit.
            None => {
                let by_data =
                    (system.data.train * system.data.frames) as f64 / split.train.total_frames() as f64;
                let samples = abilities.number(Ability::Samples, &settings);
                start.elapsed().as_secs_f64()
                    * samples.map_or(1.0, |samples| by_data.min(samples / fitted.history.samples as f64))
            }
        };
        let protocol = plan.protocol(&system.protocol, split.train.layout());
        let step = |rollout: &Overrides| {
            step_microseconds(&*self.registry.load(&file, rollout, backend)?, &split.validation, 8)
        };
        for (_, rollout) in &plan.rows {
            seconds += protocol.steps().iter().sum::<f64>() * 1e-6 * step(rollout)?;
        }
        // A batch of 0 is chosen by the model, and then stands in its file.
        let full_batch = |settings| abilities.count(Ability::Batch, settings).filter(|&batch| batch > 0);
        let full_batch = full_batch(&plan.settings).or(full_batch(&file.settings)).unwrap_or(1);
        let on_gpu = match Footprint::count(&*plan.fit, full_batch, &split.train, &context) {
            Err(Error::Unsuitable(_)) => None,
            footprint => Some(footprint?),
        };
        let bytes = file.to_bytes()?.len() as f64 + plan.rows.len() as f64 * CURVE_BYTES;
        Ok(Cost { seconds, bytes, on_gpu })
    }
}

impl fmt::Display for Estimates {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut table = Table::new(["system", "rows", "CPU minutes", "MB", "GB on a GPU", "operations"]);
        for cell in &self.cells {
            let [minutes, megabytes] =
                [cell.seconds / 60.0, cell.bytes / 1e6].map(|value| significant(value, 2));
            table.push(
                &cell.system,
                [
                    cell.rows.join(", "),
                    if cell.seconds > 0.0 { minutes } else { "not applicable".into() },
                    megabytes,
                    cell.gpu_bytes.map_or("-".into(), |bytes| significant(bytes / 1e9, 2)),
                    cell.gpu_operations.map_or("-".into(), |count| count.to_string()),
                ],
            );
        }
        let (seconds, bytes) =
            self.cells.iter().fold((0.0, 0.0), |sums, cell| (sums.0 + cell.seconds, sums.1 + cell.bytes));
        let minutes = significant(seconds / 60.0 / self.threads as f64, 2);
        write!(
            formatter,
            "{table}\nAbout {minutes} minutes on {} threads, and {:.0} MB on disk.",
            self.threads,
            bytes / 1e6
        )
    }
}
