//! `transport`, `stability`, and training with Jacobians.

mod common;

use common::Session;
use pfnn_core::{Layout, Trajectories};
use pfnn_io::{Arrangement, read_array};
use pfnn_stats::Spread;

fn column(session: &Session, name: &str, index: usize) -> Spread {
    let table = read_array(&session.path(name)).unwrap();
    Spread::of(table.values[index..].iter().step_by(table.shape[1]).copied())
}

#[test]
fn transport_samples_every_kind_of_target() {
    let session = Session::new();
    let table = |value: fn(f64) -> f64| {
        String::from_iter(
            (-60..=80).map(|step| f64::from(step) / 20.0).map(|x| format!("{x},{}\n", value(x))),
        )
    };
    std::fs::write(session.path("score.csv"), table(|x| -4.0 * (x - 1.0))).unwrap();
    std::fs::write(session.path("log.csv"), "x,log\n".to_string() + &table(|x| -2.0 * (x - 1.0).powi(2)))
        .unwrap();
    let swap = |line: &str| Vec::from_iter(line.split(',').rev()).join(",") + "\n";
    let swapped = "x,score\n".to_string() + &session.text("score.csv");
    std::fs::write(session.path("swapped.csv"), String::from_iter(swapped.lines().map(swap))).unwrap();
    for source in [
        "gaussian",
        "--weights 1 --means 1 --deviations 0.5",
        "--scores score.csv",
        "--scores swapped.csv",
        "--log-density log.csv",
    ] {
        session.json(&format!("transport {source} --out found --force"));
        let (samples, map) = (column(&session, "found/samples.csv", 0), column(&session, "found/map.csv", 1));
        assert!((samples.mean - 1.0).abs() < 0.02 && (samples.deviation - 0.5).abs() < 0.02, "{source}");
        assert!((map.mean - 1.0).abs() < 1e-3, "{source}");
    }

    session.json("simulate lorenz63 --trajectories 20 --out lorenz.h5");
    let found = session.json("transport lorenz.h5 --observables z --out z");
    let z = column(&session, "z/samples.csv", 0);
    assert!(
        found["accuracy"]["sample_ks"].as_f64().unwrap() < 0.02
            && session.text("z/samples.csv").starts_with("z\n")
    );
    assert!((z.mean - 23.55).abs() < 0.4 && (z.deviation - 8.6).abs() < 0.4);

    for (line, status, cause) in [
        ("mixture-4 --method forward", 1, "not converged"),
        ("lorenz.h5", 2, "--observables"),
        ("lorenz.h5 --observables w", 2, "unknown observable `w`"),
        ("bananas", 2, "`bananas`"),
    ] {
        let (found, _, errors) = session.run(&format!("transport {line} --out failed"));
        assert!(
            found == status && errors.contains(cause) && !session.path("failed").exists(),
            "{line}: {errors}"
        );
    }
}

#[test]
fn stability_takes_every_network_and_losses_from_elsewhere() {
    let session = Session::new();
    session.json("simulate lorenz63 --trajectories 4 --steps 200 --out lorenz.h5");
    let small = "--set epochs=30 --set burn_in=10 --set record_every=2 --set held_out=10 --set replacements=3 --set repeats=2";
    for model in ["pfnn-plus", "pfnn", "koopman", "lstm", "fno", "mno", "node", "node-jacobian"] {
        let found = session.json(&format!(
            "stability lorenz.h5 --model {model} --corruption 0,0.5 {small} --set model.width=8 --set learning_rate=0.003 --out found --force"
        ));
        for metric in ["beta", "beta_floor", "mixing_time"] {
            assert!(
                found["corruption-0_5"]["metrics"][metric][0].as_f64().unwrap() > 0.0,
                "{model} {metric}"
            );
        }
        assert!(
            found["corruption-0"] != found["corruption-0_5"]
                && session.text("found/report.html").contains("data-mixing")
        );
    }
    assert!(session.run("stability lorenz.h5 --model dmd").2.contains("closed form"));

    // Two runs of ten records, whose second examples differ by 3.
    let run = |offset: f64| (0..10).flat_map(|record| [f64::from(record % 2), offset]).collect();
    let losses = Trajectories::new(Layout::unnamed(vec![], 2), vec![run(1.0), run(4.0)], None).unwrap();
    pfnn_io::write(&session.path("losses.npy"), &losses, &Arrangement::standard(&losses)).unwrap();
    let metrics = &session.json("stability --losses losses.npy")["losses"]["metrics"];
    assert_eq!([&metrics["beta"][0], &metrics["beta_mean"][0], &metrics["mixing_time"][0]], [3.0, 1.5, 1.0]);

    // A column of epochs is no example.
    let log = String::from_iter((0..40).map(|epoch| format!("{epoch},{}\n", 2 * (epoch % 2))));
    std::fs::write(session.path("log.csv"), format!("epoch,loss\n{log}")).unwrap();
    assert_eq!(session.json("stability --losses log.csv")["losses"]["metrics"]["loss_variance"][0], 1.0);
}

#[test]
fn jacobians_come_from_the_system_or_a_file_or_are_asked_for() {
    let session = Session::new();
    for name in ["lorenz.h5", "lorenz.npy"] {
        session.json(&format!("simulate lorenz63 --trajectories 3 --steps 300 --out {name}"));
    }
    let train = |data: &str, out: &str| {
        format!("train {data} --model node-jacobian --steps 300 --set noise=0 --out {out}")
    };
    let (status, _, errors) = session.run(&train("lorenz.npy", "none"));
    assert!(status == 1 && errors.contains("--jacobians"), "{errors}");

    let matrix = |state: &[f64]| {
        let (x, y, z) = (state[0], state[1], state[2]);
        [-10.0, 10.0, 0.0, 28.0 - z, -1.0, -x, y, x, -8.0 / 3.0].map(|entry| entry.to_string()).join(",")
            + "\n"
    };
    let states = read_array(&session.path("lorenz.npy")).unwrap().values;
    std::fs::write(session.path("jacobians.csv"), String::from_iter(states.chunks(3).map(matrix))).unwrap();
    let losses =
        [train("lorenz.h5", "known"), train("lorenz.npy --dt 0.05 --jacobians jacobians.csv", "given")]
            .map(|line| session.json(&line)["validation_loss"].as_f64().unwrap());
    assert!((losses[0] / losses[1] - 1.0).abs() < 0.05, "{losses:?}");
    assert!(
        session
            .run(&train("lorenz.npy --dt 0.05 --jacobians lorenz.npy", "none"))
            .2
            .contains("a 3 × 3 matrix for each of 900")
    );
}
