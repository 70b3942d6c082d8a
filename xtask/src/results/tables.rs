use pfnn_results::{Published, REFERENCES, Results, Row, Status, Table, Verdict, significant};

fn systems(results: &Results) -> impl Iterator<Item = &str> {
    results.by_system().map(|rows| &*rows[0].system)
}

fn heading(corner: &str, results: &Results) -> Table {
    Table::new(std::iter::once(corner).chain(systems(results)))
}

/// Adds a line with `cell` of the row of `model` on each system.
fn add_line(
    table: &mut Table,
    label: &str,
    (results, model): (&Results, &str),
    cell: impl Fn(&Row) -> String,
) {
    let of_row = |row: &Row| if row.status == Status::Done { cell(row) } else { row.status.to_string() };
    table.push(label, systems(results).map(|system| results.row(system, model).map_or("-".into(), of_row)));
}

/// The row with the lowest `metric`; one without a number is never it.
pub fn lowest<'a>(rows: impl Iterator<Item = &'a Row>, metric: &str) -> Option<&'a Row> {
    rows.filter(|row| row.metric(metric).mean.is_finite())
        .min_by(|a, b| a.metric(metric).mean.total_cmp(&b.metric(metric).mean))
}

/// Models by systems, with the `metrics` together in each cell.
fn models_by_systems(
    results: &Results,
    metrics: &[&str],
    skipped: &[&str],
    entry: fn(&Row, &str) -> String,
) -> Table {
    let names: Vec<_> = metrics.iter().map(|name| format!("`{name}`")).collect();
    let mut table = heading(&names.join(" / "), results);
    for model in
        results.by_system().take(1).flatten().map(|row| &*row.model).filter(|model| !skipped.contains(model))
    {
        let label =
            results.by_system().flatten().find(|row| row.model == model).map_or(model.into(), Row::label);
        add_line(&mut table, &label, (results, model), |row| {
            let entries = metrics.iter().map(|name| entry(row, name));
            entries.filter(|entry| entry != "-").collect::<Vec<_>>().join(" / ")
        });
    }
    table
}

/// A study's rows.
pub fn by_row(results: &Results, metrics: &[&str]) -> String {
    models_by_systems(results, metrics, &REFERENCES, Row::entry).to_string()
}

/// For each model, the row with the lowest error among those whose roll-outs stayed bounded best.
pub fn search(results: &Results) -> String {
    let mut table = heading("`nrmse_10`: centre → best", results);
    let centres = results.by_system().take(1).flatten().map(|row| &*row.model);
    for model in centres.filter(|model| !model.contains('-') && !REFERENCES.contains(model)) {
        add_line(&mut table, model, (results, model), |centre| {
            let tried = || {
                results
                    .rows
                    .iter()
                    .filter(|row| row.system == centre.system && row.model.split('-').next() == Some(model))
            };
            let bounded = |row: &Row| row.metric("bounded_fraction").mean;
            let most = tried().map(bounded).fold(0.0, f64::max);
            let best = lowest(tried().filter(|row| bounded(row) == most), "nrmse_10").unwrap_or(centre);
            let entry = |row: &Row| row.entry("nrmse_10") + if bounded(row) < 1.0 { "†" } else { "" };
            best.model
                .split_once('-')
                .map_or(entry(centre), |(_, change)| format!("{} → {} {change}", entry(centre), entry(best)))
        });
    }
    format!("{table}\n† Not all roll-outs stayed bounded.")
}

/// The `metrics` of `pfnn-plus`.
pub fn by_metric(results: &Results, metrics: &[&str]) -> String {
    let mut table = heading("", results);
    for name in metrics {
        add_line(&mut table, &format!("`{name}`"), (results, "pfnn-plus"), |row| row.entry(name));
    }
    table.to_string()
}

pub fn seeds(results: &Results) -> String {
    let mut table = heading("", results);
    for (name, reference) in [
        ("nrmse_10", None),
        ("cold_nrmse_10", Some("persistence")),
        ("valid_time", None),
        ("kld", Some("truth")),
        ("tke_error", Some("truth")),
        ("lyapunov_max", Some("truth")),
        ("kaplan_yorke", Some("truth")),
        ("bounded_fraction", None),
        ("guard_rate", None),
        ("train_cpu_seconds", None),
    ] {
        let label = reference.map_or(format!("`{name}`"), |reference| format!("`{name}` ({reference})"));
        add_line(&mut table, &label, (results, "pfnn-plus"), |row| {
            let beside = reference
                .and_then(|model| results.row(&row.system, model))
                .filter(|row| !row.metric(name).mean.is_nan());
            row.entry(name) + &beside.map_or(String::new(), |row| format!(" ({})", row.entry(name)))
        });
    }
    table.to_string()
}

pub fn headline(results: &Results) -> String {
    let mut table = heading("Error over 10 steps, % of range", results);
    for model in ["pfnn-plus", "pfnn", "pfnn-stable"] {
        add_line(&mut table, &format!("`{model}`"), (results, model), |row| {
            row.entry_and_published("nrmse_10")
        });
    }
    let best = |rows: &[Row]| {
        let baselines = rows
            .iter()
            .filter(|row| !row.model.starts_with("pfnn") && !row.is_reference() && !row.knows_equations());
        lowest(baselines, "nrmse_10")
            .map_or("-".into(), |row| format!("{} `{}`", row.entry("nrmse_10"), row.model))
    };
    table.push("Best baseline", results.by_system().map(best));
    add_line(&mut table, "Persistence", (results, "persistence"), |row| row.entry("nrmse_10"));
    table.to_string()
}

pub fn matrix(results: &Results) -> String {
    let tables: [(&[&str], &[&str]); 6] = [
        (&["nrmse_10"], &["truth"]),
        (&["valid_time"], &["truth"]),
        (&["kld", "tke_error"], &REFERENCES[..2]),
        (&["bounded_fraction", "deviation_ratio", "lyapunov_max"], &REFERENCES[..2]),
        (&["parameters", "train_cpu_seconds"], &REFERENCES),
        (&["step_microseconds"], &REFERENCES),
    ];
    let tables = tables.map(|(metrics, skipped)| {
        models_by_systems(results, metrics, skipped, Row::entry_and_published).to_string()
    });
    format!("{}\n\\{}\n\n{}", tables.join("\n"), Results::KNOWS_EQUATIONS, Published::CAVEAT)
}

/// Which checks of the verdict each model fails.
pub fn verdicts(results: &Results) -> String {
    let mut table = heading("Wrong in", results);
    for model in results.by_system().take(1).flatten().filter(|row| !row.is_reference()) {
        add_line(&mut table, &model.label(), (results, &model.model), |row| {
            let rows = results.by_system().find(|rows| rows[0].system == row.system).unwrap_or_default();
            let verdict = Verdict::of(row, rows);
            let checks =
                ["size", "distribution", "spectrum", "exponent"].into_iter().zip(verdict.long_term());
            match Vec::from_iter(
                checks.filter(|(_, check)| check.passed == Some(false)).map(|(name, _)| name),
            )[..]
            {
                [] if verdict.is_sound().is_none() => "not judged".into(),
                [] => "**nothing**".into(),
                [_, _, _, _] => "all".into(),
                ref failed => failed.join(", "),
            }
        });
    }
    table.to_string()
}

/// The cells that are not done, and those that beat our model.
pub fn notes(results: &Results) -> String {
    let of_system = |rows: &[Row]| {
        let notes = Results::notes(rows).join(" ");
        if notes.is_empty() { notes } else { format!("- **{}.** {notes}\n", rows[0].system) }
    };
    results.by_system().map(of_system).collect()
}

/// The distances of the eigenvalues of G_m from the real number `from`, in ascending order.
pub fn distances(row: &Row, from: f64) -> Vec<f64> {
    let curve = row.seeds.first().and_then(|scores| scores.curves.get("eigenvalues_invariant"));
    let pairs = curve.iter().flat_map(|curve| curve.values.chunks_exact(2));
    let mut distances: Vec<_> = pairs.map(|pair| (pair[0] - from).hypot(pair[1])).collect();
    distances.sort_by(f64::total_cmp);
    distances
}

pub fn ablation(results: &Results) -> String {
    const METRICS: [&str; 5] = ["nrmse_10", "nrmse_100", "cold_nrmse_10", "kld", "bounded_fraction"];
    let names = METRICS.map(|name| format!("`{name}`"));
    let mut table = Table::new(
        ["Row"]
            .into_iter()
            .chain(names.iter().map(String::as_str))
            .chain(["Sizes of G_m's eigenvalues: least, median, most"]),
    );
    for row in results.rows.iter().filter(|row| !REFERENCES[1..].contains(&&*row.model)) {
        let moduli = distances(row, 0.0);
        let places = [0, moduli.len() / 2, moduli.len().wrapping_sub(1)];
        let sizes: Vec<_> =
            places.iter().filter_map(|&place| moduli.get(place)).map(|&size| significant(size, 3)).collect();
        table.push(
            format!("`{}`", row.model),
            METRICS.iter().map(|name| row.entry_and_published(name)).chain([sizes.join(", ")]),
        );
    }
    table.to_string()
}
