//! Places that are missing in every frame.

use pfnn_core::{Error, Result, Trajectories};

/// What has been seen of the missing values of some data, which may come in parts.
pub(crate) struct Census {
    /// The places that were missing in every frame so far.
    missing: Vec<usize>,
    /// The sum and the number of each variable's known values, as long as any place is `missing`.
    totals: Vec<(f64, f64)>,
}

impl Census {
    pub fn of(data: &Trajectories) -> Self {
        let totals = vec![(0.0, 0.0); data.layout().channels()];
        let mut census = Self { missing: (0..data.frame_len()).collect(), totals };
        census.add(data);
        census
    }

    pub fn add(&mut self, data: &Trajectories) {
        self.missing.retain(|&place| data.frames().all(|frame| frame[place].is_nan()));
        if self.is_clear() {
            return;
        }
        let channels = self.totals.len();
        for site in data.series().iter().flat_map(|values| values.chunks_exact(channels)) {
            for ((sum, count), value) in
                self.totals.iter_mut().zip(site).filter(|(_, value)| value.is_finite())
            {
                (*sum, *count) = (*sum + value, *count + 1.0);
            }
        }
    }

    /// Whether every place has had a value, so that nothing is masked whatever follows.
    pub fn is_clear(&self) -> bool {
        self.missing.is_empty()
    }

    /// Masks the places that never had a value, and fills them with their variable's mean.
    pub fn mask(&self, data: Trajectories) -> Result<Trajectories> {
        if self.missing.len() == data.frame_len() {
            return Err(Error::Data("every value is missing".into()));
        }
        if self.is_clear() {
            return Ok(data);
        }
        let mut layout = data.layout().clone();
        layout.masked = self.missing.clone();
        let means: Vec<_> = self.totals.iter().map(|&(sum, count)| sum / count.max(1.0)).collect();
        let mut data = data.with_layout(layout)?;
        data.fill_masked(|place| means[place % means.len()]);
        Ok(data)
    }
}
