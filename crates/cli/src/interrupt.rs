//! Ctrl-C, and the signal with which a scheduler ends a job.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicUsize, Ordering},
};

use pfnn_core::Cancel;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag, low_level,
};

/// A signal ends the process at once, unless it is deferred. Then it cancels the work, which saves its checkpoint
/// and removes its temporary files. A second signal always ends the process.
#[derive(Default)]
pub struct Interrupts {
    are_immediate: Arc<AtomicBool>,
    cancelled: Arc<AtomicBool>,
    /// The number of the deferred signal, or 0.
    pending: Arc<AtomicUsize>,
    /// Handlers cannot be taken back, so they are registered once, when they are first needed.
    registered: OnceLock<()>,
}

impl Interrupts {
    pub fn of_process() -> &'static Self {
        static INTERRUPTS: OnceLock<Interrupts> = OnceLock::new();
        INTERRUPTS.get_or_init(Self::default)
    }

    /// What a deferred signal requests.
    pub fn cancel(&self) -> Cancel {
        self.cancelled.clone().into()
    }

    /// From now on there is something to clean up.
    pub fn defer(&self) -> std::io::Result<()> {
        self.are_immediate.store(false, Ordering::SeqCst);
        if self.registered.set(()).is_err() {
            return Ok(());
        }
        for signal in [SIGINT, SIGTERM] {
            // They run in this order, so the first signal arms the second.
            flag::register_conditional_default(signal, self.are_immediate.clone())?;
            flag::register(signal, self.are_immediate.clone())?;
            flag::register_usize(signal, self.pending.clone(), signal as usize)?;
            flag::register(signal, self.cancelled.clone())?;
        }
        Ok(())
    }

    /// Ends the process if a signal was deferred, and defers none from now on.
    pub fn deliver(&self) {
        self.are_immediate.store(true, Ordering::SeqCst);
        let signal = self.pending.load(Ordering::SeqCst);
        if signal != 0 {
            // It fails only for a signal that it does not know.
            drop(low_level::emulate_default_handler(signal as i32));
        }
    }
}
