//! A PDE on a periodic line, whose linear terms ETDRK4 takes exactly.

use pfnn_core::{Layout, Random};
use pfnn_spectral::{Complex, RealFft, wavenumber};
use pfnn_systems::{Lanes, Semilinear};

use super::scheme::Scheme;
use crate::formula::{Formula, HIGHEST_DERIVATIVE, Program, Symbol};

/// What a derivative of this `order` multiplies each of the first `modes` by.
pub(crate) fn derivative(order: isize, modes: usize, length: f64) -> Vec<Complex> {
    let factor = |mode: isize| (Complex::I * wavenumber(mode, length)).powi(order as i32);
    (0..modes as isize).map(factor).collect()
}

pub(super) struct Line {
    scheme: Scheme,
    linear: Vec<Complex>,
    /// The other terms, from the `derivatives` that they read.
    program: Program,
    derivatives: Vec<Vec<Complex>>,
    /// The points on which those terms are computed: enough that a square has no aliases.
    work_points: usize,
    /// Frames are every so-manieth point of a grid that has room for all modes.
    stride: usize,
    ffts: Ffts,
}

#[derive(Clone)]
struct Ffts {
    work: RealFft,
    frame: RealFft,
    fine: RealFft,
}

pub(super) struct Scratch {
    ffts: Ffts,
    modes: Vec<Complex>,
    derivatives: Vec<Vec<f64>>,
    rate: Vec<f64>,
    fine: Vec<f64>,
    slots: Vec<Lanes>,
}

impl Line {
    pub fn new(scheme: &Scheme, formula: &Formula) -> Self {
        let points = scheme.layout.sites();
        let all_modes = scheme.modes.max(points / 2 + 1);
        let mut linear = vec![Complex::ZERO; all_modes];
        let mut others = Vec::new();
        for summand in formula.summands() {
            if let (number, [Formula::Value(symbol)]) = summand.factors() {
                let factors = derivative(symbol.shift, all_modes, scheme.length);
                linear.iter_mut().zip(factors).for_each(|(rate, factor)| *rate += number * factor);
            } else {
                others.push(summand.clone());
            }
        }
        let nonlinear = Formula::sum(others);
        let is_read = |order: isize| {
            nonlinear.has(&|part| matches!(part, Formula::Value(symbol) if symbol.shift == order))
        };
        let orders = Vec::from_iter((0..=HIGHEST_DERIVATIVE).filter(|&order| is_read(order)));
        let mut program = Program::new(orders.len());
        program
            .add_output(&nonlinear, &|symbol: Symbol| orders.partition_point(|&order| order < symbol.shift));

        // The smaller of the next sizes of the forms 2ⁿ and 3·2ⁿ, whose transforms are quick.
        let modes = scheme.modes.max(Lanes::COUNT);
        let work_points = (3 * modes).next_power_of_two().min(3 * modes.next_power_of_two());
        let stride = (2 * (all_modes - 1)).div_ceil(points);
        let [work, frame, fine] = [work_points, points, stride * points].map(RealFft::new);
        Self {
            scheme: scheme.clone(),
            linear,
            program,
            derivatives: orders.iter().map(|&order| derivative(order, scheme.modes, scheme.length)).collect(),
            work_points,
            stride,
            ffts: Ffts { work, frame, fine },
        }
    }
}

impl Semilinear for Line {
    type Scratch = Scratch;

    fn layout(&self) -> Layout {
        self.scheme.layout.clone()
    }

    fn shape(&self) -> Vec<usize> {
        self.scheme.layout.shape()
    }

    fn linear(&self) -> &[Complex] {
        &self.linear
    }

    fn coupled_modes(&self) -> usize {
        self.scheme.modes
    }

    fn scratch(&self) -> Scratch {
        Scratch {
            ffts: self.ffts.clone(),
            modes: vec![Complex::ZERO; self.scheme.modes],
            derivatives: vec![vec![0.0; self.work_points]; self.derivatives.len()],
            rate: vec![0.0; self.work_points],
            fine: vec![0.0; self.stride * self.scheme.layout.sites()],
            slots: self.program.slots(),
        }
    }

    #[inline(always)]
    fn nonlinear(&self, modes: &[Complex], rate: &mut [Complex], scratch: &mut Scratch) {
        for (factors, field) in self.derivatives.iter().zip(&mut scratch.derivatives) {
            scratch.modes.copy_from_slice(modes);
            pfnn_spectral::multiply(&mut scratch.modes, factors);
            scratch.ffts.work.inverse(&scratch.modes, field);
        }
        for (block, rates) in scratch.rate.chunks_exact_mut(Lanes::COUNT).enumerate() {
            for (slot, field) in scratch.slots.iter_mut().zip(&scratch.derivatives) {
                slot.values_mut().copy_from_slice(&field[block * Lanes::COUNT..][..Lanes::COUNT]);
            }
            self.program.run(
                &mut scratch.slots,
                #[inline(always)]
                |_, rate| rates.copy_from_slice(rate.values()),
            );
        }
        scratch.ffts.work.forward(&mut scratch.rate, rate);
    }

    fn to_modes(&self, field: &[f64], scratch: &mut Scratch) -> Vec<Complex> {
        let mut modes = vec![Complex::ZERO; scratch.ffts.frame.modes()];
        scratch.ffts.frame.forward(&mut field.to_vec(), &mut modes);
        // A coarse grid's Nyquist mode is a cosine, which a finer grid shares between ±k.
        if self.stride > 1 && field.len().is_multiple_of(2) {
            modes[field.len() / 2] *= 0.5;
        }
        modes.resize(self.linear.len(), Complex::ZERO);
        modes
    }

    #[inline(always)]
    fn to_frame(&self, modes: &[Complex], frame: &mut [f64], scratch: &mut Scratch) {
        scratch.ffts.fine.inverse(modes, &mut scratch.fine);
        frame.iter_mut().zip(scratch.fine.iter().step_by(self.stride)).for_each(|(value, &u)| *value = u);
    }

    fn draw_initial(&self, random: &mut Random) -> Vec<f64> {
        self.scheme.draw_initial(random)
    }
}
