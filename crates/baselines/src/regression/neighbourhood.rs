use pfnn_core::{Error, Layout, Result};
use pfnn_learn::{Embedding, ModelInfo, Stencil};

use super::Matrix;

/// What each site's features are computed from.
pub(super) struct Neighbourhood {
    pub embedding: Embedding,
    /// For each site, the sites that it reads.
    table: Vec<u32>,
}

impl Neighbourhood {
    /// The whole window at once.
    pub fn dense(info: &ModelInfo, delays: usize) -> Result<Self> {
        Ok(Self { embedding: Embedding::dense(info, delays)?, table: vec![0] })
    }

    /// On a periodic line, patches that read up to `radius` others on each side; otherwise [`Self::dense`].
    /// Fails on a plane, for the reason that the model gives in `on_a_plane`.
    pub fn local(
        info: &ModelInfo,
        delays: usize,
        (patch, radius): (usize, usize),
        on_a_plane: &str,
    ) -> Result<Self> {
        let layout: &Layout = &info.layout;
        if layout.grid.len() > 1 {
            return Err(Error::Unsuitable(format!("the model is for vectors and lines; {on_a_plane}")));
        }
        if !layout.is_periodic() {
            return Self::dense(info, delays);
        }
        let embedding = Embedding::patched(info, delays, patch)?;
        let radius = radius.min((embedding.sites().count() - 1) / 2);
        Ok(Self { table: embedding.sites().neighbours(Stencil { radius, dilation: 1 }), embedding })
    }

    fn taps(&self) -> usize {
        self.table.len() / self.embedding.sites().count()
    }

    /// The number of inputs at a site.
    pub fn width(&self) -> usize {
        self.taps() * self.embedding.window_width()
    }

    /// The members that make up about `rows` rows.
    pub fn members_in(&self, rows: usize) -> usize {
        (rows / self.embedding.sites().count()).max(1)
    }

    /// The window that begins at frame `time` of each of the `spans`.
    pub fn windows(&self, spans: &[&[f64]], time: usize) -> Result<Vec<f64>> {
        let (start, len) = (time * self.embedding.layout().frame_len(), self.embedding.window_len());
        self.embedding.windows(&spans.iter().map(|span| &span[start..][..len]).collect::<Vec<_>>().concat())
    }

    /// A row of inputs for each site of `windows`.
    pub fn inputs(&self, windows: &[f64]) -> Matrix {
        let (width, taps) = (self.embedding.window_width(), self.taps());
        let mut values = Vec::with_capacity(windows.len() * taps);
        for (tap, channel) in (0..taps).flat_map(|tap| (0..width).map(move |channel| (tap, channel))) {
            for window in windows.chunks_exact(self.embedding.window_len()) {
                values.extend(
                    self.table.chunks_exact(taps).map(|sites| window[sites[tap] as usize * width + channel]),
                );
            }
        }
        Matrix::from_vec(windows.len() / width, taps * width, values)
    }
}
