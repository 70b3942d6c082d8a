use pfnn_core::{Axis, Error, Layout, Result};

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

/// Whether `layout` is a periodic line of which nothing more is known.
fn is_bare_ring(layout: &Layout) -> bool {
    layout.masked.is_empty() && matches!(layout.grid[..], [Axis { periodic: true, symmetry: None, .. }])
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

    /// The same, but a periodic line without a known symmetry is taken to be the same at every point.
    pub fn assuming_homogeneity(mut self) -> Self {
        if is_bare_ring(&self.layout) {
            self.layout.grid[0].symmetry = Some(1);
        }
        self
    }

    /// Whether a network should tell the points of `layout` apart, as far as its symmetries do, if nobody says. It
    /// should, except on a periodic line without a known symmetry, which is taken to be homogeneous.
    pub fn has_positions(layout: &Layout) -> bool {
        !is_bare_ring(layout)
    }

    /// After how many sites along each axis the grid's known symmetries repeat.
    pub fn period(&self) -> Vec<usize> {
        let along = |(sites, axis): (&Axis, &Axis)| {
            let patch = axis.points / sites.points;
            let repeats = |shift| (1..axis.points).find(|count| (count * patch).is_multiple_of(shift));
            axis.symmetry.filter(|_| axis.periodic).and_then(repeats).unwrap_or(sites.points)
        };
        self.sites.axes().iter().zip(&self.layout.grid).map(along).collect()
    }

    /// The points along each axis that should make one site of `layout`, if nobody says: up to 4 on a plane, else 1.
    pub fn usual_patch(layout: &Layout) -> usize {
        let divides = |&patch: &usize| {
            layout.grid.iter().all(|axis| axis.points.is_multiple_of(patch) && axis.points >= 4 * patch)
        };
        [4, 2].into_iter().filter(|_| layout.grid.len() == 2).find(divides).unwrap_or(1)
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

    /// The inverse of [`Self::order`]: for each value of a frame in grid order, its index in site order.
    pub fn places(&self) -> Vec<u32> {
        let mut places: Vec<_> = (0..self.order.len() as u32).collect();
        places.sort_by_key(|&place| self.order[place as usize]);
        places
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
