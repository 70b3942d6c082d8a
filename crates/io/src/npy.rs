use std::{
    fs::File,
    io::{BufReader, BufWriter, Read, Write},
    path::Path,
};

use npyz::{DType, NpyFile, Order, TypeChar, WriterBuilder};
use pfnn_core::{Error, Result};

use crate::Array;

fn unreadable(error: std::io::Error) -> Error {
    Error::Data(format!("not a readable npy file ({})", error.to_string().lines().next().unwrap_or_default()))
}

fn shape(npy: &NpyFile<impl Read>) -> Vec<usize> {
    npy.shape().iter().map(|&size| size as usize).collect()
}

/// The shape in a header, unless the values are no real numbers.
pub(crate) fn numeric_shape(reader: impl Read) -> Result<Option<Vec<usize>>> {
    let npy = NpyFile::new(reader).map_err(unreadable)?;
    let real = [TypeChar::Float, TypeChar::Int, TypeChar::Uint, TypeChar::Bool];
    Ok(matches!(npy.dtype(), DType::Plain(kind) if real.contains(&kind.type_char())).then(|| shape(&npy)))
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
