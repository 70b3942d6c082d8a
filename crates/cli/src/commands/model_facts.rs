//! What `inspect` and `train` say of a model.

use pfnn_equations::{Equation, Form, Law, Term};
use pfnn_nn::ModelFile;
use pfnn_results::{Table, significant};
use pfnn_workflow::Trained;
use serde_json::{Map, Value, json};

/// How far a model's forecasts reach, in words; nothing if that was not measured.
pub fn horizon(file: &ModelFile) -> String {
    let Some(calibration) = &file.calibration else { return String::new() };
    let steps = calibration.horizon;
    let bound = if steps == calibration.lead { "at least " } else { "" };
    let time = |dt: f64| {
        let unit = file.time_unit.as_deref().unwrap_or("units of time");
        format!("{} {unit} ({steps} steps)", significant(dt * steps as f64, 3))
    };
    let span = file.data_info().dt.map_or(format!("{steps} steps"), time);
    format!("horizon: {bound}{span}, for which forecasts beat the mean on validation data")
}

/// Some `entries` with commas between them, of which only the first few are shown.
fn listed(entries: impl ExactSizeIterator<Item = String>) -> String {
    const MOST_NAMED: usize = 8;
    let more = (entries.len() > MOST_NAMED).then(|| "…".into());
    Vec::from_iter(entries.take(MOST_NAMED).chain(more)).join(", ")
}

/// The deviations of the two kinds of noise, in words.
pub fn noise_levels(layout: &pfnn_core::Layout, measurement: &[f64], system: &[f64]) -> String {
    let (names, _) = layout.outputs_and_inputs();
    let levels = |noise: &[f64]| {
        listed(names.iter().zip(noise).map(|(name, &noise)| format!("{name} {}", significant(noise, 3))))
    };
    format!(
        "measurement noise: {}\nsystem noise, with the model's error: {}",
        levels(measurement),
        levels(system)
    )
}

/// The lines of a law that was found, its noise, and its horizon: those that the model has.
pub fn findings(trained: &Trained) -> String {
    let law = trained.found_law().map(|law| law.to_string());
    let noise =
        trained.file.filter.as_ref().map(|filter| {
            noise_levels(trained.model.layout(), &filter.measurement_noise, &filter.system_noise)
        });
    Vec::from_iter(law.into_iter().chain(noise).chain([horizon(&trained.file)])).join("\n")
}

/// For each variable, a `figure` of each of its terms.
fn by_term(law: &Law, figure: fn(&Term) -> f64) -> Value {
    let terms = |equation: &Equation| {
        Map::from_iter(equation.terms.iter().map(|term| (term.formula.clone(), figure(term).into())))
    };
    Map::from_iter(law.equations.iter().map(|equation| (equation.variable.clone(), terms(equation).into())))
        .into()
}

/// The coefficients of a law that was found, by variable and term; otherwise `null`.
pub fn equations(trained: &Trained) -> Value {
    let found = trained.found_law();
    found.map_or(Value::Null, |law| by_term(&law, |term| term.coefficient))
}

fn law_in_detail(law: &Law, file: &ModelFile) -> String {
    if let Some(doubt) = &law.doubt {
        return format!(
            "No sparse law fits: {doubt}. The model is an approximation with {} terms.",
            law.term_count()
        );
    }
    let mut table = Table::new(["Equation", "Term", "Coefficient", "Standard error"]);
    for equation in &law.equations {
        for Term { formula, coefficient, standard_error, .. } in &equation.terms {
            let cells = [formula.clone(), significant(*coefficient, 6), significant(*standard_error, 2)];
            table.push(law.left_side(equation), cells);
        }
    }
    let mut text = table.to_string();
    if law.form != Form::Map {
        text += &match (file.info.dt, &file.time_unit) {
            (None, _) => "\nThe unit of time is one frame, since the data had no dt.".into(),
            (_, Some(unit)) => format!("\nThe time is in {unit}."),
            _ => String::new(),
        };
    }
    if law.form == Form::Pde {
        text += &format!("\nThe line has the length {}.", significant(law.length, 6));
    }
    text + &format!("\nThe law leaves {} of a standard deviation unexplained.", significant(law.residual, 2))
}

/// All that is known of a model, in words and as JSON.
pub fn describe(trained: &Trained) -> (String, Value) {
    let (file, info) = (&trained.file, trained.model.info());
    let (outputs, inputs) = info.layout.outputs_and_inputs();
    let units = file.metadata.get("units");
    let with_unit = |name: &String| match units.and_then(|units| units.get(name)?.as_str()) {
        Some(unit) => format!("{name} [{unit}]").escape_debug().to_string(),
        None => name.escape_debug().to_string(),
    };
    let given = file.settings.iter().filter(|(_, value)| !value.is_null());
    let time_unit = file.time_unit.as_ref().map_or(String::new(), |unit| format!(" {unit}"));
    let facts = [
        ("model", file.model.clone()),
        ("parameters", trained.model.parameter_count().to_string()),
        ("state shape", format!("{:?}", info.layout.shape())),
        ("variables", listed(outputs.iter().map(with_unit))),
        ("inputs", listed(inputs.iter().map(with_unit))),
        ("dt", info.dt.map_or("unknown".into(), |dt| format!("{dt}{time_unit}"))),
        ("frames needed", trained.model.history().to_string()),
        ("system", info.provenance.as_ref().map_or(String::new(), |origin| origin.system.clone())),
        ("settings", Vec::from_iter(given.map(|(name, value)| format!("{name} = {value}"))).join(", ")),
    ];
    let known = facts.iter().filter(|(_, fact)| !fact.is_empty());
    let mut text = String::from_iter(known.map(|(name, fact)| format!("{name:16} {fact}\n")));
    text += &format!("\n{}\n", findings(trained));
    let law = trained.law();
    text.extend(law.iter().map(|law| format!("\n{}", law_in_detail(law, file))));

    let found = law.as_ref().filter(|law| law.doubt.is_none());
    let filter = file.filter.as_ref();
    let object = json!({
        "model": file.model,
        "parameters": trained.model.parameter_count(),
        "state_shape": info.layout.shape(),
        "variables": info.layout.variables,
        "inputs": inputs,
        "units": units,
        "dt": info.dt,
        "time_unit": file.time_unit,
        "history": trained.model.history(),
        "spacing": file.spacing(),
        "settings": file.settings,
        "calibration": file.calibration,
        "measurement_noise": filter.map(|filter| &filter.measurement_noise),
        "system_noise": filter.map(|filter| &filter.system_noise),
        "form": law.as_ref().map(|law| law.form),
        "equations": equations(trained),
        "standard_errors": found.map(|law| by_term(law, |term| term.standard_error)),
        "doubt": law.as_ref().map(|law| &law.doubt),
    });
    (text, object)
}
