//! Checksums of the files that an experiment keeps for later runs. HDF5 has none on the values that we write.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, ErrorKind},
    path::{Path, PathBuf},
};

use pfnn_core::{Error, Result};

/// A folder with a small text file for each checked one, which holds its CRC-32.
pub(super) struct Checksums(pub PathBuf);

fn crc32(path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 20, File::open(path)?);
    let mut hasher = crc32fast::Hasher::new();
    while let block @ [_, ..] = reader.fill_buf()? {
        hasher.update(block);
        let len = block.len();
        reader.consume(len);
    }
    Ok(format!("{:08x}\n", hasher.finalize()))
}

/// Removes `path` if it exists.
pub(super) fn remove(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::file(path, error)),
        _ => Ok(()),
    }
}

impl Checksums {
    fn record_of(&self, path: &Path) -> PathBuf {
        self.0.join(path.file_name().unwrap_or_default()).with_added_extension("crc32")
    }

    /// Has `write` make the file at `path`, and records its checksum.
    pub fn write(&self, path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        // A kill in between then leaves a file without a checksum, never with a wrong one.
        let record = self.record_of(path);
        remove(&record)?;
        write(path)?;
        pfnn_io::write_atomically(&record, |temporary| std::fs::write(temporary, crc32(path)?))
    }

    /// Whether `path` exists, and matches its checksum if it has one.
    pub fn is_intact(&self, path: &Path) -> bool {
        match std::fs::read(self.record_of(path)) {
            Ok(recorded) => crc32(path).is_ok_and(|found| found.as_bytes() == recorded),
            Err(_) => path.exists(),
        }
    }
}
