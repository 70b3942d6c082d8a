//! Refusing a request that the machine cannot hold, since a failed allocation aborts the process.

use std::path::Path;

use crate::{Error, Result};

/// Smaller requests are not worth the questions to the operating system.
const SMALL_BYTES: f64 = 32e6;

/// Fails, with the size that is needed, unless there is memory for `what`: `f64` values of this `shape`.
///
/// ```
/// let refusal = pfnn_core::check_memory("an ensemble", &[1_000_000, 1_000_000_000]).unwrap_err();
/// assert!(refusal.to_string().starts_with("an ensemble would need 8000000.0 GB of memory"));
/// ```
pub fn check_memory(what: &str, shape: &[usize]) -> Result<()> {
    let needed = shape.iter().fold(size_of::<f64>() as f64, |bytes, &size| bytes * size as f64);
    if needed < SMALL_BYTES {
        return Ok(());
    }
    let shortage = match available_bytes() {
        Some(available) if needed > available => format!("{:.1} GB are at hand", available / 1e9),
        _ if !can_reserve(needed) => "the process may not take that much".into(),
        _ => return Ok(()),
    };
    Err(Error::Data(format!("{what} would need {:.1} GB of memory, and {shortage}", needed / 1e9)))
}

/// Finds a limit on the address space, such as `ulimit -v`, without touching any page.
fn can_reserve(bytes: f64) -> bool {
    let mut probe = Vec::<u8>::new();
    let reserved = probe.try_reserve_exact(bytes as usize);
    // An allocation that is never used may be optimised away, and then always succeeds.
    std::hint::black_box(&probe);
    reserved.is_ok()
}

/// Linux grants more than it has, and kills the process that then uses it. Other systems give `None`.
fn available_bytes() -> Option<f64> {
    let table = std::fs::read_to_string("/proc/meminfo").ok()?;
    let bytes = |name: &str| {
        let entry = table.lines().find_map(|line| line.strip_prefix(name))?;
        Some(1024.0 * entry.trim().strip_suffix(" kB")?.parse::<f64>().ok()?)
    };
    let free = bytes("MemAvailable:")? + bytes("SwapFree:")?;
    Some(free.min(control_group_limit().unwrap_or(f64::INFINITY)))
}

/// The limit that a container or a cluster's job sets, through version 2 of Linux's control groups.
fn control_group_limit() -> Option<f64> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    let own = groups.lines().find_map(|line| line.strip_prefix("0::/"))?;
    let limit = |group: &Path| {
        let file = Path::new("/sys/fs/cgroup").join(group).join("memory.max");
        // A group without a limit says `max`.
        std::fs::read_to_string(file).ok()?.trim().parse::<f64>().ok()
    };
    Path::new(own).ancestors().filter_map(limit).reduce(f64::min)
}
