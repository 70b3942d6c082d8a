use std::{sync::Mutex, time::Instant};

use pfnn_core::{Error, Result, Seed, Split, Start, Trajectories, settings::Overrides};
use pfnn_experiments::{Registry, forecast};
use pfnn_nn::{Backend, Context, ModelFile, candle_core::Tensor};
use serde_json::json;

/// Steps whose gradients are compared. They cover both phases, and end where SOAP takes its first bases.
/// Rounding picks those in the directions that no gradient has had yet, so the weights then part.
const COMPARED_STEPS: usize = 8;
/// Steps whose losses are compared, which those directions hardly change.
const COMPARED_LOSSES: usize = 16;
/// The largest relative differences that rounding in `f32` explains: in losses, gradients and roll-outs.
const LIMITS: [f64; 3] = [1e-3, 2e-2, 1e-3];

/// Compare a device with the CPU on every model: losses, gradients, roll-outs and time
#[derive(clap::Args)]
pub struct CompareDevices {
    /// cuda, cuda:N or metal; or `plain`, which runs a GPU's operations on the CPU, or `reference`, the same in f64
    #[arg(long)]
    device: String,
    /// Training steps, and roll-out steps, that are timed
    #[arg(long, default_value_t = 200)]
    steps: usize,
}

/// What one backend computed from the same seed.
struct Trace {
    losses: Vec<f64>,
    /// By step and parameter.
    gradients: Vec<Vec<f64>>,
    file: ModelFile,
    step_seconds: f64,
}

fn difference(found: &[f64], expected: &[f64]) -> f64 {
    let error: f64 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    let relative = (error / expected.iter().map(|b| b * b).sum::<f64>().max(1e-20)).sqrt();
    if found.len() == expected.len() && !relative.is_nan() { relative } else { f64::INFINITY }
}

impl CompareDevices {
    fn train(&self, registry: &Registry, model: &str, data: &Split, backend: &Backend) -> Result<Trace> {
        let kind = registry.model(model)?;
        let (_, known) = kind.configure(&Overrides::new())?;
        let mut wanted = json!({ "steps": self.steps, "noise": 0.01, "transient": 5, "learning_rate": 1e-4, "soap_refresh": COMPARED_STEPS });
        if data.train.layout().grid.len() == 2 {
            (wanted["batch"], wanted["probes"]) = (2.into(), 16.into());
        }
        let overrides =
            wanted.as_object().into_iter().flatten().filter(|(name, _)| known.contains_key(*name));
        let (fit, _) =
            kind.configure(&overrides.map(|(name, value)| (name.clone(), value.clone())).collect())?;

        let (seen, times) = (Mutex::new((Vec::new(), Vec::new())), Mutex::new(Vec::new()));
        let values = |tensor: &Tensor| Backend::values(tensor).unwrap_or(vec![f64::NAN]);
        let watch = |loss: &Tensor, gradients: &[Option<Tensor>]| {
            times.lock().into_iter().for_each(|mut times| times.push(Instant::now()));
            if let Some(mut seen) = seen.lock().ok().filter(|seen| seen.0.len() < COMPARED_LOSSES) {
                seen.0.extend(values(loss));
                if seen.0.len() <= COMPARED_STEPS {
                    seen.1.extend(
                        gradients.iter().map(|gradient| gradient.as_ref().map_or(Vec::new(), values)),
                    );
                }
            }
        };
        let solver = registry.solver_of(&data.train)?;
        let jacobian = solver.as_ref().and_then(|solver| solver.jacobian());
        let fitted = fit.fit(
            data,
            &Context { backend: backend.clone(), watch: Some(&watch), jacobian, ..Context::quiet(Seed(0)) },
        )?;
        // Over the second half, which leaves out the set-up.
        let times = times.into_inner().unwrap_or_default();
        let step_seconds = match &times[times.len() / 2..] {
            later @ [first, .., last] => (*last - *first).as_secs_f64() / (later.len() - 1) as f64,
            _ => f64::NAN,
        };
        let (losses, gradients) = seen.into_inner().unwrap_or_default();
        Ok(Trace { losses, gradients, file: fitted.model.to_file()?, step_seconds })
    }

    /// Five steps from the end of each trajectory, and the time of a step in a longer roll-out.
    fn roll_out(
        &self,
        registry: &Registry,
        file: &ModelFile,
        data: &Trajectories,
        backend: &Backend,
    ) -> Result<(Vec<f64>, f64)> {
        let model = registry.load(file, &Overrides::new(), backend)?;
        let (frames, _) = forecast(&*model, data, 5, Start::Cold)?;
        let (mut states, start) = (model.lift(&data.endings(model.history())?)?, Instant::now());
        model.advance(&mut states, self.steps, None)?;
        Ok((frames.series().concat(), start.elapsed().as_secs_f64() / self.steps as f64))
    }

    pub fn run(self) -> anyhow::Result<()> {
        let device = match &*self.device {
            "plain" => Backend::plain(),
            "reference" => Backend::reference(),
            name => Backend::open(name)?,
        };
        let (registry, backends, mut faults) = (Registry::default(), [Backend::cpu(), device], 0);
        println!(
            "| System | Model | Loss | Gradient | Roll-out | Training step, CPU / {0} | Roll-out step, CPU / {0} |",
            self.device
        );
        println!("|{}", " --- |".repeat(7));
        for (system, count, frames) in [("lorenz63", 100, 50), ("lorenz96-40", 20, 50), ("kolmogorov", 4, 20)]
        {
            // On a CPU, the transformer's plain operations take minutes and gigabytes on the full grid.
            let is_coarse = backends[1].device().is_cpu() && system == "kolmogorov";
            let parameters = Overrides::from_iter(is_coarse.then(|| ("points".into(), 24.into())));
            let data = registry.system(system, &parameters)?.simulate(count, frames, Seed(0))?;
            let split = Split::new(&data, 0.1)?;
            for model in registry.model_names() {
                let cpu = match self.train(&registry, model, &split, &backends[0]) {
                    Err(Error::Unsuitable(_)) => continue,
                    trace => trace?,
                };
                // A model in closed form never touches the device.
                if cpu.losses.is_empty() {
                    continue;
                }
                let other = self.train(&registry, model, &split, &backends[1])?;
                let [on_cpu, on_other] =
                    backends.each_ref().map(|backend| self.roll_out(&registry, &cpu.file, &data, backend));
                let (on_cpu, on_other) = (on_cpu?, on_other?);
                let gradient = other
                    .gradients
                    .iter()
                    .zip(&cpu.gradients)
                    .map(|(a, b)| difference(a, b))
                    .fold(0.0, f64::max);
                let [loss, rollout] =
                    [difference(&other.losses, &cpu.losses), difference(&on_other.0, &on_cpu.0)];
                faults += [loss, gradient, rollout]
                    .into_iter()
                    .zip(LIMITS)
                    .filter(|(found, limit)| found > limit)
                    .count();
                let [training, rolling] = [[cpu.step_seconds, other.step_seconds], [on_cpu.1, on_other.1]]
                    .map(|pair| pair.map(crate::bench::time).join(" / "));
                println!(
                    "| {system} | {model} | {loss:.1e} | {gradient:.1e} | {rollout:.1e} | {training} | {rolling} |"
                );
            }
        }
        anyhow::ensure!(faults == 0, "{faults} relative differences exceed the limits {LIMITS:?}");
        Ok(())
    }
}
