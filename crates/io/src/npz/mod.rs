//! NumPy's archives of npy files.

mod directory;

use std::{
    cell::RefCell,
    fs::File,
    io::{self, BufReader, Read},
    path::Path,
};

use pfnn_core::{Error, Result};
use zip::ZipArchive;

use crate::{
    Array,
    complex::Part,
    container::Container,
    entry::{Entry, Holds},
    limits::{Advice, checked_claim},
    npy,
};

pub(crate) struct Npz {
    archive: RefCell<ZipArchive<BufReader<File>>>,
    entries: Vec<Entry>,
    bytes: u64,
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Data(format!("not a readable npz file ({cause})"))
}

/// Reads the rest of a `member`, since its CRC is only compared at its end.
fn verify(name: &str, mut member: impl Read) -> Result<()> {
    match io::copy(&mut member, &mut io::sink()) {
        Ok(_) => Ok(()),
        Err(cause) => Err(unreadable(format!("`{}` is damaged: {cause}", name.escape_debug()))),
    }
}

/// The array `name` in a `member` of so many `bytes`.
fn describe(name: &str, mut member: impl Read, bytes: u64) -> Result<Entry> {
    let mut counted = member.by_ref().take(bytes);
    let header = npy::header(&mut counted);
    let bytes_after_header = counted.limit();

    // Headers decide which arrays are used, so a damaged one could hide an array that is then never loaded.
    // Only that of numbers which fill their member exactly is believed without the cost of reading them.
    let holds_numbers = |header| matches!(npy::entry(name, header).holds, Holds::Reals | Holds::Complex);
    if !header
        .as_ref()
        .is_ok_and(|header| holds_numbers(header) && npy::data_len(header) == Some(bytes_after_header))
    {
        verify(name, member)?;
    }
    Ok(npy::entry(name, &header?))
}

impl Npz {
    pub fn open(path: &Path, bytes: u64) -> Result<Self> {
        let file = BufReader::new(File::open(path).map_err(unreadable)?);
        let mut archive = ZipArchive::new(file).map_err(unreadable)?;
        directory::verify(path, &archive).map_err(unreadable)?;
        let mut entries = Vec::new();
        for index in 0..archive.len() {
            let member = archive.by_index(index).map_err(unreadable)?;
            let size = member.size();
            if let Some(name) = member.name().map_err(unreadable)?.strip_suffix(".npy").map(String::from) {
                entries.push(describe(&name, member, size)?);
            }
        }
        Ok(Self { archive: archive.into(), entries, bytes })
    }
}

impl Container for Npz {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn advice(&self) -> Advice {
        Advice::Convert
    }

    fn load(&self, entry: &Entry, part: Part) -> Result<Vec<Array>> {
        checked_claim(&entry.name, &entry.shape, self.bytes, self.advice())?;
        let mut archive = self.archive.borrow_mut();
        let member = archive.by_name(&format!("{}.npy", entry.name)).map_err(unreadable)?;
        let size = member.size();
        let mut member = BufReader::new(member);
        let array = npy::read_from(&mut member, size, part);
        // Damage comes first, as it explains any other error.
        verify(&entry.name, member)?;
        Ok(vec![array?])
    }
}
