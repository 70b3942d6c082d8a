//! Files that other programs wrote; `write_fixtures.py` says how.

mod common;

use std::path::Path;

use common::{read_bytes, written};
use pfnn_core::Seed;
use pfnn_io::{Loaded, ReadOptions, Role, write};

const SAME_FRAMES: [&str; 9] = [
    "state.npz",
    "columns.npz",
    "state.h5",
    "half.h5",
    "state.mat",
    "struct.mat",
    "state-7.3.mat",
    "series-classic.nc",
    "series-4.nc",
];

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

fn fixture(name: &str) -> Loaded {
    read_bytes(name, bytes(name), &ReadOptions::default()).unwrap()
}

fn frames() -> Vec<f64> {
    (0..18).map(|index| f64::from(index * 7 % 11 - 5)).collect()
}

#[test]
fn every_format_type_and_order_gives_the_same_frames_and_times() {
    for name in SAME_FRAMES {
        let loaded = fixture(name);
        assert_eq!((loaded.data.series(), loaded.data.dt), (&[frames()][..], Some(0.5)), "{name}");
        assert_eq!(loaded.continuation().clock.unwrap().starts, [5.0], "{name}");
    }
    let series = fixture("series-4.nc");
    assert_eq!(
        (&*series.data.layout().variables.concat(), &*series.arrangement.metadata.units["c"]),
        ("abc", "m")
    );
    let picked = ReadOptions { variable: Some("z,x".into()), ..Default::default() };
    assert_eq!(
        read_bytes("a.npz", bytes("columns.npz"), &picked).unwrap().data.window(0, 0..1),
        [-2.0, -5.0]
    );
}

#[test]
fn cells_are_trajectories_whose_time_axis_is_the_one_that_differs() {
    for name in ["cells.mat", "cells-7.3.mat"] {
        assert_eq!(fixture(name).data.series(), [frames(), frames()[..12].to_vec()], "{name}");
    }
}

#[test]
fn named_dimensions_give_the_grid_the_mask_and_calendar_months() {
    for name in ["ocean-classic.nc", "ocean-4.nc"] {
        let loaded = fixture(name);
        let (layout, clock) = (loaded.data.layout(), loaded.continuation().clock.unwrap());
        assert_eq!(loaded.arrangement.axes, [Role::X, Role::Time, Role::Y], "{name}");
        assert_eq!((layout.shape(), &layout.masked[..], loaded.usable()), (vec![3, 2], &[4][..], Ok(())));
        assert_eq!(loaded.data.window(0, 1..2)[..4], frames()[6..10]);
        assert_eq!([0, 1].map(|frame| clock.stamp(0, frame, 30.0)), ["2024-04-30", "2024-05-31"]);

        let (metadata, mut other) = (&loaded.arrangement.metadata, loaded.arrangement.metadata.clone());
        assert_eq!(
            metadata.coordinates,
            [("lon".into(), vec![0.0, 1.0, 2.0]), ("lat".into(), vec![0.0, 1.0])]
        );
        other.coordinates[1].1.reverse();
        assert!(metadata.check(&other).unwrap_err().to_string().starts_with("point 0 of `lat`"));
        other.coordinates.reverse();
        assert!(metadata.check(&other).unwrap_err().to_string().contains("transpose"));

        let copy = written("a.h5", |path| write(path, &loaded.data, &loaded.arrangement));
        let copy = read_bytes("a.h5", copy, &ReadOptions::default()).unwrap();
        assert_eq!((&copy.data, &copy.arrangement.metadata), (&loaded.data, metadata));
        assert_eq!(copy.continuation().clock.unwrap().stamp(0, 1, 30.0), "2024-05-31");
    }
}

#[test]
fn unwritten_and_invalid_values_are_gaps() {
    for name in ["holes-classic.nc", "holes-4.nc"] {
        assert_eq!(
            fixture(name).data.series(),
            [&[1.0, 1.0][..], &[3.0, 3.0, 4.0, 4.0], &[6.0, 6.0]],
            "{name}"
        );
    }
}

#[test]
fn numpy_dates_are_a_calendar() {
    assert_eq!(fixture("dated.npz").continuation().clock.unwrap().stamp(0, 0, 30.0), "2024-05-01");
}

#[test]
fn a_claim_beyond_the_file_is_refused() {
    let error = read_bytes("a.h5", bytes("hollow.h5"), &ReadOptions::default()).unwrap_err().to_string();
    assert!(error.contains("more than the file holds"), "{error}");
}

/// A MAT-file of `values` of shape (rows, 2), in `f64` or `i16`, in either byte order.
fn mat_file(values: &[i16], rows: usize, (wide, big_endian): (bool, bool)) -> Vec<u8> {
    let ordered =
        |bytes: &[u8]| if big_endian { bytes.iter().rev().copied().collect() } else { bytes.to_vec() };
    let words = |words: &[usize]| {
        Vec::from_iter(words.iter().flat_map(|&word| ordered(&(word as u32).to_le_bytes())))
    };
    let element = |kind: usize, body: Vec<u8>| {
        let padding = vec![0; body.len().next_multiple_of(8) - body.len()];
        [words(&[kind, body.len()]), body, padding].concat()
    };
    let number = |&value: &i16| {
        if wide { ordered(&f64::from(value).to_le_bytes()) } else { ordered(&value.to_le_bytes()) }
    };
    let by_column =
        (0..2).flat_map(|column| values.iter().skip(column).step_by(2)).flat_map(number).collect();
    let name = [words(&[0x1_0001]), b"q\0\0\0".to_vec()].concat();
    let parts = [
        element(6, words(&[6, 0])),
        element(5, words(&[rows, 2])),
        name,
        element(if wide { 9 } else { 3 }, by_column),
    ];
    [vec![b' '; 124], ordered(&[0, 1]), ordered(b"IM"), element(14, parts.concat())].concat()
}

#[test]
fn random_mat_files_read_back_and_a_false_shape_is_refused() {
    let (mut random, options) =
        (Seed(0).random(), ReadOptions { time: Some("none".into()), ..Default::default() });
    for _ in 0..100 {
        let (rows, form) = (2 + random.below(9), (random.below(2) == 0, random.below(2) == 0));
        let values = Vec::from_iter((0..2 * rows).map(|_| random.below(1 << 16) as i16));
        let data = read_bytes("a.mat", mat_file(&values, rows, form), &options).unwrap().data;
        assert_eq!(data.series(), [Vec::from_iter(values.iter().map(|&value| f64::from(value)))]);
        let error = read_bytes("a.mat", mat_file(&values, 1 << 28, form), &options).unwrap_err().to_string();
        assert!(error.contains("claims shape"), "{error}");
    }
}

#[test]
fn too_large_an_array_is_pointed_to_the_formats_that_can_be_streamed() {
    let bytes = mat_file(&[1, 2], 1 << 30, (true, false));
    let error = read_bytes("a.mat", bytes, &ReadOptions::default()).unwrap_err().to_string();
    assert!(error.contains("limit") && error.contains("HDF5 or npy"), "{error}");
}

#[test]
fn cut_corrupted_and_mislabelled_files_never_panic() {
    let mut random = Seed(0).random();
    for name in
        SAME_FRAMES.into_iter().chain(["cells.mat", "cells-7.3.mat", "ocean-classic.nc", "ocean-4.nc"])
    {
        let (sound, options) = (bytes(name), ReadOptions::default());
        let mut refused = 0;
        for round in 0..300 {
            let mut bytes = sound.clone();
            let at = random.below(bytes.len());
            match round % 3 {
                0 => bytes.truncate(at),
                1 => bytes[at] = random.below(256) as u8,
                _ => bytes[at] = [0, 0x7f, 0xff][random.below(3)],
            }
            refused += usize::from(read_bytes(name, bytes, &options).is_err());
        }
        assert!(refused >= 90, "{name}: {refused}");
        for label in
            ["a.npy", "a.npz", "a.mat", "a.csv"].into_iter().filter(|label| !name.ends_with(&label[1..]))
        {
            assert!(read_bytes(label, &sound, &options).is_err(), "{name} as {label}");
        }
    }
}

#[test]
fn only_a_file_that_cannot_be_streamed_is_advised_to_be_converted() {
    // The shape of the fixture's dataset and its greatest shape, which no checksum covers.
    let mut huge = bytes("hollow.h5");
    let rows = 100_000_000u64.to_le_bytes();
    while let Some(at) = huge.windows(rows.len()).position(|window| window == rows) {
        huge[at..at + rows.len()].copy_from_slice(&(1u64 << 30).to_le_bytes());
    }
    let error = read_bytes("a.h5", &huge, &ReadOptions::default()).unwrap_err().to_string();
    assert!(error.contains("limit") && !error.contains("convert"), "{error}");

    // A MAT-file of version 7.3 is HDF5 behind a header of 512 bytes.
    let huge = [&bytes("state-7.3.mat")[..512], &huge].concat();
    let error = read_bytes("a.mat", huge, &ReadOptions::default()).unwrap_err().to_string();
    assert!(error.contains("limit") && error.contains("convert"), "{error}");
}
