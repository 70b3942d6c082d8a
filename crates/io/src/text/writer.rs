use std::path::Path;

use pfnn_core::Trajectories;

use crate::{Arrangement, Role};

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

fn escaped(name: &str) -> String {
    if name.starts_with(FORMULA_STARTS) { format!("'{name}") } else { name.into() }
}

/// A heading as it was before [`escaped`].
pub(super) fn unescaped(name: &str) -> &str {
    name.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(name)
}

/// Writes a row for each frame, with a column for each variable or each point of a line.
pub(crate) fn write(path: &Path, data: &Trajectories, arrangement: &Arrangement) -> std::io::Result<()> {
    let mut writer = csv::Writer::from_path(path)?;
    let has_ids = data.count() > 1 || arrangement.axes.contains(&Role::Trajectory);
    let clock = arrangement.clock.as_ref().zip(data.dt);
    let layout = data.layout();
    let names = match layout.grid.is_empty() {
        true => layout.variables.clone(),
        false => (0..layout.sites()).map(|point| format!("{}_{point}", layout.variables[0])).collect(),
    };
    let leading = has_ids.then_some("trajectory").into_iter().chain(clock.map(|(clock, _)| &*clock.name));
    writer.write_record(leading.chain(names.iter().map(String::as_str)).map(escaped))?;
    for (index, values) in data.series().iter().enumerate() {
        for (frame, values) in values.chunks_exact(data.frame_len()).enumerate() {
            let time = clock.map(|(clock, dt)| clock.format(clock.at(index, frame, dt)));
            let leading = has_ids.then(|| index.to_string()).into_iter().chain(time);
            writer.write_record(leading.chain(values.iter().map(|value| format!("{value:?}"))))?;
        }
    }
    writer.flush()
}
