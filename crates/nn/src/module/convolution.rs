use std::sync::Arc;

use candle_core::{Module, Result, Tensor};
use candle_nn::{Init, VarBuilder};
use pfnn_learn::Stencil;

use super::architecture::Window;
use crate::{
    graph::{Gather, activate_tensor, gather_rows, scatter_rows, with_backward},
    host,
    kernel::{Activation, Matrix, Onto, View, activate, product},
};

/// A convolution and an activation over the sites of a [`Window`], with the channels last. It wraps around periodic
/// axes and repeats the edge of others. Without a grid it is a dense layer.
///
/// Candle's own convolutions pad only with zeros, and its `conv1d` has wrong gradients for batches.
#[derive(Clone, Debug)]
pub struct Convolution {
    /// A row for each channel of each neighbour, and then the bias.
    weights: Tensor,
    activation: Activation,
    sites: usize,
    /// For each site, its neighbours; `None` if it reads only itself.
    neighbours: Option<(Arc<[u32]>, Gather)>,
    is_fused: bool,
}

impl Convolution {
    /// A layer without activation from and to so many `channels`. Its outputs start with `gain` times the size of its
    /// inputs.
    pub fn new(
        window: &Window,
        channels: (usize, usize),
        stencil: Stencil,
        gain: f64,
        variables: VarBuilder,
    ) -> Result<Self> {
        let sites = window.embedding.sites();
        let rows = channels.0.saturating_mul(sites.taps(stencil));
        let init = Init::Randn { mean: 0.0, stdev: gain / (rows as f64).sqrt() };
        let weights = variables.get_with_hints((rows.saturating_add(1), channels.1), "weight", init)?;
        let neighbours = (sites.taps(stencil) > 1).then(|| {
            let table = sites.neighbours(stencil);
            Gather::new(&table, sites.count(), variables.device()).map(|gather| (table.into(), gather))
        });
        Ok(Self {
            weights,
            activation: Activation::Identity,
            sites: sites.count(),
            neighbours: neighbours.transpose()?,
            is_fused: window.backend.is_fused(),
        })
    }

    /// The same weights, followed by `activation`.
    pub fn then(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// `x` has the shape (sample, site, channel), and the result a row for each site of each sample.
    fn by_plain_operations(&self, x: &Tensor) -> Result<Tensor> {
        let rows = self.weights.dim(0)? - 1;
        let gathered = self.neighbours.as_ref().map_or(Ok(x.clone()), |(_, gather)| gather.apply(x))?;
        let sum = gathered.reshape(((), rows))?.matmul(&self.weights.narrow(0, 0, rows)?)?;
        activate_tensor(sum.broadcast_add(&self.weights.narrow(0, rows, 1)?)?, self.activation)
    }

    /// The same as one operation. On a CPU, Candle's product spends longer on starting than on a layer of this size.
    fn by_fused_kernels(&self, x: &Tensor) -> Result<Tensor> {
        let (samples, sites, width) = x.dims3()?;
        let mut gathered = host::read(x, |x| Matrix::from_view(View::dense(x, samples * sites, width)))?;
        if let Some((table, _)) = &self.neighbours {
            let own = std::mem::take(&mut gathered);
            gather_rows(&mut gathered, &own, table, sites, sites);
        }
        let mut value = Matrix::default();
        with_matrix_and_bias(&self.weights, |matrix, bias| {
            product(
                &mut value,
                Onto::Bias(&Matrix::from_view(bias)),
                gathered.view(),
                &Matrix::from_view(matrix),
            )
        })?;
        let is_tracked = x.track_op() || self.weights.track_op();
        let mut slopes = (is_tracked && self.activation != Activation::Identity).then(|| value.clone());
        activate(self.activation, value.padded_mut(), slopes.as_mut().map(Matrix::padded_mut));

        let table = self.neighbours.as_ref().map(|(table, _)| table.clone());
        let tape = Tape { gathered, slopes, table, reaches_input: x.track_op() };
        let value = Tensor::from_vec(value.to_vec(), (value.rows(), value.cols()), x.device())?;
        with_backward(value, [x, &self.weights], move |[x, weights], gradient| {
            let of_sum = tape.of_sum(&gradient)?;
            let of_x = tape.reaches_input.then(|| tape.of_input(&of_sum, &x, &weights)).transpose()?;
            Ok((of_x, Some(Tensor::from_vec(tape.of_weights(&of_sum), weights.shape(), weights.device())?)))
        })
    }
}

fn with_matrix_and_bias(weights: &Tensor, reader: impl FnOnce(View, View)) -> Result<()> {
    let (rows, cols) = weights.dims2()?;
    host::read(weights, |values| {
        reader(View::dense(values, rows - 1, cols), View::dense(&values[(rows - 1) * cols..], 1, cols))
    })
}

/// What the fused backward pass needs of the forward one.
struct Tape {
    gathered: Matrix,
    slopes: Option<Matrix>,
    table: Option<Arc<[u32]>>,
    reaches_input: bool,
}

impl Tape {
    /// The gradient before the activation, given the `gradient` after it.
    fn of_sum(&self, gradient: &Tensor) -> Result<Matrix> {
        let mut of_sum = host::read_matrix(gradient, Matrix::from_view)?;
        self.slopes.iter().for_each(|slopes| of_sum.multiply_by(slopes));
        Ok(of_sum)
    }

    fn of_weights(&self, of_sum: &Matrix) -> Vec<f32> {
        let (mut of_matrix, mut of_bias) = (Matrix::default(), Matrix::default());
        product(&mut of_matrix, Onto::Zero, self.gathered.view().transposed(), of_sum);
        of_bias.reset(1, of_sum.cols());
        of_bias.add_rows(of_sum);
        [of_matrix.to_vec(), of_bias.to_vec()].concat()
    }

    fn of_input(&self, of_sum: &Matrix, x: &Tensor, weights: &Tensor) -> Result<Tensor> {
        let (samples, sites, width) = x.dims3()?;
        let mut gradient = Matrix::default();
        with_matrix_and_bias(weights, |matrix, _| {
            product(&mut gradient, Onto::Zero, of_sum.view(), &Matrix::from_view(matrix.transposed()))
        })?;
        if let Some(table) = &self.table {
            let of_gathered = std::mem::take(&mut gradient);
            gradient.reset(samples * sites, width);
            scatter_rows(&mut gradient, &of_gathered, table, sites);
        }
        Tensor::from_vec(gradient.to_vec(), x.shape(), x.device())
    }
}

impl Module for Convolution {
    /// `x` has the shape (batch, sites along each axis…, channel).
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let taps = self.neighbours.as_ref().map_or(1, |(table, _)| table.len() / self.sites);
        let (rows, outputs) = self.weights.dims2()?;
        let inputs = (rows - 1) / taps;
        let by_site = match x.dims() {
            &[batch, .., width] if batch > 0 && width == inputs => {
                x.contiguous()?.reshape((batch, self.sites, inputs))?
            }
            found => {
                candle_core::bail!("the convolution needs a batch with {inputs} channels last, not {found:?}")
            }
        };
        let value =
            if self.is_fused { self.by_fused_kernels(&by_site) } else { self.by_plain_operations(&by_site) };
        value?.reshape([&x.dims()[..x.rank() - 1], &[outputs]].concat())
    }
}
