use crate::{Error, Result, Start, Trajectories};

/// Data to fit to, and data that the fit never sees, to choose among fits.
#[derive(Clone, Debug)]
pub struct Split {
    /// What the weights are fitted to.
    pub train: Trajectories,
    /// What the best weights and automatic settings are chosen on.
    pub validation: Trajectories,
    /// Whether the validation data begins at initial states, or continues the training data.
    pub validation_start: Start,
}

impl Split {
    /// Fails unless `data` is finite and long enough to be split.
    pub fn check(data: &Trajectories) -> Result<()> {
        data.check_finite()?;
        match data.total_frames() {
            frames @ 0..4 => Err(Error::Data(format!(
                "too little data: {frames} frames of {} values cannot be split for training and validation",
                data.frame_len()
            ))),
            _ => Ok(()),
        }
    }

    /// Sets about `share` of `data` aside: the last whole trajectories, or the end of a single series.
    pub fn new(data: &Trajectories, share: f64) -> Result<Self> {
        crate::settings::within("validation share", share, 0.001..=0.9)?;
        Self::check(data)?;
        let held_out = |total: usize| ((total as f64 * share).round() as usize).clamp(1, total - 1);
        match (data.count(), data.total_frames()) {
            (1, frames) => {
                let cut = frames - held_out(frames);
                let (train, validation) = (data.select(|_, _| 0..cut), data.select(|_, len| cut..len));
                Ok(Self { train, validation, validation_start: Start::Warm })
            }
            (count, _) => {
                let cut = count - held_out(count);
                let part =
                    |held: bool| data.select(|index, len| 0..if (index >= cut) == held { len } else { 0 });
                Ok(Self { train: part(false), validation: part(true), validation_start: Start::Cold })
            }
        }
    }

    /// The validation frames that are left when each trajectory's first `transient` frames are not used.
    pub fn settled_validation(&self, transient: usize) -> Trajectories {
        let skip = if self.validation_start == Start::Cold { transient } else { 0 };
        self.validation.select(|_, len| skip.min(len / 2)..len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Layout;

    fn counting(count: usize, len: usize) -> Trajectories {
        let series = (0..count).map(|i| (i * len..(i + 1) * len).map(|v| v as f64).collect());
        Trajectories::new(Layout::unnamed(vec![], 1), series.collect(), None).unwrap()
    }

    #[test]
    fn parts_are_disjoint_and_complete() {
        for (count, len, held_frames) in [(1, 100, 10), (2, 7, 7), (30, 5, 15)] {
            let data = counting(count, len);
            let split = Split::new(&data, 0.1).unwrap();
            assert_eq!(split.validation.total_frames(), held_frames);
            let joined = [split.train.series().concat(), split.validation.series().concat()].concat();
            assert_eq!(joined, data.series().concat());
            assert!(count == 1 || split.train.lengths().all(|frames| frames == len));
        }
    }

    #[test]
    fn too_little_data_is_said() {
        assert!(Split::new(&counting(1, 2), 0.1).unwrap_err().to_string().contains("too little"));
    }
}
