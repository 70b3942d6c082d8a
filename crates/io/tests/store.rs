//! Pieces of a file mean what they do in the whole.

use std::path::{Path, PathBuf};

use pfnn_core::{Axis, Layout, Provenance, Seed, Trajectories};
use pfnn_io::{Arrangement, Array, Layers, ReadOptions, Resample, Role, Store, hdf5::Group, read, write};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn open(path: &Path, options: &ReadOptions) -> Store {
    Store::open(path, options).unwrap().unwrap()
}

/// Compares all of a file, and then random pieces, with what `read` gives. It must have no gaps.
fn assert_agrees(path: &Path, options: &ReadOptions) {
    let (whole, store) = (read(path, options).unwrap(), open(path, options));
    let all = store
        .read(&Vec::from_iter((0..store.trajectories()).map(|index| (index, 0..store.frames()))))
        .unwrap();
    assert_eq!((&all.data, &all.arrangement), (&whole.data, &whole.arrangement), "{path:?}");
    assert_eq!(
        (&all.dataset, &all.warnings, all.usable()),
        (&whole.dataset, &whole.warnings, whole.usable())
    );
    let mut random = Seed(0).random();
    for _ in 0..10 {
        let pieces = [(); 3].map(|()| {
            let first = random.below(store.frames());
            (random.below(store.trajectories()), first..first + 1 + random.below(store.frames() - first))
        });
        let (part, data) = (store.read(&pieces).unwrap(), &whole.data);
        assert_eq!(
            (part.data.layout(), part.data.dt, &part.data.provenance),
            (data.layout(), data.dt, &data.provenance)
        );
        assert_eq!((&part.arrangement.metadata, part.usable()), (&whole.arrangement.metadata, Ok(())));
        for (index, (trajectory, frames)) in pieces.into_iter().enumerate() {
            assert_eq!(part.data.series()[index], data.window(trajectory, frames.clone()), "{path:?}");
            let second_time = |arrangement: &Arrangement, trajectory, first: usize| {
                Some(arrangement.clock.as_ref()?.stamp(trajectory, first + 1, data.dt?))
            };
            assert_eq!(
                second_time(&part.arrangement, index, 0),
                second_time(&whole.arrangement, trajectory, frames.start)
            );
        }
    }
}

fn random(layout: Layout, count: usize, frames: usize) -> Trajectories {
    let series = (0..count as u64).map(|index| Seed(index).random().normals(frames * layout.frame_len()));
    Trajectories::new(layout.clone(), series.collect(), Some(0.25)).unwrap()
}

#[test]
fn our_files_and_ensembles_agree_under_every_option() {
    let mut data = random(Layout::new(vec![Axis::homogeneous(4, 2.0)], &["u", "v", "w"]), 3, 9);
    data.provenance =
        Some(Provenance { system: "mine".into(), parameters: Default::default(), seed: Some(7) });
    let (folder, mut arrangement) = (tempfile::tempdir().unwrap(), Arrangement::standard(&data));
    arrangement.clock.as_mut().unwrap().starts = vec![1.0, -2.0, 30.0];
    let (plain, ensemble) = (folder.path().join("a.h5"), folder.path().join("b.h5"));
    write(&plain, &data, &arrangement).unwrap();
    let members =
        [data.clone(), random(data.layout().clone(), 6, 9).select(|index, len| 0..len * (index % 2))];
    pfnn_io::write_layers(&ensemble, Layers::Members, &members, &arrangement).unwrap();
    for options in [
        ReadOptions::default(),
        ReadOptions { columns: vec!["w".into()], inputs: vec!["u".into()], ..Default::default() },
        ReadOptions { dt: Some(2.0), ..Default::default() },
    ] {
        assert_agrees(&plain, &options);
        assert_agrees(&ensemble, &options);
    }
    assert_agrees(
        &plain,
        &ReadOptions { axes: vec![Role::Time, Role::Trajectory, Role::X, Role::Y], ..Default::default() },
    );
    let store = open(&ensemble, &ReadOptions::default());
    assert_eq!((store.trajectories(), store.frames(), store.frame_len()), (6, 9, 12));
}

#[test]
fn foreign_files_agree() {
    for name in ["state.h5", "half.h5", "series-4.nc", "ocean-4.nc", "without-scales.h5"] {
        assert_agrees(&fixture(name), &ReadOptions::default());
    }
    assert_agrees(
        &fixture("series-4.nc"),
        &ReadOptions { variable: Some("c,a".into()), dt: Some(3.0), ..Default::default() },
    );
}

/// An npy file of big-endian `f32`.
fn write_npy(path: &Path, shape: &str, order: &str, values: &[f64]) {
    let header = format!("{{'descr': '>f4', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let mut bytes =
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat();
    bytes.extend(values.iter().flat_map(|&value| (value as f32).to_be_bytes()));
    std::fs::write(path, bytes).unwrap();
}

#[test]
fn npy_agrees_in_any_order_of_axes_and_of_memory() {
    use Role::*;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    for order in ["False", "True"] {
        write_npy(&path, "(4, 5, 3)", order, &Seed(0).random().normals(60));
        for axes in [vec![], vec![Variable, Trajectory, Time], vec![Time, Y, X], vec![X, Time, Trajectory]] {
            assert_agrees(&path, &ReadOptions { axes, periodic: true, ..Default::default() });
        }
    }
}

#[test]
fn a_column_is_time_in_all_pieces_or_in_none() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    for (period, variables) in [(200, 1), (90, 2)] {
        let rows = (0..200).flat_map(|row| [0.5 * f64::from(row % period), f64::from(row % 7)]);
        write_npy(&path, "(200, 2)", "False", &Vec::from_iter(rows));
        assert_agrees(&path, &ReadOptions::default());
        for frames in [3..5, 3..80] {
            assert_eq!(
                open(&path, &ReadOptions::default()).read(&[(0, frames)]).unwrap().data.frame_len(),
                variables
            );
        }
    }
}

#[test]
fn a_value_that_is_missing_only_in_the_piece_is_a_gap_and_no_mask() {
    let store = open(&fixture("holes-4.nc"), &ReadOptions::default());
    let split = store.read(&[(0, 0..4)]).unwrap();
    assert_eq!((split.data.series(), split.gaps), (&[vec![1.0, 1.0], vec![3.0, 3.0, 4.0, 4.0]][..], 1));
    assert_eq!(split.arrangement.clock.unwrap().starts, [2.0, 3.0]);
    let hole = store.read(&[(0, 1..2)]).unwrap();
    assert!(hole.data.layout().masked.is_empty() && hole.usable().is_err());
}

#[test]
fn skipped_rows_and_uneven_steps_are_judged_by_the_step_of_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let with_times = |times: &[f64]| {
        let (mut file, path) = (Group::default(), folder.path().join("a.h5"));
        file.datasets.insert("t".into(), times.to_vec().into());
        file.datasets.insert("q".into(), Array::from_rows(&vec![[1.0, 2.0]; times.len()]).into());
        file.write(&path).unwrap();
        open(&path, &ReadOptions::default())
    };
    let skipping = with_times(&[0.0, 1.0, 2.0, 3.0, 6.0, 7.0, 8.0, 9.0]).read(&[(0, 3..5)]).unwrap();
    assert_eq!((skipping.data.dt, skipping.gaps, skipping.usable()), (Some(1.0), 1, Ok(())));
    let uneven = with_times(&[0.0, 1.0, 2.0, 4.5, 8.0, 8.1]).read(&[(0, 0..3)]).unwrap();
    assert!(uneven.usable().unwrap_err().to_string().contains("uneven"));
}

#[test]
fn a_file_above_the_limit_of_memory_is_read_from_several_threads() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    write_npy(&path, "(2, 1073741824, 3)", "False", &[]);
    // A hole, which takes no room and reads as zeros.
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.set_len(file.metadata().unwrap().len() + (24 << 30)).unwrap();
    assert!(!read(&path, &ReadOptions::default()).unwrap_err().to_string().contains("convert"));
    let store = open(&path, &ReadOptions::default());
    let last = std::thread::scope(|scope| scope.spawn(|| store.read(&[(1, (1 << 30) - 1..1 << 30)])).join());
    assert_eq!(last.unwrap().unwrap().data.series(), [[0.0; 3]]);
    assert!(store.read(&[(0, 0..1 << 30)]).unwrap_err().to_string().contains("limit"));
}

#[test]
fn what_cannot_be_streamed_is_none_and_wrong_requests_are_named() {
    for name in ["state.npz", "state.mat", "state-7.3.mat", "series-classic.nc"] {
        assert!(Store::open(&fixture(name), &ReadOptions::default()).unwrap().is_none(), "{name}");
    }
    let resampled = ReadOptions { resample: Some(Resample::Median), ..Default::default() };
    assert!(Store::open(&fixture("state.h5"), &resampled).unwrap().is_none());
    let hollow = Store::open(&fixture("hollow.h5"), &ReadOptions::default()).err().unwrap();
    assert!(hollow.to_string().contains("more than the file holds"), "{hollow}");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    write_npy(&path, "(3,)", "False", &[1.0, 2.0, 3.0]);
    let store = open(&path, &ReadOptions::default());
    for piece in [(1, 0..1), (0, 2..4), (0, 2..2)] {
        assert!(store.read(&[piece]).unwrap_err().to_string().contains("1 trajectories of 3 frames"));
    }
    assert!(store.read(&[]).unwrap_err().to_string().contains("no frames"));
    write_npy(&path, "(3,)", "False", &[1.0, 2.0]);
    assert!(store.read(&[(0, 0..1)]).unwrap_err().to_string().contains("changed since"));
    assert!(Store::open(&path, &ReadOptions::default()).err().unwrap().to_string().contains("cut short"));
}

#[test]
#[cfg_attr(feature = "libhdf5", ignore = "the C library can crash on a damaged file")]
fn corrupted_files_never_panic() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Seed(0).random());
    write_npy(&folder.path().join("sound.npy"), "(4, 5)", "False", &random.normals(20));
    for source in [fixture("state.h5"), fixture("without-scales.h5"), folder.path().join("sound.npy")] {
        let (sound, path) =
            (std::fs::read(&source).unwrap(), folder.path().join(source.file_name().unwrap()));
        let is_refused = |_: &usize| {
            let (mut bytes, at) = (sound.clone(), random.below(sound.len()));
            bytes[at] = random.below(256) as u8;
            std::fs::write(&path, bytes).unwrap();
            let read = |store: Store| store.read(&[(0, 0..store.frames().min(3))]);
            Store::open(&path, &ReadOptions::default()).and_then(|store| store.map(read).transpose()).is_err()
        };
        assert!((0..300).filter(is_refused).count() > 5, "{source:?}");
    }
}
