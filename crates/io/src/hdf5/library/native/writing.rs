//! Writing with the C library.

use std::{collections::BTreeMap, io, ops::Range, path::Path};

use ::hdf5::{
    Dataset, Error, File, Group, Location, OpenMode, Result,
    dataset::{AllocTime, FillTime},
    types::VarLenUnicode,
};

use super::{hyperslab, open, scales};
use crate::{
    hdf5::{
        Attribute, Attributes,
        plan::{Contents, Folder, LABELS, Planned},
    },
    slab,
};

/// The library gives the system's error, such as a full disk, only as `errno = 28` within a long message.
fn system_error(error: &Error) -> Option<io::Error> {
    let code = |message: &str| message.split_once("errno = ")?.1.split(',').next()?.parse().ok();
    error.stack()?.iter().find_map(|frame| code(frame.desc())).map(io::Error::from_raw_os_error)
}

/// Has `change` work on the file, and reports what goes wrong in closing it too.
fn change(path: &Path, mode: OpenMode, change: impl FnOnce(&File) -> Result<()>) -> io::Result<()> {
    let attempt = || {
        let file = open(path, mode)?;
        change(&file).and_then(|()| file.flush()).and(file.close())
    };
    attempt().map_err(|error| {
        system_error(&error).unwrap_or_else(|| io::Error::other(error.to_string().replace('\n', " ")))
    })
}

pub(in crate::hdf5) fn write(path: &Path, root: &Folder) -> io::Result<()> {
    change(path, OpenMode::Create, |file| write_folder(file, root))
}

pub(in crate::hdf5) fn fill(
    path: &Path,
    name: &str,
    slabs: impl Iterator<Item = (Vec<Range<usize>>, Vec<f64>)>,
) -> io::Result<()> {
    change(path, OpenMode::ReadWrite, |file| {
        let dataset = file.dataset(name)?;
        for (slab, values) in slabs {
            dataset.write_slice(
                &ndarray::Array::from_shape_vec(slab::shape(&slab), values)?,
                hyperslab(&slab),
            )?;
        }
        Ok(())
    })
}

fn unicode(text: &str) -> Result<VarLenUnicode> {
    text.parse().map_err(|_| format!("{text:?} holds a zero byte").into())
}

fn all_unicode(texts: &[String]) -> Result<Vec<VarLenUnicode>> {
    texts.iter().map(|text| unicode(text)).collect()
}

fn write_attributes(owner: &Location, attributes: &Attributes) -> Result<()> {
    attributes.iter().map(|(name, attribute)| (name.as_str(), attribute)).try_for_each(|(name, attribute)| {
        match attribute {
            Attribute::Text(text) => {
                owner.new_attr::<VarLenUnicode>().create(name)?.write_scalar(&unicode(text)?)
            }
            Attribute::Integer(value) => owner.new_attr::<u64>().create(name)?.write_scalar(value),
            Attribute::Number(value) => owner.new_attr::<f64>().create(name)?.write_scalar(value),
            Attribute::Numbers(values) => {
                owner.new_attr::<f64>().shape(values.len()).create(name)?.write_raw(values)
            }
        }
    })
}

fn write_folder(target: &Group, folder: &Folder) -> Result<()> {
    write_attributes(target, &folder.attributes)?;
    let datasets =
        folder.datasets.iter().map(|(name, planned)| Ok((name, write_dataset(target, name, planned)?)));
    let datasets: BTreeMap<_, _> = datasets.collect::<Result<_>>()?;
    for (name, planned) in &folder.datasets {
        for (axis, scale) in planned.dimensions.iter().enumerate() {
            scales::attach(&datasets[name], axis, &datasets[scale])?;
        }
    }
    folder.folders.iter().try_for_each(|(name, child)| write_folder(&target.create_group(name)?, child))
}

fn write_dataset(target: &Group, name: &str, planned: &Planned) -> Result<Dataset> {
    let numbers = target.new_dataset::<f64>().no_chunk().shape(&planned.shape[..]);
    let dataset = match &planned.contents {
        Contents::Numbers(values) => {
            numbers.create(name).and_then(|dataset| dataset.write_raw(&values[..]).map(|()| dataset))
        }
        Contents::Texts(texts) => target.new_dataset_builder().with_data(&all_unicode(texts)?).create(name),
        Contents::Reserved => {
            numbers.alloc_time(Some(AllocTime::Early)).fill_time(FillTime::Never).create(name)
        }
        Contents::Nothing => numbers.create(name),
    }?;
    write_attributes(&dataset, &planned.attributes)?;
    if let Some(name) = &planned.scale {
        scales::make(&dataset, name)?;
    }
    if !planned.dimensions.is_empty() {
        dataset.new_attr_builder().with_data(&all_unicode(&planned.dimensions)?).create(LABELS)?;
    }
    Ok(dataset)
}
