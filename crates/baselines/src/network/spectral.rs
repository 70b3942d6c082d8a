//! The spectral convolution of a Fourier neural operator.
//!
//! Candle has no FFT, and few modes are kept, so the transforms are matrices. A spectrum has two rows for
//! each mode: the real parts, then the imaginary ones.

use std::f64::consts::TAU;

use pfnn_core::{Axis, Result};
use pfnn_nn::{Graph, Node, ParameterId, Sites, Transform};

/// The transforms between a line or a plane and its lowest modes: 0 to `modes` - 1 along the first axis,
/// and as many on each side of 0 along the second.
pub(super) struct Spectral {
    forward: Vec<Transform>,
    times_i: Transform,
    inverse: Vec<Transform>,
    /// The number of modes in all.
    pub count: usize,
}

/// The most `modes` that `grid` has.
pub(super) fn most_modes(grid: &[Axis]) -> usize {
    let along = |(index, axis): (usize, &Axis)| {
        if index == 0 { axis.points / 2 + 1 } else { axis.points.div_ceil(2) }
    };
    grid.iter().enumerate().map(along).min().unwrap_or(1)
}

/// The real matrix of a multiplication by exp(-2πi · `turns`).
fn phase(turns: f64, row: usize, col: usize) -> f64 {
    let (sin, cos) = (TAU * turns).sin_cos();
    let entry = [[cos, sin], [-sin, cos]][row][col];
    // The rounding left in sin π would make gradients so small that their products are subnormal, and slow.
    if entry.abs() < 1e-10 { 0.0 } else { entry }
}

fn rows(count: usize) -> Sites {
    Sites::new(vec![Axis::new(count, false)])
}

impl Spectral {
    /// `sites` must have one or two axes.
    pub fn new(sites: &Sites, modes: usize) -> Result<Self> {
        let first = sites.axes()[0].points;
        let second = sites.count() / first;
        let real = |row: usize, point: usize| phase((row / 2 * point) as f64 / first as f64, row % 2, 0);
        // A mode stands for its conjugate too, unless it is its own.
        let copies = |mode: usize| if (2 * mode).is_multiple_of(first) { 1.0 } else { 2.0 };
        let half_way = rows(2 * modes * second);
        let mut forward = vec![Transform::new(1, (2 * modes, first), half_way.clone(), |row, point| {
            real(row, point) / first as f64
        })?];
        let mut inverse = vec![Transform::new(1, (first, 2 * modes), sites.clone(), |point, row| {
            real(row, point) * copies(row / 2)
        })?];
        let mut count = modes;
        if sites.axes().len() == 2 {
            let across = 2 * modes - 1;
            count *= across;
            let complex = |row: usize, col: usize| {
                let mode = (row / 2) as f64 - (modes - 1) as f64;
                phase(mode * (col % second) as f64 / second as f64, row % 2, col / second)
            };
            forward.push(Transform::new(modes, (2 * across, 2 * second), rows(2 * count), |row, col| {
                complex(row, col) / second as f64
            })?);
            inverse.insert(
                0,
                Transform::new(modes, (2 * second, 2 * across), half_way, |col, row| complex(row, col))?,
            );
        }
        let times_i = Transform::new(count, (2, 2), rows(2 * count), |row, col| row as f64 - col as f64)?;
        Ok(Self { forward, times_i, inverse, count })
    }

    /// Multiplies each mode's channels by a complex matrix. For each mode, `weights` holds that matrix's
    /// real part and below it the imaginary one.
    pub fn convolve(&self, graph: &mut Graph, x: Node, weights: ParameterId) -> Node {
        let spectrum = self.forward.iter().fold(x, |x, transform| graph.transform(x, transform));
        let turned = graph.transform(spectrum, &self.times_i);
        let both = graph.concat(spectrum, turned);
        let mixed = graph.grouped(both, weights, 2, x.width());
        self.inverse.iter().fold(mixed, |x, transform| graph.transform(x, transform))
    }
}

#[cfg(test)]
mod tests {
    use pfnn_core::Seed;
    use pfnn_nn::{Backend, Parameters, Program};
    use pfnn_spectral::{Complex, GridFft};

    use super::*;

    #[test]
    fn the_convolution_agrees_with_rustfft() {
        const WIDTH: usize = 3;
        for (shape, modes) in [(vec![12], 4), (vec![12], 7), (vec![9], 5), (vec![8, 10], 3), (vec![6, 7], 4)]
        {
            let sites = Sites::new(shape.iter().map(|&points| Axis::new(points, true)).collect());
            let (layer, mut random) = (Spectral::new(&sites, modes).unwrap(), Seed(0).random());
            let (field, weights) =
                (random.normals(sites.count() * WIDTH), random.normals(layer.count * 2 * WIDTH * WIDTH));

            let mut fft = GridFft::new(&shape);
            let numbers: Vec<_> = (0..shape.len()).map(|axis| fft.mode_numbers(axis)).collect();
            let mut expected = vec![0.0; field.len()];
            for (from, to) in (0..WIDTH).flat_map(|from| (0..WIDTH).map(move |to| (from, to))) {
                let mut values: Vec<_> = field.iter().skip(from).step_by(WIDTH).map(Complex::from).collect();
                fft.forward(&mut values);
                for (index, value) in values.iter_mut().enumerate() {
                    // The half spectrum: the real part of its inverse is half the field, but for self-conjugate modes.
                    let along = numbers[0][index].rem_euclid(shape[0] as isize) as usize;
                    let across = numbers.get(1).map(|numbers| numbers[index]);
                    if along >= modes || across.is_some_and(|across| across.unsigned_abs() >= modes) {
                        *value = Complex::ZERO;
                        continue;
                    }
                    let mode = across.map_or(along, |across| {
                        along * (2 * modes - 1) + (across + modes as isize - 1) as usize
                    });
                    let part = |part: usize| weights[((2 * mode + part) * WIDTH + from) * WIDTH + to];
                    *value *= Complex::new(part(0), part(1))
                        * if along == 0 || 2 * along == shape[0] { 1.0 } else { 2.0 };
                }
                fft.inverse(&mut values);
                expected
                    .iter_mut()
                    .skip(to)
                    .step_by(WIDTH)
                    .zip(values)
                    .for_each(|(sum, value)| *sum += value.re);
            }

            let mut parameters = Parameters::new(&Backend::cpu());
            let id = parameters
                .add("weights", (weights.len() / WIDTH, WIDTH), |row, col| weights[row * WIDTH + col])
                .unwrap();
            let mut graph = Graph::new(sites);
            let input = graph.input(WIDTH);
            let output = layer.convolve(&mut graph, input, id);
            graph.output(output);
            let input =
                parameters.backend().tensor(field.iter().copied(), (field.len() / WIDTH, WIDTH)).unwrap();
            let outputs = Program::new(graph, &parameters).unwrap().freeze().unwrap().run(&[input]).unwrap();
            let found = Backend::values(&outputs[0]).unwrap();
            assert!(
                found.iter().zip(&expected).all(|(&a, b)| (a - b).abs() < 1e-5),
                "{shape:?}, {modes} modes"
            );
        }
    }
}
