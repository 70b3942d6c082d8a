use std::borrow::Cow;

use pfnn_core::{Result, Trajectories};
use pfnn_io::Array;
use pfnn_results::Scores;
use pfnn_stats::{
    Densities, Kde, Mmd, Spread, autocorrelation, energy_spectrum, power_spectrum, spatial_correlation,
    spectrum_error, turbulent_kinetic_energy,
};

use crate::Protocol;

/// Principal components whose divergence is stored, and how many of them `kld` averages.
const COMPONENTS: usize = 5;
const LEADING: usize = 3;
/// Frames in each sample of the MMD, whose cost is quadratic.
const MMD_FRAMES: usize = 2000;
/// Variables whose marginal densities are kept.
const MARGINALS: usize = 8;
const CURVE_POINTS: usize = 256;
const LAGS: usize = 200;
/// Frames whose leading components are kept for pair plots.
const SCATTERED: usize = 600;
/// The longest segment of the power spectrum. Short data gets one that it holds 16 times.
const SEGMENT: usize = 256;

/// The units in which frames are compared.
enum Units {
    /// Those of a built-in system's equations.
    Fixed,
    /// Each variable less its true mean and in its true deviations, so that no unit outweighs another.
    Standard { means: Vec<f64>, deviations: Vec<f64> },
}

impl Units {
    fn of(truth: &Trajectories) -> Self {
        let (means, deviations) = truth.moments();
        if truth.is_built_in() { Self::Fixed } else { Self::Standard { means, deviations } }
    }

    fn convert<'a>(&self, data: &'a Trajectories) -> Result<Cow<'a, Trajectories>> {
        let Self::Standard { means, deviations } = self else { return Ok(Cow::Borrowed(data)) };
        let standard = |(value, (mean, &deviation)): (&f64, (&f64, &f64))| {
            if deviation > 0.0 { (value - mean) / deviation } else { 0.0 }
        };
        let convert = |values: &Vec<f64>| {
            values.iter().zip(means.iter().zip(deviations).cycle()).map(standard).collect()
        };
        Trajectories::new(data.layout().clone(), data.series().iter().map(convert).collect(), data.dt)
            .map(Cow::Owned)
    }
}

/// The truth's long-term statistics.
pub(super) struct LongTerm {
    units: Units,
    densities: Densities,
    mmd: Mmd,
    /// `None` for a constant variable.
    marginals: Vec<Option<Kde>>,
    vorticity: bool,
    kinetic_energy: Option<Vec<f64>>,
    deviations: Vec<f64>,
    segment: usize,
    /// The names of the spectra that the truth has, and those.
    spectra: Vec<(&'static str, Vec<f64>)>,
}

/// An even sample of the values of each of the first variables.
fn variable_samples(data: &Trajectories) -> impl Iterator<Item = Vec<f64>> {
    let channels = data.layout().channels();
    let frames = data.spread_frames(1_000_000 / data.frame_len() + 1);
    let values = move |channel: usize| {
        frames.iter().flat_map(|frame| frame[channel..].iter().step_by(channels)).copied().collect()
    };
    (0..channels.min(MARGINALS)).map(values)
}

/// Rows of (value, density).
fn density_curve(kde: &Kde, samples: &[f64]) -> Array {
    let points: Vec<_> = kde.grid().into_iter().zip(kde.density(samples)).map(<[f64; 2]>::from).collect();
    Array::from_rows(&points.iter().step_by(points.len().div_ceil(CURVE_POINTS)).collect::<Vec<_>>())
}

impl LongTerm {
    /// The spectrum's segments fit into pieces of `unbroken` frames.
    pub fn new(truth: &Trajectories, unbroken: usize, protocol: &Protocol) -> Result<Self> {
        let measured = &*truth.without_inputs();
        let units = Units::of(measured);
        let truth = &*units.convert(measured)?;
        let densities =
            if matches!(units, Units::Fixed) { Densities::in_fixed_units } else { Densities::new };
        let marginal = if matches!(units, Units::Fixed) { Kde::in_fixed_units } else { Kde::new };
        let vorticity = protocol.vorticity.unwrap_or(truth.layout().variables == ["vorticity"]);
        let held = truth.total_frames() * truth.frame_len().min(8) / 16;
        let segment = unbroken.min(protocol.rollout_steps).min(held).clamp(4, SEGMENT);
        let mut long_term = Self {
            units,
            densities: densities(&truth.frames().collect::<Vec<_>>(), COMPONENTS, protocol.kernel_pca)?,
            mmd: Mmd::new(&truth.spread_frames(MMD_FRAMES), None)?,
            marginals: variable_samples(measured).map(|values| marginal(&values).ok()).collect(),
            kinetic_energy: vorticity.then(|| turbulent_kinetic_energy(truth)).flatten(),
            vorticity,
            deviations: truth.moments().1,
            segment: 1 << segment.ilog2(),
            spectra: Vec::new(),
        };
        long_term.spectra = long_term.spectra_of(truth).collect();
        Ok(long_term)
    }

    fn spectra_of(&self, data: &Trajectories) -> impl Iterator<Item = (&'static str, Vec<f64>)> + use<> {
        let spectra = [
            ("power_spectrum", power_spectrum(data, self.segment, &self.deviations)),
            ("energy_spectrum", energy_spectrum(data, self.vorticity)),
        ];
        spectra.into_iter().filter_map(|(name, spectrum)| Some((name, spectrum?)))
    }

    pub fn compare(&self, data: &Trajectories, scores: &mut Scores) -> Result<()> {
        // Marginal densities and the mean field are only drawn, so they keep the data's own units.
        let measured = &*data.without_inputs();
        let data = &*self.units.convert(measured)?;
        let components = self.densities.project(&data.frames().collect::<Vec<_>>())?;
        let mut divergences = Vec::new();
        for (index, (kde, values)) in self.densities.estimates().iter().zip(&components).enumerate() {
            divergences.push(kde.divergence(values));
            scores.set(&format!("kld_{}", index + 1), divergences[index]);
            scores.draw(&format!("component_density_{}", index + 1), density_curve(kde, values));
        }
        scores.set("kld", Spread::of(divergences.into_iter().take(LEADING)).mean);
        scores.set("deviation_ratio", self.deviation_ratio(data));
        let count = data.total_frames();
        let leading = &components[..components.len().min(LEADING)];
        let point = |index: usize| {
            Vec::from_iter(leading.iter().map(|values| values[index * count / SCATTERED.min(count)]))
        };
        scores.draw(
            "component_samples",
            Array::from_rows(&Vec::from_iter((0..SCATTERED.min(count)).map(point))),
        );
        scores.set("mmd", self.mmd.squared(&data.spread_frames(MMD_FRAMES))?);
        for (index, (kde, values)) in self.marginals.iter().zip(variable_samples(measured)).enumerate() {
            if let Some(kde) = kde {
                scores.draw(&format!("marginal_density_{}", index + 1), density_curve(kde, &values));
            }
        }
        let field = |values| Array { shape: data.layout().shape(), values };
        if let Some(truth) = &self.kinetic_energy
            && let Some(energy) = turbulent_kinetic_energy(data)
        {
            scores.set("tke_error", Spread::of(truth.iter().zip(&energy).map(|(a, b)| (a - b).abs())).mean);
            scores.draw("tke", field(energy));
        }
        scores.draw("mean_field", field(measured.mean_frame()));
        scores.draw("autocorrelation", autocorrelation(data, LAGS));
        scores.draw("spatial_correlation", spatial_correlation(data).unwrap_or_default());
        for (name, spectrum) in self.spectra_of(data) {
            for (_, truth) in self.spectra.iter().filter(|(known, _)| *known == name) {
                // The spatial mean would drown the shape of the rest.
                let first = usize::from(name == "energy_spectrum");
                scores.set(&format!("{name}_error"), spectrum_error(&truth[first..], &spectrum[first..]));
            }
            scores.draw(name, spectrum);
        }
        Ok(())
    }

    /// The deviation of `data` over the true one, for the variable that is furthest off.
    fn deviation_ratio(&self, data: &Trajectories) -> f64 {
        let pairs = data.moments().1.into_iter().zip(&self.deviations);
        let ratios = pairs.filter(|&(_, &truth)| truth > 0.0).map(|(found, truth)| found / truth);
        ratios.max_by(|a, b| (a - 1.0).abs().total_cmp(&(b - 1.0).abs())).unwrap_or(f64::NAN)
    }

    /// For roll-outs of which one diverged: dropping it would flatter the rest.
    pub fn leave_undefined(&self, scores: &mut Scores) {
        let names = ["kld", "mmd", "deviation_ratio"]
            .into_iter()
            .chain(self.kinetic_energy.as_ref().map(|_| "tke_error"));
        names.for_each(|name| scores.set(name, f64::NAN));
        self.spectra.iter().for_each(|(name, _)| scores.set(&format!("{name}_error"), f64::NAN));
    }
}
