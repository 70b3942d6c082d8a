use pfnn_core::{
    Error, Result, Split,
    settings::{self, Overrides},
};
use pfnn_learn::{Abilities, Estimator, EstimatorContext, Fitted, ModelFile, ModelInfo};
use pfnn_nn::restored_settings;
use serde::{Deserialize, Serialize};

use super::{
    Design, Regression, Target,
    fitting::{Fitting, MOST_FEATURES},
    monomials::Monomials,
    neighbourhood::Neighbourhood,
};

/// The number of monomials that an automatic degree keeps within.
const USUAL_FEATURES: usize = 400;

/// A polynomial propagator, or nonlinear vector autoregression: the change to the next frame as a
/// polynomial of the window. On a periodic line one polynomial of the neighbours serves every point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nvar {
    /// Frames in the state.
    pub delays: usize,
    /// The degree. By default the highest from 2 to 7 that has at most 400 monomials.
    pub degree: Option<usize>,
    /// Neighbours on each side, on a periodic line.
    pub radius: usize,
    /// What is added to the diagonal of the Gram matrix, as a share of it.
    pub ridge: f64,
    /// Gaussian noise on the inputs, in deviations.
    pub noise: f64,
    /// The most samples that are fitted; on a line each point is one.
    pub samples: usize,
    /// Frames left out at the start of each trajectory. By default, until the statistics stop drifting.
    pub transient: Option<usize>,
}

impl Default for Nvar {
    fn default() -> Self {
        Self {
            delays: 1,
            degree: None,
            radius: 4,
            ridge: 1e-10,
            noise: 0.0,
            samples: 100_000,
            transient: None,
        }
    }
}

impl Nvar {
    fn fitting(&self) -> Fitting {
        Fitting { ridge: self.ridge, noise: self.noise, samples: self.samples, transient: self.transient }
    }

    /// The design, and its degree.
    fn design(&self, info: &ModelInfo) -> Result<(Design, usize)> {
        let on_a_plane = "a neighbourhood on a plane has too many monomials";
        let neighbourhood = Neighbourhood::local(info, self.delays, (1, self.radius), on_a_plane)?;
        let inputs = neighbourhood.width();
        let usual = (2..=7).rfind(|&degree| Monomials::number(inputs, degree) <= USUAL_FEATURES);
        let degree = self.degree.or(usual).unwrap_or(2);
        if Monomials::number(inputs, degree) > MOST_FEATURES {
            return Err(Error::Unsuitable(format!(
                "{inputs} inputs have more than {MOST_FEATURES} monomials up to degree {degree}; lower `degree`, `radius` or `delays`"
            )));
        }
        let features = Box::new(Monomials::new(inputs, degree));
        Ok((Design { neighbourhood, features, target: Target::Change, warm_up: 0 }, degree))
    }

    /// Restores a saved model. It has no roll-out settings, so `overrides` must be empty.
    pub fn load(file: &ModelFile, overrides: &Overrides) -> Result<Regression> {
        Regression::load(file.clone(), restored_settings::<Self>(file, overrides, &[])?.design(&file.info)?.0)
    }
}

impl Estimator for Nvar {
    fn check_settings(&self) -> Result<()> {
        settings::within("delays", self.delays, 1..=4096)?;
        settings::within("degree", self.degree.unwrap_or(1), 1..=32)?;
        self.fitting().check()
    }

    fn declared_abilities(&self) -> Abilities {
        super::abilities()
    }

    fn estimate(&self, data: &Split, context: &EstimatorContext) -> Result<Fitted> {
        self.check_settings()?;
        let info = ModelInfo::checked(&data.train, self.delays)?;
        let (design, degree) = self.design(&info)?;
        let file = ModelFile::new("nvar", &info, &Self { degree: Some(degree), ..*self });
        self.fitting().fit(file, design, &data.train, context)
    }
}
