use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use candle_core::{Tensor, Var};
use nalgebra::DMatrix;
use pfnn_core::{Result, Seed};
use pfnn_learn::{ModelFile, StoredArray, Values};

use super::{
    cayley,
    weight::{ParameterId, Weight},
};
use crate::{
    backend::{Backend, OrDevice},
    host,
};

/// A network's named, trainable matrices. Clones share the values.
#[derive(Clone, Debug)]
pub struct Parameters {
    backend: Backend,
    named: Vec<(String, Var)>,
    /// Each one's factor on the learning rate.
    pub(crate) rates: Vec<f64>,
    /// Gradients left by fused operations. Candle's custom operations take at most three arguments, and
    /// it would copy each gradient twice, so they bypass its store and join it in [`Self::gradients`].
    fused: Arc<Mutex<Vec<(ParameterId, Tensor)>>>,
}

/// The tensors that a [`Weight`] stands for.
pub(super) struct Resolved {
    pub matrix: Tensor,
    pub bias: Option<Tensor>,
}

/// Locks a mutex whose contents stay sound if a holder panicked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Parameters {
    /// None yet, on `backend`.
    pub fn new(backend: &Backend) -> Self {
        Self { backend: backend.clone(), named: Vec::new(), rates: Vec::new(), fused: Arc::default() }
    }

    /// Where the values live.
    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// Adds a matrix whose entries start at `entry(row, column)`.
    pub fn add(
        &mut self,
        name: &str,
        (rows, cols): (usize, usize),
        mut entry: impl FnMut(usize, usize) -> f64,
    ) -> Result<ParameterId> {
        // A matrix is held several times over: gradient, moments, packed copies.
        let count = pfnn_core::checked_values(&format!("training `{name}`"), &[8, rows, cols])? / 8;
        pfnn_core::checked_values("training the network", &[8, self.count() + count])?;
        let values = (0..count).map(|index| entry(index / cols, index % cols));
        let var = self.backend.tensor(values, (rows, cols)).and_then(|values| Var::from_tensor(&values));
        self.named.push((name.to_string(), var.or_device()?));
        self.rates.push(1.0);
        Ok(ParameterId(self.named.len() - 1))
    }

    /// Makes `id` learn at `factor` times the learning rate.
    pub fn scale_rate(&mut self, id: ParameterId, factor: f64) {
        if let Some(rate) = self.rates.get_mut(id.0) {
            *rate *= factor;
        }
    }

    /// Names and variables, in the order in which they were added.
    pub fn named(&self) -> &[(String, Var)] {
        &self.named
    }

    /// The variable behind `id`.
    pub fn var(&self, id: ParameterId) -> candle_core::Result<&Var> {
        let entry =
            self.named.get(id.0).ok_or_else(|| candle_core::Error::msg("parameter of another network"))?;
        Ok(&entry.1)
    }

    /// The number of trainable values.
    pub fn count(&self) -> usize {
        self.named.iter().map(|(_, var)| var.elem_count()).sum()
    }

    /// The matrix and bias of `weight`, by Candle operations through which gradients pass.
    pub(super) fn resolve(&self, weight: Weight) -> candle_core::Result<Resolved> {
        let tensor = |id| self.var(id).map(|var| var.as_tensor());
        let unbiased = |matrix| Resolved { matrix, bias: None };
        Ok(match weight {
            Weight::Affine(id) => {
                let both = tensor(id)?;
                let rows = both.dim(0)?.saturating_sub(1);
                Resolved { matrix: both.narrow(0, 0, rows)?, bias: Some(both.narrow(0, rows, 1)?) }
            }
            Weight::Matrix(id) => unbiased(tensor(id)?.clone()),
            Weight::Transposed(id) => unbiased(tensor(id)?.t()?),
            Weight::Cayley { rotation, damping } => unbiased(cayley::on_device(
                tensor(rotation)?,
                damping.map(tensor).transpose()?,
                &self.backend,
            )?),
        })
    }

    /// The matrix that `weight` stands for now, without its bias.
    pub fn matrix(&self, weight: Weight) -> Result<DMatrix<f64>> {
        let matrix = self.resolve(weight).or_device()?.matrix;
        let (rows, cols) = matrix.dims2().or_device()?;
        Ok(DMatrix::from_row_slice(rows, cols, &Backend::values(&matrix).or_device()?))
    }

    /// The gradient of the scalar `loss` for each parameter; `None` for one that it does not depend on.
    pub fn gradients(&self, loss: &Tensor) -> candle_core::Result<Vec<Option<Tensor>>> {
        lock(&self.fused).clear();
        let mut store = loss.backward()?;
        let mut gradients: Vec<_> =
            self.named.iter().map(|(_, var)| store.remove(var).map(|g| g.detach())).collect();
        for (ParameterId(index), part) in lock(&self.fused).drain(..) {
            gradients[index] = Some(match gradients[index].take() {
                Some(sum) => host::sum(&sum, &part)?,
                None => part,
            });
        }
        Ok(gradients)
    }

    pub(crate) fn deposit_gradient(&self, id: ParameterId, gradient: Tensor) {
        lock(&self.fused).push((id, gradient));
    }

    /// A copy of the current values.
    pub fn snapshot(&self) -> Result<Vec<Tensor>> {
        self.named.iter().map(|(_, var)| var.detach().copy().or_device()).collect()
    }

    /// The same parameters with values of their own, which a clone would share.
    pub fn copied(&self) -> Result<Self> {
        let copy =
            |(name, var): &(String, Var)| Ok((name.clone(), Var::from_tensor(&var.detach()).or_device()?));
        let named = self.named.iter().map(copy).collect::<Result<_>>()?;
        Ok(Self { named, rates: self.rates.clone(), ..Self::new(&self.backend) })
    }

    /// A hash of the current values.
    pub(crate) fn fingerprint(&self) -> Result<u64> {
        let absorb = |hash: Seed, (_, var): &(String, Var)| Ok(hash.absorb(Backend::values(var)?));
        self.named.iter().try_fold(Seed::default(), absorb).map(|hash| hash.0).or_device()
    }

    /// Goes back to a [`Self::snapshot`].
    pub fn restore(&self, snapshot: &[Tensor]) -> Result<()> {
        self.named.iter().zip(snapshot).try_for_each(|((_, var), values)| var.set(values)).or_device()
    }

    /// Stores the values in `file`, as `f32`.
    pub fn save(&self, file: &mut ModelFile) -> Result<()> {
        for (name, var) in &self.named {
            let values = Backend::values(var).or_device()?.iter().map(|&value| value as f32).collect();
            let array = StoredArray { shape: var.dims().to_vec(), values: Values::Single(values) };
            file.arrays.insert(name.clone(), array);
        }
        Ok(())
    }

    /// Takes the values from `file`.
    pub fn load(&self, file: &ModelFile) -> Result<()> {
        for (name, var) in &self.named {
            let values = file.array(name, var.dims())?;
            self.backend.tensor(values, var.dims()).and_then(|values| var.set(&values)).or_device()?;
        }
        Ok(())
    }
}
