//! MAT-files of versions 5 to 7. Version 7.3 is HDF5.
//!
//! The format is read here because one library for it lacks cell arrays and the other panics on damaged files.

use std::{io::Read, path::Path};

use pfnn_core::{Error, Result};

use crate::{
    Array,
    complex::Part,
    container::Container,
    entry::{Entry, Holds},
    limits::{Advice, checked_values},
};

const HEADER_LEN: usize = 128;
/// The bytes of an element's type and length.
const TAG_LEN: usize = 8;
/// Elements are padded to a multiple of this many bytes.
const ALIGNMENT: usize = 8;
/// The types of elements that hold other elements.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
/// The classes of matrices.
const CELL: u8 = 1;
const STRUCT: u8 = 2;
const SPARSE: u8 = 5;
const NUMERIC: std::ops::RangeInclusive<u8> = 6..=15;
const COMPLEX_FLAG: u32 = 0x800;
const MOST_DEPTH: usize = 8;

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Data(format!("not a readable MAT-file ({cause})"))
}

/// A sequence of elements, each a type and its bytes.
#[derive(Clone, Copy)]
struct Elements<'a> {
    bytes: &'a [u8],
    big_endian: bool,
}

impl<'a> Elements<'a> {
    /// `bytes` in little-endian order.
    fn ordered<const N: usize>(&self, mut bytes: [u8; N]) -> [u8; N] {
        if self.big_endian {
            bytes.reverse();
        }
        bytes
    }

    fn word(&self, index: usize) -> Result<u32> {
        let bytes = self.bytes.as_chunks().0.get(index).ok_or_else(|| damaged("it is cut short"))?;
        Ok(u32::from_le_bytes(self.ordered(*bytes)))
    }

    fn next(&mut self) -> Result<(u32, Self)> {
        // An element of up to four bytes has its length in the upper half of its type.
        let (kind, start, len) = match self.word(0)? {
            tag @ 0x1_0000.. => (tag & 0xffff, 4, (tag >> 16) as usize),
            kind => (kind, TAG_LEN, self.word(1)? as usize),
        };
        let bytes = self.bytes.get(start..start + len).ok_or_else(|| damaged("it is cut short"))?;
        let end = if kind == COMPRESSED { start + len } else { (start + len).next_multiple_of(ALIGNMENT) };
        self.bytes = self.bytes.get(end..).unwrap_or_default();
        Ok((kind, Self { bytes, ..*self }))
    }

    /// The next element as numbers. MATLAB stores them in the smallest type that holds them.
    fn numbers(&mut self) -> Result<Vec<f64>> {
        let (kind, element) = self.next()?;
        macro_rules! decode {
            ($($code:literal $type:ty),*) => {
                match kind {
                    $($code => {
                        let chunks = element.bytes.as_chunks().0;
                        checked_values("an array", &[chunks.len()], Advice::Convert)?;
                        Ok(chunks.iter().map(|&bytes| <$type>::from_le_bytes(self.ordered(bytes)) as f64).collect())
                    })*
                    _ => Err(damaged(format!("{kind} is no type of number"))),
                }
            };
        }
        decode!(1 i8, 2 u8, 3 i16, 4 u16, 5 i32, 6 u32, 7 f32, 9 f64, 12 i64, 13 u64)
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').into()
}

/// A named array; a cell array has several.
struct Named {
    entry: Entry,
    /// For each cell, its real part and any imaginary one.
    cells: Vec<(Array, Option<Array>)>,
}

type Found = Vec<Named>;

/// The arrays in one matrix element, which goes by `path` if it has no name of its own.
fn matrix(mut element: Elements, path: &str, depth: usize) -> Result<Found> {
    if element.bytes.is_empty() || depth > MOST_DEPTH {
        return Ok(Vec::new());
    }
    let flags = element.next()?.1.word(0)?;
    let class = flags as u8;
    if !(NUMERIC.contains(&class) || [CELL, STRUCT, SPARSE].contains(&class)) {
        return Ok(Vec::new());
    }
    let shape: Vec<_> = element.numbers()?.into_iter().map(|size| size as usize).collect();
    let name = format!("{path}{}", text(element.next()?.1.bytes));
    let mut entry = Entry::new(&name, &Array::matlab_shape(shape.iter().copied()));
    if class == SPARSE {
        entry.holds = Holds::Unusable("is sparse; save it after full()");
        return Ok(vec![Named { entry, cells: Vec::new() }]);
    }
    let count = checked_values(&format!("`{name}`"), &shape, Advice::Convert)?;
    let fields = match class {
        CELL => vec![name],
        STRUCT => {
            let len = element.numbers()?.pop().unwrap_or(0.0) as usize;
            element
                .next()?
                .1
                .bytes
                .chunks(len.max(1))
                .map(|field| format!("{name}/{}", text(field)))
                .collect()
        }
        _ => {
            let mut part = || match element.numbers()? {
                values if values.len() == count => Ok(Array::from_matlab(shape.clone(), values)),
                values => Err(damaged(format!(
                    "`{name}` claims shape {shape:?}, but holds {} values",
                    values.len()
                ))),
            };
            let cell = (part()?, (flags & COMPLEX_FLAG != 0).then(part).transpose()?);
            return Ok(Vec::from_iter((count > 0).then(|| Named { entry, cells: vec![cell] })));
        }
    };
    // The cells of an array, like one field of several structs, are trajectories under one name.
    let mut found = Found::new();
    for field in fields.iter().cycle().take(count.saturating_mul(fields.len())) {
        for mut named in matrix(element.next()?.1, field, depth + 1)? {
            match found.iter_mut().find(|known| known.entry.name == named.entry.name) {
                Some(known) if named.cells.is_empty() => known.entry.holds = named.entry.holds,
                Some(known) => known.cells.append(&mut named.cells),
                None => found.push(named),
            }
        }
    }
    Ok(found)
}

/// One element, unpacked no further than its own tag claims, and verified.
fn inflate(packed: Elements) -> Result<Vec<u8>> {
    let corrupt = |cause: String| damaged(format!("a compressed variable is damaged: {cause}"));
    let failed = |cause| corrupt(format!("it does not unpack, or fails its checksum; {cause}"));
    let mut decoder = flate2::bufread::ZlibDecoder::new(packed.bytes);
    let mut bytes = vec![0; TAG_LEN];
    decoder.read_exact(&mut bytes).map_err(failed)?;
    let claimed = u64::from(Elements { bytes: &bytes, ..packed }.word(1)?);

    pfnn_core::check_memory("a compressed variable", &[claimed as usize / size_of::<f64>()])?;
    // The checksum is compared at the end of the stream, which asking for one byte too many reaches.
    let padded = claimed.next_multiple_of(ALIGNMENT as u64);
    let found = decoder.by_ref().take(padded + 1).read_to_end(&mut bytes).map_err(failed)? as u64;
    if found > padded {
        return Err(corrupt(format!("it holds more than the {claimed} bytes that it claims")));
    }
    if found < claimed {
        return Err(corrupt(format!("it holds {found} bytes, but claims {claimed}")));
    }
    // A length that has grown would swallow the next variable.
    let unused = decoder.into_inner();
    if unused.iter().any(|&byte| byte != 0) {
        return Err(corrupt(format!("{} bytes follow its end", unused.len())));
    }
    Ok(bytes)
}

pub(crate) struct MatFile {
    entries: Vec<Entry>,
    found: Found,
}

impl MatFile {
    /// `None` for version 7.3.
    pub fn open(path: &Path, len: u64) -> Result<Option<Self>> {
        let (mut file, mut header) = (std::fs::File::open(path).map_err(damaged)?, [0; HEADER_LEN]);
        file.read_exact(&mut header).map_err(|_| damaged("it is cut short"))?;
        let big_endian = match header[HEADER_LEN - 4..] {
            [0, 1, b'I', b'M'] => false,
            [1, 0, b'M', b'I'] => true,
            [0, 2, b'I', b'M'] | [2, 0, b'M', b'I'] => return Ok(None),
            _ => return Err(damaged("its header is not that of version 5 or later; save it with -v7")),
        };
        checked_values("the file", &[len as usize / size_of::<f64>()], Advice::Convert)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(damaged)?;
        let (mut elements, mut found) = (Elements { bytes: &bytes, big_endian }, Found::new());
        while !elements.bytes.is_empty() {
            found.extend(match elements.next()? {
                (MATRIX, element) => matrix(element, "", 0)?,
                (COMPRESSED, packed) => {
                    matrix(Elements { bytes: &inflate(packed)?, big_endian }.next()?.1, "", 0)?
                }
                (kind, _) => return Err(damaged(format!("{kind} is no type of variable"))),
            });
        }
        // What has no name is MATLAB's own store of objects.
        found.retain(|named| !named.entry.name.is_empty());
        let entry =
            |Named { entry, cells }: &Named| match cells.iter().any(|(_, imaginary)| imaginary.is_some()) {
                true => Entry { holds: Holds::Complex, ..entry.clone() },
                false => entry.clone(),
            };
        Ok(Some(Self { entries: found.iter().map(entry).collect(), found }))
    }
}

impl Container for MatFile {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn advice(&self) -> Advice {
        Advice::Convert
    }

    fn load(&self, entry: &Entry, part: Part) -> Result<Vec<Array>> {
        let found = self.found.iter().find(|named| named.entry.name == entry.name);
        let cells = &found.ok_or_else(|| damaged(format!("it lacks `{}`", entry.name)))?.cells;
        let of_cell = |(real, imaginary): &(Array, Option<Array>)| match (part, imaginary) {
            (Part::Real, _) => real.clone(),
            (Part::Imaginary, Some(imaginary)) => imaginary.clone(),
            (Part::Imaginary, None) => {
                Array { shape: real.shape.clone(), values: vec![0.0; real.values.len()] }
            }
        };
        Ok(cells.iter().map(of_cell).collect())
    }
}
