//! All that a user can tell the readers.

use std::sync::LazyLock;

use pfnn_core::{
    Result,
    settings::{self, Overrides},
};
use serde::{Deserialize, Serialize};

use crate::{ReadOptions, Resample, Role};

/// How files are read. Whatever is not set is decided from the file.
///
/// Messages refer to a field as "option `name`" or "option `name = value`", which a front end may respell.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("pelts.csv");
/// std::fs::write(&path, "year,animal,pelts\n1900,hare,30\n1900,lynx,4\n1901,hare,47\n1901,lynx,6\n").unwrap();
/// let mut settings = pfnn_io::ReadSettings::default();
/// settings.time = Some("year".into());
/// settings.long = Some("animal".into());
/// assert_eq!(settings.read(&[path])?.data.layout().variables, ["hare", "lynx"]);
/// # Ok::<(), pfnn_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ReadSettings {
    /// The array that holds the state, in a file with several; or some to stack, joined by commas.
    pub variable: Option<String>,
    /// The columns of a table that make the state.
    pub columns: Vec<String>,
    /// Columns of a table that are left out.
    pub ignore: Vec<String>,
    /// Columns of a table that are variables, even if they look like counters or parts of a date.
    pub keep: Vec<String>,
    /// The column or dataset that holds the time, several columns joined by commas, or `none`.
    pub time: Option<String>,
    /// What the array's axes are.
    pub axes: Vec<Role>,
    /// The time between frames, whatever the file says.
    pub dt: Option<f64>,
    /// Whether the grid is periodic. Without a grid, the variables become one.
    pub periodic: bool,
    /// The axes of the grid that are periodic, by their names or as `x` and `y`; or `none`.
    pub periodic_along: Vec<String>,
    /// The variables that are known inputs.
    pub inputs: Vec<String>,
    /// Whether to interpolate the frames at even steps, and at which.
    pub resample: Option<Resample>,
    /// The columns that tell trajectories apart, or `none`.
    pub id: Vec<String>,
    /// The column of a long table that says which variable a row has.
    pub long: Option<String>,
    /// Further numbers or words that stand for a missing value. With `none`, no number is taken for one by its look.
    pub missing: Vec<String>,
    /// The lines at the top of a text that are passed over.
    pub skip: Option<usize>,
    /// The same at its end.
    pub footer: Option<usize>,
    /// Whether the table has a header.
    pub header: Option<bool>,
    /// What stands between cells: one character, `tab` or `space`.
    pub delimiter: Option<String>,
    /// The decimal mark, `point` or `comma`. The other then separates thousands.
    pub decimal: Option<String>,
    /// What a blank line among the rows means: `ignore`, `missing` or `split`.
    pub blank_lines: Option<String>,
    /// How dates are written, such as `%d/%m/%Y`. A time of day may follow them.
    pub date_format: Option<String>,
    /// That of a text without a byte order mark, by its WHATWG label; UTF-8 by default.
    pub encoding: Option<String>,
    /// Whether several files stay separate trajectories, even if their times follow on.
    pub separate: bool,
}

impl From<&ReadOptions> for ReadSettings {
    fn from(options: &ReadOptions) -> Self {
        let ReadOptions { variable, columns, time, axes, dt, periodic, inputs, resample } = options.clone();
        Self { variable, columns, time, axes, dt, periodic, inputs, resample, ..Self::default() }
    }
}

impl ReadSettings {
    /// Those that are set, by name.
    pub fn given(&self) -> Overrides {
        static UNSET: LazyLock<Overrides> =
            LazyLock::new(|| settings::to_overrides(&ReadSettings::default()));
        let mut given = settings::to_overrides(self);
        given.retain(|name, value| UNSET.get(name) != Some(value));
        given
    }

    /// These, and of the `others` those that are not set here.
    pub fn or(&self, others: &Overrides) -> Result<Self> {
        let mut all = others.clone();
        all.extend(self.given());
        serde_json::from_value(all.into())
            .map_err(|error| pfnn_core::Error::Setting(format!("the settings for reading: {error}")))
    }

    /// Whether the user has said what the column `name` is for.
    pub(crate) fn makes_variable(&self, name: &str) -> bool {
        self.columns.iter().chain(&self.inputs).chain(&self.keep).any(|other| other == name)
    }
}
