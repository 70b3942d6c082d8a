//! The iterations. Each works in standard units and starts from the identity.

mod forward;
mod inverse;
mod parametric;
mod planar;
mod svgd;

pub use forward::Forward;
pub use inverse::Inverse;
pub use parametric::Parametric;
pub use planar::Planar;
pub use svgd::Svgd;

/// What an attempt to step came to.
pub enum Step {
    /// The map moved, and this is the method's residual.
    Taken(f64),
    /// The map moved, and its residual meets the method's stopping rule.
    Last(f64),
    /// No step improves on the map, which is unchanged.
    Stalled,
    /// The step was not finite or would fold the map, which is unchanged.
    Broken,
}

impl Step {
    fn taken(residual: f64, goal: f64) -> Self {
        if residual < goal { Self::Last(residual) } else { Self::Taken(residual) }
    }
}

/// A way of improving a map step by step.
pub trait Iteration {
    type Map;

    fn step(&mut self) -> Step;

    fn map(&self) -> Self::Map;
}
