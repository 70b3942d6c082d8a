use std::f64::consts::TAU;

use pfnn_core::{
    Error, Result, Split,
    settings::{self, Overrides},
};
use pfnn_learn::{Abilities, Estimator, EstimatorContext, Fitted, ModelFile, ModelInfo};
use pfnn_nn::restored_settings;
use pfnn_stats::PrincipalComponents;
use serde::{Deserialize, Serialize};

use super::{
    Design, Features, Matrix, Regression, Target,
    fitting::{Fitting, MOST_FEATURES},
    monomials::Monomials,
    neighbourhood::Neighbourhood,
    store, stored,
};
use crate::spans::settled_spans;

/// The values that the principal components are found from.
const COMPONENT_VALUES: usize = 1 << 24;

/// The observables of an [`Edmd`] beside the constant and the principal components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Dictionary {
    /// The monomials of as many leading components as `features` allows.
    Polynomial,
    /// Random Fourier features of a Gaussian kernel.
    Fourier,
    /// None: the delayed frames of the window are the dictionary.
    Delay,
}

/// Extended dynamic mode decomposition (Williams et al., arXiv 1408.4408): the least-squares linear map
/// from a dictionary of observables of one window to those of the next, and to the next frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edmd {
    /// Frames in a window.
    pub delays: usize,
    /// The most principal components of a window that are kept.
    pub rank: usize,
    /// The kind of the further observables.
    pub dictionary: Dictionary,
    /// The most of them.
    pub features: usize,
    /// The polynomials' degree.
    pub degree: usize,
    /// The kernel's width, in root-mean-square distances from the mean.
    pub bandwidth: f64,
    /// Whether a roll-out computes the observables afresh at each step. If not, it is linear.
    pub relift: bool,
    /// What is added to the diagonal of the Gram matrix, as a share of it.
    pub ridge: f64,
    /// Gaussian noise on the inputs, in deviations.
    pub noise: f64,
    /// The most pairs of windows that are fitted.
    pub samples: usize,
    /// Frames left out at the start of each trajectory. By default, until the statistics stop drifting.
    pub transient: Option<usize>,
}

impl Default for Edmd {
    fn default() -> Self {
        Self {
            delays: 1,
            rank: 256,
            dictionary: Dictionary::Fourier,
            features: 256,
            degree: 2,
            bandwidth: 1.0,
            relift: true,
            ridge: 1e-9,
            noise: 0.0,
            samples: 50_000,
            transient: None,
        }
    }
}

struct Observables {
    /// From 1 and a window to its principal components, which have a mean squared norm of 1.
    projection: Matrix,
    /// Monomials, and the number of components in them.
    polynomial: Option<(Monomials, usize)>,
    /// From 1 and the components to the phases of the Fourier features.
    waves: Matrix,
}

/// `x` mapped by all rows of `matrix` but the first, which is added.
fn affine(x: &Matrix, matrix: &Matrix) -> Matrix {
    let mut mapped = Matrix::from_fn(x.nrows(), matrix.ncols(), |_, col| matrix[(0, col)]);
    mapped.gemm(1.0, x, &matrix.rows_range(1..), 1.0);
    mapped
}

impl Features for Observables {
    fn count(&self) -> usize {
        let products =
            self.polynomial.as_ref().map_or(0, |(monomials, leading)| monomials.count() - 1 - leading);
        1 + self.projection.ncols() + products + self.waves.ncols()
    }

    fn parameter_count(&self) -> usize {
        self.projection.len()
    }

    fn compute(&self, inputs: &Matrix, memory: &mut Matrix) -> Matrix {
        let (rows, components) = (inputs.nrows(), affine(inputs, &self.projection));
        let mut values = [&vec![1.0; rows], components.as_slice()].concat();
        if let Some((monomials, leading)) = &self.polynomial {
            values.extend_from_slice(
                &monomials.compute(&components, memory).as_slice()[(1 + leading) * rows..],
            );
        }
        values.extend(affine(&components, &self.waves).iter().map(|phase| phase.cos()));
        Matrix::from_vec(rows, self.count(), values)
    }
}

impl Edmd {
    fn fitting(&self) -> Fitting {
        Fitting { ridge: self.ridge, noise: self.noise, samples: self.samples, transient: self.transient }
    }

    fn wave_count(&self) -> usize {
        if self.dictionary == Dictionary::Fourier { self.features } else { 0 }
    }

    fn design(&self, file: &ModelFile) -> Result<Design> {
        let neighbourhood = Neighbourhood::dense(&file.info, self.delays)?;
        let fits = |&leading: &usize| Monomials::number(leading, self.degree) <= 1 + leading + self.features;
        let leading = (1..=self.rank).rfind(fits).filter(|_| self.dictionary == Dictionary::Polynomial);
        let features = Box::new(Observables {
            projection: stored(file, "projection", neighbourhood.width() + 1, self.rank)?,
            polynomial: leading.map(|leading| (Monomials::new(leading, self.degree), leading)),
            waves: stored(file, "waves", self.rank + 1, self.wave_count())?,
        });
        Ok(Design {
            neighbourhood,
            features,
            target: Target::FrameAndFeatures { relift: self.relift },
            warm_up: 0,
        })
    }

    /// Restores a saved model. `overrides` may change `relift`.
    pub fn load(file: &ModelFile, overrides: &Overrides) -> Result<Regression> {
        let (own, mut file): (Self, _) = (restored_settings(file, overrides, &["relift"])?, file.clone());
        file.settings = settings::to_overrides(&own);
        own.design(&file).and_then(|design| Regression::load(file, design))
    }
}

impl Estimator for Edmd {
    fn check_settings(&self) -> Result<()> {
        settings::within("delays", self.delays, 1..=4096)?;
        settings::within("rank", self.rank, 1..=MOST_FEATURES / 2)?;
        settings::within("features", self.features, 1..=MOST_FEATURES / 2)?;
        settings::within("degree", self.degree, 2..=32)?;
        settings::positive("bandwidth", self.bandwidth)?;
        self.fitting().check()
    }

    fn declared_abilities(&self) -> Abilities {
        super::abilities()
    }

    fn estimate(&self, data: &Split, context: &EstimatorContext) -> Result<Fitted> {
        self.check_settings()?;
        let info = ModelInfo::checked(&data.train, self.delays)?;
        let neighbourhood = Neighbourhood::dense(&info, self.delays)?;
        let len = neighbourhood.width();
        let count = COMPONENT_VALUES.div_ceil(len).max(2 * self.rank).min(self.samples);
        let spans = settled_spans(&data.train, self.transient, self.delays, count)?;
        let windows = neighbourhood.windows(&spans, 0)?;
        let components = PrincipalComponents::fit(&windows.chunks_exact(len).collect::<Vec<_>>(), self.rank)?;
        let (rank, spread) =
            (components.variances().len(), components.variances().iter().sum::<f64>().sqrt());
        if rank == 0 {
            return Err(Error::Data("the data does not vary, so there is nothing to fit".into()));
        }
        let directions = Matrix::from_column_slice(len, rank, components.directions()) / spread;
        let offset = -Matrix::from_row_slice(1, len, components.mean()) * &directions;
        let mut projection = directions.insert_row(0, 0.0);
        projection.row_mut(0).copy_from(&offset);
        let mut random = context.seed.derive("weights").random();
        let wave =
            |row, _| if row == 0 { random.uniform(0.0, TAU) } else { random.normal() / self.bandwidth };

        let own = Self { rank, ..*self };
        let mut file = ModelFile::new("edmd", &info, &own);
        store(&mut file, "projection", &projection);
        store(&mut file, "waves", &Matrix::from_fn(rank + 1, self.wave_count(), wave));
        let design = own.design(&file)?;
        self.fitting().fit(file, design, &data.train, context)
    }
}
