//! Data in memory, and parts of what was loaded.

mod common;

use common::{read_bytes, written};
use pfnn_core::{Layout, Trajectories};
use pfnn_io::{Arrangement, Loaded, ReadOptions, write};

fn text(contents: &str) -> Loaded {
    read_bytes("data.csv", contents, &ReadOptions::default()).unwrap()
}

fn table(data: &Trajectories, arrangement: &Arrangement) -> String {
    String::from_utf8(written("a.csv", |path| write(path, data, arrangement))).unwrap()
}

fn two_ramps(dt: Option<f64>) -> Trajectories {
    let series = vec![vec![0.0, 1.0, 2.0, 3.0], vec![4.0, 5.0]];
    Trajectories::new(Layout::new(vec![], &["x"]), series, dt).unwrap()
}

#[test]
fn data_in_memory_is_unbroken_and_its_time_starts_at_zero() {
    let data = two_ramps(Some(0.5));
    let loaded = Loaded::from(data.clone());
    assert_eq!(loaded.arrangement, Arrangement::standard(&data));
    assert_eq!(loaded.usable(), Ok(()));
    assert_eq!(loaded.gaps, 0);
    assert!(loaded.warnings.is_empty());
    assert_eq!(loaded.last_pieces().data, data);
    assert_eq!(loaded.continuation().clock.unwrap().starts, [2.0, 1.0]);
    assert_eq!(Loaded::from(two_ramps(None)).continuation().clock, None);
}

#[test]
fn any_range_selects_the_same_frames_as_it_does_of_the_data() {
    let loaded = Loaded::from(two_ramps(Some(0.5)));
    for start in [0, 1, 2, 4, usize::MAX] {
        for end in [0, 1, 3, usize::MAX] {
            let part = loaded.select(|_, _| start..end);
            assert_eq!(part.data, loaded.data.select(|_, _| start..end));
            let starts = part.arrangement.clock.unwrap().starts;
            assert_eq!(starts, vec![0.5 * start as f64; part.data.count()]);
        }
    }
}

#[test]
fn a_part_keeps_its_ids_and_times() {
    let loaded = text("id,t,a\np,0,1\np,1,2\nq,5,3\nq,6,4\nq,7,5\nq,8,NA\nq,9,6\nq,10,7\n");
    let tails = loaded.select(|index, len| if index == 0 { 0..0 } else { 1..len });
    assert_eq!(table(&tails.data, &tails.arrangement).lines().nth(1), Some("q,6,4.0"));
    assert_eq!(tails.continuation().clock.unwrap().starts, [8.0, 11.0]);
    assert_eq!(tails.gaps, 1);

    let heads = loaded.select(|index, _| if index == 2 { 0..0 } else { 0..1 });
    assert_eq!(heads.gaps, 0);
    assert_eq!(table(&heads.data, &heads.continuation()), "id,t,a\np,1,1.0\nq,6,3.0\n");
    assert_eq!(heads.last_pieces().data, heads.data);
}

#[test]
fn a_part_goes_on_by_the_calendar() {
    let loaded = text("date,a\n2023-12-31,1\n2024-01-31,2\n2024-02-29,3\n2024-03-31,4\n");
    let part = loaded.select(|_, _| 1..3);
    assert_eq!(table(&part.data, &part.continuation()), "date,a\n2024-03-31,2.0\n2024-04-30,3.0\n");
}

#[test]
fn inputs_follow_the_last_row_of_a_part_whose_rows_are_taken_as_even() {
    let options = ReadOptions { dt: Some(1.0), inputs: vec!["u".into()], ..Default::default() };
    let loaded = read_bytes("a.csv", "t,a,u\n0,1,10\n1,2,11\n5,3,12\n6,4,13\n9,5,14\n", &options).unwrap();
    let layout = loaded.data.layout();
    let inputs = loaded.inputs_after(&loaded.select(|_, _| 1..3), layout).unwrap();
    assert_eq!(inputs, [pfnn_core::Inputs::new(&[13.0, 14.0], layout).unwrap()]);
}
