/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request could not be carried out. Each message is one line that names the cause.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or a name is unknown or out of range.
    #[error("{0}")]
    Setting(String),
    /// An array does not have the shape that is needed.
    #[error("{what}: expected {expected}, found {found}")]
    Shape {
        /// The array in question.
        what: String,
        /// The shape that is needed.
        expected: String,
        /// The shape that was given.
        found: String,
    },
    /// The data cannot serve: too short, not finite, too large.
    #[error("{0}")]
    Data(String),
    /// The model is not meant for data of this kind.
    #[error("{0}")]
    Unsuitable(String),
    /// A computation left the finite numbers.
    #[error("{0}")]
    Diverged(String),
    /// A device is missing or failed.
    #[error("{0}")]
    Device(String),
    /// A file cannot be read or written.
    #[error("{path}: {reason}")]
    File {
        /// The file, as the caller named it.
        path: String,
        /// What is wrong with it.
        reason: String,
    },
    /// The work was asked to stop, through a [`Cancel`](crate::Cancel).
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// A [`Error::Shape`].
    pub fn shape(what: &str, expected: impl ToString, found: impl ToString) -> Self {
        Self::Shape { what: what.into(), expected: expected.to_string(), found: found.to_string() }
    }

    /// A [`Error::File`].
    pub fn file(path: &std::path::Path, reason: impl ToString) -> Self {
        Self::File { path: path.display().to_string(), reason: reason.to_string() }
    }
}
