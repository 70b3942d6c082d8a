use candle_nn::{Module, VarBuilder};
use pfnn_core::{Layout, Result};
use pfnn_learn::Embedding;
use serde::{Serialize, de::DeserializeOwned};

use crate::backend::Backend;

/// The settings of a network that is written with [`candle_nn`]. [`ModuleFit`](crate::ModuleFit) trains it, and has
/// an example. The type must be a struct with named fields, which become settings beside those of the training.
pub trait Architecture: Clone + Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The name that its models are saved under.
    const NAME: &'static str;

    /// The network, with every weight from `variables`.
    ///
    /// It takes standardised windows of shape (batch, sites along each axis…, [`Window::inputs`]), and gives the
    /// change to the next frame, with [`Window::outputs`] in the last place.
    fn build(
        &self,
        window: &Window,
        variables: VarBuilder,
    ) -> candle_core::Result<Box<dyn Module + Send + Sync>>;

    /// Fails for a setting that is out of range.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// These settings with every size chosen for `layout`. The model stores them so.
    fn resolved(&self, _layout: &Layout) -> Self {
        self.clone()
    }

    /// The grid points along each axis that make one site.
    fn patch(&self) -> usize {
        1
    }
}

/// What an [`Architecture`] is built for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Window {
    /// How frames become inputs. It also has the grid of sites.
    pub embedding: Embedding,
    /// Where the network runs.
    pub backend: Backend,
}

impl Window {
    /// The values at a site: those of the newest frame, then those of the one before, and so on.
    pub fn inputs(&self) -> usize {
        self.embedding.window_width()
    }

    /// The values of one frame at a site.
    pub fn outputs(&self) -> usize {
        self.embedding.frame_width()
    }

    /// The number of sites along each axis; empty for a vector.
    pub fn grid(&self) -> Vec<usize> {
        self.embedding.sites().axes().iter().map(|axis| axis.points).collect()
    }
}
