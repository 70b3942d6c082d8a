//! A model remembers how its data was read, and `inspect` says what was decided.

mod common;

use common::Session;
use pfnn_io::{
    Array,
    hdf5::{Dataset, Group},
};
use pfnn_workflow::{read_model_file, write_model_file};
use serde_json::json;

fn wave(row: usize) -> f64 {
    (0.7 * row as f64).sin()
}

/// Writes a `line` for each of some `rows` below the text `above`.
fn write(
    session: &Session,
    name: &str,
    above: &str,
    rows: std::ops::Range<usize>,
    line: impl Fn(usize) -> String,
) {
    std::fs::write(
        session.path(name),
        above.to_string() + &String::from_iter(rows.map(|row| line(row) + "\n")),
    )
    .unwrap();
}

/// The cells of the first forecast row, from a model and a file with no flag.
fn first_forecast(session: &Session, data: &str) -> Vec<String> {
    session.json(&format!("forecast model {data} --steps 1 --out next.csv --force"));
    session.text("next.csv").lines().nth(1).unwrap().split(',').map(String::from).collect()
}

fn is_near(cell: &str, value: f64) -> bool {
    (cell.parse::<f64>().unwrap() - value).abs() < 0.01
}

#[test]
fn a_bare_forecast_continues_the_column_of_training() {
    let session = Session::new();
    let line = |row: usize| {
        format!(
            "{};{};{};{};{}",
            1950 + row / 12,
            1 + row % 12,
            1950.0 + row as f64 / 12.0,
            wave(row),
            wave(2 * row)
        )
    };
    write(&session, "record.csv", "", 0..240, line);
    session.json("train record.csv --time 2 --columns 3 --model dmd --delays 2 --out model");
    let next = first_forecast(&session, "record.csv");
    assert!(next.len() == 2 && is_near(&next[0], 1970.0) && is_near(&next[1], wave(240)), "{next:?}");
    assert!(session.json("evaluate model record.csv")["rmse_std"].as_f64().unwrap() < 0.01);
}

#[test]
fn a_short_continuation_is_read_with_the_dates_and_marks_of_training() {
    let session = Session::new();
    let line = |row: usize| {
        format!("{:02}/{:02}/2021,{}", 1 + row % 28, 1 + row / 28, if row == 70 { -99.9 } else { wave(row) })
    };
    write(&session, "record.csv", "date,level\n", 0..200, line);
    session.json("train record.csv --model dmd --delays 2 --out model");
    // By themselves these dates could be months, and five rows would not show a mark.
    write(&session, "recent.csv", "date,level\n", 28..33, |row| {
        if row == 28 { "01/02/2021,-99.9".into() } else { line(row) }
    });
    let next = first_forecast(&session, "recent.csv");
    assert!(next[0] == "2021-02-06" && is_near(&next[1], wave(33)), "{next:?}");

    write(&session, "other.csv", "date,rain\n", 0..28, line);
    let (status, _, errors) = session.run("forecast model other.csv --steps 1 --out other-next.csv");
    assert!(status == 1 && errors.contains("--columns rain"), "{errors}");
    session.json("forecast model other.csv --columns rain --steps 1 --out other-next.csv");
}

#[test]
fn an_angle_is_kept_though_it_is_a_part_of_the_date() {
    let session = Session::new();
    let line =
        |row: usize| format!("2021-01-{:02} {:02}:00,{},{}", 1 + row / 24, row % 24, row % 24, wave(row));
    write(&session, "record.csv", "date,hour,level\n", 0..240, line);
    assert_eq!(session.json("inspect record.csv")["variables"], json!(["level"]));
    session.json("train record.csv --angles hour=24 --model dmd --delays 2 --out model");
    assert_eq!(first_forecast(&session, "record.csv").len(), 3);
}

#[test]
fn inspect_names_a_flag_for_each_decision_and_the_flag_exists() {
    let session = Session::new();
    write(&session, "record.csv", "A title\ndate;level\n", 0..28, |row| {
        format!("{:02}.02.2021;{}", row + 1, wave(row))
    });
    let help = session.run("inspect --help").1;
    let decisions = session.json("inspect record.csv")["decisions"].as_array().unwrap().clone();
    assert!(decisions.contains(&json!({ "topic": "dates", "finding": "%d.%m.%Y", "flag": "--date-format" })));
    assert!(decisions.contains(&json!({ "topic": "first row", "finding": "line 3", "flag": "--skip" })));
    assert!(decisions.iter().all(|decision| help.contains(decision["flag"].as_str().unwrap())));
}

#[test]
fn too_little_validation_data_names_the_share() {
    let session = Session::new();
    write(&session, "short.csv", "x\n", 0..60, |row| wave(row).to_string());
    let (status, _, errors) = session.run("train short.csv --delays 8 --steps 10 --out model");
    assert!(status == 1 && errors.contains("--validation"), "{errors}");
    session.json("train short.csv --delays 8 --steps 10 --validation 0.3 --out model");
}

/// Writes `q(time, station)` or `q(time, depth)`, and the same as `p`.
fn write_fields(session: &Session, name: &str, dimension: &str) {
    let mut file = Group::default();
    file.datasets.insert("time".into(), Vec::from_iter((0..100).map(f64::from)).into());
    file.datasets.insert(dimension.into(), vec![5.0, 20.0, 90.0].into());
    for (array, shift) in [("p", 0), ("q", 5)] {
        let rows = Vec::from_iter((0..100).map(|row| [0, 1, 2].map(|point| wave(row + point + shift))));
        file.datasets.insert(
            array.into(),
            Dataset::from(Array::from_rows(&rows)).with_dimensions(&["time", dimension]),
        );
    }
    file.write(&session.path(name)).unwrap();
}

#[test]
fn a_forecast_of_stations_keeps_the_time_of_its_file() {
    let session = Session::new();
    write_fields(&session, "stations.nc", "station");
    session.json("train stations.nc --model dmd --delays 1 --out model");
    assert_eq!(first_forecast(&session, "stations.nc")[0], "100");
}

#[test]
fn a_model_that_remembers_nothing_still_reads_its_file() {
    let session = Session::new();
    write_fields(&session, "depths.nc", "depth");
    write(&session, "counted.dat", "", 0..100, |row| format!("{row} {} {}", 10 * row, wave(row)));
    for (data, flags, values) in
        [("depths.nc", "--axes time,variable", 6), ("counted.dat", "--columns 1,2", 2)]
    {
        session.json(&format!("train {data} {flags} --model dmd --delays 2 --out model --force"));
        let mut file = read_model_file(&session.path("model")).unwrap();
        file.reading.clear();
        write_model_file(&session.path("model"), &file).unwrap();
        assert_eq!(first_forecast(&session, data).len(), 1 + values, "{data}");
    }
}
