//! What is particular to PFNN: its operators, and the transient.

use std::f64::consts::TAU;

use pfnn_results::Row;

use super::{System, around, table};
use crate::{
    chart::{Axis, Colours, Figure, Mark, Panel, Pen, Raster, Size, extent},
    frames::Frames,
    palette::TRUTH,
};

/// Rows in the map of an ensemble's density, and the width of its kernel in them.
const BINS: usize = 60;
const SMOOTHING: f64 = 1.5;

pub(super) fn figures(system: &System) -> Vec<Figure> {
    vec![eigenvalues(system), contraction(system), approach(system)]
}

/// How the operators of `row` are held to the unit circle; `None` if it is no PFNN.
fn constraint(system: &System, row: &Row) -> Option<&'static str> {
    let recorded = &system.results.run.settings["systems"][&row.system]["models"][&row.model];
    let is_off = |weight: &str| recorded["settings"][weight].as_f64() == Some(0.0);
    match recorded["model"].as_str().unwrap_or(&row.model) {
        "pfnn-plus" => Some("exact"),
        "pfnn" | "pfnn-stable" if is_off("consistency_weight") && is_off("contraction_weight") => {
            Some("no constraint")
        }
        "pfnn" | "pfnn-stable" if is_off("consistency_weight") => Some("only G_c penalised"),
        "pfnn" | "pfnn-stable" => Some("penalised"),
        "koopman" => Some("no constraint"),
        _ => None,
    }
}

fn eigenvalues(system: &System) -> Figure {
    const OPERATORS: [(&str, &str); 2] =
        [("eigenvalues_contraction", "G_c"), ("eigenvalues_invariant", "G_m")];
    // Rows that share their weights would repeat each other.
    let mut rows: Vec<_> =
        system.models.iter().filter_map(|&row| Some((row, constraint(system, row)?))).collect();
    rows.dedup_by_key(|(row, _)| row.curve(OPERATORS[1].0).cloned());
    let all = rows.iter().flat_map(|(row, _)| OPERATORS.map(|(curve, _)| table(row, curve).values)).flatten();
    let reach = 1.1 * extent(all.map(|part| part.abs())).1.clamp(1.0, 2.0);
    let [x, y] = ["real part", "imaginary part"].map(|label| Axis::linear(label, (-reach, reach)));
    let circle: Vec<_> = (0..=90).map(|step| (TAU * f64::from(step) / 90.0).sin_cos().into()).collect();
    let group = |&(row, constraint): &(&Row, &str)| {
        let panel = |(curve, name): (&str, &str)| {
            let values = Some(table(row, curve).pairs(0, 1)).filter(|values| !values.is_empty())?;
            let beyond = values.iter().filter(|[re, im]| re.abs().max(im.abs()) > reach).count();
            let marks = [Mark::Line(circle.clone(), Pen::GUIDE), Mark::Dots(values, system.pen(row), 4.0)];
            let panel =
                Panel::new(format!("{}: {name}, {constraint}", row.label()), Size::Medium, &x, &y, marks);
            Some(panel.shaped(1.0).flagged((beyond > 0).then(|| format!("{beyond} off the scale"))))
        };
        OPERATORS.into_iter().filter_map(panel).collect()
    };
    let has_koopman = rows.iter().any(|(row, _)| row.model == "koopman");
    let aside = if has_koopman { " koopman is the same network with one free operator." } else { "" };
    Figure::new(
        "eigenvalues",
        "eigenvalues of the operators",
        format!("Those of G_c should lie inside the unit circle, and those of G_m on it.{aside}"),
    )
    .groups(rows.iter().map(group))
}

/// The density of the members of an `ensemble`, whose rows begin with their time, relative to its peak then.
fn density_map(ensemble: Frames, sizes: &Axis, colours: &Colours) -> Mark {
    let column = |time: usize| {
        let places: Vec<_> =
            (1..ensemble.len).map(|member| sizes.share(ensemble.at(time, member)) * BINS as f64).collect();
        let kernel =
            |bin: usize, place: &f64| (-0.5 * ((bin as f64 + 0.5 - place) / SMOOTHING).powi(2)).exp();
        let density =
            |bin| places.iter().filter(|place| !place.is_nan()).map(|place| kernel(bin, place)).sum::<f64>();
        let densities: Vec<_> = (0..BINS).map(density).collect();
        // A column whose members have nearly all left the axis stays dark.
        let peak = extent(densities.iter().copied()).1.max(1.0);
        Vec::from_iter(densities.into_iter().map(|density| density / peak))
    };
    let columns: Vec<_> = (0..ensemble.count()).map(column).collect();
    colours.image(&[Raster { columns: columns.len(), rows: BINS, value: &|time, bin| columns[time][bin] }])
}

fn contraction(system: &System) -> Figure {
    let (colours, dt) =
        (Colours::sequential("density, over its peak at that time", (0.0, 1.0)), system.axes.dt());
    let group = |row: &&Row| {
        let [truth, found] = ["cold_ensemble_truth", "cold_ensemble"].map(|curve| table(row, curve));
        let largest = extent((1..truth.len).flat_map(|member| truth.column(member))).1;
        let y = Axis::linear("distance from mean (deviations)", (0.0, 1.2 * largest));
        // The columns are evenly spread from the first time to the last.
        let decades = extent(truth.column(0)).1.log10();
        let x = Axis::logarithmic(
            system.axes.time_label("time since the start"),
            truth.column(0).map(|step| step * dt),
            12.0,
        );
        let relaxation = row.seeds.first().map_or(f64::NAN, |seed| seed.get("relaxation_steps")) * dt;
        let panel = |(name, ensemble): (String, Frames)| {
            let rule = (0.0..=1.0)
                .contains(&x.share(relaxation))
                .then(|| Mark::Rule(relaxation, "relaxation time".into()));
            let lost = (1..ensemble.len).filter(|&member| ensemble.column(member).any(f64::is_nan)).count();
            Panel::new(
                name,
                Size::Medium,
                &x,
                &y,
                std::iter::once(density_map(ensemble, &y, &colours)).chain(rule),
            )
            .flagged((lost > 0).then(|| format!("{lost} of {} diverged", ensemble.len - 1)))
        };
        let both = [("truth".into(), truth), (row.label(), found)];
        both.into_iter().filter(|_| decades >= 1.0 && found.count() > 0).map(panel).collect()
    };
    Figure::new(
        "contraction",
        "an ensemble comes onto the attractor",
        "From the initial states of the test trajectories. The model steps by G_c until its relaxation time, and by G_m after it.",
    )
    .groups(system.models.iter().map(group))
    .scale(&colours)
}

fn approach(system: &System) -> Figure {
    let has_curve = |row: &&Row| row.curve("approach").is_some();
    let rows: Vec<_> =
        system.truth.into_iter().chain(system.models.iter().copied()).filter(has_curve).collect();
    let curve = |row: &Row| {
        Vec::from_iter(
            table(row, "approach")
                .pairs(0, 1)
                .into_iter()
                .map(|[step, size]| [step * system.axes.dt(), size]),
        )
    };
    let all = || rows.iter().flat_map(|row| curve(row));
    let x = Axis::linear(
        system.axes.time_label("time since the start"),
        (0.0, extent(all().map(|point| point[0])).1),
    );
    let y =
        Axis::logarithmic("distance to attractor (deviations)", all().map(|point| point[1].min(30.0)), 6.0)
            .padded();
    let lines = rows.iter().map(|row| Mark::Line(curve(row), system.pen(row)));
    let distances =
        (!rows.is_empty()).then(|| Panel::new("Median over the orbits", Size::Large, &x, &y, lines));

    let (truth, last) = (system.true_table("approach_orbit"), system.axes.outputs().saturating_sub(1).min(2));
    let [x, y] = [0, last].map(|index| {
        let others = rows.iter().flat_map(|row| table(row, "approach_orbit").column(index));
        Axis::linear(system.axes.variable(index), around(truth.column(index), others, 0.5)).padded()
    });
    let orbit = |row: &&Row| {
        let found = table(row, "approach_orbit");
        let marks = [
            Mark::Line(truth.pairs(0, last), TRUTH),
            Mark::Line(found.pairs(0, last), system.pen(row).solid()),
        ];
        Panel::new(row.label(), Size::Medium, &x, &y, marks)
            .shaped(0.85)
            .flagged((found.count() < truth.count()).then_some("diverged"))
    };
    Figure::new(
        "approach",
        "the approach to the attractor from outside",
        "The distance to the nearest settled frame, which levels off at their spacing; and the first orbit.",
    )
    .panels(distances)
    .panels(rows.iter().filter(|row| !row.is_reference()).map(orbit))
    .legend(rows.iter().map(|row| (row.label(), system.pen(row))))
}
