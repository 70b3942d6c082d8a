//! NumPy's archives of npy files.

use std::{cell::RefCell, fs::File, io::BufReader, path::Path};

use pfnn_core::{Error, Result};
use zip::ZipArchive;

use crate::{
    Array,
    container::Container,
    entry::Entry,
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

impl Npz {
    pub fn open(path: &Path, bytes: u64) -> Result<Self> {
        let file = BufReader::new(File::open(path).map_err(unreadable)?);
        let (mut archive, mut entries) = (ZipArchive::new(file).map_err(unreadable)?, Vec::new());
        for index in 0..archive.len() {
            let member = archive.by_index(index).map_err(unreadable)?;
            if let Some(name) = member.name().map_err(unreadable)?.strip_suffix(".npy").map(String::from) {
                entries.extend(npy::entry(&name, member)?);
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

    fn load(&self, entry: &Entry) -> Result<Vec<Array>> {
        checked_claim(&entry.name, &entry.shape, self.bytes, self.advice())?;
        let mut archive = self.archive.borrow_mut();
        let member = archive.by_name(&format!("{}.npy", entry.name)).map_err(unreadable)?;
        let size = member.size();
        Ok(vec![npy::read_from(BufReader::new(member), size)?])
    }
}
