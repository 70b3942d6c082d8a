//! The operations that tell the sites of a sample apart, with their gradients.

use pfnn_core::simd::{add_scaled, vectorized};

use crate::kernel::{LINE, Matrix, View, add_product, copy_short};

/// Sets `value` to `onto` rows for each sample of `x`, which has `from`. Each holds the rows that `table` lists.
pub(crate) fn gather(value: &mut Matrix, x: &Matrix, table: &[u32], from: usize, onto: usize) {
    let taps = table.len() / onto;
    let width = x.cols();
    let stride = x.stride();
    value.reshape(x.rows() / from * onto, taps * width);
    let mut rows = value.each_row_mut();
    vectorized(
        #[inline(always)]
        || {
            for sample in x.padded().chunks_exact(from * stride) {
                for (neighbours, row) in table.chunks_exact(taps).zip(&mut rows) {
                    if width == 1 {
                        row.iter_mut()
                            .zip(neighbours)
                            .for_each(|(entry, &site)| *entry = sample[site as usize * stride]);
                        continue;
                    }
                    for (part, &site) in row.chunks_exact_mut(width).zip(neighbours) {
                        copy_short(part, &sample[site as usize * stride..]);
                    }
                }
            }
        },
    );
}

/// The transpose of [`gather`]: adds the parts of each row of `x` to the rows of `sum` that `table` lists.
pub(crate) fn scatter(sum: &mut Matrix, x: &Matrix, table: &[u32], sites: usize) {
    let width = sum.cols();
    let stride = sum.stride();
    let mut rows = x.each_row();
    vectorized(
        #[inline(always)]
        || {
            for sample in sum.padded_mut().chunks_exact_mut(sites * stride) {
                for (neighbours, row) in table.chunks_exact(x.cols() / width).zip(&mut rows) {
                    for (part, &site) in row.chunks_exact(width).zip(neighbours) {
                        add_scaled(&mut sample[site as usize * stride..], 1.0, part);
                    }
                }
            }
        },
    );
}

#[inline(always)]
fn lines(matrix: &Matrix) -> &[[f32; LINE]] {
    matrix.padded().as_chunks().0
}

#[inline(always)]
fn add_line_product(sum: &mut [f32; LINE], a: &[f32; LINE], b: &[f32; LINE]) {
    *sum = std::array::from_fn(
        #[inline(always)]
        |lane| sum[lane] + a[lane] * b[lane],
    );
}

/// Calls `visit` with the first line of each row of `x`, the first line of its sample, and its neighbours.
#[inline(always)]
fn each_stencil(x: &Matrix, table: &[u32], taps: usize, mut visit: impl FnMut(usize, usize, &[u32])) {
    let per_row = x.stride() / LINE;
    let sites = table.len() / taps;
    for sample in (0..x.rows()).step_by(sites) {
        for (site, neighbours) in table.chunks_exact(taps).enumerate() {
            visit((sample + site) * per_row, sample * per_row, neighbours);
        }
    }
}

pub(super) fn depthwise(value: &mut Matrix, x: &Matrix, kernel: &Matrix, table: &[u32]) {
    value.reshape(x.rows(), x.cols());
    let per_row = x.stride() / LINE;
    let input = lines(x);
    let weights = lines(kernel);
    let output = value.padded_mut().as_chunks_mut::<LINE>().0;
    vectorized(
        #[inline(always)]
        || {
            each_stencil(
                x,
                table,
                kernel.rows(),
                #[inline(always)]
                |row, sample, neighbours| {
                    for line in 0..per_row {
                        let mut sum = [0.0; LINE];
                        for (tap, &site) in neighbours.iter().enumerate() {
                            let neighbour = &input[sample + site as usize * per_row + line];
                            add_line_product(&mut sum, neighbour, &weights[tap * per_row + line]);
                        }
                        output[row + line] = sum;
                    }
                },
            )
        },
    );
}

/// Adds the gradients of `x` and of the `kernel` to `sums`.
pub(super) fn depthwise_backward(
    sums: [&mut Matrix; 2],
    gradient: &Matrix,
    x: &Matrix,
    kernel: &Matrix,
    table: &[u32],
) {
    let per_row = x.stride() / LINE;
    let input = lines(x);
    let weights = lines(kernel);
    let gradient = lines(gradient);
    let [of_input, of_kernel] = sums.map(|sum| sum.padded_mut().as_chunks_mut::<LINE>().0);
    vectorized(
        #[inline(always)]
        || {
            each_stencil(
                x,
                table,
                kernel.rows(),
                #[inline(always)]
                |row, sample, neighbours| {
                    for line in 0..per_row {
                        let gradient = gradient[row + line];
                        for (tap, &site) in neighbours.iter().enumerate() {
                            let neighbour = sample + site as usize * per_row + line;
                            let weight = tap * per_row + line;
                            add_line_product(&mut of_input[neighbour], &gradient, &weights[weight]);
                            add_line_product(&mut of_kernel[weight], &gradient, &input[neighbour]);
                        }
                    }
                },
            )
        },
    );
}

/// Adds to `sum` the product of each run of `run` rows of `x` with its own matrix. The matrices stand one
/// below the other, and repeat for each sample.
pub(super) fn add_grouped(sum: &mut Matrix, x: &Matrix, matrices: &Matrix, run: usize) {
    for (row, matrix) in groups(x, matrices, run) {
        add_product(sum.block_mut(row, run), x.block(row, run).view(), matrices.block(matrix, x.cols()));
    }
}

/// Adds the gradient of the matrices of [`add_grouped`] to `sum`.
pub(super) fn grouped_backward(sum: &mut Matrix, gradient: &Matrix, x: &Matrix, run: usize) {
    for (row, matrix) in groups(x, sum, run) {
        add_product(
            sum.block_mut(matrix, x.cols()),
            x.block(row, run).view().transposed(),
            gradient.block(row, run),
        );
    }
}

/// The first row of each run and of its matrix, by matrix, which then stays in the cache.
fn groups(x: &Matrix, matrices: &Matrix, run: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
    let rows = x.rows();
    let width = x.cols();
    let count = matrices.rows() / x.cols();
    (0..count)
        .flat_map(move |group| (group * run..rows).step_by(count * run).map(move |row| (row, group * width)))
}

/// Sets `target` to the transposes of the `matrices`, each of `rows` rows.
pub(super) fn transpose_groups(target: &mut Matrix, matrices: &Matrix, rows: usize) {
    let count = matrices.rows() / rows;
    let cols = matrices.cols();
    target.reshape(count * cols, rows);
    let stride = target.stride();
    for group in 0..count {
        matrices
            .block(group * rows, rows)
            .view()
            .transposed()
            .copy_to(target.block_mut(group * cols, cols), stride);
    }
}

/// Adds to `sum` the product of `matrix` with each of the `blocks` equal parts of `x`, along their first axis.
pub(super) fn add_transform(sum: &mut Matrix, x: &Matrix, matrix: View, blocks: usize) {
    let (from, onto) = (x.rows() / blocks, sum.rows() / blocks);
    for block in 0..blocks {
        add_product(
            sum.block_mut(block * onto, onto),
            matrix,
            x.block(block * from, from).folded(matrix.cols),
        );
    }
}
