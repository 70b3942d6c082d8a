//! Dimension scales, from HDF5's high-level library. The `hdf5` crate has no bindings to it, hence the `unsafe`.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_uint};

use ::hdf5::{Dataset, Result, sync::sync};

// As in `H5DSpublic.h`. An id has 64 bits since version 1.10, or `Dataset::id` would not fit here.
#[link(name = "hdf5_hl")]
unsafe extern "C" {
    fn H5DSset_scale(scale: i64, name: *const c_char) -> c_int;
    fn H5DSattach_scale(dataset: i64, scale: i64, axis: c_uint) -> c_int;
}

pub(super) fn make(scale: &Dataset, name: &str) -> Result<()> {
    let text = CString::new(name).map_err(|error| error.to_string())?;
    // SAFETY: the id and the string are borrowed for the call, and `sync` holds the library's lock.
    let status = sync(|| unsafe { H5DSset_scale(scale.id(), text.as_ptr()) });
    if status < 0 { Err(format!("cannot make `{}` a dimension", scale.name()).into()) } else { Ok(()) }
}

pub(super) fn attach(dataset: &Dataset, axis: usize, scale: &Dataset) -> Result<()> {
    // SAFETY: both ids are borrowed for the call, the library checks the axis, and `sync` holds its lock.
    let status = sync(|| unsafe { H5DSattach_scale(dataset.id(), scale.id(), axis as c_uint) });
    if status < 0 { Err(format!("cannot name axis {axis} of `{}`", dataset.name()).into()) } else { Ok(()) }
}
