//! Delimited text, as people and spreadsheets save it. Each stage decides one thing, and notes what it has decided.

mod body;
mod cells;
mod columns;
mod delimiter;
mod extent;
mod heading;
mod lines;
mod writer;

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use pfnn_core::{Error, Result};

pub use self::writer::spreadsheet_text;
pub(crate) use self::writer::write;
use self::{body::Body, cells::Spelling, delimiter::Cutter, extent::Extent, heading::Heading};
use crate::{ReadSettings, limits::CONVERT, notes::Notes, table::Table};

/// The largest text file that is read, in bytes.
const LARGEST_FILE: u64 = 1 << 30;
/// The text, its cells and their numbers take at least so many times the file's size.
const TEXT_COPIES: usize = 3;

pub(crate) fn read(path: &Path, settings: &ReadSettings) -> Result<Table> {
    let size = std::fs::metadata(path).map_or(0, |metadata| metadata.len());
    if size > LARGEST_FILE {
        return Err(Error::Data(format!("text files are read up to 1 GiB; {CONVERT}")));
    }
    pfnn_core::check_memory("reading the text", &[TEXT_COPIES, size as usize / size_of::<f64>()])?;
    let bytes = std::fs::read(path).map_err(|error| Error::file(path, error))?;
    let mut notes = Notes::default();
    let text = decode(&bytes, settings, &mut notes)?;

    let lines = lines::split(&text, settings);
    let spelling = Spelling::new(settings)?;
    let mut cutter = Cutter::choose(&lines, settings, &mut notes)?;
    let mut extent = Extent::find(&lines, &mut cutter, &spelling)?;
    let heading = Heading::find(&lines, &mut extent, &mut cutter, &spelling, settings, &mut notes)?;
    extent.describe(&lines, &mut notes);
    let body = Body::cut(&lines, &extent, &heading, &mut cutter, settings, &mut notes)?;
    let columns = columns::read(&body, &heading, &spelling, settings, &mut notes)?;
    Ok(Table {
        columns,
        has_header: heading.names.is_some(),
        is_text: true,
        seams: body.seams,
        stated_time: heading.stated_time,
        notes,
    })
}

fn decode<'a>(
    bytes: &'a [u8],
    settings: &ReadSettings,
    notes: &mut Notes,
) -> Result<std::borrow::Cow<'a, str>> {
    let named = |label: &String| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::Setting(format!(
                "option `encoding` takes a name such as windows-1252 or utf-16le, not `{label}`"
            ))
        })
    };
    let (text, encoding, has_faults) = settings.encoding.as_ref().map_or(Ok(UTF_8), named)?.decode(bytes);
    // A logger that loses power leaves zeros at the end.
    if text.trim_end_matches('\0').contains('\0') {
        return Err(Error::Data(
            "this is not text, and its name does not end in .npy, .npz, .h5, .nc or .mat; unpack an archive, save a spreadsheet as CSV, or set option `encoding = utf-16le` for such text".into(),
        ));
    }
    if has_faults {
        notes.warn(format!(
            "some letters are not {}, and show as \u{fffd}; name the encoding, as with option `encoding = windows-1252`",
            encoding.name()
        ));
    }
    notes.decide("encoding", encoding.name(), "encoding");
    Ok(text)
}
