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

#[cfg(test)]
mod tests {
    use pfnn_core::Seed;

    use super::*;

    fn endless(context: &Context) -> Result<()> {
        loop {
            context.cancel().check()?;
            std::thread::yield_now();
        }
    }

    #[test]
    fn endless_work_ends_at_the_deadline_or_when_the_caller_cancels() {
        let context = Context::quiet(Seed(0));
        let [soon, late] = [GLANCE, Duration::from_secs(3600)].map(|time| Some(Instant::now() + time));
        assert_eq!(until(late, &context, |_| Ok(7)), Ok(Some(7)));
        assert_eq!(until(soon, &context, endless), Ok(None));
        assert!(!context.cancel().is_requested());
        context.cancel().request();
        assert_eq!(until(late, &context, endless), Err(Error::Cancelled));
    }
}
