//! Checking the list of members at the end of a zip file.
//!
//! No checksum covers the list, and the `zip` crate believes it. Damage there would rename or drop an array,
//! but each name is also stored before its member's data, so the two can be compared.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    path::Path,
};

use zip::ZipArchive;

/// What each record of the list starts with.
const RECORD_SIGNATURE: &[u8] = b"PK\x01\x02";
/// In place of a position beyond 4 GiB, which is stored elsewhere.
const FAR_POSITION: u32 = u32::MAX;

/// What the list says of one member.
struct Record {
    name: Vec<u8>,
    position: u32,
}

fn read_bytes(file: &mut impl Read, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; len];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn length_at(header: &[u8], at: usize) -> usize {
    u16::from_le_bytes([header[at], header[at + 1]]).into()
}

/// The record at which `file` stands, or `None` after the last.
fn next_record(file: &mut impl Read) -> io::Result<Option<Record>> {
    let mut header = [0; 46];
    let (signature, fields) = header.split_at_mut(RECORD_SIGNATURE.len());
    file.read_exact(signature)?;
    if signature != RECORD_SIGNATURE {
        return Ok(None);
    }
    file.read_exact(fields)?;
    let name_len = length_at(&header, 28);
    let extra_len = length_at(&header, 30);
    let comment_len = length_at(&header, 32);
    let position = u32::from_le_bytes([header[42], header[43], header[44], header[45]]);

    let name = read_bytes(file, name_len)?;
    read_bytes(file, extra_len + comment_len)?;
    Ok(Some(Record { name, position }))
}

/// The name in the member's own header, which is at `position`.
fn own_name(file: &mut (impl Read + Seek), position: u64) -> io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(position))?;
    let header = read_bytes(file, 30)?;
    let name_len = length_at(&header, 26);
    read_bytes(file, name_len)
}

/// Fails unless `archive`, which was opened from `path`, has all the file's members under their own names.
pub(super) fn verify(path: &Path, archive: &ZipArchive<BufReader<File>>) -> io::Result<()> {
    let damaged = |cause: String| io::Error::other(format!("its list of members is damaged: {cause}"));
    let mut file = BufReader::new(File::open(path)?);
    file.seek(SeekFrom::Start(archive.central_directory_start()))?;
    let mut records = Vec::new();
    while let Some(record) = next_record(&mut file).map_err(|cause| damaged(cause.to_string()))? {
        records.push(record);
    }

    for record in records.iter().filter(|record| record.position != FAR_POSITION) {
        let position = archive.offset().saturating_add(record.position.into());
        let name = own_name(&mut file, position).map_err(|cause| damaged(cause.to_string()))?;
        if name != record.name {
            let listed = String::from_utf8_lossy(&record.name);
            return Err(damaged(format!(
                "the member listed as `{}` has another name",
                listed.escape_debug()
            )));
        }
    }

    // A member that was appended replaces an earlier one of its name.
    let names: HashSet<_> = records.iter().map(|record| &record.name).collect();
    if names.len() != archive.len() {
        return Err(damaged(format!("it names {}, but counts {}", names.len(), archive.len())));
    }
    Ok(())
}
