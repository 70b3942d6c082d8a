//! Systems as formulas. A [`SystemFile`] gives one, and [`Equations`] finds a sparse one in data.
//!
//! ```
//! use pfnn_core::{Seed, Split, settings::Overrides, simulate};
//! use pfnn_equations::{Equations, SystemFile};
//! use pfnn_learn::EstimatorContext;
//!
//! let text = r#"
//!     kind = "map"
//!     equations = { x = "1 - 1.4 * x^2 + y", y = "0.3 * x" }
//!     initial = { x = [0, 0.1], y = 0 }
//! "#;
//! let (henon, _) = SystemFile::parse("henon.toml", text)?.build(&Overrides::new())?;
//! let data = simulate(&*henon, henon.initial_states(1, Seed(0))?, 300)?;
//!
//! let model = Equations::default().find(&Split::new(&data, 0.1)?, &EstimatorContext::quiet(Seed(0)))?;
//! assert_eq!(model.law().to_string(), "next x = 1 + y - 1.4 x^2\nnext y = 0.3 x");
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod file;
mod fit;
mod formula;
mod law;
mod model;
mod settings;
mod solver;

pub use file::SystemFile;
pub use formula::Form;
pub use law::{Equation, Law, Term};
pub use model::EquationsModel;
pub use settings::Equations;
