use std::{
    fs::File,
    io::{BufReader, BufWriter, Write},
    path::Path,
};

use npyz::{DType, NpyFile, Order, TypeChar, WriterBuilder};
use pfnn_core::{Error, Result};

use crate::Array;

pub(crate) fn read(path: &Path) -> Result<Array> {
    let unreadable = |error: std::io::Error| {
        Error::Data(format!(
            "not a readable npy file ({})",
            error.to_string().lines().next().unwrap_or_default()
        ))
    };
    let file = File::open(path).map_err(unreadable)?;
    let file_size = file.metadata().map_err(unreadable)?.len();
    let npy = NpyFile::new(BufReader::new(file)).map_err(unreadable)?;
    let mut shape: Vec<_> = npy.shape().iter().map(|&size| size as usize).collect();
    let count = pfnn_core::checked_values("the array", &shape)?;
    let unsupported =
        Error::Data(format!("values of type {} are not real numbers that can be read", npy.dtype().descr()));
    let DType::Plain(kind) = npy.dtype() else { return Err(unsupported) };
    if (count as u64).saturating_mul(kind.size_field()) > file_size {
        return Err(Error::Data(format!("the file is cut short: its header claims shape {shape:?}")));
    }
    let is_column_major = npy.order() == Order::Fortran;
    macro_rules! values {
        ($($kind:ident $size:literal $type:ty),*) => {
            match (kind.type_char(), kind.size_field()) {
                (TypeChar::Float, 8) => npy.into_vec::<f64>(),
                $((TypeChar::$kind, $size) => npy.into_vec::<$type>().map(|values| values.into_iter().map(|value| value as f64).collect()),)*
                _ => return Err(unsupported),
            }
        };
    }
    let values = values!(Float 4 f32, Int 1 i8, Int 2 i16, Int 4 i32, Int 8 i64, Uint 1 u8, Uint 2 u16, Uint 4 u32, Uint 8 u64);
    let mut order: Vec<_> = (0..shape.len()).collect();
    if is_column_major && count > 0 {
        shape.reverse();
        order.reverse();
    }
    Ok(Array { shape, values: values.map_err(unreadable)? }.permuted(&order))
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
