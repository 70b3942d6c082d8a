//! What every call needs: its request, its errors and warnings, its progress, and Ctrl-C.

use std::{
    sync::{Mutex, PoisonError, mpsc},
    time::Duration,
};

use pfnn::{Cancel, Error, Progress, learn::Listener};
use pyo3::{exceptions::PyKeyboardInterrupt, prelude::*};
use serde::de::DeserializeOwned;

/// How often a long call looks for Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(50);

pub fn request<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| {
        // The place in our own JSON means nothing to the caller, and neither do the groups that keywords travel in.
        let path = error.path().to_string();
        let keyword = path.trim_start_matches("settings.").split(['.', '[']).next().unwrap_or(&path);
        let text = error.inner().to_string();
        let cause = text.split(" at line ").next().unwrap_or(&text).replace("usize", "a whole number from 0");
        Python::attach(|py| exception(py, Error::Setting(format!("`{keyword}` is wrong: {cause}"))))
    })
}

/// `message` with its options as Python's keywords.
pub fn with_keywords(message: &str) -> String {
    pfnn::core::options::respell(message, |name, value| match (name, value) {
        ("no_header", _) => "`header=False`".into(),
        ("header", _) => "`header=True`".into(),
        ("horizon", _) => "`scored_steps`".into(),
        ("from", _) => "`start`".into(),
        ("to", _) => "`stop`".into(),
        (_, None) => format!("`{name}`"),
        (_, Some(value)) => match (name, value.split_once('=')) {
            ("hold", Some((key, value))) => format!("`hold={{{key:?}: {value}}}`"),
            ("set", Some((key, value))) => {
                format!("`settings={{{key:?}: {}}}`", value.replace("false", "False"))
            }
            _ => format!("`{name}={value:?}`"),
        },
    })
}

pub fn exception(py: Python, error: Error) -> PyErr {
    let class = match error {
        Error::Cancelled => return PyKeyboardInterrupt::new_err(()),
        Error::Setting(_) => "SettingError",
        Error::Diverged(_) => "DivergedError",
        Error::File { .. } => "FileError",
        _ => "DataError",
    };
    let raised = py
        .import("pfnn._errors")
        .and_then(|errors| errors.call_method1(class, (with_keywords(&error.to_string()),)));
    raised.map_or_else(|failure| failure, PyErr::from_value)
}

/// A call's link to Python. `listener` is a `pfnn._progress.Listener`.
pub struct Call<'a, 'py> {
    pub listener: &'a Bound<'py, PyAny>,
    pub cancel: &'a Cancel,
}

impl Call<'_, '_> {
    fn pass_on(&self, progress: Progress) -> PyResult<()> {
        match progress {
            Progress::Step { step, steps, .. } => self.listener.call_method1("step", (step, steps)),
            Progress::Note(note) => self.listener.call_method1("note", (with_keywords(&note),)),
            Progress::Warning(warning) => self.listener.call_method1("warn", (with_keywords(&warning),)),
            _ => return Ok(()),
        }
        .map(drop)
    }

    /// Does `work` that is over before anyone could press Ctrl-C, and so needs no thread.
    pub fn quick<T: Send>(&self, work: impl FnOnce(&Listener) -> pfnn::Result<T> + Send) -> PyResult<T> {
        let py = self.listener.py();
        let heard = Mutex::new(Vec::new());
        let outcome = py
            .detach(|| work(&|progress| heard.lock().unwrap_or_else(PoisonError::into_inner).push(progress)));
        heard
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .into_iter()
            .try_for_each(|progress| self.pass_on(progress))?;
        outcome.map_err(|error| exception(py, error))
    }

    /// Does `work` on another thread, since Python hands signals only to the one that called.
    pub fn long<T: Send>(&self, work: impl FnOnce(&Listener) -> pfnn::Result<T> + Send) -> PyResult<T> {
        let py = self.listener.py();
        let (sender, mut receiver) = mpsc::channel();
        std::thread::scope(|scope| {
            let worker = scope.spawn(move || work(&|progress| drop(sender.send(progress))));
            let mut interruption = None;
            loop {
                let receiver = &mut receiver;
                let heard = match py.detach(move || receiver.recv_timeout(PATIENCE)) {
                    Ok(progress) => self.pass_on(progress),
                    Err(mpsc::RecvTimeoutError::Timeout) => Ok(()),
                    Err(mpsc::RecvTimeoutError::Disconnected) => break,
                };
                if let Err(error) = heard.and_then(|()| py.check_signals()) {
                    self.cancel.request();
                    interruption.get_or_insert(error);
                }
            }
            let outcome =
                py.detach(|| worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            if let Some(error) = interruption {
                // A model keeps its token for later calls.
                self.cancel.reset();
                return Err(error);
            }
            outcome.map_err(|error| exception(py, error))
        })
    }
}

/// Tells `hear` of the `share` of some work that is done.
pub fn as_steps<'a>(hear: &'a Listener) -> impl Fn(f64) + 'a {
    move |share| {
        hear(Progress::Step {
            step: (1000.0 * share) as usize,
            steps: 1000,
            loss: f64::NAN,
            validation: None,
        })
    }
}
