//! Changing settings by name, and checking their ranges.

use std::{fmt::Display, ops::RangeInclusive};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Error, Result};

/// Values that replace settings of the same name.
pub type Overrides = serde_json::Map<String, Value>;

/// Every field of `settings` by name. Empty if `settings` is not a struct.
pub fn to_overrides(settings: &impl Serialize) -> Overrides {
    match serde_json::to_value(settings) {
        Ok(Value::Object(fields)) => fields,
        _ => Overrides::new(),
    }
}

/// `base` with the named fields replaced. An unknown name or a wrong type is an error that names it.
pub fn apply<T: Serialize + DeserializeOwned>(base: T, overrides: &Overrides) -> Result<T> {
    overrides.iter().try_fold(base, |settings, (name, value)| {
        let mut fields = to_overrides(&settings);
        let Some(field) = fields.get_mut(name) else {
            return Err(unknown("setting", name, fields.keys()));
        };
        field.clone_from(value);
        serde_json::from_value(Value::Object(fields))
            .map_err(|error| Error::Setting(format!("setting `{name}`: {error}")))
    })
}

/// Lays `top` over `base`, table by table.
pub fn merge(base: &mut Overrides, top: Overrides) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(inner)), Value::Object(table)) => merge(inner, table),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// The error for a `name` that is not among the `known` ones of its `kind`.
pub fn unknown(kind: &str, name: &str, known: impl IntoIterator<Item = impl Display>) -> Error {
    let known: Vec<_> = known.into_iter().map(|name| name.to_string()).collect();
    Error::Setting(format!("unknown {kind} `{name}`; choose from {}", known.join(", ")))
}

/// Fails unless `value` lies in `range`. NaN lies in none.
pub fn within<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let (low, high) = range.into_inner();
    Err(Error::Setting(format!("`{name}` must be between {low} and {high}, not {value}")))
}

/// Whether two sampling intervals or grid spacings differ by more than 1%, which allows for rounded times.
pub fn steps_differ(expected: f64, given: f64) -> bool {
    (given / expected - 1.0).abs() > 0.01
}

/// Fails unless `value` is finite and above zero.
pub fn positive(name: &str, value: f64) -> Result<()> {
    if value.is_finite() && value > 0.0 {
        return Ok(());
    }
    Err(Error::Setting(format!("`{name}` must be a positive number, not {value}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, serde::Deserialize)]
    struct Example {
        steps: usize,
        noise: Option<f64>,
    }

    fn with(overrides: Value) -> Result<Example> {
        apply(Example { steps: 1, noise: None }, overrides.as_object().unwrap())
    }

    #[test]
    fn overrides_replace_fields_and_errors_name_the_key() {
        assert_eq!(with(json!({"noise": 2})), Ok(Example { steps: 1, noise: Some(2.0) }));
        let misspelt = with(json!({"stesp": 2})).unwrap_err().to_string();
        assert_eq!(misspelt, "unknown setting `stesp`; choose from noise, steps");
        assert!(with(json!({"steps": -2})).unwrap_err().to_string().starts_with("setting `steps`"));
    }
}
