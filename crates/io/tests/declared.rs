//! Arrays whose files say what they are; `write_declared.py` says how they were written.

use std::path::{Path, PathBuf};

use pfnn_core::Result;
use pfnn_io::{Layers, Loaded, ReadSettings, hdf5::Group};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/declared").join(name)
}

fn read_with(name: &str, change: impl FnOnce(&mut ReadSettings)) -> Result<Loaded> {
    let mut settings = ReadSettings::default();
    change(&mut settings);
    settings.read(&[path(name)])
}

fn read(name: &str) -> Loaded {
    read_with(name, |_| {}).unwrap()
}

/// The first values of the sequence that all the files are made of.
fn values(count: i32) -> Vec<f64> {
    (0..count).map(|index| f64::from(index * 7 % 11 - 5)).collect()
}

fn variables(loaded: &Loaded) -> &[String] {
    &loaded.data.layout().variables
}

fn next_stamp(loaded: &Loaded) -> String {
    loaded.continuation().clock.unwrap().stamp(0, 0, loaded.data.dt.unwrap())
}

#[test]
fn the_coordinate_is_the_time_and_dates_and_flags_are_not_learned() {
    let index = read("date-first.nc");
    assert_eq!((variables(&index), index.data.series()), (&["index".to_string()][..], &[values(12)][..]));
    assert_eq!((&*index.arrangement.clock.as_ref().unwrap().name, index.data.dt), ("time", Some(1.0)));
    assert!(index.warnings[0].contains("`date`"), "{:?}", index.warnings);
    let by_date = read_with("date-first.nc", |settings| settings.time = Some("date".into())).unwrap();
    assert_eq!(next_stamp(&by_date), "1991-01-01");

    let station = read("station.nc");
    assert_eq!(variables(&station), ["t", "q"]);
    assert_eq!(next_stamp(&station), "2020-01-13");
}

#[test]
fn files_whose_times_follow_on_are_one_series_in_either_order() {
    let expected = Vec::from_iter(
        [2001.0, 2002.0].iter().flat_map(|year| values(12).into_iter().map(move |value| value + year)),
    );
    let mut settings = ReadSettings::default();
    for names in [["2001.nc", "2002.nc"], ["2002.nc", "2001.nc"]] {
        let loaded = settings.read(&names.map(path)).unwrap();
        assert_eq!(
            (loaded.data.series(), &*next_stamp(&loaded)),
            (std::slice::from_ref(&expected), "2002-01-13")
        );
    }
    settings.separate = true;
    assert_eq!(settings.read(&["2001.nc", "2002.nc"].map(path)).unwrap().data.count(), 2);
}

#[test]
fn stored_values_are_unpacked_as_they_are_declared() {
    let shifted = |by: f64| vec![Vec::from_iter(values(12).iter().map(|value| value + by))];
    assert_eq!(read("unsigned.nc").data.series(), shifted(200.0));
    let reanalysis = read("reanalysis.nc");
    let kelvin = Vec::from_iter(values(12).iter().flat_map(|value| [280.0 + value / 2.0; 2]));
    assert_eq!((reanalysis.data.series(), &*next_stamp(&reanalysis)), (&[kelvin][..], "2000-01-13"));
    // What was never written is missing.
    for (name, written) in [("cut-short.nc", 9), ("fill.h5", 27)] {
        let loaded = read(name);
        assert_eq!(loaded.data.series(), [values(written)], "{name}");
        assert!(loaded.warnings[0].contains("3 frames with missing values"), "{:?}", loaded.warnings);
    }
}

#[test]
fn members_are_trajectories_a_depth_is_a_grid_and_only_longitude_is_periodic() {
    let ensemble = read("ensemble.nc");
    assert_eq!((ensemble.data.count(), &ensemble.data.series()[0]), (2, &values(36)));
    assert_eq!(ensemble.arrangement.metadata.coordinates, [("depth".into(), vec![5.0, 20.0, 100.0])]);

    let periodic =
        |loaded: Loaded| Vec::from_iter(loaded.data.layout().grid.iter().map(|axis| axis.periodic));
    assert_eq!(periodic(ensemble), [false]);
    assert_eq!(periodic(read("globe.nc")), [false, true]);
    let along = |name: &str| read_with("globe.nc", |settings| settings.periodic_along = vec![name.into()]);
    assert_eq!(periodic(along("lat").unwrap()), [true, false]);
    assert_eq!(periodic(along("none").unwrap()), [false, false]);
    assert!(along("height").unwrap_err().to_string().contains("lon"));
}

/// The C library would need its plug-in.
#[cfg(not(feature = "libhdf5"))]
#[test]
fn zstd_is_unpacked() {
    let expected = Vec::from_iter(values(36).chunks(3).flat_map(|frame| frame.repeat(100)));
    assert_eq!(read("zstd.nc").data.series(), [expected]);
}

#[test]
fn a_complex_array_is_two_variables_unless_it_is_nearly_real() {
    let real = values(36);
    let frames = real.chunks(3).zip(real.rchunks(3));
    let expected = Vec::from_iter(
        frames.flat_map(|(real, other)| real.iter().copied().chain(other.iter().map(|value| 2.0 * value))),
    );
    for name in ["complex.npy", "complex.npz", "complex.h5", "complex.mat", "complex-7.3.mat"] {
        let loaded = read(name);
        assert_eq!(loaded.data.series(), std::slice::from_ref(&expected), "{name}");
        assert!(
            variables(&loaded)[3].ends_with("_imag_0") && loaded.warnings[0].contains("complex"),
            "{name}"
        );
    }
    let rounded = read("nearly-real.mat");
    assert_eq!((rounded.data.series(), variables(&rounded)), (&[real][..], &["u".to_string()][..]));
    assert!(rounded.warnings[0].contains("real part"));
}

#[test]
fn no_array_is_passed_over_for_a_smaller_one() {
    for (name, cause) in
        [("scales.h5", "u [12, 3, 3]"), ("sparse.mat", "is sparse"), ("records.npz", "has records")]
    {
        let error = read_with(name, |_| {}).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("option `variable"), "{error}");
    }
    let picked = |name: &str| read_with(name, |settings| settings.variable = Some("u".into()));
    let axes = picked("scales.h5").unwrap().arrangement.metadata.coordinates;
    assert_eq!(axes, ["x", "y"].map(|name| (name.into(), vec![0.0, 1.0, 2.0])));
    assert!(picked("sparse.mat").unwrap_err().to_string().contains("`u` is sparse"));
}

#[test]
fn netcdf_is_written_in_the_form_of_the_source() {
    let globe = read("globe.nc");
    assert_eq!(globe.data.window(0, 0..1)[..4], [-5.0, 5.0, 2.0, -2.0]);
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("next.nc");
    pfnn_io::write(&out, &globe.data, &globe.continuation()).unwrap();
    let arrays = Group::read(&out).unwrap().datasets;
    assert_eq!(arrays["v"].dimensions, ["time", "level", "lat", "lon"]);
    assert_eq!(
        (&arrays["v"].array.values[..3], arrays["v"].attributes["units"].text()),
        (&[5.0, -2.0, 2.0][..], Some("m/s"))
    );
    assert_eq!(
        (&arrays["lat"].array.values[..], arrays["lat"].attributes["long_name"].text()),
        (&[30.0, -30.0][..], Some("the lat"))
    );
    assert_eq!(arrays["time"].array.values[..2], [72.0, 78.0]);
    assert_eq!(arrays["time"].attributes["units"].text(), Some("hours since 2000-01-01"));
    assert_eq!(arrays["time"].attributes["calendar"].text(), Some("standard"));
    assert_eq!(ReadSettings::default().read(&[&out]).unwrap().data, globe.data);

    for name in ["ensemble.nc", "station.nc", "complex.h5"] {
        let loaded = read(name);
        pfnn_io::write(&out, &loaded.data, &loaded.arrangement).unwrap();
        assert_eq!(
            ReadSettings::default().read(&[&out]).unwrap().data.total_frames(),
            loaded.data.total_frames(),
            "{name}"
        );
    }
    let members = [globe.data.clone(), globe.data.clone()];
    pfnn_io::write_layers(&out, Layers::Members, &members, &globe.arrangement).unwrap();
    assert_eq!(ReadSettings::default().read(&[&out]).unwrap().data.series()[1], globe.data.series()[0]);
}
