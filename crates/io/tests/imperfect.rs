//! Gaps, uneven steps, calendars, several files and inputs.

mod common;

use common::{read_bytes, written};
use pfnn_core::{Inputs, Seed};
use pfnn_io::{Loaded, ReadOptions, Resample, write};

fn text(contents: &str) -> Loaded {
    read_bytes("data.csv", contents, &ReadOptions::default()).unwrap()
}

/// The times that a forecast of the same length would have.
fn next_times(loaded: &Loaded) -> Vec<String> {
    let last = loaded.last_pieces();
    let table =
        String::from_utf8(written("a.csv", |path| write(path, &last.data, &last.continuation()))).unwrap();
    table.lines().skip(1).map(|line| line.split(',').next().unwrap().into()).collect()
}

#[test]
fn missing_rows_and_values_split_at_random_places_and_nothing_crosses_a_seam() {
    let mut random = Seed(0).random();
    for _ in 0..100 {
        let (mut contents, mut kept) = ("time,a\n".to_string(), Vec::new());
        for row in 0..80 {
            match random.below(20) {
                0 => {}
                1 => contents += &format!("{},NA\n", 0.1 * f64::from(row)),
                _ => {
                    contents += &format!("{},{row}\n", 0.1 * f64::from(row));
                    kept.push(f64::from(row));
                }
            }
        }
        let (loaded, runs) = (text(&contents), Vec::from_iter(kept.chunk_by(|a, b| b - a == 1.0)));
        assert_eq!((loaded.data.dt, loaded.gaps, loaded.usable()), (Some(0.1), runs.len() - 1, Ok(())));
        assert_eq!(loaded.data.series(), runs);
        assert!(runs.len() == 1 || loaded.warnings[0].contains(&format!("has {} gap", runs.len() - 1)));
        let next: f64 = next_times(&loaded)[0].parse().unwrap();
        assert!((next - 0.1 * (kept[kept.len() - 1] + 1.0)).abs() < 1e-9);
    }
}

#[test]
fn calendar_steps_are_even_and_go_on_by_the_calendar() {
    for (times, next) in [
        (["2023-11-01", "2023-12-01", "2024-01-01"], ["2024-02-01", "2024-03-01", "2024-04-01"]),
        (["2023-11", "2023-12", "2024-01"], ["2024-02-01", "2024-03-01", "2024-04-01"]),
        (["2023-06-30", "2023-09-30", "2023-12-31"], ["2024-03-31", "2024-06-30", "2024-09-30"]),
        (["2021/07/04", "2022/07/04", "2023/07/04"], ["2024-07-04", "2025-07-04", "2026-07-04"]),
        (["2024-02-14", "2024-02-21", "2024-02-28"], ["2024-03-06", "2024-03-13", "2024-03-20"]),
        (
            ["2024-02-28T21:00", "2024-02-28T22:00", "2024-02-28T23:00"],
            ["2024-02-29 00:00:00", "2024-02-29 01:00:00", "2024-02-29 02:00:00"],
        ),
    ] {
        let loaded = text(&format!("date,a\n{},1\n", times.join(",2\n")));
        assert_eq!((loaded.usable(), next_times(&loaded)), (Ok(()), next.map(String::from).to_vec()));
    }
}

#[test]
fn resampling_is_exact_on_a_straight_line() {
    let contents = "t,a\n0,1\n0.5,2\n2,5\n2.25,5.5\n4,9\n";
    assert!(text(contents).usable().unwrap_err().to_string().contains("median, 1.5"));
    let resampled =
        |step| read_bytes("a.csv", contents, &ReadOptions { resample: Some(step), ..Default::default() });
    assert_eq!(resampled(Resample::Step(1.0)).unwrap().data.series(), [[1.0, 3.0, 5.0, 7.0, 9.0]]);
    assert_eq!(resampled(Resample::Median).unwrap().data.series(), [[1.0, 4.0, 7.0]]);
    assert!(resampled(Resample::Step(1e-12)).unwrap_err().to_string().contains("limit"));
}

#[test]
fn several_files_are_several_trajectories_if_they_agree() {
    let folder = tempfile::tempdir().unwrap();
    let both = |second: &str| {
        let paths = [("a.csv", "t,x,y\n0,1,2\n1,3,4\n2,5,6\n"), ("b.csv", second)].map(|(name, contents)| {
            std::fs::write(folder.path().join(name), contents).unwrap();
            folder.path().join(name)
        });
        pfnn_io::read_all(&paths, &ReadOptions::default()).and_then(|loaded| loaded.usable().map(|()| loaded))
    };
    let loaded = both("y,x,t\n8,7,5\n0,9,6\n").unwrap();
    assert_eq!(loaded.data.series(), [&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0][..], &[7.0, 8.0, 9.0, 0.0]]);
    assert_eq!(loaded.continuation().clock.unwrap().starts, [3.0, 7.0]);
    for (second, cause) in [
        ("t,x,z\n0,1,2\n1,2,1\n", "b.csv: a state: expected [2] of x,y"),
        ("t,x,y\n0,1,2\n0.5,2,1\n", "steps run from 0.5 to 1"),
        ("t,x,y\n0,1,2\n5,2,1\n10,1,1\n", "steps run from 1 to 5"),
        ("x,y\n1,2\n2,1\n", "time coordinate"),
    ] {
        let error = both(second).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn inputs_come_last_and_their_future_is_matched_by_time() {
    let options = ReadOptions { inputs: vec!["u".into()], ..Default::default() };
    let past = read_bytes("a.csv", "t,u,x\n0,10,1\n1,11,2\n", &options).unwrap();
    let layout = past.data.layout();
    assert_eq!((past.data.series(), layout.inputs), (&[vec![1.0, 10.0, 2.0, 11.0]][..], 1));
    let expected = Ok(vec![Inputs::new(&[12.0, 13.0], layout).unwrap()]);
    assert_eq!(text("t,u\n1,11\n2,12\n3,13\n").inputs_after(&past, layout), expected);
    assert_eq!(text("u\n12\n13\n").inputs_after(&past, layout), expected);
    assert!(text("t,u\n3,13\n4,14\n").inputs_after(&past, layout).unwrap_err().to_string().ends_with("at 2"));
    assert!(text("u\nNA\n13\n").inputs_after(&past, layout).is_err());

    let as_even = |contents: &str, inputs| {
        read_bytes("a.csv", contents, &ReadOptions { dt: Some(0.5), inputs, ..Default::default() })
    };
    let past = as_even("t,u,x\n0,10,1\n1,11,2\n", options.inputs.clone()).unwrap();
    assert_eq!(
        as_even("t,u\n0,10\n1,11\n4,12\n5,13\n", vec![]).unwrap().inputs_after(&past, layout),
        expected
    );
}

#[test]
fn forecast_times_follow_the_last_row_and_say_their_zone() {
    let weekdays = "date,a\n2024-01-04,1\n2024-01-05,2\n2024-01-08,1\n";
    let loaded = read_bytes("a.csv", weekdays, &ReadOptions { dt: Some(1.0), ..Default::default() }).unwrap();
    assert_eq!(next_times(&loaded)[0], "2024-01-09");
    let zoned = text("date,a\n2024-06-01 00:00:00+02:00,1\n2024-06-01 01:00:00+02:00,2\n");
    assert_eq!(next_times(&zoned)[0], "2024-06-01 00:00:00+00:00");
}

#[test]
fn row_numbers_and_unreadable_times_do_not_get_in_the_way() {
    let rows = |row: fn(usize) -> String| String::from_iter((1..=9).map(row));
    let clean = text(&format!("t,a\n{}", rows(|row| format!("{row},{}\n", row % 4)))).data;
    assert_eq!(text(&format!("id,t,a\n{}", rows(|row| format!("{row},{row},{}\n", row % 4)))).data, clean);
    assert_eq!(
        text(&format!("\"t\" \"a\"\n{}", rows(|row| format!("\"{row}\" {row} {}\n", row % 4)))).data,
        clean
    );
    let options = ReadOptions {
        columns: vec!["a".into()],
        time: Some("none".into()),
        dt: Some(1.0),
        ..Default::default()
    };
    let logged = format!("Date,a\n{}", rows(|row| format!("0{row}.01.2024,{}\n", row % 4)));
    assert_eq!(read_bytes("a.csv", logged, &options).unwrap().data, clean);
}
