//! The published auto-encoder for fields on a plane: three stages of transformer blocks on ever coarser
//! grids, and their mirror. The blocks are Restormer's (Zamir et al., arXiv 2111.09881).

use std::f64::consts::{PI, TAU};

use nalgebra::DMatrix;
use pfnn_core::{Error, Layout, Random, Result};
use pfnn_nn::{Embedding, Linear, Parameters, Sites, Stencil};

use crate::{
    block::{Block, Branch},
    network::Layer,
};

/// The side of the patch of grid points that a site of each stage covers.
const PATCHES: [usize; 3] = [1, 2, 8];
/// The feed-forward's channels for each of the block's.
const EXPANSION: f64 = 2.66;

pub(crate) struct Shape {
    /// The channels of the first stage; each later one has twice as many.
    pub width: usize,
    pub blocks: [usize; 3],
    pub latent: usize,
    pub identity_start: bool,
}

pub(crate) fn suits(layout: &Layout) -> bool {
    layout.grid.len() == 2 && layout.grid.iter().all(|axis| axis.points.is_multiple_of(PATCHES[2]))
}

struct Builder<'a> {
    parameters: &'a mut Parameters,
    random: &'a mut Random,
    identity_start: bool,
}

impl Builder<'_> {
    fn branch(&mut self, name: &str, width: usize, inner: usize, parts: usize) -> Result<Branch> {
        let Self { parameters, random, .. } = self;
        let gain = f64::from(!self.identity_start);
        Ok(Branch {
            expand: Linear::random(
                parameters,
                &format!("{name}.expand"),
                (width, parts * inner),
                1.0,
                random,
            )?,
            kernel: parameters
                .add(&format!("{name}.kernel"), (9, parts * inner), |_, _| random.normal() / 3.0)?,
            out: Linear::random(parameters, &format!("{name}.out"), (inner, width), gain, random)?,
        })
    }

    fn blocks(&mut self, name: &str, count: usize, width: usize, heads: usize) -> Result<Vec<Layer>> {
        let block = |index: usize| {
            let name = format!("{name}.{index}");
            let inner = (EXPANSION * width as f64) as usize;
            Ok(Layer::Transformer(Box::new(Block {
                attention: self.branch(&format!("{name}.attention"), width, width, 3)?,
                temperatures: self.parameters.add(&format!("{name}.temperatures"), (1, heads), |_, _| 1.0)?,
                feed_forward: self.branch(&format!("{name}.feed_forward"), width, inner, 2)?,
            })))
        };
        (0..count).map(block).collect()
    }

    /// A 3×3 convolution. Outputs for which `carry` has a non-zero column start as that map of the centre.
    fn convolution(&mut self, name: &str, carry: &DMatrix<f64>) -> Result<Layer> {
        let (inputs, outputs) = carry.shape();
        let carries = |column: nalgebra::DVectorView<f64>| self.identity_start && column.norm() > 0.0;
        let carried: Vec<_> = carry.column_iter().map(carries).collect();
        let entry = |row: usize, col: usize| match (carried[col], row / inputs) {
            (false, _) => self.random.normal() / (9.0 * inputs as f64).sqrt(),
            (true, 4) => carry[(row % inputs, col)],
            (true, _) => 0.0,
        };
        let layer = Linear::affine(self.parameters, name, (9 * inputs, outputs), entry)?;
        Ok(Layer::Linear(Linear { stencil: Stencil::NEAREST, ..layer }))
    }
}

/// The `count` smoothest cosine modes of a patch of `side`² points, as orthonormal columns, or zeros once
/// they run out. Each has a row for each of `variables` at each point.
fn smooth_modes(side: usize, variables: usize, count: usize) -> DMatrix<f64> {
    let mut modes: Vec<_> = (0..side * side).map(|index| (index / side, index % side)).collect();
    modes.sort_by_key(|(a, b)| a * a + b * b);
    let wave = |mode: usize, point: usize| {
        (mode.min(1) as f64 + 1.0).sqrt() * (PI * mode as f64 * (point as f64 + 0.5) / side as f64).cos()
    };
    DMatrix::from_fn(side * side * variables, count, |row, col| match modes.get(col / variables) {
        Some(&(a, b)) if row % variables == col % variables => {
            wave(a, row / variables / side) * wave(b, row / variables % side) / side as f64
        }
        _ => 0.0,
    })
}

/// `modes` of small patches, laid side by side in one that is `factor` times as wide.
fn tiled(modes: &DMatrix<f64>, side: usize, factor: usize) -> DMatrix<f64> {
    let variables = modes.nrows() / (side * side);
    let wide = side * factor;
    DMatrix::from_fn(wide * wide * variables, factor * factor * modes.ncols(), |row, col| {
        let (x, y) = (row / variables / wide, row / variables % wide);
        let inner = (x % side * side + y % side) * variables + row % variables;
        f64::from(x / side * factor + y / side == col / modes.ncols()) * modes[(inner, col % modes.ncols())]
    })
}

/// The encoder and the decoder.
///
/// With an identity start, the blocks begin switched off, and the convolutions between the stages carry as
/// many of each patch's smoothest modes as they have room for.
pub(crate) fn auto_encoder(
    parameters: &mut Parameters,
    embedding: &Embedding,
    shape: &Shape,
    random: &mut Random,
) -> Result<[Vec<Layer>; 2]> {
    let layout = embedding.layout();
    if !suits(layout) {
        let grid = layout.grid_shape();
        return Err(Error::Unsuitable(format!(
            "the transformer needs a plane whose sides 8 divides, not {grid:?}"
        )));
    }
    let grids = PATCHES.map(|patch| embedding.sites().coarsened(&[patch; 2]));
    for (name, value, step) in [("width", shape.width, 4), ("latent", shape.latent, grids[2].count())] {
        if !value.is_multiple_of(step) {
            return Err(Error::Setting(format!(
                "the transformer's `{name}` must be a multiple of {step}, not {value}"
            )));
        }
    }
    let mut builder = Builder { parameters, random, identity_start: shape.identity_start };
    let variables = layout.channels();
    let inputs = embedding.window_width() + 2;
    // What each channel holds of its patch at the start.
    let mut held = smooth_modes(1, variables, shape.width);
    let mut encoder = vec![
        Layer::Append(positions(embedding.sites())),
        builder.convolution("encoder.in", &held.clone().resize_vertically(inputs, 0.0))?,
    ];
    let mut decoder = vec![builder.convolution("decoder.out", &held.transpose())?];
    for (stage, (side, blocks)) in PATCHES.into_iter().zip(shape.blocks).enumerate() {
        let width = shape.width << stage;
        let heads = 1 << stage;
        let factor = PATCHES.get(stage + 1).map(|next| next / side);
        let narrow = factor.map_or(shape.latent / grids[2].count(), |factor| 2 * width / (factor * factor));
        let coarser =
            grids.get(stage + 1).cloned().unwrap_or_else(|| grids[0].coarsened(&layout.grid_shape()));
        let modes = smooth_modes(side, variables, narrow);
        let carry = held.transpose() * &modes;
        // Coefficients grow with the patch's side, and the channels should not.
        let scale = PATCHES[stage.saturating_sub(1)] as f64 / side as f64;
        encoder.extend(builder.blocks(&format!("encoder.{stage}"), blocks, width, heads)?);
        encoder.push(builder.convolution(&format!("encoder.{stage}.down"), &(&carry * scale))?);
        encoder.push(Layer::Regrid(coarser));
        decoder.extend(builder.blocks(&format!("decoder.{stage}"), blocks, width, heads)?);
        decoder.push(builder.convolution(&format!("decoder.{stage}.up"), &(carry.transpose() / scale))?);
        decoder.push(Layer::Regrid(grids[stage].clone()));
        held = tiled(&modes, side, factor.unwrap_or(1));
    }
    decoder.reverse();
    Ok([encoder, decoder])
}

/// The two coordinate channels. One whose axis has a known symmetry repeats with it, so that samples may be shifted.
fn positions(sites: &Sites) -> Vec<f64> {
    let channel = |(place, axis): (f64, &pfnn_core::Axis)| match axis.symmetry.filter(|_| axis.periodic) {
        Some(period) => (TAU * place * axis.points as f64 / period.max(1) as f64).cos(),
        None => 2.0 * place - 1.0,
    };
    sites
        .coordinates()
        .into_iter()
        .flat_map(|places| places.into_iter().zip(sites.axes()).map(channel))
        .collect()
}
