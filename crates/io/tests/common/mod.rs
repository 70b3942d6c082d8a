//! Files in folders that go away.

use std::path::Path;

use pfnn_core::Result;
use pfnn_io::{Loaded, ReadOptions, read};

pub fn read_bytes(name: &str, contents: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Loaded> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), contents).unwrap();
    read(&folder.path().join(name), options)
}

pub fn written(name: &str, write: impl Fn(&Path) -> Result<()>) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join(name)).unwrap();
    std::fs::read(folder.path().join(name)).unwrap()
}
