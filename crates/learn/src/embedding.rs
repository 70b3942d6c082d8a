use pfnn_core::{Error, Layout, Result};

use crate::{ModelInfo, Sites};

/// How frames become a network's input: standardised, cut into patches, and stacked with their past.
///
/// A *window* has a row for each site. A row holds the site's patch of the newest frame, then that of the
/// frame before, and so on.
#[derive(Clone, Debug)]
pub struct Embedding {
    layout: Layout,
    sites: Sites,
    delays: usize,
    /// For each value of a frame in site order, its index in grid order.
    order: Vec<u32>,
    /// Each value's mean and scale, in grid order.
    mean: Vec<f64>,
    scale: Vec<f64>,
}

impl Embedding {
    /// The whole frame as a single site, with `delays` frames in a window.
    pub fn dense(info: &ModelInfo, delays: usize) -> Result<Self> {
        Self::new(info, delays, Sites::default(), (0..info.layout.frame_len() as u32).collect())
    }

    /// One site for every `patch` points along each axis of the grid.
    pub fn patched(info: &ModelInfo, delays: usize, patch: usize) -> Result<Self> {
        let layout = &info.layout;
        if patch == 0 || layout.grid.iter().any(|axis| !axis.points.is_multiple_of(patch)) {
            return Err(Error::Setting(format!(
                "`patch` {patch} must divide the grid {:?}",
                layout.grid_shape()
            )));
        }
        let fine = Sites::new(layout.grid.clone());
        let sites = fine.coarsened(&vec![patch; layout.grid.len()]);
        let points = fine.covered_by(&sites).unwrap_or_default().into_iter().map(|point| point as usize);
        let channels = layout.channels();
        let order =
            points.flat_map(|point| point * channels..(point + 1) * channels).map(|index| index as u32);
        Self::new(info, delays, sites, order.collect())
    }

    fn new(info: &ModelInfo, delays: usize, sites: Sites, order: Vec<u32>) -> Result<Self> {
        pfnn_core::settings::within("delays", delays, 1..=4096)?;
        pfnn_core::checked_values("a window", &[delays, order.len()])?;
        let tiled = |values: &[f64]| values.repeat(info.layout.sites());
        Ok(Self {
            layout: info.layout.clone(),
            sites,
            delays,
            order,
            mean: tiled(&info.mean),
            scale: tiled(&info.scale),
        })
    }

    /// What a frame holds.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The network's sites.
    pub fn sites(&self) -> &Sites {
        &self.sites
    }

    /// The number of frames in a window.
    pub fn delays(&self) -> usize {
        self.delays
    }

    /// The values of one frame at one site.
    pub fn frame_width(&self) -> usize {
        self.order.len() / self.sites.count()
    }

    /// The values of a window at one site.
    pub fn window_width(&self) -> usize {
        self.delays * self.frame_width()
    }

    /// The values of a window.
    pub fn window_len(&self) -> usize {
        self.delays * self.order.len()
    }

    /// For each value of a frame in site order, its index in grid order.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// The deviation of each value of a frame, in grid order.
    pub fn scales(&self) -> &[f64] {
        &self.scale
    }

    /// For each value of a window, its frame (0 is the oldest) and its index in that frame.
    pub fn window_sources(&self) -> impl Iterator<Item = (usize, usize)> {
        self.order.chunks_exact(self.frame_width()).flat_map(|site| {
            (0..self.delays)
                .rev()
                .flat_map(move |frame| site.iter().map(move |&index| (frame, index as usize)))
        })
    }

    /// Whole `frames` in standard units, in grid order.
    pub fn standardize(&self, frames: &[f64]) -> impl Iterator<Item = f64> {
        frames.chunks_exact(self.order.len()).flat_map(|frame| {
            frame.iter().zip(&self.mean).zip(&self.scale).map(|((value, mean), scale)| (value - mean) / scale)
        })
    }

    /// Writes whole standardised frames, in grid order, in the data's units.
    pub fn restore<T: Copy + Into<f64>>(&self, standard: &[T], frames: &mut [f64]) {
        for (standard, frame) in
            standard.chunks_exact(self.order.len()).zip(frames.chunks_exact_mut(self.order.len()))
        {
            for ((value, &standard), (mean, scale)) in
                frame.iter_mut().zip(standard).zip(self.mean.iter().zip(&self.scale))
            {
                *value = standard.into() * scale + mean;
            }
        }
    }

    /// Windows from observations of shape (member, delays, frame), oldest frame first.
    pub fn windows(&self, history: &[f64]) -> Result<Vec<f64>> {
        if history.is_empty() || !history.len().is_multiple_of(self.window_len()) {
            let expected = format!("{} frames of {} values for each member", self.delays, self.order.len());
            return Err(Error::shape("history", expected, format!("{} values", history.len())));
        }
        let standard: Vec<_> = self.standardize(history).collect();
        let members = standard.chunks_exact(self.window_len());
        Ok(members
            .flat_map(|past| {
                self.window_sources().map(|(frame, index)| past[frame * self.order.len() + index])
            })
            .collect())
    }

    /// Writes the newest frame of one `window`, still standardised, in grid order.
    pub fn newest<T: Copy>(&self, window: &[T], frame: &mut [T]) {
        for (site, row) in
            self.order.chunks_exact(self.frame_width()).zip(window.chunks_exact(self.window_width()))
        {
            site.iter().zip(row).for_each(|(&index, &value)| frame[index as usize] = value);
        }
    }

    /// [`Dynamics::amend`](pfnn_core::Dynamics::amend) for `states` that each begin with a window.
    pub fn amend(&self, states: &mut pfnn_core::States, frames: &[f64]) -> Result<()> {
        let (state_len, needed) = (states.state_len(), states.members() * self.order.len());
        if frames.len() != needed {
            return Err(Error::shape("values in the amended frames", needed, frames.len()));
        }
        let standard: Vec<_> = self.standardize(frames).collect();
        for (state, frame) in
            states.values.chunks_exact_mut(state_len).zip(standard.chunks_exact(self.order.len()))
        {
            let rows = state.chunks_exact_mut(self.window_width());
            for (site, row) in self.order.chunks_exact(self.frame_width()).zip(rows) {
                site.iter().zip(row).for_each(|(&index, value)| *value = frame[index as usize]);
            }
        }
        Ok(())
    }

    /// The newest frames, in the data's units, of `states` that each begin with a window.
    pub fn observe(&self, states: &pfnn_core::States) -> Vec<f64> {
        let mut standard = vec![0.0; states.members() * self.order.len()];
        for (state, frame) in
            states.values.chunks_exact(states.state_len()).zip(standard.chunks_exact_mut(self.order.len()))
        {
            self.newest(state, frame);
        }
        let mut frames = vec![0.0; standard.len()];
        self.restore(&standard, &mut frames);
        frames
    }
}
