//! The flags that change settings by name.

use std::path::{Path, PathBuf};

use clap::Args;
use pfnn_core::{Error, Result, settings::Overrides};
use toml::{Table, Value};

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// One setting, over those of --config; an unknown key lists the known ones
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Settings {
    /// The file's settings, then each `--set`.
    pub fn layers(&self) -> Result<Vec<Overrides>> {
        let file = self.config.as_deref().map(read_file);
        file.into_iter().chain(self.set.iter().map(|assignment| parse_assignment(assignment))).collect()
    }

    /// All layers as one, with those of the command's own `flags` that were given on top.
    pub fn with_flags<const N: usize>(
        &self,
        flags: [(&str, Option<serde_json::Value>); N],
    ) -> Result<Overrides> {
        let flags = flags.into_iter().filter_map(|(name, value)| Some((name.to_string(), value?)));
        let mut all = Overrides::new();
        for layer in self.layers()?.into_iter().chain([flags.collect()]) {
            pfnn_core::settings::merge(&mut all, layer);
        }
        Ok(all)
    }
}

fn read_file(path: &Path) -> Result<Overrides> {
    let text = std::fs::read_to_string(path).map_err(|error| Error::file(path, error))?;
    let table = text.parse::<Table>().map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        Error::Setting(format!("{}, line {line}: {}", path.display(), error.message()))
    })?;
    to_overrides(table).map_err(|cause| Error::Setting(format!("{}: {cause}", path.display())))
}

fn parse_assignment(assignment: &str) -> Result<Overrides> {
    let wrong = || Error::Setting(format!("--set needs KEY=VALUE with a finite value, not `{assignment}`"));
    let (key, value) = assignment.split_once('=').ok_or_else(wrong)?;
    let value = value.trim();
    // A bare word is a string, so that the shell needs no quotes; and TOML has no `.5`.
    let value = value.parse::<Value>().unwrap_or_else(|_| value.parse().map_or(value.into(), Value::Float));
    let table = format!("{key} = {value}").parse().map_err(|_| wrong())?;
    to_overrides(table).map_err(|_| wrong())
}

/// Fails for `nan` and `inf`. JSON has neither, and would make them `null`, which means "choose for me".
fn to_overrides(table: Table) -> Result<Overrides, String> {
    table.iter().try_for_each(|(name, value)| check_finite(name, value))?;
    table.try_into().map_err(|error: toml::de::Error| error.message().into())
}

fn check_finite(name: &str, value: &Value) -> Result<(), String> {
    match value {
        Value::Float(number) if !number.is_finite() => Err(format!("`{name}` must be finite, not {value}")),
        Value::Array(items) => items.iter().try_for_each(|item| check_finite(name, item)),
        Value::Table(table) => {
            table.iter().try_for_each(|(key, value)| check_finite(&format!("{name}.{key}"), value))
        }
        _ => Ok(()),
    }
}
