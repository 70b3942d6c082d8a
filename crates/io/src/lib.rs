//! Trajectory files: delimited text, NumPy, HDF5, NetCDF and MATLAB.
//!
//! [`read`] works out which axis is time, and refuses with the name of an option where that is ambiguous.
//! [`ReadSettings`] has all the options, and [`Loaded::decisions`] says what was decided without them.
//! Every file is written under a temporary name and then renamed, so a failure leaves no partial output.
//! [`Store`] reads, and [`Writer`] writes, files that are larger than memory.
//!
//! ```
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("pendulum.csv");
//! std::fs::write(&path, "t,angle\n0,1.0\n0.5,0.8\n1,0.3\n").unwrap();
//! let loaded = pfnn_io::read(&path, &pfnn_io::ReadOptions::default())?;
//! assert_eq!((loaded.data.dt, &loaded.data.layout().variables[0][..]), (Some(0.5), "angle"));
//! # Ok::<(), pfnn_core::Error>(())
//! ```

mod arrangement;
mod array;
mod atomic;
mod attributes;
mod axes;
mod calendar;
mod complex;
mod container;
mod dates;
mod entry;
mod file;
mod finish;
mod format;
pub mod hdf5;
mod inputs;
mod limits;
mod loaded;
mod mask;
mod matlab;
mod memory;
mod metadata;
mod netcdf;
mod notes;
mod npy;
mod npz;
mod options;
mod outline;
mod output;
mod plain;
mod raw;
mod reading;
mod repair;
mod schema;
mod sequence;
mod settings;
mod slab;
mod store;
mod table;
mod text;
mod time;

pub use arrangement::Arrangement;
pub use array::Array;
pub use atomic::{remove_temporaries, write_atomically};
pub use axes::Role;
pub use format::Format;
pub use loaded::Loaded;
pub use memory::InMemory;
pub use metadata::Metadata;
pub use notes::Decision;
pub use options::{ReadOptions, Resample};
pub use outline::Layers;
pub use output::{Writer, write, write_layers, write_table};
pub use reading::{read, read_all, read_array, read_table};
pub use settings::ReadSettings;
pub use store::Store;
pub use text::spreadsheet_text;
pub use time::{Clock, is_time_name};
