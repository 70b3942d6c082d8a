use std::{
    fs::File,
    io::{BufReader, BufWriter, Read, Write},
    path::Path,
};

use npyz::{DType, NpyFile, Order, TimeUnits, TypeChar, WriterBuilder};
use pfnn_core::{Error, Result};

use crate::{Array, calendar, container::Entry};

fn unreadable(error: std::io::Error) -> Error {
    Error::Data(format!("not a readable npy file ({})", error.to_string().lines().next().unwrap_or_default()))
}

fn shape(npy: &NpyFile<impl Read>) -> Vec<usize> {
    npy.shape().iter().map(|&size| size as usize).collect()
}

/// The array `name` as a header describes it, unless it holds neither real numbers nor dates.
pub(crate) fn entry(name: &str, reader: impl Read) -> Result<Option<Entry>> {
    let npy = NpyFile::new(reader).map_err(unreadable)?;
    let (DType::Plain(kind), mut entry) = (npy.dtype(), Entry::new(name, &shape(&npy))) else {
        return Ok(None);
    };
    match kind.type_char() {
        TypeChar::DateTime => drop(entry.attributes.insert("units".into(), calendar::UNITS.into())),
        TypeChar::Float | TypeChar::Int | TypeChar::Uint | TypeChar::Bool => {}
        _ => return Ok(None),
    }
    Ok(Some(entry))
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

pub(crate) fn read(path: &Path, bytes: u64) -> Result<Array> {
    read_from(BufReader::new(File::open(path).map_err(unreadable)?), bytes)
}

/// Reads a file of so many `bytes`.
pub(crate) fn read_from(reader: impl Read, bytes: u64) -> Result<Array> {
    let npy = NpyFile::new(reader).map_err(unreadable)?;
    let shape = shape(&npy);
    let count = pfnn_core::checked_values("the array", &shape)?;
    let unsupported =
        Error::Data(format!("values of type {} are not real numbers that can be read", npy.dtype().descr()));
    let DType::Plain(kind) = npy.dtype() else { return Err(unsupported) };
    if (count as u64).saturating_mul(kind.size_field()) > bytes {
        return Err(Error::Data(format!("the file is cut short: its header claims shape {shape:?}")));
    }
    let is_column_major = npy.order() == Order::Fortran;
    macro_rules! values {
        ($($kind:ident $size:literal $type:ty),*) => {
            match (kind.type_char(), kind.size_field()) {
                (TypeChar::Float, 8) => npy.into_vec::<f64>(),
                (TypeChar::Float, 2) => npy.into_vec::<half::f16>().map(|values| values.into_iter().map(f64::from).collect()),
                (TypeChar::DateTime, 8) => npy.into_vec::<i64>().map(|counts| counts.into_iter().map(|count| days(count, kind.time_units()).unwrap_or(f64::NAN)).collect()),
                (TypeChar::Bool, 1) => npy.into_vec::<bool>().map(|values| values.into_iter().map(f64::from).collect()),
                $((TypeChar::$kind, $size) => npy.into_vec::<$type>().map(|values| values.into_iter().map(|value| value as f64).collect()),)*
                _ => return Err(unsupported),
            }
        };
    }
    let values = values!(Float 4 f32, Int 1 i8, Int 2 i16, Int 4 i32, Int 8 i64, Uint 1 u8, Uint 2 u16, Uint 4 u32, Uint 8 u64);
    let values = values.map_err(unreadable)?;
    Ok(if is_column_major { Array::from_column_major(shape, values) } else { Array { shape, values } })
}

pub(crate) fn write(path: &Path, array: &Array) -> std::io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    let shape: Vec<_> = array.shape.iter().map(|&size| size as u64).collect();
    let mut writer =
        npyz::WriteOptions::<f64>::new().default_dtype().shape(&shape).writer(&mut file).begin_nd()?;
    writer.extend(array.values.iter().copied())?;
    writer.finish()?;
    file.flush()
}
