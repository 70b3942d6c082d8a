//! Work that is given up at a certain time.

use std::{
    sync::mpsc::{RecvTimeoutError, channel},
    time::{Duration, Instant},
};

use pfnn_core::{Cancel, Error, Result};
use pfnn_nn::Context;

/// The time between two looks at the clock and at the caller's own request to stop.
const GLANCE: Duration = Duration::from_millis(20);

/// What `work` makes, or `None` if it is not done by the `deadline`.
pub(super) fn until<T>(
    deadline: Option<Instant>,
    context: &Context,
    work: impl FnOnce(&Context) -> Result<T>,
) -> Result<Option<T>> {
    let Some(deadline) = deadline else { return work(context).map(Some) };
    if Instant::now() >= deadline {
        return Ok(None);
    }
    let own = Cancel::default();
    let (callers, stop) = (context.cancel(), &own);
    let outcome = std::thread::scope(|scope| {
        // The watcher ends when the sender is dropped.
        let (_working, ended) = channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(GLANCE) == Err(RecvTimeoutError::Timeout) {
                if callers.is_requested() || Instant::now() >= deadline {
                    stop.request();
                }
            }
        });
        work(&Context { backend: context.backend.clone().cancelled_by(own.clone()), ..context.clone() })
    });
    callers.check()?;
    // A model that was finished just in time must still be able to step.
    own.reset();
    match outcome {
        Err(Error::Cancelled) => Ok(None),
        other => other.map(Some),
    }
}
