//! Work whose outcome may not be kept, and the warnings of that which is.

use std::sync::{Mutex, PoisonError};

use pfnn_core::{Error, Result};
use pfnn_learn::{History, Progress};
use pfnn_nn::Context;

use crate::Trained;

/// What `work` makes, and the warnings that are due if that is kept. Its notes are passed on if it `is_told`.
pub(super) fn holding_warnings<T>(
    context: &Context,
    is_told: bool,
    work: impl FnOnce(&Context) -> T,
) -> (T, Vec<String>) {
    let warnings = Mutex::new(Vec::new());
    let progress = &|progress| match progress {
        Progress::Warning(warning) => warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning),
        Progress::Note(_) if !is_told => {}
        other => (context.progress)(other),
    };
    let outcome = work(&Context { progress, ..context.clone() });
    (outcome, warnings.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// The model that `training` makes, with the warnings that it has passed on stored in its file.
pub(super) fn keeping_warnings(
    context: &Context,
    training: impl FnOnce(&Context) -> Result<(Trained, History)>,
) -> Result<(Trained, History)> {
    let warnings = Mutex::new(Vec::new());
    let progress = &|progress: Progress| {
        if let Progress::Warning(warning) = &progress {
            warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning.clone());
        }
        (context.progress)(progress);
    };
    let (mut trained, history) = training(&Context { progress, ..context.clone() })?;
    trained.file.warnings = warnings.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok((trained, history))
}

/// A comparison is a courtesy, and no reason to lose a model.
pub(super) fn unless_failed<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    match result {
        Err(error) if error != Error::Cancelled => Ok(None),
        other => other,
    }
}
