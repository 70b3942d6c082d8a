//! Writing a file piece by piece.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use pfnn_core::{Error, Result, Trajectories};

use super::{placement::Block, sink::Sink};
use crate::{
    Arrangement,
    atomic::unwritable,
    file::about,
    outline::{Layers, Outline},
};

/// The values that are gathered before any is written (32 MiB), so that small pieces join into longer runs.
const BUFFER_LEN: usize = 1 << 22;
/// About what one trajectory's place in the buffer takes besides its values, counted in values.
const OVERHEAD: usize = 8;

/// Writes a trajectory file of known size, with memory that does not grow with the number of frames.
///
/// The file appears at [`Self::finish`]. After any error, or if the writer is dropped, nothing of it is left,
/// and an earlier file of that name is whole.
///
/// ```
/// # use pfnn_core::{Layout, Trajectories};
/// # use pfnn_io::{Arrangement, Layers, Writer};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("ensemble.h5");
/// let like = Trajectories::new(Layout::new(vec![], &["x", "y"]), vec![], Some(0.1))?;
/// let mut writer = Writer::create(&path, &like, &Arrangement::standard(&like), Some((Layers::Members, 3)), 1, 50)?;
/// for step in 0..50 {
///     for member in 0..3 {
///         writer.append(member, 0, &[step as f64, member as f64])?;
///     }
/// }
/// writer.finish()?;
/// assert_eq!(pfnn_io::read_array(&path)?.shape, [3, 1, 50, 2]);
/// # Ok::<(), pfnn_core::Error>(())
/// ```
pub struct Writer {
    path: PathBuf,
    outline: Outline,
    /// `None` after an error.
    sink: Option<Sink>,
    /// The frames that each trajectory has been given, layer after layer.
    appended: Vec<usize>,
    /// The last of those, where they are not yet in the file.
    buffer: BTreeMap<usize, Vec<f64>>,
    buffered: usize,
}

impl Writer {
    /// Starts a file of `trajectories` with `frames` each, in each of the `layers` if there are any.
    ///
    /// `like` gives the layout, dt and provenance; its frames are ignored. The format and `arrangement` are as
    /// for [`write()`](crate::write). More than 2⁴⁰ values, or 2²⁶ trajectories in all layers, are refused.
    pub fn create(
        path: &Path,
        like: &Trajectories,
        arrangement: &Arrangement,
        layers: Option<(Layers, usize)>,
        trajectories: usize,
        frames: usize,
    ) -> Result<Self> {
        let lengths = std::iter::repeat_n(frames, trajectories);
        Self::start(path, about(path, Outline::new(like, arrangement, layers, lengths))?)
    }

    pub(super) fn start(path: &Path, outline: Outline) -> Result<Self> {
        let sink = Some(Sink::create(path, &outline)?);
        let appended = vec![0; outline.layers() * outline.trajectories()];
        Ok(Self { path: path.into(), outline, sink, appended, buffer: BTreeMap::new(), buffered: 0 })
    }

    /// Adds the next whole frames of one `trajectory` in one `layer`, which is 0 in a file without layers.
    ///
    /// Trajectories and layers may take turns in any order. Masked places become NaN.
    pub fn append(&mut self, layer: usize, trajectory: usize, values: &[f64]) -> Result<()> {
        let result = self.try_append(layer, trajectory, values);
        if result.is_err() {
            self.sink = None;
        }
        about(&self.path, result)
    }

    /// Gives the file its name. Fails if any trajectory lacks frames.
    pub fn finish(mut self) -> Result<()> {
        let sink = self.sink.take().ok_or_else(|| self.abandoned())?;
        let count = self.outline.trajectories();
        for (series, &appended) in self.appended.iter().enumerate() {
            let (layer, trajectory) = (series / count, series % count);
            if appended != self.outline.frames(trajectory) {
                return Err(self.miscounted(layer, trajectory, appended));
            }
        }
        self.flush(sink)?.finish(&self.path, &self.outline).map_err(|error| unwritable(&self.path, error))
    }

    fn abandoned(&self) -> Error {
        Error::file(&self.path, "cannot write: the file was given up after an earlier error")
    }

    fn miscounted(&self, layer: usize, trajectory: usize, given: usize) -> Error {
        let frames = self.outline.frames(trajectory);
        Error::file(
            &self.path,
            format!(
                "trajectory {trajectory} of layer {layer} was given {given} frames, but must have {frames}"
            ),
        )
    }

    fn try_append(&mut self, layer: usize, trajectory: usize, values: &[f64]) -> Result<()> {
        let (layers, count) = (self.outline.layers(), self.outline.trajectories());
        let frame_len = self.outline.like.frame_len();
        if self.sink.is_none() {
            return Err(self.abandoned());
        }
        if layer >= layers || trajectory >= count {
            let (expected, found) =
                (format!("below ({layers}, {count})"), format!("({layer}, {trajectory})"));
            return Err(Error::shape("layer and trajectory", expected, found));
        }
        if !values.len().is_multiple_of(frame_len) {
            return Err(Error::shape("frames", format!("a multiple of {frame_len} values"), values.len()));
        }
        let series = layer * count + trajectory;
        let given = self.appended[series] + values.len() / frame_len;
        if given > self.outline.frames(trajectory) {
            return Err(self.miscounted(layer, trajectory, given));
        }
        for frames in values.chunks((BUFFER_LEN / 16).next_multiple_of(frame_len)) {
            let waiting = self.buffer.entry(series).or_default();
            let first = waiting.len();
            waiting.extend_from_slice(frames);
            for frame in waiting[first..].chunks_exact_mut(frame_len) {
                self.outline.like.layout().masked.iter().for_each(|&place| frame[place] = f64::NAN);
            }
            self.appended[series] += frames.len() / frame_len;
            self.buffered += frames.len() + if first == 0 { OVERHEAD } else { 0 };
            if let Some(sink) = self.sink.take_if(|_| self.buffered >= BUFFER_LEN) {
                self.sink = Some(self.flush(sink)?);
            }
        }
        Ok(())
    }

    /// Empties the buffer into `sink`, which does not outlive an error.
    fn flush(&mut self, mut sink: Sink) -> Result<Sink> {
        let (count, frame_len) = (self.outline.trajectories(), self.outline.like.frame_len());
        let block = |(series, values): (usize, Vec<f64>)| {
            let (trajectory, end) = (series % count, self.appended[series]);
            let frames = end - values.len() / frame_len..end;
            Block { layer: series / count, trajectories: trajectory..trajectory + 1, frames, values }
        };
        let mut blocks = std::mem::take(&mut self.buffer).into_iter().map(block).peekable();
        // Neighbours go together, since their values alternate in a file whose first axis is time.
        let joined = std::iter::from_fn(|| {
            let mut block = blocks.next()?;
            while let Some(next) = blocks.next_if(|next| block.is_followed_by(next)) {
                block.trajectories.end += 1;
                block.values.extend(next.values);
            }
            Some(block)
        });
        self.buffered = 0;
        sink.write(&self.outline, joined).map_err(|error| unwritable(&self.path, error))?;
        Ok(sink)
    }
}
