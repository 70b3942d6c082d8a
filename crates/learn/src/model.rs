use pfnn_core::{Dynamics, Error, Result};

use crate::{Abilities, ModelFile, ModelInfo};

/// Trained [`Dynamics`] that owns its normalisation and can be saved.
pub trait Model: Dynamics {
    /// What it keeps of its training data.
    fn info(&self) -> &ModelInfo;

    /// The number of fitted values.
    fn parameter_count(&self) -> usize;

    /// Everything that is needed to load it again.
    fn to_file(&self) -> Result<ModelFile>;

    /// What the settings in its file mean, as its fit declares. See [`Abilities::resolve`] for `None`.
    fn abilities(&self) -> Option<Abilities> {
        None
    }

    /// The eigenvalues of each named linear operator in the model.
    fn operator_eigenvalues(&self) -> Result<Vec<(&'static str, Eigenvalues)>> {
        Ok(Vec::new())
    }

    /// The steps for which a [cold start](pfnn_core::Start::Cold) follows a law of its own, if it does.
    fn relaxation_steps(&self) -> Option<usize> {
        None
    }

    /// The same model on a grid of another size, if its weights allow that. A local model keeps the spacing,
    /// and a spectral one the domain.
    fn on_grid(&self, points: &[usize]) -> Result<Box<dyn Model>> {
        let trained = format!("the grid {:?} that the model was trained on", self.layout().grid_shape());
        Err(Error::shape("grid", trained, format!("{points:?}")))
    }
}

/// Complex numbers, as (real, imaginary).
pub type Eigenvalues = Vec<[f64; 2]>;

/// The eigenvalues of a square `matrix`; none if the iteration fails.
pub fn eigenvalues(matrix: nalgebra::DMatrix<f64>) -> Eigenvalues {
    let limit = 100 * matrix.nrows();
    let schur = matrix.is_square().then(|| matrix.try_schur(1e-13, limit)).flatten();
    schur.map_or(Vec::new(), |schur| {
        schur.complex_eigenvalues().iter().map(|value| [value.re, value.im]).collect()
    })
}
