//! Comparing models, diagnosing a record and sweeping a parameter.

use pfnn::{
    Cancel, Comparing, Overrides, ParameterSweep, Progress, Registry, Seed, Sweeping, Swept, Verdict,
    learn::Event,
    nn::Backend,
    results::{Results, Subject},
    workflow::{DiagnosisRun, OWN_DATA, Trained},
};
use pfnn_report::{DiagnosisReport, Figure, Report};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    calls::{Call, as_steps, request, with_keywords},
    data::Source,
    model::{Model, Surroundings},
};

/// What Python shows of the `results` of one model, or of several with the best first.
pub fn scores(results: &Results) -> Value {
    let verdict = Verdict::of(&results.rows[0], &results.rows);
    let rows = results.rows.iter().filter_map(|row| Some((&row.model, &row.seeds.first()?.metrics)));
    json!({
        "rows": Vec::from_iter(rows),
        "has_skill": verdict.forecast.passed,
        "is_sound": verdict.is_sound(),
        "text": results.to_text_with_verdict(),
        "html": Report::new(results).to_html(),
    })
}

#[derive(Deserialize)]
struct Comparison {
    models: Vec<String>,
    settings: Overrides,
    held_out: f64,
    scored_steps: usize,
    #[serde(flatten)]
    surroundings: Surroundings,
}

/// The findings, and each model by its name.
#[pyfunction]
pub fn compare(
    source: Source,
    json: &str,
    listener: &Bound<PyAny>,
) -> PyResult<(String, Vec<(String, Model)>)> {
    let Comparison { models, settings, held_out, scored_steps, surroundings } = request(json)?;
    let comparing = Comparing { models, settings, held_out, horizon: scored_steps };
    let cancel = &Cancel::default();
    Call { listener, cancel }.long(|hear| {
        let registry = &Registry::default();
        let dataset = source.to_learn_from(false, hear)?;
        dataset.warn_if_sampled(hear);
        let (data, arrangement) = (&dataset.loaded.data, &dataset.loaded.arrangement);
        let news = |model: &str, event| match event {
            Event::Fit(Progress::Warning(warning)) => hear(Progress::Warning(format!("{model}: {warning}"))),
            Event::Fit(progress) => hear(progress),
            Event::Finished(note) => hear(Progress::Note(format!("{model}: {note}"))),
            _ => {}
        };
        let mut models = Vec::new();
        let mut keep = |name: &str, trained: &mut Trained| {
            trained.remember_source(arrangement);
            let copy = Trained::restore(trained.file.clone(), registry, &Overrides::new(), &Backend::cpu())?;
            models.push((name.to_string(), Model(copy)));
            Ok(())
        };
        let mut comparison =
            comparing.run(registry, data, &surroundings.context(cancel, hear)?, &news, &mut keep)?;
        comparison.results.subjects.insert(OWN_DATA.into(), Subject::of(data, arrangement));
        comparison.results.run.advice = with_keywords(&comparison.advice);
        let mut findings = scores(&comparison.results);
        findings["text"] = json!(with_keywords(&comparison.to_string()));
        findings["best"] = json!(comparison.best);
        Ok((findings.to_string(), models))
    })
}

#[derive(Deserialize)]
struct Diagnosis {
    keep_outliers: bool,
    #[serde(flatten)]
    surroundings: Surroundings,
}

#[pyfunction]
pub fn diagnose(source: Source, json: &str, listener: &Bound<PyAny>) -> PyResult<String> {
    let Diagnosis { keep_outliers, surroundings } = request(json)?;
    let mut run = DiagnosisRun::default();
    run.keeps_outliers = keep_outliers;
    let cancel = &Cancel::default();
    Call { listener, cancel }.long(|hear| {
        let dataset = source.to_learn_from(true, hear)?;
        let context = surroundings.context(cancel, hear)?;
        let diagnosis =
            run.run(&Registry::default(), &dataset, &context, &|stage| hear(Progress::Note(stage.into())))?;
        let subject = Subject::of(&dataset.loaded.data, &dataset.loaded.arrangement);
        let mut findings = json!(diagnosis);
        findings["text"] = json!(diagnosis.to_text(subject.time_unit.as_deref()));
        findings["html"] = json!(DiagnosisReport::new(&diagnosis, "the record", &subject).to_html());
        Ok(findings.to_string())
    })
}

#[derive(Deserialize)]
pub struct SweepRequest {
    over: String,
    start: f64,
    stop: f64,
    points: usize,
    show: Option<String>,
    steps: Option<usize>,
    orbits: Option<usize>,
    seed: u64,
    hold: Vec<(String, f64)>,
    pub settings: Overrides,
}

impl SweepRequest {
    pub fn sweep(&self) -> ParameterSweep {
        let mut sweeping = Sweeping::new(self.start, self.stop, self.points);
        sweeping.steps = self.steps;
        sweeping.orbits = self.orbits;
        sweeping.seed = Seed(self.seed);
        let mut sweep = ParameterSweep::new(&self.over, sweeping);
        sweep.held.clone_from(&self.hold);
        sweep.shown.clone_from(&self.show);
        sweep
    }

    pub fn findings(&self, Swept { sweep, subject, training_range, .. }: &Swept) -> String {
        let mut findings = json!(sweep);
        findings["training_range"] = json!(training_range);
        findings["svg"] = json!(Figure::of_sweep(sweep, &self.over, subject, *training_range).to_svg());
        findings.to_string()
    }
}

#[pyfunction]
pub fn sweep_system(system: &str, json: &str, listener: &Bound<PyAny>) -> PyResult<String> {
    let asked: SweepRequest = request(json)?;
    let cancel = &Cancel::default();
    Call { listener, cancel }.long(|hear| {
        let swept = asked.sweep().of_system(
            &Registry::default(),
            system,
            &asked.settings,
            cancel,
            &as_steps(hear),
        )?;
        Ok(asked.findings(&swept))
    })
}
