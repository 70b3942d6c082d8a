use std::{io, path::Path};

use crate::{Role, outline::Outline};

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// `name` as a cell that a spreadsheet takes as text. Our reader undoes this.
pub fn spreadsheet_text(name: &str) -> String {
    if name.trim_start_matches(' ').starts_with(FORMULA_STARTS) { format!("'{name}") } else { name.into() }
}

/// A heading as it was before [`spreadsheet_text`].
pub(super) fn unescaped(name: &str) -> &str {
    name.strip_prefix('\'')
        .filter(|rest| rest.trim_start_matches(' ').starts_with(FORMULA_STARTS))
        .unwrap_or(name)
}

/// Writes a row for each frame, with a column for each variable or each point of a line. `next_frame` fills
/// in the frames, layer after layer and trajectory after trajectory.
pub(crate) fn write(
    path: &Path,
    outline: &Outline,
    next_frame: impl FnMut(&mut [f64]) -> io::Result<()>,
) -> io::Result<()> {
    // The library's own conversion would hide the kind of error, such as a full disk.
    write_rows(path, outline, next_frame).map_err(|error| match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    })
}

fn write_rows(
    path: &Path,
    outline: &Outline,
    mut next_frame: impl FnMut(&mut [f64]) -> io::Result<()>,
) -> csv::Result<()> {
    let (mut writer, Outline { like, arrangement, axis, .. }) = (csv::Writer::from_path(path)?, outline);
    let ids = arrangement.ids.as_ref().filter(|ids| ids.labels.len() == outline.trajectories());
    let has_ids = outline.trajectories() > 1 || arrangement.axes.contains(&Role::Trajectory);
    let (clock, layout) = (arrangement.clock.as_ref().zip(like.dt), like.layout());
    let names = match layout.grid.is_empty() {
        true => layout.variables.clone(),
        false => (0..layout.sites()).map(|point| format!("{}_{point}", layout.variables[0])).collect(),
    };
    let leading = [
        axis.as_ref().map(|(name, _)| (*name, None)),
        has_ids.then(|| (ids.map_or("trajectory", |ids| &ids.heading), None)),
        clock.map(|(clock, _)| (&*clock.name, clock.unit.as_ref())),
    ];
    let columns = leading
        .into_iter()
        .flatten()
        .chain(names.iter().map(|name| (&**name, arrangement.metadata.units.get(name))));
    writer.write_record(columns.clone().map(|(name, _)| spreadsheet_text(name)))?;
    if arrangement.has_units_line {
        writer.write_record(columns.map(|(_, unit)| spreadsheet_text(unit.map_or("-", String::as_str))))?;
    }
    let mut values = vec![0.0; like.frame_len()];
    for layer in 0..outline.layers() {
        let key = axis.as_ref().map(|(_, keys)| keys[layer].to_string());
        for index in 0..outline.trajectories() {
            let id =
                has_ids.then(|| ids.map_or(index.to_string(), |ids| spreadsheet_text(&ids.labels[index])));
            for frame in 0..outline.frames(index) {
                next_frame(&mut values)?;
                let time = clock.map(|(clock, dt)| clock.stamp(index, frame, dt));
                let leading = [key.clone(), id.clone(), time].into_iter().flatten();
                writer.write_record(leading.chain(values.iter().map(|value| format!("{value:?}"))))?;
            }
        }
    }
    Ok(writer.flush()?)
}
