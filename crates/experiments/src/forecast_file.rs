//! A forecast that goes to its files as it is made.

use std::path::Path;

use pfnn_core::{Result, Trajectories};
use pfnn_io::{Layers, Loaded, Writer};

use crate::{Forecast, Forecasting, Trained, simulation::CHUNK_VALUES};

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
        let (arrangement, own) = (past.continuation(), past.data.layout());
        // A table keeps its own columns, even where the model sees a grid.
        let layout =
            if own.is_named() && own.grid.len() < data.layout().grid.len() { own } else { data.layout() };
        let like = Trajectories::new(layout.clone(), Vec::new(), data.dt)?.without_inputs().into_owned();
        let create =
            |path, layers| Writer::create(path, &like, &arrangement, layers, data.count(), self.steps);
        let append = |writer: &mut Writer, layer, frames: &Trajectories| {
            frames
                .series()
                .iter()
                .enumerate()
                .try_for_each(|(index, values)| writer.append(layer, index, values))
        };

        let mut parts = self.parts(&*trained.model, data, self.noise(trained)?)?;
        let mut members = create(out, self.members.map(|count| (Layers::Members, count)))?;
        let levels = quantiles.map_or(&[][..], |(_, levels)| levels);
        let mut bands = quantiles
            .map(|(path, _)| create(path, Some((Layers::Quantiles(levels), levels.len()))))
            .transpose()?;
        let (mut preview, mut guard_rate) = ([const { Vec::new() }; 3], 0.0);
        while let Some(part) = parts.next(CHUNK_VALUES)? {
            part.members
                .iter()
                .enumerate()
                .try_for_each(|(layer, frames)| append(&mut members, layer, frames))?;
            if let Some(bands) = &mut bands {
                part.quantiles(levels)?
                    .iter()
                    .enumerate()
                    .try_for_each(|(layer, frames)| append(bands, layer, frames))?;
            }
            if preview[0].len() < CHUNK_VALUES {
                let firsts = part
                    .members
                    .iter()
                    .map(|frames| frames.select(|index, len| 0..if index == 0 { len } else { 0 }));
                let edges =
                    Forecast { members: firsts.collect(), guard_rate: 0.0 }.quantiles(&Written::LEVELS)?;
                preview
                    .iter_mut()
                    .zip(edges)
                    .for_each(|(kept, edge)| kept.extend(edge.into_series().concat()));
            }
            guard_rate = part.guard_rate;
        }
        std::iter::once(members).chain(bands).try_for_each(Writer::finish)?;
        let [median, low, high] =
            preview.map(|values| Trajectories::new(like.layout().clone(), vec![values], data.dt));
        Ok(Written { guard_rate, preview: [median?, low?, high?] })
    }
}
