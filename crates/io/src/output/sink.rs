//! How each format takes values that come in any order.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::Path,
};

use pfnn_core::Result;
use tempfile::TempPath;

use super::placement::{Block, Placement};
use crate::{Format, atomic, axes, hdf5, npy, outline::Outline, slab, text};

/// Little-endian `f64` in the rest of a file.
struct Values {
    file: BufWriter<File>,
    first_byte: u64,
    /// Where the file stands, in values.
    position: usize,
}

impl Values {
    fn new(mut file: File) -> io::Result<Self> {
        Ok(Self {
            first_byte: file.stream_position()?,
            file: BufWriter::with_capacity(1 << 16, file),
            position: 0,
        })
    }

    fn write(&mut self, position: usize, values: &[f64]) -> io::Result<()> {
        // Seeking empties the buffer, even to where the file stands.
        if position != self.position {
            self.file.seek(SeekFrom::Start(self.first_byte + (position * size_of::<f64>()) as u64))?;
        }
        self.position = position + values.len();
        values.iter().try_for_each(|value| self.file.write_all(&value.to_le_bytes()))
    }

    fn finish(self) -> io::Result<File> {
        self.file.into_inner().map_err(io::IntoInnerError::into_error)
    }
}

enum Target {
    Hdf5(Placement),
    NetCdf(Placement, hdf5::CfFile),
    Npy(Placement, Values),
    /// Rows differ in length, so the values wait in a file without a name until all are there.
    Text(Values),
}

/// A file under its temporary name.
pub(super) struct Sink {
    target: Target,
    temporary: TempPath,
}

impl Sink {
    pub fn create(path: &Path, outline: &Outline) -> Result<Self> {
        let format = Format::for_writing(path, outline.like.layout())?;
        let cf = (format == Format::NetCdf).then(|| hdf5::CfFile::new(outline));
        let placement = match format {
            Format::Hdf5 => Some(Placement::new(outline, &axes::full(outline.like.layout()))?),
            Format::Npy => Some(Placement::new(outline, &outline.arrangement.axes)?),
            _ => cf.as_ref().map(|cf| Placement::new(outline, &cf.roles())).transpose()?,
        };
        let attempt = || {
            let temporary = atomic::temporary_beside(path)?;
            let target = match (placement, cf) {
                (Some(placement), Some(cf)) => {
                    cf.create(&temporary, outline)?;
                    Target::NetCdf(placement, cf)
                }
                (Some(placement), _) if format == Format::Hdf5 => {
                    hdf5::create_ours(&temporary, outline, placement.shape())?;
                    Target::Hdf5(placement)
                }
                (Some(placement), _) => {
                    let file = File::create(&temporary)?;
                    npy::write_header(&file, &placement.shape())?;
                    Target::Npy(placement, Values::new(file)?)
                }
                (None, _) => Target::Text(Values::new(tempfile::tempfile_in(atomic::folder_of(path))?)?),
            };
            Ok(Self { target, temporary })
        };
        attempt().map_err(|error| atomic::unwritable(path, error))
    }

    pub fn write(&mut self, outline: &Outline, blocks: impl Iterator<Item = Block>) -> io::Result<()> {
        match &mut self.target {
            Target::Hdf5(placement) => {
                hdf5::fill_frames(&self.temporary, blocks.map(|block| placement.place(block)))?;
            }
            Target::NetCdf(placement, cf) => {
                cf.fill(&self.temporary, &Vec::from_iter(blocks.map(|block| placement.place(block))))?;
            }
            Target::Npy(placement, file) => {
                let shape = placement.shape();
                for (slab, values) in blocks.map(|block| placement.place(block)) {
                    for (index, run) in slab::runs(&slab, &shape).enumerate() {
                        file.write(run.start, &values[index * run.len()..][..run.len()])?;
                    }
                }
            }
            Target::Text(spool) => {
                let frame_len = outline.like.frame_len();
                for Block { layer, trajectories, frames, values } in blocks {
                    for (trajectory, values) in trajectories.zip(values.chunks(frames.len() * frame_len)) {
                        let frame = outline.frames_before(layer, trajectory) + frames.start;
                        spool.write(frame * frame_len, values)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Completes the file, and gives it the name `path`.
    pub fn finish(self, path: &Path, outline: &Outline) -> io::Result<()> {
        match self.target {
            Target::Hdf5(_) => hdf5::fill_times(&self.temporary, outline)?,
            Target::NetCdf(_, cf) => cf.fill_times(&self.temporary, outline)?,
            Target::Npy(_, file) => drop(file.finish()?),
            Target::Text(spool) => {
                let (mut spool, mut bytes) = (BufReader::new(spool.finish()?), [0; size_of::<f64>()]);
                spool.rewind()?;
                text::write(&self.temporary, outline, |frame| {
                    for value in frame {
                        spool.read_exact(&mut bytes)?;
                        *value = f64::from_le_bytes(bytes);
                    }
                    Ok(())
                })?;
            }
        }
        atomic::publish(self.temporary, path)
    }
}
