//! What an experiment leaves: [`Results`], their file, their tables beside the [`Published`] figures, and a
//! [`Verdict`] on each model. Experiments write it and reports read it; neither needs the other.
//!
//! ```
//! use pfnn_results::{Results, Row, Scores};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("results.h5");
//! let mut scores = Scores::default();
//! scores.set("nrmse_10", 0.25);
//! Results::new(vec![Row::done("ks", "fno", scores)]).write(&path)?;
//! assert!(Results::read(&path)?.to_string().contains("0.250 [0.53]"));
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod file;
mod published;
mod results;
mod row;
mod scores;
mod table;
mod text;
mod trend;
mod verdict;

pub use published::Published;
pub use results::{Results, Run, Subject, Timing};
pub use row::{REFERENCES, Row, Status};
pub use scores::Scores;
pub use table::{Table, significant};
pub use trend::Trend;
pub use verdict::{Check, SKILL_MARGIN, Verdict};
