use pfnn_core::{Layout, Result, settings};
use pfnn_nn::{
    Activation, Architecture, Convolution, Embedding, Stencil, Window,
    candle_core::{self, Tensor},
    candle_nn::{Init, Module, VarBuilder},
};
use serde::{Deserialize, Serialize};

/// A local convolutional residual network, trained by [`ModuleFit`](pfnn_nn::ModuleFit). It shares its weights across
/// the grid as `pfnn-plus` does, but has no latent space and no operators, so it shows what those add. A setting left
/// at `None` is chosen from the data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ResNet {
    /// Channels.
    pub width: Option<usize>,
    /// Residual blocks, which read their neighbours at distances 1, 2, 4, 1, …
    pub blocks: Option<usize>,
    /// Sites on each side that the first layer reads.
    pub radius: Option<usize>,
    /// Grid points along each axis that make one site.
    pub patch: Option<usize>,
    /// Whether to learn a vector for each position that the grid's known symmetries tell apart. By default yes, except
    /// on a periodic line without a known symmetry.
    pub positions: Option<bool>,
}

struct Layers {
    lift: Convolution,
    positions: Option<Positions>,
    blocks: Vec<[Convolution; 2]>,
    out: Convolution,
}

/// A learned vector for each place of a tile that repeats over the grid.
struct Positions {
    /// Of the shape (1, period) for each axis, and then the channels.
    tile: Tensor,
    /// The same with the number of repeats for each 1.
    tiled: Vec<usize>,
}

impl Positions {
    fn new(window: &Window, width: usize, variables: &VarBuilder) -> candle_core::Result<Option<Self>> {
        let period = window.embedding.period();
        let places: usize = period.iter().product();
        if places == 1 {
            return Ok(None);
        }
        let tile = variables.get_with_hints((places, width), "positions", Init::Const(0.0))?;
        let shape = Vec::from_iter(period.iter().flat_map(|&period| [1, period]).chain([width]));
        let along =
            window.grid().into_iter().zip(period).flat_map(|(sites, period)| [sites / period, period]);
        Ok(Some(Self { tile: tile.reshape(shape)?, tiled: along.chain([width]).collect() }))
    }

    fn add_to(&self, x: &Tensor) -> candle_core::Result<Tensor> {
        x.broadcast_add(&self.tile.broadcast_as(&*self.tiled)?.reshape(&x.dims()[1..])?)
    }
}

impl Module for Layers {
    fn forward(&self, window: &Tensor) -> candle_core::Result<Tensor> {
        let mut x = window.apply(&self.lift)?;
        if let Some(positions) = &self.positions {
            x = positions.add_to(&x)?;
        }
        for [inner, outer] in &self.blocks {
            x = (x.apply(inner)?.apply(outer)? + x)?;
        }
        x.apply(&self.out)
    }
}

impl Architecture for ResNet {
    const NAME: &str = "resnet";

    fn build(
        &self,
        window: &Window,
        variables: VarBuilder,
    ) -> candle_core::Result<Box<dyn Module + Send + Sync>> {
        let [width, blocks, radius] = [self.width, self.blocks, self.radius].map(Option::unwrap_or_default);
        let layer = |name: &str, channels, stencil, gain| {
            Convolution::new(window, channels, stencil, gain, variables.pp(name))
        };
        let block = |index: usize| {
            let stencil = Stencil { radius: 1, dilation: 1 << (index % 3) };
            Ok([
                layer(&format!("block{index}.inner"), (width, width), stencil, 1.0)?.then(Activation::Silu),
                layer(&format!("block{index}.outer"), (width, width), Stencil::POINT, 0.3)?,
            ])
        };
        Ok(Box::new(Layers {
            lift: layer("lift", (window.inputs(), width), Stencil { radius, dilation: 1 }, 1.0)?,
            positions: if self.positions == Some(true) {
                Positions::new(window, width, &variables)?
            } else {
                None
            },
            blocks: (0..blocks).map(block).collect::<candle_core::Result<_>>()?,
            // It starts as persistence.
            out: layer("out", (width, window.outputs()), Stencil::POINT, 0.0)?,
        }))
    }

    fn check(&self) -> Result<()> {
        settings::within("width", self.width.unwrap_or(1), 1..=4096)?;
        settings::within("blocks", self.blocks.unwrap_or(1), 1..=32)?;
        settings::within("radius", self.radius.unwrap_or(0), 0..=128)?;
        settings::within("patch", self.patch.unwrap_or(1), 1..=64)
    }

    fn resolved(&self, layout: &Layout) -> Self {
        let patch = self.patch.unwrap_or_else(|| Embedding::usual_patch(layout));
        let at_a_site = layout.channels() * patch.pow(layout.grid.len() as u32);
        let (width, blocks, radius) = match layout.grid.len() {
            0 => ((4 * at_a_site).clamp(64, 256), 3, 0),
            1 => (32, 4, (layout.sites() / 2).min(4)),
            _ => ((2 * at_a_site).max(32), 11, 0),
        };
        Self {
            width: self.width.or(Some(width)),
            blocks: self.blocks.or(Some(blocks)),
            radius: self.radius.or(Some(radius)),
            patch: Some(patch),
            positions: self.positions.or(Some(Embedding::has_positions(layout))),
        }
    }

    fn patch(&self) -> usize {
        self.patch.unwrap_or(1)
    }
}
