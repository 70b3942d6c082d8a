use pfnn_core::Result;

/// Where training keeps its state, so that the same fit can go on after an interruption.
///
/// One store serves one model's settings on one data set. A fit may train several times; each run has a key
/// of its own, and one that had finished is not repeated.
pub trait Checkpoints: Sync {
    /// What was last saved under `key`.
    fn load(&self, key: u64) -> Option<Vec<u8>>;

    /// Whether it is time to save again.
    fn is_due(&self) -> bool;

    /// Replaces what is kept under `key`, whole or not at all.
    fn save(&self, key: u64, bytes: &[u8]) -> Result<()>;
}
