//! Reports and plots, as the commands write them.

mod common;

use common::Session;
use pfnn_io::hdf5::Group;

const SMALL: &str =
    "reproduce --profile smoke --systems lorenz63,lorenz96-9 --models pfnn-plus,pfnn,dmd --seeds 2";

/// The source and the text of each cell of the page's tables, and whether it is marked as the best.
fn cells(page: &str) -> Vec<(Vec<&str>, &str, bool)> {
    let cell = |rest| {
        let (tag, text) = str::split_once(rest, '>')?;
        let source = tag.split_once("data-source=\"")?.1.split('"').next()?;
        Some((source.split('/').collect(), text.split('<').next()?, tag.contains("best")))
    };
    page.split("<td").skip(1).filter_map(cell).collect()
}

#[test]
fn the_numbers_of_the_page_and_the_csv_are_those_of_the_results_file() {
    let session = Session::new();
    session.json(&format!("{SMALL} --out run"));
    let (page, file) =
        (session.text("run/report.html"), Group::read(&session.path("run/results.h5")).unwrap());
    let stored = |system: &str, model: &str, metric: &str| {
        file.groups[system].groups[model].groups["metrics"]
            .datasets
            .get(metric)
            .map(|data| &data.array.values)
    };
    let mean = |system, model, metric| stored(system, model, metric).map(|seeds| 0.5 * (seeds[0] + seeds[1]));
    let cells = cells(&page);
    assert!(cells.len() > 150);
    for (source, text, is_best) in cells {
        let Some(expected) = mean(source[0], source[1], source[2]) else {
            assert_eq!(text, "-");
            continue;
        };
        let shown: f64 = text.split(' ').next().unwrap().parse().unwrap();
        // Three digits, or two beside an exponent.
        let tolerance = if text.contains('e') { 0.05 } else { 0.005 };
        let agrees = (shown - expected).abs() <= tolerance * expected.abs()
            || format!("{shown}") == format!("{expected}");
        assert!(agrees, "{source:?}: {text} for {expected}");
        if source[2] == "nrmse_10" {
            let all =
                file.groups[source[0]].groups.keys().filter_map(|model| mean(source[0], model, "nrmse_10"));
            assert_eq!(is_best, expected == all.fold(f64::INFINITY, f64::min), "{source:?}");
        }
    }
    let table = session.text("run/tables/all-metrics.csv");
    for line in table.lines().skip(1).map(|line| Vec::from_iter(line.split(','))) {
        let expected = stored(line[0], line[1], line[3]).unwrap()[line[2].parse::<usize>().unwrap() - 1];
        assert_eq!(line[4].parse::<f64>().unwrap().to_string(), expected.to_string());
    }
    assert!(table.lines().count() > 500 && page.contains("[0.49]") && page.contains("--seeds 2"));

    // The results alone give the same page, and every link leads to a file.
    std::fs::copy(session.path("run/results.h5"), session.path("moved.h5")).unwrap();
    session.json("report moved.h5 --out again");
    assert!(session.text("again/report.html") == page);
    let links = page.split("<a href=\"").skip(1).filter_map(|rest| rest.split('"').next());
    assert!(
        links.filter(|link| !link.starts_with('#')).all(|link| session.path("again").join(link).is_file())
    );
}

#[test]
fn an_unfinished_run_has_a_report_and_a_later_one_leaves_no_stale_figure() {
    let session = Session::new();
    session.json(&format!("{SMALL} --out run --shard 2/4"));
    let (status, _, errors) = session.run(&format!("{SMALL} --out run --merge"));
    assert!(status == 1 && errors.contains("are pending"), "{errors}");
    let page = session.text("run/report.html");
    assert!(page.contains("This run is not finished") && page.contains("lorenz63-error"));

    std::fs::write(session.path("run/figures/mine.svg"), "").unwrap();
    session.json("reproduce --profile smoke --systems lorenz96-9 --models dmd --out run");
    let exists = |name: &str| session.path("run/figures").join(name).exists();
    assert!(exists("mine.svg") && exists("lorenz96-9-error.svg") && !exists("lorenz63-error.svg"));
}

#[test]
fn a_variable_named_like_markup_stays_text() {
    let session = Session::new();
    let rows = (0..600).map(|step| format!("{},{}\n", (0.3 * step as f64).sin(), (0.3 * step as f64).cos()));
    let heading = "<script>alert(1)</script>,</text><img src=x onerror=alert(2)>&\n".to_string();
    std::fs::write(session.path("data.csv"), String::from_iter(std::iter::once(heading).chain(rows)))
        .unwrap();
    session.json("compare data.csv --models dmd,nvar --out compared");
    session.json("evaluate compared/dmd.safetensors data.csv --out scored");
    session.json("inspect data.csv --plot data.svg");
    session.json(
        "forecast compared/dmd.safetensors data.csv --steps 9 --members 20 --out next.csv --plot next.svg",
    );
    for name in [
        "compared/report.html",
        "scored/report.html",
        "scored/figures/data-series.svg",
        "data.svg",
        "next.svg",
    ] {
        let text = session.text(name);
        assert!(
            text.contains("&lt;script&gt;") && !text.contains("<script") && !text.contains("<img"),
            "{name}"
        );
    }
    // A PNG is drawn from the SVG, so this also shows that to be well formed.
    session.json("inspect data.csv --plot data.png");
    assert!(std::fs::read(session.path("data.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn fields_have_plots_and_a_wrong_plot_is_refused_before_the_work() {
    let session = Session::new();
    for (name, system) in [("line", "lorenz96-12"), ("plane", "kolmogorov --set points=16")] {
        session.json(&format!(
            "simulate {system} --trajectories 2 --steps 60 --out {name}.h5 --plot {name}.svg"
        ));
        session.json(&format!("train {name}.h5 --model dmd --out {name}.model"));
        session.json(&format!(
            "forecast {name}.model {name}.h5 --steps 5 --out {name}.npy --plot {name}-next.svg"
        ));
        assert!(
            [".svg", "-next.svg"]
                .iter()
                .all(|end| session.text(&format!("{name}{end}")).contains("data:image/png"))
        );
    }
    let (status, _, errors) = session.run("simulate lorenz63 --out new.h5 --plot new.pdf");
    assert!(status == 2 && errors.contains(".svg or .png") && !session.path("new.h5").exists(), "{errors}");
    assert!(session.run("report line.h5").2.contains("not a results file"));
}
