/// Tables 1 and 2 of Cheng et al., *Learning Chaos in a Linear Way* (ICLR 2025).
pub struct Published;

/// By system: the metric for the long term, and each model's NRMSE and its figure in that metric.
type Line = (&'static str, &'static str, [f64; 5], [f64; 5]);

const INFINITE: f64 = f64::INFINITY;
const TABLE: [Line; 6] = [
    ("lorenz63", "kld", [1.83, 0.67, 0.53, 0.44, 0.49], [INFINITE, 0.66, 0.61, 0.37, 0.29]),
    ("lorenz96-9", "kld", [1.57, 0.61, 0.42, 0.28, 0.21], [3.49, 2.61, 2.12, 2.01, 1.87]),
    ("lorenz96-40", "kld", [4.77, 0.74, 0.09, 0.15, 0.11], [INFINITE, 0.16, 0.12, 0.11, 0.11]),
    ("lorenz96-80", "kld", [2.28, 1.64, 0.51, 0.37, 0.32], [1.32, 0.24, 0.15, 0.18, 0.10]),
    ("ks", "kld", [13.87, 1.71, 0.53, 0.31, 0.25], [INFINITE, 52.51, 142.73, 24.53, 9.37]),
    ("kolmogorov", "tke_error", [10.65, 10.06, 4.22, 3.81, 3.42], [2.2965, 1.8092, 2.0973, 1.5828, 1.3638]),
];

/// By row of the `ablation` study: the NRMSE over 100 steps, and the KLD.
const ABLATION: [(&str, f64, f64); 14] = [
    ("gamma-0", 26.59, 136.68),
    ("gamma-0_1", 26.67, 85.33),
    ("gamma-0_3", 23.11, 37.21),
    ("gamma-0_5", 15.79, 6.55),
    ("gamma-1", 26.51, 48.09),
    ("latent-128", 21.59, 50.12),
    ("latent-256", 19.13, 41.33),
    ("latent-512", 15.79, 6.55),
    ("latent-1024", 43.44, 1637.0),
    ("c-1", 585e3, 186e3),
    ("c-3", 46.77, 9.17e3),
    ("c-5", 15.79, 6.55),
    ("c-7", 15.07, 4.91),
    ("c-9", 14.23, 5.78),
];

impl Published {
    /// The paper's models, by our names.
    pub const MODELS: &[&str] = &["lstm", "koopman", "fno", "mno", "pfnn"];

    /// What must be said wherever the figures stand beside ours.
    pub const CAVEAT: &str = "Figures in brackets are the paper's: a guide, not the same measurement. The paper does not \
        define its NRMSE, its authors' KLD code leaves out the grid spacing, and their TKE is the variance of the vorticity.";

    /// The paper's figure for a metric, by our names.
    pub fn figure(system: &str, model: &str, metric: &str) -> Option<f64> {
        if let Some(&(_, error, divergence)) = ABLATION.iter().find(|line| system == "ks" && line.0 == model)
        {
            return [("nrmse_100", error), ("kld", divergence)]
                .iter()
                .find(|(name, _)| *name == metric)
                .map(|&(_, figure)| figure);
        }
        let (_, long_term, errors, statistics) = TABLE.iter().find(|line| line.0 == system)?;
        let index = Self::MODELS.iter().position(|&name| name == model)?;
        [("nrmse_10", errors), (long_term, statistics)]
            .iter()
            .find(|(name, _)| *name == metric)
            .map(|(_, figures)| figures[index])
    }
}
