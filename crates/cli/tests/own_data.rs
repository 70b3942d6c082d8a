//! From a measured file to a forecast.

mod common;

use common::Session;
use pfnn_core::{Axis, Layout, Seed, Trajectories};
use pfnn_io::{Arrangement, ReadOptions, read, read_array};

fn monthly(months: std::ops::Range<usize>, row: impl Fn(usize) -> String) -> String {
    months.map(|month| format!("{}-{:02}-01,{}\n", 1950 + month / 12, month % 12 + 1, row(month))).collect()
}

#[test]
fn a_table_with_gaps_units_text_and_an_input_is_continued_as_the_equation_says() {
    let (session, drive) = (Session::new(), Seed(0).random().normals(606));
    let levels = Vec::from_iter(
        drive.iter().scan(0.0, |level, drive| Some(std::mem::replace(level, 0.8 * *level + drive))),
    );
    let row = |month: usize| match month {
        100 | 101 | 300 => format!("{},NA,7,broken", drive[month]),
        _ => format!("{},{},7,fine", drive[month], 1e6 * levels[month]),
    };
    let table = format!("date,rain,=level,depth,note\nday,mm,nm,m,text\n{}", monthly(0..600, row));
    std::fs::write(session.path("lake.csv"), table).unwrap();
    std::fs::write(
        session.path("rain.csv"),
        format!("date,rain\n{}", monthly(590..606, |month| drive[month].to_string())),
    )
    .unwrap();
    let (status, _, errors) =
        session.run("train lake.csv --columns =level,depth --inputs rain --model dmd --out model");
    assert!(status == 0 && errors.contains("2 gaps, and 3 frames with missing values"), "{errors}");

    session.json("forecast model lake.csv --steps 6 --future-inputs rain.csv --out next.csv");
    let next = std::fs::read_to_string(session.path("next.csv")).unwrap();
    assert!(
        next.starts_with("date,'=level,depth\nday,nm,m\n2000-01-01,") && next.contains("\n2000-06-01,"),
        "{next}"
    );
    let next = read(&session.path("next.csv"), &ReadOptions::default()).unwrap().data;
    for (frame, level) in next.frames().zip(&levels[600..]) {
        assert!((frame[0] - 1e6 * level).abs() < 1.0 && (frame[1] - 7.0).abs() < 1e-9, "{frame:?} {level}");
    }
    assert!(session.json("evaluate model lake.csv")["rmse_std"].as_f64().unwrap() < 1e-6);
    for (flags, cause) in
        [("--steps 6", "--future-inputs"), ("--steps 7 --future-inputs rain.csv", "cover 6 of the 7")]
    {
        let (status, _, errors) =
            session.run(&format!("forecast model lake.csv --out no.csv --quiet {flags}"));
        assert!(status != 0 && errors.contains(cause) && !session.path("no.csv").exists(), "{errors}");
    }
}

#[test]
fn the_band_of_an_autoregression_has_its_known_width() {
    let session = Session::new();
    let shocks = Seed(1).random().normals(40_000);
    let series = shocks.iter().scan(0.0, |level, shock| Some(std::mem::replace(level, 0.9 * *level + shock)));
    std::fs::write(session.path("past.csv"), String::from_iter(series.map(|level| format!("{level}\n"))))
        .unwrap();
    let trained = session.json("train past.csv --model dmd --out model");
    assert_eq!(trained["settings"]["delays"], 1);
    session.json("forecast model past.csv --steps 5 --members 4000 --quantiles 0.05,0.95 --out next.npy");
    assert_eq!(read_array(&session.path("next.npy")).unwrap().shape, [4000, 5, 1]);
    let quantiles = read_array(&session.path("next-quantiles.npy")).unwrap().values;
    for lead in 0..5 {
        let deviation = ((1.0 - 0.81f64.powi(lead as i32 + 1)) / 0.19).sqrt();
        let width = (quantiles[5 + lead] - quantiles[lead]) / (2.0 * 1.645 * deviation);
        assert!((width - 1.0).abs() < 0.2, "{width} at lead {lead}");
    }
}

#[test]
fn masked_points_stay_missing_and_the_rest_is_learned() {
    let session = Session::new();
    let wave = |index: usize| {
        if index % 8 == 3 { f64::NAN } else { 5.0 + (0.3 * (index / 8) as f64 + (index % 8) as f64).sin() }
    };
    let data = Trajectories::new(
        Layout::unnamed(vec![Axis::new(8, false)], 1),
        vec![(0..8 * 400).map(wave).collect()],
        None,
    )
    .unwrap();
    pfnn_io::write(&session.path("wave.h5"), &data, &Arrangement::standard(&data)).unwrap();
    session.json("train wave.h5 --steps 300 --set noise=0.01 --set width=32 --out model");
    session.json("forecast model wave.h5 --steps 3 --out next.npy");
    for (index, value) in read_array(&session.path("next.npy")).unwrap().values.into_iter().enumerate() {
        let truth = wave(8 * 400 + index);
        assert!((value - truth).abs() < 0.1 || (value.is_nan() && truth.is_nan()), "{value} {truth}");
    }
}

#[test]
fn compare_picks_a_model_for_chaos_and_none_for_noise() {
    let session = Session::new();
    session.json("simulate lorenz63 --out chaos.h5 --trajectories 1 --steps 6000");
    let comparison =
        session.json("compare chaos.h5 --models dmd,nvar,lstm --steps 5 --set lstm.width=8 --out chaos");
    assert_eq!((&comparison["best"], &comparison["ranking"][0]["model"]), (&"nvar".into(), &"nvar".into()));
    session.json("forecast chaos/lstm.safetensors chaos.h5 --steps 2 --members 3 --out next.csv");

    let noise = Seed(0).random().normals(3000);
    std::fs::write(
        session.path("noise.csv"),
        String::from_iter(noise.iter().map(|value| format!("{value}\n"))),
    )
    .unwrap();
    let comparison = session.json("compare noise.csv --models dmd,nvar --out noise");
    assert!(
        comparison["best"].is_null()
            && comparison["advice"].as_str().unwrap().starts_with("No model beats climatology")
    );
}

#[test]
fn short_noisy_data_gets_a_stiff_regression_and_a_ranking_over_many_starts() {
    let (session, shocks) = (Session::new(), Seed(2).random().normals(500));
    let series = shocks.iter().scan(0.0, |level, shock| Some(std::mem::replace(level, 0.8 * *level + shock)));
    std::fs::write(session.path("short.csv"), String::from_iter(series.map(|level| format!("{level}\n"))))
        .unwrap();
    let ranking = &session.json("compare short.csv --models esn,dmd --horizon 1 --out models")["ranking"];
    let [first, second] = [0, 1].map(|place| ranking[place]["metrics"]["rmse_std"].as_f64().unwrap());
    // DMD is the true law here, and the reservoir has more weights than the data has frames.
    assert!(second < 1.15 * first && ranking[0]["metrics"]["nrmse_10_deviation"].is_number(), "{ranking}");
}

#[test]
fn a_ragged_end_does_not_cost_the_delays() {
    let session = Session::new();
    let row = |step: u32| {
        if step > 1600 && step.is_multiple_of(3) {
            "NA\n".into()
        } else {
            format!("{}\n", (0.3 * f64::from(step)).sin())
        }
    };
    std::fs::write(session.path("wave.csv"), String::from_iter((0..2000).map(row))).unwrap();
    let trained = session.json("train wave.csv --model dmd --out model");
    assert!(trained["settings"]["delays"].as_u64() > Some(2) && trained["transient"] == 0, "{trained}");
    assert_eq!(trained["calibration"]["horizon"], trained["calibration"]["lead"]);
}

#[test]
fn a_model_finds_its_columns_again_and_refuses_other_units() {
    let session = Session::new();
    let rows = String::from_iter(
        (0..100).map(|step| format!("{},{}\n", (0.3 * f64::from(step)).sin(), (0.3 * f64::from(step)).cos())),
    );
    for (name, header) in [("bare.csv", ""), ("metres.csv", "x,y\nm,m\n"), ("feet.csv", "x,y\nft,m\n")] {
        std::fs::write(session.path(name), format!("{header}{rows}")).unwrap();
    }
    session.json("train bare.csv --columns 1,0 --model dmd --out swapped");
    session.json("forecast swapped bare.csv --steps 1 --out next.npy");
    assert!((read_array(&session.path("next.npy")).unwrap().values[0] - 30f64.cos()).abs() < 1e-8);
    session.json("train metres.csv --model dmd --out model");
    assert!(
        session
            .run("forecast model feet.csv --steps 1 --out no.csv")
            .2
            .contains("`x` is in ft, but m is expected")
    );
}
