//! Attention across channels, one sample at a time.

use pfnn_core::simd::{dot, vectorized};

use crate::{
    graph::definition::EPSILON,
    kernel::{Matrix, Onto, add_product, product},
};

/// The channel-by-channel matrices of one sample. Entries between different heads are zero.
struct Weights {
    cosines: Matrix,
    /// The softmax of each row of logits.
    shares: Matrix,
    /// The inverse norms of the queries and of the keys.
    scales: [Vec<f32>; 2],
}

/// The channels of the head that holds `channel`, and that head's index.
fn head_of(channel: usize, width: usize, heads: usize) -> (std::ops::Range<usize>, usize) {
    let size = width / heads;
    let head = channel / size;
    (head * size..(head + 1) * size, head)
}

impl Weights {
    /// Of the `sites` rows from `first` on.
    fn new(queries: &Matrix, keys: &Matrix, temperatures: &[f32], first: usize, sites: usize) -> Self {
        let width = queries.cols();
        let scales = [queries, keys].map(|x| {
            let mut sums = vec![EPSILON as f32; width];
            vectorized(
                #[inline(always)]
                || {
                    for row in first..first + sites {
                        sums.iter_mut().zip(x.row(row)).for_each(|(sum, entry)| *sum += entry * entry);
                    }
                },
            );
            sums.iter().map(|sum| sum.sqrt().recip()).collect::<Vec<_>>()
        });
        let mut cosines = Matrix::default();
        let mut shares = Matrix::default();
        product(
            &mut cosines,
            Onto::Zero,
            queries.block(first, sites).view().transposed(),
            keys.block(first, sites),
        );
        shares.reset(width, width);
        for (query, (cosines, shares)) in cosines.each_row_mut().zip(shares.each_row_mut()).enumerate() {
            let (keys, head) = head_of(query, width, temperatures.len());
            cosines
                .iter_mut()
                .zip(&scales[1])
                .for_each(|(cosine, scale)| *cosine *= scales[0][query] * scale);
            let logits = cosines[keys.clone()].iter().map(|cosine| temperatures[head] * cosine);
            let largest = logits.clone().fold(f32::MIN, f32::max);
            let shares = &mut shares[keys];
            shares.iter_mut().zip(logits).for_each(|(share, logit)| *share = (logit - largest).exp());
            let total: f32 = shares.iter().sum();
            shares.iter_mut().for_each(|share| *share /= total);
        }
        Self { cosines, shares, scales }
    }
}

pub(super) fn forward(
    value: &mut Matrix,
    [queries, keys, values]: [&Matrix; 3],
    temperatures: &[f32],
    sites: usize,
) {
    value.reset(values.rows(), values.cols());
    for first in (0..values.rows()).step_by(sites) {
        let shares = Weights::new(queries, keys, temperatures, first, sites).shares;
        let mixing = Matrix::from_view(shares.view().transposed());
        add_product(value.block_mut(first, sites), values.block(first, sites).view(), &mixing);
    }
}

/// Where [`backward`] writes.
pub(super) struct Gradients<'a> {
    pub of_operands: &'a mut [Matrix; 3],
    pub of_temperatures: &'a mut [f32],
}

/// Sets `of_operands` to the gradients of the queries, keys and values, and adds that of the temperatures.
pub(super) fn backward(
    Gradients { of_operands, of_temperatures }: Gradients,
    gradient: &Matrix,
    [queries, keys, values]: [&Matrix; 3],
    temperatures: &[f32],
    sites: usize,
) {
    let width = values.cols();
    of_operands.iter_mut().for_each(|sum| sum.reset(values.rows(), width));
    let [of_queries, of_keys, of_values] = of_operands;
    for first in (0..values.rows()).step_by(sites) {
        let Weights { cosines, shares, scales } = Weights::new(queries, keys, temperatures, first, sites);
        let gradient = gradient.block(first, sites).view();
        add_product(of_values.block_mut(first, sites), gradient, &shares);

        // The gradient of the shares, which becomes that of the products of queries and keys.
        let mut of_products = Matrix::default();
        product(&mut of_products, Onto::Zero, gradient.transposed(), values.block(first, sites));
        let mut of_norms = [vec![0.0; width], vec![0.0; width]];
        for (query, row) in of_products.each_row_mut().enumerate() {
            let head = head_of(query, width, temperatures.len()).1;
            let mean = dot(row, shares.row(query));
            for (key, entry) in row.iter_mut().enumerate() {
                let of_logit = shares.row(query)[key] * (*entry - mean);
                let cosine = cosines.row(query)[key];
                let of_cosine = temperatures[head] * of_logit;
                of_temperatures[head] += of_logit * cosine;
                of_norms[0][query] -= of_cosine * cosine * scales[0][query].powi(2);
                of_norms[1][key] -= of_cosine * cosine * scales[1][key].powi(2);
                *entry = of_cosine * scales[0][query] * scales[1][key];
            }
        }
        let turned = Matrix::from_view(of_products.view().transposed());
        let sides =
            [(&mut *of_queries, queries, keys, &turned), (&mut *of_keys, keys, queries, &of_products)];
        for ((sum, own, other, mixing), of_norms) in sides.into_iter().zip(&of_norms) {
            vectorized(
                #[inline(always)]
                || {
                    for row in first..first + sites {
                        let terms = own.row(row).iter().zip(of_norms);
                        sum.row_mut(row)
                            .iter_mut()
                            .zip(terms)
                            .for_each(|(sum, (x, factor))| *sum = x * factor);
                    }
                },
            );
            add_product(sum.block_mut(first, sites), other.block(first, sites).view(), mixing);
        }
    }
}
