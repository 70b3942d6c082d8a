use std::{
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    path::Path,
};

use npyz::{
    DType, Deserialize, NpyFile, NpyHeader, Order, TimeUnits, TypeChar, WriterBuilder, num_complex::Complex,
};
use pfnn_core::{Error, Result};

use crate::{
    Array, calendar,
    complex::Part,
    entry::{Entry, Holds},
    limits::{self, Advice},
    slab::{self, Slab},
};

fn unreadable(error: io::Error) -> Error {
    Error::Data(format!("not a readable npy file ({})", error.to_string().lines().next().unwrap_or_default()))
}

fn shape(header: &NpyHeader) -> Vec<usize> {
    header.shape().iter().map(|&size| size as usize).collect()
}

/// Reads no further than the end of the header.
pub(crate) fn header(reader: impl Read) -> Result<NpyHeader> {
    NpyHeader::from_reader(reader).map_err(unreadable)
}

/// The bytes that must follow `header`, if its values are of a plain type.
pub(crate) fn data_len(header: &NpyHeader) -> Option<u64> {
    let DType::Plain(kind) = header.dtype() else { return None };
    Some(header.shape().iter().fold(kind.size_field(), |total, &size| total.saturating_mul(size)))
}

/// The array `name` as `header` describes it.
pub(crate) fn entry(name: &str, header: &NpyHeader) -> Entry {
    let mut entry = Entry::new(name, &shape(header));
    let DType::Plain(kind) = header.dtype() else {
        return Entry {
            holds: Holds::Unusable("has records with fields; save each field as an array"),
            ..entry
        };
    };
    match kind.type_char() {
        TypeChar::DateTime => drop(entry.attributes.insert("units".into(), calendar::UNITS.into())),
        TypeChar::Float | TypeChar::Int | TypeChar::Uint | TypeChar::Bool => {}
        TypeChar::Complex => entry.holds = Holds::Complex,
        TypeChar::ByteStr | TypeChar::UnicodeStr => entry.holds = Holds::Texts,
        _ => entry.holds = Holds::Unusable("holds neither numbers nor dates; convert it with astype(float)"),
    }
    entry
}

pub(crate) fn is_complex_file(path: &Path) -> Result<bool> {
    Ok(entry("", &header(BufReader::new(File::open(path).map_err(unreadable)?))?).holds == Holds::Complex)
}

/// A `datetime64` in days since 1970.
fn days(count: i64, unit: Option<TimeUnits>) -> Option<f64> {
    let per_day = match unit.filter(|_| count != i64::MIN)? {
        TimeUnits::Year => return calendar::month_start(count.checked_mul(12)?),
        TimeUnits::Month => return calendar::month_start(count),
        TimeUnits::Week => 1.0 / 7.0,
        TimeUnits::Day => 1.0,
        TimeUnits::Hour => 24.0,
        TimeUnits::Minute => 1440.0,
        TimeUnits::Second => 86_400.0,
        TimeUnits::Millisecond => 86_400e3,
        TimeUnits::Microsecond => 86_400e6,
        TimeUnits::Nanosecond => 86_400e9,
        _ => return None,
    };
    Some(count as f64 / per_day)
}

pub(crate) fn read(path: &Path, bytes: u64, part: Part) -> Result<Array> {
    read_from(BufReader::new(File::open(path).map_err(unreadable)?), bytes, part)
}

/// The bytes in one value, unless a file of so many `bytes` cannot hold them all.
fn checked_width(header: &NpyHeader, bytes: u64) -> Result<usize> {
    let DType::Plain(kind) = header.dtype() else { return Err(unsupported(header)) };
    if data_len(header).is_some_and(|len| len > bytes) {
        let shape = header.shape();
        return Err(Error::Data(format!("the file is cut short: its header claims shape {shape:?}")));
    }
    Ok(kind.size_field() as usize)
}

fn unsupported(header: &NpyHeader) -> Error {
    Error::Data(format!("values of type {} are not numbers that can be read", header.dtype().descr()))
}

/// The next values of `npy`, as an array of this `shape`.
fn decode(npy: NpyFile<impl Read>, shape: Vec<usize>, part: Part) -> Result<Array> {
    fn values<T: Deserialize>(
        npy: NpyFile<impl Read>,
        count: usize,
        convert: impl Fn(T) -> f64,
    ) -> io::Result<Vec<f64>> {
        npy.data().map_err(io::Error::other)?.take(count).map(|value| value.map(&convert)).collect()
    }
    let DType::Plain(kind) = npy.dtype() else { return Err(unsupported(&npy)) };
    let (count, is_column_major) = (shape.iter().product(), npy.order() == Order::Fortran);
    let of_complex = |real: f64, imaginary: f64| if part == Part::Real { real } else { imaginary };
    macro_rules! values {
        ($($kind:ident $size:literal $type:ty),*) => {
            match (kind.type_char(), kind.size_field()) {
                (TypeChar::Float, 8) => values(npy, count, |value: f64| value),
                (TypeChar::Float, 2) => values::<half::f16>(npy, count, f64::from),
                (TypeChar::DateTime, 8) => values(npy, count, |ticks| days(ticks, kind.time_units()).unwrap_or(f64::NAN)),
                (TypeChar::Complex, 8) => values(npy, count, |value: Complex<f32>| of_complex(value.re.into(), value.im.into())),
                (TypeChar::Complex, 16) => values(npy, count, |value: Complex<f64>| of_complex(value.re, value.im)),
                (TypeChar::Bool, 1) => values::<bool>(npy, count, f64::from),
                $((TypeChar::$kind, $size) => values(npy, count, |value: $type| value as f64),)*
                _ => return Err(unsupported(&npy)),
            }
        };
    }
    let values = values!(Float 4 f32, Int 1 i8, Int 2 i16, Int 4 i32, Int 8 i64, Uint 1 u8, Uint 2 u16, Uint 4 u32, Uint 8 u64);
    let values = values.map_err(unreadable)?;
    Ok(if is_column_major { Array::from_column_major(shape, values) } else { Array { shape, values } })
}

/// Reads a file of so many `bytes`.
pub(crate) fn read_from(reader: impl Read, bytes: u64, part: Part) -> Result<Array> {
    let npy = NpyFile::new(reader).map_err(unreadable)?;
    let shape = shape(&npy);
    limits::checked_values("the array", &shape, Advice::None)?;
    checked_width(&npy, bytes)?;
    decode(npy, shape, part)
}

/// A file of which parts are read.
pub(crate) struct SlabReader {
    file: File,
    header: NpyHeader,
    header_len: u64,
    width: usize,
}

impl SlabReader {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path).map_err(unreadable)?;
        let header = NpyHeader::from_reader(&file).map_err(unreadable)?;
        let header_len = file.stream_position().map_err(unreadable)?;
        let width =
            checked_width(&header, file.metadata().map_err(unreadable)?.len().saturating_sub(header_len))?;
        Ok(Self { file, header, header_len, width })
    }

    pub fn shape(&self) -> Vec<usize> {
        shape(&self.header)
    }

    pub fn is_complex(&self) -> bool {
        entry("", &self.header).holds == Holds::Complex
    }

    /// The values of `slab` in row-major order.
    pub fn read(&self, slab: &Slab) -> Result<Vec<f64>> {
        let (mut stored, mut stored_shape) = (slab.to_vec(), self.shape());
        if self.header.order() == Order::Fortran {
            stored.reverse();
            stored_shape.reverse();
        }
        let gather = || {
            let (mut reader, mut bytes, mut position) = (BufReader::new(&self.file), Vec::new(), 0);
            reader.seek(SeekFrom::Start(self.header_len))?;
            for run in slab::runs(&stored, &stored_shape) {
                reader.seek_relative(((run.start - position) * self.width) as i64)?;
                let filled = bytes.len();
                bytes.resize(filled + run.len() * self.width, 0);
                reader.read_exact(&mut bytes[filled..])?;
                position = run.end;
            }
            Ok(bytes)
        };
        let bytes = gather().map_err(unreadable)?;
        Ok(decode(NpyFile::with_header(self.header.clone(), &bytes[..]), slab::shape(slab), Part::Real)?
            .values)
    }
}

/// Writes the header for an array of little-endian `f64` of this `shape`.
pub(crate) fn write_header(file: &File, shape: &[usize]) -> io::Result<()> {
    let shape: Vec<_> = shape.iter().map(|&size| size as u64).collect();
    let kind = DType::Plain("<f8".parse().map_err(io::Error::other)?);
    npyz::WriteOptions::new_header_only().dtype(kind).shape(&shape).writer(file).write_header_only().map(drop)
}
