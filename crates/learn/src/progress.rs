//! What long work tells of itself. Libraries never print: they hand these to a function of the caller's.

/// News from a fit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Progress {
    /// Training has advanced.
    Step {
        /// Steps taken in this run.
        step: usize,
        /// Steps that it will take.
        steps: usize,
        /// The recent training loss.
        loss: f64,
        /// The latest validation loss.
        validation: Option<f64>,
    },
    /// Something was found in the data, or chosen from it.
    Note(String),
    /// The model may not be what the user hopes for.
    Warning(String),
}

/// Receives the [`Progress`] of one piece of work.
pub type Listener<'a> = dyn Fn(Progress) + Sync + 'a;

/// News of one of several pieces of work, such as the models of a comparison or the cells of an experiment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// It has entered a stage, such as simulating, training or scoring.
    Stage(&'static str),
    /// Its fit has news.
    Fit(Progress),
    /// It has ended, in the way that this says.
    Finished(String),
}

/// Receives the label of some work and its news.
#[doc(alias = "callback", alias = "observer")]
pub type News<'a> = dyn Fn(&str, Event) + Sync + 'a;
