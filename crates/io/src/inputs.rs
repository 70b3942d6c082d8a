//! Matching a file of known inputs with the data that it continues.

use pfnn_core::{Error, Inputs, Layout, Result, settings::steps_differ};

use crate::Loaded;

impl Loaded {
    /// This file's values of the inputs of `layout`, for the frames after each trajectory of `past`.
    ///
    /// If both have times, rows are matched by them, so the file may also cover the past. Otherwise its first
    /// row goes with the first new frame. One trajectory of inputs serves for all.
    pub fn inputs_after(&self, past: &Self, layout: &Layout) -> Result<Vec<Inputs>> {
        let is_plain = !self.data.layout().is_named() && self.data.layout().channels() == layout.inputs;
        let values =
            if is_plain { self.data.clone() } else { self.data.pick(layout.outputs_and_inputs().1, 0)? };
        if !values.layout().masked.is_empty() {
            return Err(Error::Data("an input has no values".into()));
        }
        let sources = self.origins.chunk_by(|a, b| a.trajectory == b.trajectory).count();
        if sources != 1 && sources != past.data.count() {
            return Err(Error::shape(
                "trajectories of inputs",
                format!("1 or {}", past.data.count()),
                sources,
            ));
        }
        if let Some((given, dt)) =
            self.data.dt.zip(past.data.dt).filter(|&(given, dt)| steps_differ(dt, given))
        {
            return Err(Error::Data(format!("the inputs have dt {given}, but the data has {dt}")));
        }
        let next = past.continuation().clock.zip(past.data.dt).zip(self.arrangement.clock.as_ref());
        let after = |index: usize| {
            let label = past.arrangement.ids.as_ref().and_then(|ids| ids.labels.get(index));
            let is_source = |piece: usize| match label.zip(self.arrangement.ids.as_ref()) {
                _ if sources == 1 => true,
                Some((label, ids)) => ids.labels.get(piece) == Some(label),
                None => self.origins[piece].trajectory == index,
            };
            let last_time = past.origins.get(index).and_then(|origin| origin.uneven_times.last());
            let first_row = |piece: usize, len: usize| {
                let origin = &self.origins[piece];
                let Some(((next, dt), clock)) = &next else { return (origin.first_frame == 0).then_some(0) };
                match last_time.filter(|_| !origin.uneven_times.is_empty()) {
                    Some(last) => {
                        let row = origin.uneven_times.iter().position(|time| time > last);
                        row.filter(|&row| row > 0 || origin.first_frame == 0)
                    }
                    None => (0..len)
                        .find(|&row| (clock.at(piece, row, *dt) - next.at(index, 0, *dt)).abs() < dt / 2.0),
                }
            };
            let mut pieces =
                values.lengths().zip(0..self.origins.len()).filter(|&(_, piece)| is_source(piece));
            let (piece, row) =
                pieces.find_map(|(len, piece)| Some((piece, first_row(piece, len)?))).ok_or_else(|| {
                    let time = next.as_ref().map_or(String::new(), |((next, dt), _)| {
                        format!(" at {}", next.stamp(index, 0, *dt))
                    });
                    Error::Data(format!(
                        "the inputs have no value for the first new frame of trajectory {index}{time}"
                    ))
                })?;
            Inputs::new(values.window(piece, row..usize::MAX), layout)
        };
        (0..past.data.count()).map(after).collect()
    }
}
