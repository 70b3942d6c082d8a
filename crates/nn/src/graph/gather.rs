//! Reading other sites by plain operations, in parallel in both directions.
//!
//! The backward pass of Candle's `index_select` walks through the indices one after another, which takes a GPU half a
//! second for a large network. Here it is a second gather, by the table of who reads each site.

use candle_core::{Device, Result, Tensor};

use super::derivative::with_backward;

/// The index for which `index_select` gives zeros.
const NOBODY: u32 = u32::MAX;

/// Picks sites from values of shape (sample, site, channel).
#[derive(Clone, Debug)]
pub(crate) struct Gather {
    table: Tensor,
    /// For each site, the places in the table that name it, padded with [`NOBODY`] to `most_readers`.
    readers: Tensor,
    most_readers: usize,
}

impl Gather {
    /// Picks those of so many `sites` that `table` lists.
    pub fn new(table: &[u32], sites: usize, device: &Device) -> Result<Self> {
        let mut counts = vec![0; sites];
        table.iter().for_each(|&site| counts[site as usize] += 1);
        let most_readers = counts.iter().copied().max().unwrap_or(0);
        let mut readers = vec![NOBODY; sites * most_readers];
        for (site, place) in table.iter().map(|&site| site as usize).zip(0..) {
            counts[site] -= 1;
            readers[site * most_readers + counts[site]] = place;
        }
        Ok(Self { table: Tensor::new(table, device)?, readers: Tensor::new(readers, device)?, most_readers })
    }

    /// The picked sites of `x`.
    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let this = self.clone();
        with_backward(self.pick(x)?, [x, &self.table], move |_, gradient| {
            Ok((Some(this.sum_over_readers(&gradient)?), None))
        })
    }

    fn pick(&self, x: &Tensor) -> Result<Tensor> {
        x.detach().contiguous()?.index_select(&self.table, 1)
    }

    /// The transpose of [`Self::pick`].
    fn sum_over_readers(&self, picked: &Tensor) -> Result<Tensor> {
        let (samples, _, width) = picked.dims3()?;
        let by_site = picked.index_select(&self.readers, 1)?;
        match self.most_readers {
            1 => Ok(by_site),
            most => by_site.reshape((samples, (), most, width))?.sum(2),
        }
    }
}

/// A convolution of each channel by itself. It takes one neighbour at a time and keeps none of them, since all at once
/// would be nine copies of a plane.
#[derive(Clone, Debug)]
pub(crate) struct Depthwise {
    taps: Vec<Gather>,
}

impl Depthwise {
    /// For the `neighbours` of each of so many `sites`.
    pub fn new(neighbours: &[u32], sites: usize, device: &Device) -> Result<Self> {
        let count = neighbours.len() / sites;
        let tap = |tap| Vec::from_iter(neighbours[tap..].iter().step_by(count).copied());
        Ok(Self {
            taps: (0..count).map(|index| Gather::new(&tap(index), sites, device)).collect::<Result<_>>()?,
        })
    }

    /// `x` has the shape (sample, site, channel), and `kernel` a row for each neighbour.
    pub fn apply(&self, x: &Tensor, kernel: &Tensor) -> Result<Tensor> {
        let weights = kernel.detach();
        let value = self.sum(|tap, index| tap.pick(x)?.broadcast_mul(&weights.get(index)?))?;
        let this = self.clone();
        with_backward(value, [x, kernel], move |[x, kernel], gradient| {
            let of_x =
                this.sum(|tap, index| tap.sum_over_readers(&gradient.broadcast_mul(&kernel.get(index)?)?))?;
            let of_tap = |tap: &Gather| (tap.pick(&x)? * &gradient)?.sum(1)?.sum(0);
            let of_taps = this.taps.iter().map(of_tap).collect::<Result<Vec<_>>>()?;
            Ok((Some(of_x), Some(Tensor::stack(&of_taps, 0)?)))
        })
    }

    fn sum(&self, term: impl Fn(&Gather, usize) -> Result<Tensor>) -> Result<Tensor> {
        (1..self.taps.len())
            .try_fold(term(&self.taps[0], 0)?, |sum, index| sum + term(&self.taps[index], index)?)
    }
}
