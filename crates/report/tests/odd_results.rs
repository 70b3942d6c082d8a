//! Any results can be drawn, however odd.

use pfnn_core::{Axis, Layout, Random, Seed};
use pfnn_io::Array;
use pfnn_report::Report;
use pfnn_results::{Results, Row, Scores, Subject};

const CURVES: &str = "error_by_lead sample_forecast loss tke mean_field energy_spectrum power_spectrum autocorrelation \
    component_density_1 component_samples lyapunov_spectrum eigenvalues_invariant cold_ensemble cold_ensemble_truth approach \
    approach_orbit ks_by_time target_density map samples loss_series loss_autocorrelation";
const METRICS: &str =
    "nrmse_10 rmse_std kld bounded_fraction lyapunov_max relaxation_steps beta corruption converged";

fn odd_scores(random: &mut Random) -> Scores {
    let mut scores = Scores::default();
    let value = |random: &mut Random| {
        [0.0, 1.0, 30.0, -1e300, 1e-300, f64::NAN, f64::INFINITY, random.normal()][random.below(8)]
    };
    for name in CURVES.split_whitespace() {
        let shape = Vec::from_iter((0..random.below(4)).map(|_| random.below(6)));
        let values = (0..shape.iter().product()).map(|_| value(random)).collect();
        scores.draw(name, Array { shape, values });
    }
    METRICS.split(' ').for_each(|name| scores.set(name, value(random)));
    scores
}

#[test]
fn no_results_make_it_panic_or_put_a_nan_in_a_drawing() {
    let (mut random, mut figures) = (Seed(0).random(), 0);
    for _ in 0..300 {
        let names = &["pfnn", "gamma-1", "gamma-2", "persistence", "truth"][..1 + random.below(5)];
        let mut results = Results::new(
            names.iter().map(|name| Row::done("system", name, odd_scores(&mut random))).collect(),
        );
        let grid = (0..random.below(3)).map(|_| Axis::new(random.below(4), true)).collect();
        let subject =
            Subject::new(&Layout::unnamed(grid, random.below(12)), [None, Some(0.1)][random.below(2)]);
        results.subjects.insert("system".into(), subject);
        results.run.settings["study"] = "odd".into();
        let report = Report::new(&results);
        assert!(report.to_html().ends_with("</html>"));
        for svg in report.figures().map(|figure| figure.to_svg()) {
            let mut attributes =
                svg.split('"').skip(1).step_by(2).filter(|value| !value.starts_with("data:"));
            assert_eq!(attributes.find(|value| value.contains("NaN") || value.contains("inf")), None);
            figures += 1;
        }
    }
    assert!(figures > 1000);
}

#[test]
fn names_stay_text_in_every_table() {
    let folder = tempfile::tempdir().unwrap();
    let mut scores = Scores::default();
    scores.set("nrmse_10", -0.5);
    Report::new(&Results::new(vec![Row::done("../up", "=SUM(A1)|<b>\\input{x}", scores)]))
        .write(folder.path())
        .unwrap();
    let table = |extension: &str| {
        std::fs::read_to_string(folder.path().join(format!("tables/---up.{extension}"))).unwrap()
    };
    assert!(table("csv").ends_with("\n'=SUM(A1)|<b>\\input{x},-0.5\n"));
    assert!(table("md").contains(r"=SUM(A1)\|\<b\>\\input{x}"));
    assert!(table("tex").contains(r"{=SUM(A1)$|$$<$b$>$\textbackslash{}input\{x\}} & $-$0.500 \\"));
}
