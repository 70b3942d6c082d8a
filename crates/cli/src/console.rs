//! Results go to standard output; progress and notes go to standard error.

use std::{
    collections::HashMap,
    io::{IsTerminal, Write},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use pfnn_experiments::with_flags;
use pfnn_learn::{Event, Progress};
use serde_json::Value;

/// Without a terminal there is no bar, so work that has at least so long to go says how long that is.
const WORTH_AN_ESTIMATE: Duration = Duration::from_secs(10);
/// It does so once it has run long enough to tell, and then again at these intervals.
const FIRST_ESTIMATE: Duration = Duration::from_secs(2);
const ESTIMATE_INTERVAL: Duration = Duration::from_secs(60);

pub struct Console {
    json: bool,
    quiet: bool,
    screen: MultiProgress,
    bars: Mutex<HashMap<String, ProgressBar>>,
    /// A note and its warnings.
    deferred: Mutex<Option<(String, Vec<String>)>>,
    last_estimate: Mutex<Option<Instant>>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

/// Writes a line to standard error. If nobody reads that any more, the work still goes on.
fn tell(line: impl std::fmt::Display) {
    drop(writeln!(std::io::stderr(), "{}", with_flags(&line.to_string())));
}

fn respell_strings(value: &mut Value) {
    match value {
        Value::String(text) => *text = with_flags(text),
        Value::Array(items) => items.iter_mut().for_each(respell_strings),
        Value::Object(fields) => fields.values_mut().for_each(respell_strings),
        _ => {}
    }
}

impl Console {
    pub fn new(json: bool, quiet: bool) -> Self {
        let target = if quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        Self {
            json,
            quiet,
            screen: MultiProgress::with_draw_target(target),
            bars: Mutex::default(),
            deferred: Mutex::default(),
            last_estimate: Mutex::default(),
        }
    }

    pub fn note(&self, note: impl std::fmt::Display) {
        self.flush();
        if !self.quiet {
            self.screen.suspend(|| tell(note));
        }
    }

    /// Holds a note and warnings back until there is other news, so that a refusal stands alone as one line.
    pub fn defer(&self, note: String, warnings: &[String]) {
        *self.deferred.lock().unwrap_or_else(PoisonError::into_inner) = Some((note, warnings.to_vec()));
    }

    fn take_deferred(&self) -> Option<(String, Vec<String>)> {
        self.deferred.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn flush(&self) {
        if let Some((note, warnings)) = self.take_deferred() {
            self.note(note);
            warnings.into_iter().for_each(|warning| self.warn(warning));
        }
    }

    /// Prints one line. Warnings that were held back join it, since they may be the cause.
    pub fn fail(&self, error: &anyhow::Error) {
        self.clear();
        let warnings = self.take_deferred().into_iter().flat_map(|(_, warnings)| warnings);
        let line = warnings.fold(error.to_string(), |line, warning| format!("{line} ({warning})"));
        tell(format!("error: {}", line.replace('\n', " ")));
    }

    /// Shown even when quiet.
    pub fn warn(&self, warning: impl std::fmt::Display) {
        self.flush();
        self.screen.suspend(|| tell(format!("warning: {warning}")));
    }

    /// Prints a command's result in the form that was asked for.
    pub fn result(&self, text: impl std::fmt::Display, mut json: Value) -> anyhow::Result<()> {
        self.clear();
        self.flush();
        respell_strings(&mut json);
        let text = if self.json { json.to_string() } else { with_flags(&text.to_string()) };
        match writeln!(std::io::stdout(), "{}", text.trim_end()) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Shows the notes and warnings of the command's own work.
    pub fn hear(&self, progress: Progress) {
        match progress {
            Progress::Note(note) => self.note(note),
            Progress::Warning(warning) => self.warn(warning),
            _ => {}
        }
    }

    /// Shows news of the work called `label`.
    pub fn show(&self, label: &str, event: Event) {
        let mut bars = self.bars.lock().unwrap_or_else(PoisonError::into_inner);
        let bar = bars.entry(label.into()).or_insert_with(|| {
            let bar = self
                .screen
                .add(ProgressBar::no_length().with_prefix(label.to_string()).with_style(style("{prefix}")));
            bar.enable_steady_tick(Duration::from_millis(250));
            bar
        });
        match event {
            Event::Stage(stage) => {
                bar.set_style(style("{prefix}: {msg} {spinner} {elapsed}"));
                bar.set_message(stage);
            }
            Event::Fit(Progress::Step { step, steps, loss, validation }) => {
                if bar.length() != Some(steps as u64) || (step as u64) < bar.position() {
                    bar.set_style(style("{prefix} {wide_bar} {pos}/{len} {msg}, {eta} left"));
                    bar.set_length(steps as u64);
                    bar.reset();
                }
                bar.set_position(step as u64);
                bar.set_message(format!(
                    "loss {loss:.2e}{}",
                    validation.map_or(String::new(), |loss| format!(", validation {loss:.2e}"))
                ));
                self.estimate(label, bar);
            }
            Event::Fit(Progress::Note(note)) => self.note(format!("{label}: {note}")),
            Event::Fit(Progress::Warning(warning)) => self.warn(format!("{label}: {warning}")),
            Event::Finished(how) => {
                bar.finish_and_clear();
                bars.remove(label);
                self.note(format!("{label}: {how}"));
            }
            _ => {}
        }
    }

    /// Shows how far the work called `label`, which has entered a stage, has come.
    pub fn show_share(&self, label: &str, share: f64) {
        if let Some(bar) = self.bars.lock().unwrap_or_else(PoisonError::into_inner).get(label) {
            bar.set_style(style("{prefix}: {msg} {wide_bar} {eta} left"));
            bar.set_length(1000);
            bar.set_position((1000.0 * share) as u64);
            self.estimate(label, bar);
        }
    }

    /// Now and then says as a line what a `bar` that nobody sees would show.
    fn estimate(&self, label: &str, bar: &ProgressBar) {
        let mut last = self.last_estimate.lock().unwrap_or_else(PoisonError::into_inner);
        let is_due =
            bar.elapsed() > FIRST_ESTIMATE && last.is_none_or(|last| last.elapsed() > ESTIMATE_INTERVAL);
        if is_due && bar.eta() > WORTH_AN_ESTIMATE && !std::io::stderr().is_terminal() {
            *last = Some(Instant::now());
            let percent = 100 * bar.position() / bar.length().unwrap_or(1).max(1);
            self.note(format!("{label}: {percent}% done, about {} left", HumanDuration(bar.eta())));
        }
    }

    fn clear(&self) {
        self.bars
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .drain()
            .for_each(|(_, bar)| bar.finish_and_clear());
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.clear();
    }
}
