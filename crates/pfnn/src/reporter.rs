use std::sync::{Arc, Mutex, PoisonError};

use pfnn_core::Result;
use pfnn_learn::{Listener, Progress};

/// Passes progress on to the user's function, and keeps the warnings for those who have none.
#[derive(Clone)]
pub(crate) struct Reporter(pub Arc<dyn Fn(Progress) + Send + Sync>);

impl Default for Reporter {
    fn default() -> Self {
        Self(Arc::new(|_| {}))
    }
}

impl Reporter {
    /// What `work` returns, and the warnings that it gave on the way.
    pub fn follow<T>(&self, work: impl FnOnce(&Listener) -> Result<T>) -> Result<(T, Vec<String>)> {
        let warnings = Mutex::new(Vec::new());
        let value = work(&|progress| {
            if let Progress::Warning(warning) = &progress {
                warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning.clone());
            }
            (self.0)(progress);
        })?;
        Ok((value, warnings.into_inner().unwrap_or_else(PoisonError::into_inner)))
    }
}
