//! The auto-encoder of `pfnn-plus`: z = [x, φ(x)] and D(z) = z's first part + ψ(z), the same at every site.

use pfnn_core::{Random, Result};
use pfnn_nn::{Activation, Backend, Embedding, Linear, Parameters, Positions, Stencil, Weight};

use crate::network::{Layer, Network};

/// The sizes of an anchored network.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub radius: usize,
    pub width: usize,
    /// The size of the operators.
    pub latent: usize,
    /// Hidden layers of φ, and residual blocks after them.
    pub encoder: (usize, usize),
    /// The same for ψ.
    pub decoder: (usize, usize),
    /// The period, in sites along each axis, of learned position vectors.
    pub period: Vec<usize>,
    pub contraction: bool,
}

struct Builder<'a> {
    parameters: Parameters,
    embedding: &'a Embedding,
    width: usize,
    random: &'a mut Random,
}

impl Builder<'_> {
    /// A layer whose outputs start with `gain` times the size of its inputs.
    fn linear(
        &mut self,
        name: String,
        (inputs, outputs): (usize, usize),
        stencil: Stencil,
        activation: Activation,
        gain: f64,
    ) -> Result<Linear> {
        let rows = inputs.saturating_mul(self.embedding.sites().taps(stencil));
        let spread = gain / (rows as f64).sqrt();
        let weight = Weight::Affine(self.parameters.add(
            &name,
            (rows.saturating_add(1), outputs),
            |_, _| spread * self.random.normal(),
        )?);
        Ok(Linear { weight, outputs, stencil, activation })
    }

    /// Hidden layers, the first of which reads `radius` neighbours, then residual blocks, then an output.
    fn stack(
        &mut self,
        name: &str,
        (inputs, outputs): (usize, usize),
        radius: usize,
        (depth, blocks): (usize, usize),
        output_gain: f64,
    ) -> Result<Vec<Layer>> {
        let (width, mut layers) = (self.width, Vec::new());
        // Before residual blocks, a single layer only lifts.
        let activation = if depth == 1 && blocks > 0 { Activation::Identity } else { Activation::Silu };
        for index in 0..depth {
            let (inputs, stencil) =
                if index == 0 { (inputs, Stencil { radius, dilation: 1 }) } else { (width, Stencil::POINT) };
            layers.push(Layer::Linear(self.linear(
                format!("{name}.{index}"),
                (inputs, width),
                stencil,
                activation,
                1.0,
            )?));
        }
        for index in 0..blocks {
            let stencil = Stencil { radius: 1, dilation: 1 << (index % 3) };
            let mut part = |part: &str, stencil, activation, gain| {
                self.linear(format!("{name}.block{index}.{part}"), (width, width), stencil, activation, gain)
            };
            layers.push(Layer::Residual {
                mix: part("mix", stencil, Activation::Silu, 1.0)?,
                gate: part("gate", Stencil::POINT, Activation::Identity, 1.0)?,
                out: part("out", Stencil::POINT, Activation::Identity, 0.3)?,
            });
        }
        layers.push(Layer::Linear(self.linear(
            format!("{name}.out"),
            (width, outputs),
            Stencil::POINT,
            Activation::Identity,
            output_gain,
        )?));
        Ok(layers)
    }
}

/// A network that starts as persistence: G = I and ψ = 0.
pub(crate) fn network(
    shape: &Shape,
    embedding: Embedding,
    backend: &Backend,
    random: &mut Random,
) -> Result<Network> {
    let anchor = embedding.frame_width();
    // An operator costs the cube of its size. One that is too small to hold x acts on φ(x) alone.
    let bypassing = if shape.latent > anchor { 0 } else { anchor };
    let latent = bypassing + shape.latent;
    let mut builder =
        Builder { parameters: Parameters::new(backend), embedding: &embedding, width: shape.width, random };
    let mut encoder = builder.stack(
        "encoder",
        (embedding.window_width(), latent - anchor),
        shape.radius,
        shape.encoder,
        1.0,
    )?;
    let decoder = builder.stack("decoder", (latent, anchor), 0, shape.decoder, 0.0)?;
    let Builder { mut parameters, random, .. } = builder;

    let places = shape.period.iter().product();
    if places > 1 {
        let table = parameters.add("encoder.positions", (places, shape.width), |_, _| 0.0)?;
        encoder.insert(1, Layer::Positions(Positions { table, period: shape.period.clone() }));
    }
    let square = (shape.latent, shape.latent);
    let mut operators = vec![Weight::Cayley {
        rotation: parameters.add("invariant.rotation", square, |_, _| 0.0)?,
        damping: None,
    }];
    if shape.contraction {
        let rotation = parameters.add("contraction.rotation", square, |_, _| 0.0)?;
        // AᵀA has no gradient at A = 0.
        let damping = parameters.add("contraction.damping", square, |_, _| {
            0.03 * random.normal() / (shape.latent as f64).sqrt()
        })?;
        operators.push(Weight::Cayley { rotation, damping: Some(damping) });
    }
    Ok(Network { parameters, embedding, encoder, decoder, anchored: true, latent, bypassing, operators })
}
