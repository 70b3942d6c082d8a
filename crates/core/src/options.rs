//! How messages name the options that a caller can pass.
//!
//! A library does not know whether its caller has flags, fields or keywords. So its errors and warnings write
//! ``option `name` `` or ``option `name = value` ``, and a front end [respells](respell) that in its own way.
//! A model's or a system's *settings* have one name everywhere, and stand in backticks alone.

const OPENING: &str = "option `";

/// `message` with each option that it names replaced by `spell(name, value)`.
///
/// ```
/// let as_keyword = |name: &str, value: Option<&str>| format!("{name}={}", value.unwrap_or("…"));
/// let message = "give option `dt`, or set option `time = none`";
/// assert_eq!(pfnn_core::options::respell(message, as_keyword), "give dt=…, or set time=none");
/// ```
pub fn respell(message: &str, spell: impl Fn(&str, Option<&str>) -> String) -> String {
    let mut respelled = String::new();
    let mut rest = message;
    while let Some((before, opened)) = rest.split_once(OPENING)
        && let Some((option, after)) = opened.split_once('`')
    {
        respelled += before;
        respelled += &match option.split_once(" = ") {
            Some((name, value)) => spell(name, Some(value)),
            None => spell(option, None),
        };
        rest = after;
    }
    respelled + rest
}
