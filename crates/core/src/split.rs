use crate::{Error, Result, Start, Trajectories};

/// Training data that is too large for memory, as parts that each sample all of it.
pub trait Blocks: Sync {
    /// The number of parts.
    fn count(&self) -> usize;

    /// Reads one. Part 0 is the `train` of the [`Split`] that goes with them.
    fn read(&self, index: usize) -> Result<Trajectories>;
}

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

    /// Sets about `share` of the frames aside, from the end: whole trajectories if they are equally long or
    /// a seam is near, and otherwise the end of one.
    pub fn new(data: &Trajectories, share: f64) -> Result<Self> {
        crate::settings::within("validation share", share, 0.001..=0.9)?;
        Self::check(data)?;
        let (lengths, total) = (Vec::from_iter(data.lengths()), data.total_frames());
        let held_out = |total: usize| ((total as f64 * share).round() as usize).clamp(1, total - 1);
        let firsts: Vec<_> =
            lengths.iter().scan(0, |sum, len| Some(std::mem::replace(sum, *sum + len))).collect();
        let by_time = total - held_out(total);
        let seam = match lengths.len() {
            count @ 2.. if lengths.iter().all(|&len| len == lengths[0]) => {
                Some(firsts[count - held_out(count)])
            }
            _ => (firsts[1..].iter().copied())
                .min_by_key(|first| first.abs_diff(by_time))
                .filter(|first| 2 * first.abs_diff(by_time) < held_out(total).min(by_time)),
        };
        let cut = |index: usize| seam.unwrap_or(by_time).saturating_sub(firsts[index]);
        Ok(Self {
            train: data.select(|index, _| 0..cut(index)),
            validation: data.select(|index, len| cut(index)..len),
            validation_start: if seam.is_some() { Start::Cold } else { Start::Warm },
        })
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
    fn unequal_trajectories_are_cut_at_a_seam_only_if_one_is_near() {
        for (lengths, held) in [(&[97, 3][..], &[7, 3][..]), (&[20, 80], &[10]), (&[50, 38, 12], &[12])] {
            let series = lengths.iter().map(|&len| vec![0.0; len]).collect();
            let data = Trajectories::new(Layout::unnamed(vec![], 1), series, None).unwrap();
            assert_eq!(Vec::from_iter(Split::new(&data, 0.1).unwrap().validation.lengths()), held);
        }
    }

    #[test]
    fn too_little_data_is_said() {
        assert!(Split::new(&counting(1, 2), 0.1).unwrap_err().to_string().contains("too little"));
    }
}
