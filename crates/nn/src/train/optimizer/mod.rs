//! Adam, SOAP and SGD. Each is written once, over the few operations of [`algebra`].

mod algebra;
mod soap;

use candle_core::{Result, Tensor, Var};
use rayon::prelude::*;

use self::{
    algebra::{Kernels, Moments},
    soap::Preconditioner,
};
use super::{
    checkpoint::Ledger,
    training::{Method, Training},
};
use crate::graph::Parameters;

pub(crate) struct Optimizer {
    slots: Vec<Slot>,
    training: Training,
    kernels: Kernels,
}

struct Slot {
    var: Var,
    /// Its factor on the learning rate.
    rate: f64,
    moments: Moments,
    preconditioner: Option<Preconditioner>,
}

impl Optimizer {
    pub fn new(parameters: &Parameters, training: &Training) -> Result<Self> {
        let kernels = if parameters.backend().is_fused() { Kernels::Fused } else { Kernels::Plain };
        let slot = |((_, var), &rate): (&(String, Var), &f64)| {
            let (betas, preconditioner) = match training.optimizer {
                Method::Adam | Method::AdamL2 | Method::Sgd => ((0.9, 0.999), None),
                Method::Soap => (
                    (0.95, 0.99),
                    Preconditioner::new(var, training.soap_max_side, training.soap_refresh, kernels)?,
                ),
            };
            Ok(Slot { var: var.clone(), rate, moments: Moments::new(var, betas, kernels)?, preconditioner })
        };
        let slots = parameters.named().iter().zip(&parameters.rates).map(slot).collect::<Result<_>>()?;
        Ok(Self { slots, training: training.clone(), kernels })
    }

    /// Saves or restores what the steps so far have left.
    pub fn exchange(&mut self, ledger: &mut Ledger) -> Result<()> {
        self.slots.iter_mut().try_for_each(|slot| {
            slot.moments.exchange(ledger)?;
            slot.preconditioner.iter_mut().try_for_each(|preconditioner| preconditioner.exchange(ledger))
        })
    }

    /// Updates the parameters that have a gradient. The others, and their moments, rest.
    pub fn step(&mut self, gradients: Vec<Option<Tensor>>, rate: f64) -> Result<()> {
        let Training { optimizer, weight_decay, momentum, .. } = self.training;
        let kernels = self.kernels;
        let update = |(slot, gradient): (&mut Slot, Option<Tensor>)| {
            let Some(gradient) = gradient else { return Ok(()) };
            let gradient = gradient.contiguous()?;
            let rate = rate * slot.rate;
            if optimizer == Method::Sgd {
                let velocity = &slot.moments.first;
                kernels.blend(velocity, momentum, 1.0, &gradient)?;
                kernels.blend(velocity, 1.0, weight_decay, &slot.var.detach())?;
                return kernels.blend(&slot.var, 1.0, -rate, &velocity.detach());
            }
            if optimizer == Method::AdamL2 {
                let with_decay = Var::from_tensor(&gradient)?;
                kernels.blend(&with_decay, 1.0, weight_decay, &slot.var.detach())?;
                return slot.moments.descend(&slot.var, &with_decay.detach(), 1.0, rate);
            }
            let keep = 1.0 - rate * weight_decay;
            match &mut slot.preconditioner {
                None => slot.moments.descend(&slot.var, &gradient, keep, rate),
                Some(preconditioner) => {
                    preconditioner.descend(&slot.var, &gradient, &mut slot.moments, keep, rate)
                }
            }
        };
        if kernels == Kernels::Fused {
            self.slots.par_iter_mut().zip(gradients).with_max_len(1).try_for_each(update)
        } else {
            self.slots.iter_mut().zip(gradients).try_for_each(update)
        }
    }
}

#[cfg(test)]
mod tests {
    use pfnn_core::Seed;

    use super::*;
    use crate::backend::Backend;

    /// Minimises ‖AXB - C‖², and returns the last loss and X. A and B are dense, ill-conditioned matrices
    /// plus `shift` times the identity.
    fn descend(backend: &Backend, training: &Training, steps: usize, shift: f64) -> (f64, Vec<f64>) {
        let mut random = Seed(3).random();
        let mut draw = |n: usize, m: usize| backend.tensor(random.normals(n * m), (n, m)).unwrap();
        let mut skewed = |n: usize| {
            let scales = backend.tensor((0..n).map(|i| 0.6f64.powi(i as i32) / n as f64), (1, n)).unwrap();
            let diagonal = backend.tensor((0..n * n).map(|i| shift * f64::from(i % (n + 1) == 0)), (n, n));
            (draw(n, n).broadcast_mul(&scales).unwrap().matmul(&draw(n, n)).unwrap() + diagonal).unwrap()
        };
        let (a, b) = (skewed(7), skewed(5));
        let c = a.matmul(&draw(7, 5)).unwrap().matmul(&b).unwrap();
        let mut parameters = Parameters::new(backend);
        let id = parameters.add("x", (7, 5), |_, _| 0.0).unwrap();
        let x = parameters.var(id).unwrap();
        let loss = || (a.matmul(x)?.matmul(&b)? - &c)?.sqr()?.sum_all();
        let mut optimizer = Optimizer::new(&parameters, training).unwrap();
        for step in 0..steps {
            let gradients = parameters.gradients(&loss().unwrap()).unwrap();
            optimizer.step(gradients, 0.05 * (1.0 - step as f64 / steps as f64)).unwrap();
        }
        (Backend::values(&loss().unwrap()).unwrap()[0], Backend::values(x).unwrap())
    }

    fn with(optimizer: Method, soap_max_side: usize) -> Training {
        Training { optimizer, soap_max_side, soap_refresh: 10, weight_decay: 0.0, ..Training::default() }
    }

    #[test]
    fn adams_first_step_is_the_rate() {
        let (_, x) = descend(&Backend::cpu(), &with(Method::Adam, 0), 1, 0.0);
        assert!(x.iter().all(|value| (value.abs() - 0.05).abs() < 1e-5), "{x:?}");
    }

    #[test]
    fn sgd_follows_its_recurrence() {
        for backend in [Backend::cpu(), Backend::reference()] {
            let mut parameters = Parameters::new(&backend);
            let id = parameters.add("w", (1, 1), |_, _| 1.0).unwrap();
            let training = Training { weight_decay: 0.5, momentum: 0.8, ..with(Method::Sgd, 0) };
            let mut optimizer = Optimizer::new(&parameters, &training).unwrap();
            for _ in 0..2 {
                optimizer.step(vec![backend.tensor([2.0], (1, 1)).ok()], 0.1).unwrap();
            }
            // m = 2.5 and w = 0.75; then m = 2 + 2 + 0.375.
            assert!((Backend::values(parameters.var(id).unwrap()).unwrap()[0] - 0.3125).abs() < 1e-6);
        }
    }

    #[test]
    fn an_l2_decay_settles_where_it_cancels_the_gradient() {
        for backend in [Backend::cpu(), Backend::plain()] {
            let mut parameters = Parameters::new(&backend);
            let id = parameters.add("w", (1, 1), |_, _| 1.0).unwrap();
            let training = Training { weight_decay: 0.5, ..with(Method::AdamL2, 0) };
            let mut optimizer = Optimizer::new(&parameters, &training).unwrap();
            for _ in 0..400 {
                optimizer.step(vec![backend.tensor([-2.0], (1, 1)).ok()], 0.1).unwrap();
            }
            // A decoupled decay would settle at 1 / 0.5, whatever the gradient's size.
            assert!((Backend::values(parameters.var(id).unwrap()).unwrap()[0] - 4.0).abs() < 1e-3);
        }
    }

    #[test]
    fn fused_and_plain_updates_agree() {
        for (training, steps) in
            [(with(Method::Adam, 0), 30), (with(Method::Soap, 8), 30), (with(Method::Soap, 5), 30)]
        {
            let training = Training { weight_decay: 0.1, ..training };
            // Well conditioned, since SOAP scales up directions in which a gradient is only rounding.
            let (_, exact) = descend(&Backend::reference(), &training, steps, 2.0);
            for backend in [Backend::cpu(), Backend::plain()] {
                let (_, found) = descend(&backend, &training, steps, 2.0);
                assert!(found.iter().zip(&exact).all(|(a, b)| (a - b).abs() < 0.01), "{found:?} {exact:?}");
            }
        }
    }

    #[test]
    fn soap_gains_from_each_preconditioned_side() {
        let [diagonal, one_sided, two_sided] =
            [0, 5, 8].map(|side| descend(&Backend::cpu(), &with(Method::Soap, side), 400, 0.0).0);
        assert!(
            two_sided < 0.5 * one_sided && one_sided < 0.5 * diagonal,
            "{diagonal} {one_sided} {two_sided}"
        );
    }
}
