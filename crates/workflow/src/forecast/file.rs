//! A forecast that goes to its files as it is made.

use std::path::Path;

use pfnn_core::{Layout, Result, Trajectories};
use pfnn_io::{Layers, Loaded, Writer};

use super::{Forecast, Forecasting, request::Parts};
use crate::{Trained, simulation::CHUNK_VALUES};

/// What is known of a forecast once it is written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// The share of the steps that a guard altered.
    pub guard_rate: f64,
    /// The beginning of the first trajectory's forecast, at each of [`Self::LEVELS`].
    pub preview: [Trajectories; 3],
}

impl Written {
    /// The median, and the edges of the 90% band.
    pub const LEVELS: [f64; 3] = [0.5, 0.05, 0.95];
}

impl Forecasting {
    /// [`Self::run`] in constant memory, on `data`, which is `past` conformed to the model. The forecast goes to
    /// `out`, laid out as `past` is, and an ensemble's quantiles at some levels to a second file.
    pub fn write(
        &self,
        trained: &Trained,
        (past, data): (&Loaded, &Trajectories),
        out: &Path,
        quantiles: Option<(&Path, &[f64])>,
    ) -> Result<Written> {
        self.write_parts(self.begin(trained, &*trained.model, data)?, past, data, out, quantiles)
    }

    pub(super) fn write_parts(
        &self,
        mut parts: Parts,
        past: &Loaded,
        data: &Trajectories,
        out: &Path,
        quantiles: Option<(&Path, &[f64])>,
    ) -> Result<Written> {
        let arrangement = past.continuation();
        let like = Trajectories::new(written_layout(past, data)?, Vec::new(), data.dt)?;
        let create =
            |path, layers| Writer::create(path, &like, &arrangement, layers, data.count(), self.steps);
        let mut members = create(out, self.members.map(|count| (Layers::Members, count)))?;
        let mut bands = None;
        if let Some((path, levels)) = quantiles {
            bands = Some((create(path, Some((Layers::Quantiles(levels), levels.len())))?, levels));
        }

        let mut preview = [const { Vec::new() }; 3];
        let mut guard_rate = 0.0;
        while let Some(part) = parts.next(CHUNK_VALUES)? {
            append(&mut members, &part.members)?;
            if let Some((writer, levels)) = &mut bands {
                append(writer, &part.quantiles(levels)?)?;
            }
            if preview[0].len() < CHUNK_VALUES {
                for (kept, edge) in
                    preview.iter_mut().zip(first_trajectory(&part).quantiles(&Written::LEVELS)?)
                {
                    kept.extend(edge.into_series().concat());
                }
            }
            guard_rate = part.guard_rate;
        }
        members.finish()?;
        if let Some((writer, _)) = bands {
            writer.finish()?;
        }
        let [median, low, high] =
            preview.map(|values| Trajectories::new(like.layout().clone(), vec![values], data.dt));
        Ok(Written { guard_rate, preview: [median?, low?, high?] })
    }
}

/// The layout in which `data` is written. A table keeps its own columns, even where the model sees a grid.
pub(crate) fn own_layout<'a>(source: &'a Loaded, data: &'a Trajectories) -> &'a Layout {
    let own = source.data.layout();
    let is_table_as_grid = own.is_named() && own.grid.len() < data.layout().grid.len();
    if is_table_as_grid { own } else { data.layout() }
}

/// The same for only the predicted variables.
pub(super) fn written_layout(past: &Loaded, data: &Trajectories) -> Result<Layout> {
    Ok(Trajectories::new(own_layout(past, data).clone(), Vec::new(), None)?.without_inputs().layout().clone())
}

/// Adds the next frames of each layer: a member, or a quantile.
fn append(writer: &mut Writer, layers: &[Trajectories]) -> Result<()> {
    for (layer, frames) in layers.iter().enumerate() {
        for (trajectory, values) in frames.series().iter().enumerate() {
            writer.append(layer, trajectory, values)?;
        }
    }
    Ok(())
}

fn first_trajectory(forecast: &Forecast) -> Forecast {
    let first = |frames: &Trajectories| frames.select(|index, len| if index == 0 { 0..len } else { 0..0 });
    Forecast { members: forecast.members.iter().map(first).collect(), guard_rate: forecast.guard_rate }
}
