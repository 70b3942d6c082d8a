use pfnn_core::{
    Error, Random, Result, Split,
    settings::{self, Overrides},
    simd::{add_scaled, dot, vectorized},
};
use pfnn_learn::{Abilities, Estimator, EstimatorContext, Fitted, ModelFile, ModelInfo};
use pfnn_nn::restored_settings;
use serde::{Deserialize, Serialize};

use super::{
    Design, Features, Matrix, Regression, Target,
    fitting::{Fitting, MOST_FEATURES},
    neighbourhood::Neighbourhood,
    store, stored,
};

/// The units that each unit listens to.
const LINKS: usize = 3;

/// An echo-state network: a fixed, sparse, random reservoir r' = tanh(Ar + Wx + b), from which, and from x,
/// the change to the next frame is read out. On a periodic line every patch has a reservoir of its own
/// that also sees its neighbours (Pathak et al., Phys. Rev. Lett. 120, 024102), and all share their weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Esn {
    /// The frames that warm the reservoir up before a forecast.
    pub delays: usize,
    /// Units in a reservoir.
    pub width: usize,
    /// Points in a patch, on a periodic line.
    pub patch: usize,
    /// Neighbouring patches on each side.
    pub radius: usize,
    /// The spectral radius of A.
    pub spectral_radius: f64,
    /// The deviation of Wx for independent, standardised inputs.
    pub input_scale: f64,
    /// The share of its new value in a unit's update.
    pub leak: f64,
    /// What is added to the diagonal of the Gram matrix, as a share of it.
    pub ridge: f64,
    /// Gaussian noise on the inputs, in deviations.
    pub noise: f64,
    /// The most samples that are fitted; on a line each patch is one.
    pub samples: usize,
    /// Frames left out at the start of each trajectory. By default, until the statistics stop drifting.
    pub transient: Option<usize>,
}

impl Default for Esn {
    fn default() -> Self {
        Self {
            delays: 16,
            width: 500,
            patch: 1,
            radius: 4,
            spectral_radius: 0.1,
            input_scale: 0.5,
            leak: 1.0,
            ridge: 1e-9,
            noise: 0.0,
            samples: 100_000,
            transient: None,
        }
    }
}

struct Reservoir {
    /// W, with b as its first row.
    input: Matrix,
    /// For each unit, the units that it listens to and their weights.
    links: Vec<[(usize, f64); LINKS]>,
    leak: f64,
}

/// Exact to rounding and, unlike the library's, vectorised: a Padé approximant at x/16, doubled four times.
#[inline(always)]
fn tanh(x: f64) -> f64 {
    let small = x.clamp(-20.0, 20.0) / 16.0;
    let square = small * small;
    let (mut above, mut below) =
        (small * (945.0 + square * (105.0 + square)), 945.0 + square * (420.0 + 15.0 * square));
    for _ in 0..4 {
        (above, below) = (2.0 * above * below, above * above + below * below);
    }
    above / below
}

impl Features for Reservoir {
    fn count(&self) -> usize {
        self.input.nrows() + self.links.len()
    }

    fn memory_width(&self) -> usize {
        self.links.len()
    }

    /// 1, the inputs, and the units.
    fn compute(&self, inputs: &Matrix, memory: &mut Matrix) -> Matrix {
        let (rows, driving) = (inputs.nrows(), self.input.nrows());
        let mut features = Matrix::zeros(rows, self.count());
        features.column_mut(0).fill(1.0);
        features.columns_mut(1, inputs.ncols()).copy_from(inputs);
        let (drive, mut units) = features.columns_range_pair_mut(..driving, driving..);
        units.gemm(1.0, &drive, &self.input, 0.0);
        let (before, units) = (memory.as_mut_slice(), &mut features.as_mut_slice()[driving * rows..]);
        vectorized(
            #[inline(always)]
            || {
                for (unit, links) in units.chunks_exact_mut(rows).zip(&self.links) {
                    for &(source, weight) in links {
                        add_scaled(unit, weight, &before[source * rows..]);
                    }
                }
                for (unit, before) in units.iter_mut().zip(before) {
                    *unit = self.leak * tanh(*unit) + (1.0 - self.leak) * *before;
                    *before = *unit;
                }
            },
        );
        features
    }
}

/// The spectral radius of a sparse matrix, from the growth of a random vector.
fn spectral_radius(sources: &Matrix, weights: &Matrix, random: &mut Random) -> f64 {
    const STEPS: usize = 300;
    let (mut vector, mut growth) = (random.normals(weights.nrows()), 0.0);
    for step in 0..2 * STEPS {
        let image = |unit| {
            (0..LINKS).map(|link| weights[(unit, link)] * vector[sources[(unit, link)] as usize]).sum()
        };
        let image: Vec<f64> = (0..vector.len()).map(image).collect();
        let norm = dot(&image, &image).sqrt();
        growth += if step < STEPS { 0.0 } else { norm.ln() / STEPS as f64 };
        vector = image.iter().map(|value| value / norm).collect();
    }
    growth.exp()
}

impl Esn {
    fn fitting(&self) -> Fitting {
        Fitting { ridge: self.ridge, noise: self.noise, samples: self.samples, transient: self.transient }
    }

    fn neighbourhood(&self, info: &ModelInfo) -> Result<Neighbourhood> {
        let on_a_plane = "a plane would need a large reservoir for each of its patches";
        let neighbourhood = Neighbourhood::local(info, 1, (self.patch, self.radius), on_a_plane)?;
        settings::within(
            "the inputs and units of a reservoir",
            neighbourhood.width() + self.width,
            1..=MOST_FEATURES,
        )?;
        Ok(neighbourhood)
    }

    fn design(&self, file: &ModelFile) -> Result<Design> {
        let neighbourhood = self.neighbourhood(&file.info)?;
        let (sources, weights) =
            (stored(file, "sources", self.width, LINKS)?, stored(file, "recurrent", self.width, LINKS)?);
        if sources.iter().any(|&source| source as usize >= self.width) {
            return Err(Error::Data("the model's reservoir links to units that it does not have".into()));
        }
        let links =
            |unit| std::array::from_fn(|link| (sources[(unit, link)] as usize, weights[(unit, link)]));
        let input = stored(file, "input", neighbourhood.width() + 1, self.width)?;
        let features =
            Box::new(Reservoir { input, links: (0..self.width).map(links).collect(), leak: self.leak });
        Ok(Design { neighbourhood, features, target: Target::Change, warm_up: self.delays - 1 })
    }

    /// Restores a saved model. It has no roll-out settings, so `overrides` must be empty.
    pub fn load(file: &ModelFile, overrides: &Overrides) -> Result<Regression> {
        Regression::load(file.clone(), restored_settings::<Self>(file, overrides, &[])?.design(file)?)
    }
}

impl Estimator for Esn {
    fn check_settings(&self) -> Result<()> {
        settings::within("delays", self.delays, 1..=4096)?;
        settings::within("width", self.width, 1..=MOST_FEATURES)?;
        settings::within("spectral_radius", self.spectral_radius, 0.0..=10.0)?;
        settings::positive("input_scale", self.input_scale)?;
        settings::within("leak", self.leak, 0.001..=1.0)?;
        self.fitting().check()
    }

    fn declared_abilities(&self) -> Abilities {
        super::abilities()
    }

    fn estimate(&self, data: &Split, context: &EstimatorContext) -> Result<Fitted> {
        self.check_settings()?;
        let info = ModelInfo::checked(&data.train, self.delays)?;
        let (inputs, mut random) =
            (self.neighbourhood(&info)?.width(), context.seed.derive("weights").random());
        let spread = |row| if row == 0 { 1.0 } else { self.input_scale / (inputs as f64).sqrt() };
        let input = Matrix::from_fn(inputs + 1, self.width, |row, _| spread(row) * random.normal());
        let sources = Matrix::from_fn(self.width, LINKS, |_, _| random.below(self.width) as f64);
        let weights = Matrix::from_fn(self.width, LINKS, |_, _| random.uniform(-1.0, 1.0));
        let recurrent = &weights * (self.spectral_radius / spectral_radius(&sources, &weights, &mut random));
        let mut file = ModelFile::new("esn", &info, self);
        for (name, matrix) in [("input", input), ("sources", sources), ("recurrent", recurrent)] {
            store(&mut file, name, &matrix);
        }
        let design = self.design(&file)?;
        self.fitting().fit(file, design, &data.train, context)
    }
}

#[cfg(test)]
mod tests {
    use pfnn_core::Seed;

    use super::*;

    #[test]
    fn tanh_agrees_with_the_librarys() {
        assert!(
            (-3000..3000).map(|step| f64::from(step) / 100.0).all(|x| (tanh(x) - x.tanh()).abs() < 1e-14)
        );
        assert!(tanh(f64::NAN).is_nan());
    }

    #[test]
    fn the_spectral_radius_is_the_largest_eigenvalues_size() {
        let mut random = Seed(0).random();
        let sources = Matrix::from_fn(60, LINKS, |_, _| random.below(60) as f64);
        let weights = Matrix::from_fn(60, LINKS, |_, _| random.normal());
        let entry = |row, col| {
            (0..LINKS).map(|link| f64::from(sources[(row, link)] == col as f64) * weights[(row, link)]).sum()
        };
        let largest = pfnn_nn::eigenvalues(Matrix::from_fn(60, 60, entry))
            .iter()
            .map(|[re, im]| re.hypot(*im))
            .fold(0.0, f64::max);
        assert!((spectral_radius(&sources, &weights, &mut random) / largest - 1.0).abs() < 0.01);
    }
}
