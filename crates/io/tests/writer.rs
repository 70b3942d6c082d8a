//! Writing files piece by piece.

use std::path::Path;

use pfnn_core::{Axis, Layout, Result, Seed, Trajectories};
use pfnn_io::{Arrangement, Layers, ReadOptions, Role, Writer, hdf5::Group, read, read_array, write};

const NAMES: [&str; 3] = ["a.h5", "a.npy", "a.csv"];

fn like(layout: Layout) -> Trajectories {
    Trajectories::new(layout, vec![], Some(0.5)).unwrap()
}

fn pair(path: &Path, trajectories: usize, frames: usize) -> Result<Writer> {
    let like = like(Layout::new(vec![], &["x", "y"]));
    Writer::create(path, &like, &Arrangement::standard(&like), None, trajectories, frames)
}

fn files_in(folder: &Path) -> usize {
    std::fs::read_dir(folder).unwrap().count()
}

#[test]
fn pieces_in_any_order_make_the_same_file_and_masked_places_are_nan() {
    let mut layout = Layout::new(vec![Axis::new(3, false)], &["u"]);
    layout.masked = vec![1];
    let (like, folder, mut random) = (like(layout), tempfile::tempdir().unwrap(), Seed(0).random());
    let series = Vec::from_iter((0..6).map(|_| random.normals(7 * 3)));
    for name in NAMES {
        let (path, layers) = (folder.path().join(name), Some((Layers::Quantiles(&[0.1, 0.9]), 2)));
        let mut writer = Writer::create(&path, &like, &Arrangement::standard(&like), layers, 3, 7).unwrap();
        let mut rest = Vec::from_iter(series.iter().map(Vec::as_slice));
        while rest.iter().any(|values| !values.is_empty()) {
            let index = random.below(6);
            let len = rest[index].len().min(3 * random.below(3));
            writer.append(index / 3, index % 3, rest[index].split_off(..len).unwrap()).unwrap();
        }
        assert!(!path.exists());
        writer.finish().unwrap();
        let found = match name {
            "a.csv" => {
                let cells = read_array(&path).unwrap().values;
                Vec::from_iter(cells.chunks(6).flat_map(|row| &row[3..]).copied())
            }
            _ => read_array(&path).unwrap().values,
        };
        let is_right = |(at, (found, given)): (usize, (&f64, f64))| {
            if at % 3 == 1 { found.is_nan() } else { *found == given }
        };
        assert!(found.len() == 126 && found.iter().zip(series.concat()).enumerate().all(is_right), "{name}");
    }
    assert_eq!(files_in(folder.path()), 3);
}

#[test]
fn more_than_the_buffer_holds_lands_in_place_whatever_the_axes() {
    use Role::*;
    let (members, count, frames, points) = (2, 3, 800, 1000);
    let (like, folder) =
        (like(Layout::new(vec![Axis::new(points, false)], &["u"])), tempfile::tempdir().unwrap());
    // The strides of trajectory, time and x.
    for (name, axes, strides) in [
        ("a.h5", [Trajectory, Time, X], [frames * points, points, 1]),
        ("a.npy", [X, Time, Trajectory], [1, count, frames * count]),
    ] {
        let (path, mut arrangement) = (folder.path().join(name), Arrangement::standard(&like));
        arrangement.axes = axes.into();
        let layers = Some((Layers::Members, members));
        let mut writer = Writer::create(&path, &like, &arrangement, layers, count, frames).unwrap();
        for frame in 0..frames {
            for (member, index) in (0..members * count).map(|series| (series / count, series % count)) {
                let first = member * count * frames * points + index * strides[0] + frame * strides[1];
                let positions = Vec::from_iter((0..points).map(|point| (first + point * strides[2]) as f64));
                writer.append(member, index, &positions).unwrap();
            }
        }
        writer.finish().unwrap();
        let expected = (0..members * count * frames * points).map(|position| position as f64);
        assert!(read_array(&path).unwrap().values.into_iter().eq(expected), "{name}");
    }
}

#[test]
fn only_a_table_takes_trajectories_of_different_lengths() {
    let series = vec![vec![1.0, 2.0, 3.0], vec![4.0], vec![5.0, 6.0]];
    let data = Trajectories::new(Layout::new(vec![], &["x"]), series, Some(0.5)).unwrap();
    let (folder, arrangement) = (tempfile::tempdir().unwrap(), Arrangement::standard(&data));
    let error = write(&folder.path().join("a.h5"), &data, &arrangement).unwrap_err().to_string();
    assert!(error.contains("different lengths"), "{error}");
    write(&folder.path().join("a.csv"), &data, &arrangement).unwrap();
    assert_eq!(read(&folder.path().join("a.csv"), &ReadOptions::default()).unwrap().data, data);
}

#[test]
fn a_file_may_have_no_frames() {
    let folder = tempfile::tempdir().unwrap();
    for (trajectories, frames) in [(0, 0), (2, 0)] {
        let path = folder.path().join("a.h5");
        pair(&path, trajectories, frames).unwrap().finish().unwrap();
        assert_eq!(
            Group::read(&path).unwrap().datasets["trajectories"].array.shape,
            [trajectories, frames, 2]
        );
    }
}

#[test]
fn a_mistake_or_a_drop_keeps_the_old_file_and_leaves_nothing_else() {
    for name in NAMES {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::write(&path, "old").unwrap();
        for (layer, trajectory, len, cause) in [
            (1, 0, 2, "below (1, 2)"),
            (0, 2, 2, "below (1, 2)"),
            (0, 0, 3, "multiple of 2"),
            (0, 1, 8, "given 4 frames"),
        ] {
            let mut writer = pair(&path, 2, 3).unwrap();
            let error = writer.append(layer, trajectory, &vec![0.0; len]).unwrap_err().to_string();
            assert!(error.contains(cause) && files_in(folder.path()) == 1, "{error}");
            assert!(writer.finish().unwrap_err().to_string().contains("earlier error"));
        }
        let mut writer = pair(&path, 2, 1).unwrap();
        writer.append(0, 0, &[1.0, 2.0]).unwrap();
        // It may move to another thread.
        let error = std::thread::spawn(|| writer.finish()).join().unwrap().unwrap_err().to_string();
        assert!(error.contains("trajectory 1 of layer 0 was given 0 frames"), "{error}");
        drop(pair(&path, 2, 1).unwrap());
        assert_eq!((std::fs::read_to_string(&path).unwrap().as_str(), files_in(folder.path())), ("old", 1));
    }
}

#[test]
fn only_absurd_sizes_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    for name in NAMES {
        let path = folder.path().join(name);
        assert!(pair(&path, 1, 1 << 30).is_ok(), "{name}");
        for (trajectories, frames, limit) in [(1, usize::MAX, "2^40"), (usize::MAX, 1, "2^26")] {
            let error = pair(&path, trajectories, frames).err().unwrap().to_string();
            assert!(error.contains(limit), "{error}");
        }
    }
}

#[test]
fn what_a_killed_writer_left_can_be_removed() {
    let folder = tempfile::tempdir().unwrap();
    std::mem::forget(pair(&folder.path().join("a.h5"), 1, 1).unwrap());
    std::fs::write(folder.path().join("pfnn-notes"), "").unwrap();
    assert_eq!((pfnn_io::remove_temporaries(folder.path()), files_in(folder.path())), (Ok(1), 1));
}

#[test]
fn a_full_disk_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let full = |_: &Path| Err(std::io::ErrorKind::StorageFull.into());
    let error = pfnn_io::write_atomically(&folder.path().join("a"), full).unwrap_err().to_string();
    assert!(error.contains("the disk is full"), "{error}");
}

/// Writes ever larger files of each kind until there is no room. `TMPDIR` may be a small file system.
#[test]
#[ignore = "needs a limit on space; the next test runs it with one"]
fn write_until_there_is_no_room() {
    for name in NAMES.into_iter().chain(["group.h5"]) {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut refused) = (folder.path().join(name), 0);
        for frames in (2..60).map(|step| step * step * step) {
            let data = Trajectories::new(
                Layout::new(vec![], &["x"]),
                vec![Seed(0).random().normals(frames)],
                Some(0.5),
            );
            let (data, mut group, before) = (data.unwrap(), Group::default(), std::fs::read(&path).ok());
            group.group("run").datasets.insert("x".into(), data.series()[0].clone().into());
            match if name == "group.h5" {
                group.write(&path)
            } else {
                write(&path, &data, &Arrangement::standard(&data))
            } {
                Ok(()) => {
                    assert_eq!(read(&path, &ReadOptions::default()).unwrap().data.series(), data.series())
                }
                Err(error) => {
                    let error = error.to_string();
                    assert!(
                        error.contains("the disk is full") || error.contains("File too large"),
                        "{error}"
                    );
                    assert_eq!(std::fs::read(&path).ok(), before);
                    refused += 1;
                }
            }
            assert_eq!(files_in(folder.path()), usize::from(path.exists()));
        }
        assert!(refused > 0, "{name}");
    }
}

#[test]
#[cfg(unix)]
fn running_out_of_room_is_a_quiet_error_in_every_format() {
    let script = "trap '' XFSZ; ulimit -f 64; exec \"$0\" --ignored --nocapture write_until_there_is_no_room";
    let output =
        std::process::Command::new("sh").args(["-c", script]).arg(std::env::current_exe().unwrap()).output();
    let output = output.unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
}
