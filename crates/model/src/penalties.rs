//! The soft constraints of the published PFNN. Both values are divided by the latent size L.

use candle_core::Tensor;
use pfnn_core::{Random, Result};
use pfnn_nn::{Graph, Ledger, OrDevice, Parameters, Program, Sites, Term, Weight};

use crate::{
    network::Network,
    transient::{CONTRACTION, INVARIANT},
};

/// How much each penalty weighs, and how exactly it is computed.
pub(crate) struct PenaltySettings {
    pub contraction_weight: f64,
    pub consistency_weight: f64,
    /// Random vectors for the estimate of the consistency term; 0 computes it exactly.
    pub probes: usize,
    /// Contraction batches between eigendecompositions of G_cᵀG_c.
    pub projector_every: usize,
}

pub(crate) struct Penalties {
    settings: PenaltySettings,
    parameters: Parameters,
    latent: usize,
    /// The mean squares of (BG - I)v and (GB - I)v over rows v.
    round_trips: Program,
    /// The mean square of G_c v.
    images: Program,
    /// The unit vectors, if the consistency term is exact.
    identity: Option<Tensor>,
    contraction: Weight,
    /// The eigenvectors of G_cᵀG_c with eigenvalue above 1, as rows.
    expanding: Option<Tensor>,
    uses: usize,
}

impl Penalties {
    pub fn new(settings: PenaltySettings, network: &Network, backward: Weight) -> Result<Self> {
        let forward = network.operator(INVARIANT);
        let contraction = network.operator(CONTRACTION);
        let mut round_trips = Graph::new(Sites::default());
        let probes = round_trips.input(network.latent);
        for (first, second) in [(forward, backward), (backward, forward)] {
            let there = network.multiply(&mut round_trips, probes, first);
            let back = network.multiply(&mut round_trips, there, second);
            round_trips.mean_square(back, probes);
        }
        let mut images = Graph::new(Sites::default());
        let vectors = images.input(network.latent);
        let zeros = images.input(network.latent);
        let image = network.multiply(&mut images, vectors, contraction);
        images.mean_square(image, zeros);
        let size = network.latent;
        let units = (0..size * size).map(|index| f64::from(index % (size + 1) == 0));
        let identity =
            (settings.probes == 0).then(|| network.parameters.backend().tensor(units, (size, size)));
        Ok(Self {
            identity: identity.transpose().or_device()?,
            settings,
            parameters: network.parameters.clone(),
            latent: network.latent,
            round_trips: Program::new(round_trips, &network.parameters)?,
            images: Program::new(images, &network.parameters)?,
            contraction,
            expanding: None,
            uses: 0,
        })
    }

    /// ‖BG - I‖_F + ‖GB - I‖_F: exact on the unit vectors, or Hutchinson's estimate on random signs.
    pub fn consistency(&self, random: &mut Random) -> candle_core::Result<Option<Term>> {
        let weight = self.settings.consistency_weight;
        let size = self.latent;
        let backend = self.parameters.backend();
        if weight == 0.0 {
            return Ok(None);
        }
        let count = self.settings.probes;
        let signs = (0..count * size).map(|_| [-1.0, 1.0][random.below(2)] / (size as f64).sqrt());
        let probes = match &self.identity {
            Some(identity) => identity.clone(),
            None => backend.tensor(signs, (count, size))?,
        };
        Ok(Some(Term {
            name: "consistency",
            weight,
            value: self.round_trips.root_mean_squares(&[probes])?.sum_all()?,
        }))
    }

    /// Σ max(eig(G_cᵀG_c) - 1, 0). With the expanding eigenvectors v found outside the graph,
    /// Σ (‖G_c v‖² - 1) has that value and that gradient.
    pub fn expansion(&mut self) -> candle_core::Result<Option<Term>> {
        let weight = self.settings.contraction_weight;
        if weight > 0.0 && self.uses.is_multiple_of(self.settings.projector_every) {
            self.expanding = self.expanding_directions()?;
        }
        self.uses += 1;
        let Some(vectors) = &self.expanding else { return Ok(None) };
        let count = vectors.dim(0)? as f64;
        let mean_square = self.images.mean_squares(&[vectors.clone(), vectors.zeros_like()?])?.sum_all()?;
        Ok(Some(Term {
            name: "contraction",
            weight,
            value: mean_square.affine(count, -count / self.latent as f64)?,
        }))
    }

    pub fn exchange(&mut self, ledger: &mut Ledger) -> candle_core::Result<()> {
        let mut expanding = Vec::from_iter(self.expanding.take());
        ledger.tensors(&mut expanding)?;
        self.expanding = expanding.pop();
        ledger.value(&mut self.uses)
    }

    fn expanding_directions(&self) -> candle_core::Result<Option<Tensor>> {
        // Rows multiply this matrix from the left, so it is G_cᵀ.
        let matrix = self.parameters.matrix(self.contraction).map_err(candle_core::Error::msg)?;
        let gram =
            Some(&matrix * matrix.transpose()).filter(|gram| gram.iter().all(|entry| entry.is_finite()));
        let Some(eigen) = gram.and_then(|gram| gram.try_symmetric_eigen(1e-12, 100 * self.latent)) else {
            return Ok(None);
        };
        let expanding: Vec<_> = (0..self.latent).filter(|&index| eigen.eigenvalues[index] > 1.0).collect();
        let rows = eigen.eigenvectors.select_columns(&expanding);
        let shape = (expanding.len(), self.latent);
        (!expanding.is_empty())
            .then(|| self.parameters.backend().tensor(rows.iter().copied(), shape))
            .transpose()
    }
}
