//! Tables as instruments, archives and spreadsheets write them.

mod layouts;
mod times;

use pfnn_core::{Result, settings::Overrides};
use pfnn_io::{Loaded, ReadSettings};
use serde_json::{Value, json};

const ROWS: usize = 24;

/// What every table measures. It neither rises nor repeats soon.
fn x(row: usize) -> f64 {
    (row * 7 % 11) as f64 - 4.5
}

fn xs(count: usize) -> Vec<f64> {
    (0..count).map(x).collect()
}

/// `above`, and then a `line` for each row, in which `{x}` stands for the measurement.
fn table(above: &str, line: impl Fn(usize) -> String) -> String {
    let lines = (0..ROWS).map(|row| line(row).replace("{x}", &x(row).to_string()) + "\n");
    above.to_string() + &String::from_iter(lines)
}

fn read_with(contents: impl AsRef<[u8]>, settings: Value) -> Result<Loaded> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("record");
    std::fs::write(&path, contents).unwrap();
    let settings: Overrides = serde_json::from_value(settings).unwrap();
    let loaded = ReadSettings::default().or(&settings)?.read(&[path])?;
    loaded.usable().map(|()| loaded)
}

fn read(contents: &str) -> Loaded {
    read_with(contents, json!({})).unwrap_or_else(|error| panic!("{contents}: {error}"))
}

fn refusal(contents: &str) -> String {
    read_with(contents, json!({})).unwrap_err().to_string()
}

fn next_stamp(loaded: &Loaded) -> String {
    loaded.continuation().clock.unwrap().stamp(0, 0, loaded.data.dt.unwrap())
}

/// Asserts that the table is read as the measurements alone, and that a forecast would begin at `next`.
fn assert_series(contents: &str, next: &str) -> Loaded {
    let loaded = read(contents);
    assert_eq!(loaded.data.series(), [xs(ROWS)], "{contents}");
    assert_eq!(next_stamp(&loaded), next, "{contents}");
    loaded
}

fn warns(loaded: &Loaded, of: &str) -> bool {
    loaded.warnings.iter().any(|warning| warning.contains(of))
}
