//! Where frames go in an array whose axes are in any order.

use std::ops::Range;

use pfnn_core::{Error, Result};

use crate::{Array, Role, axes, outline::Outline, slab};

/// The same frames of neighbouring trajectories in one layer.
pub(super) struct Block {
    pub layer: usize,
    pub trajectories: Range<usize>,
    pub frames: Range<usize>,
    /// Trajectory after trajectory.
    pub values: Vec<f64>,
}

impl Block {
    pub fn is_followed_by(&self, next: &Self) -> bool {
        (self.layer, self.trajectories.end, &self.frames)
            == (next.layer, next.trajectories.start, &next.frames)
    }
}

pub(super) struct Placement {
    /// The role and the size of each axis after that of the layers, in our order.
    axes: Vec<(Role, usize)>,
    /// The position among those of each axis of the file.
    file_order: Vec<usize>,
    layers: Option<usize>,
}

impl Placement {
    /// For an array with the axes `roles`, behind a trajectory axis if it needs one.
    pub fn new(outline: &Outline, roles: &[Role]) -> Result<Self> {
        let (count, frames, layout) = (outline.trajectories(), outline.frames(0), outline.like.layout());
        if (0..count).any(|trajectory| outline.frames(trajectory) != frames) {
            return Err(Error::Data(
                "trajectories of different lengths do not fit an array; write CSV".into(),
            ));
        }
        let needs_trajectory_axis = count != 1 && !roles.contains(&Role::Trajectory);
        let roles: Vec<_> = needs_trajectory_axis
            .then_some(Role::Trajectory)
            .into_iter()
            .chain(roles.iter().copied())
            .collect();
        let order = axes::sorting(&roles);
        // A line of points may have been read from a variable axis, and goes back there.
        let mut frame = layout.grid_shape().into_iter().chain([layout.channels()]);
        let size = |&axis: &usize| match roles[axis] {
            Role::Trajectory => count,
            Role::Time => frames,
            _ => frame.next().unwrap_or(1),
        };
        let sizes: Vec<_> = order.iter().map(size).collect();
        if frame.any(|size| size > 1) || axes::check(&roles, &sizes).is_err() {
            return Err(Error::shape(
                "frame",
                format!("the axes {roles:?}"),
                format!("{:?}", layout.shape()),
            ));
        }
        let mut file_order: Vec<_> = (0..roles.len()).collect();
        file_order.sort_by_key(|&index| order[index]);
        let axes = order.iter().map(|&axis| roles[axis]).zip(sizes).collect();
        Ok(Self { axes, file_order, layers: outline.axis.as_ref().map(|_| outline.layers()) })
    }

    pub fn shape(&self) -> Vec<usize> {
        self.layers.into_iter().chain(self.file_order.iter().map(|&axis| self.axes[axis].1)).collect()
    }

    /// The slab of the file that a block fills, and its values in the file's order.
    pub fn place(
        &self,
        Block { layer, trajectories, frames, values }: Block,
    ) -> (Vec<Range<usize>>, Vec<f64>) {
        let range = |&(role, size): &(Role, usize)| match role {
            Role::Trajectory => trajectories.clone(),
            Role::Time => frames.clone(),
            _ => 0..size,
        };
        let ranges: Vec<_> = self.axes.iter().map(range).collect();
        let values = Array { shape: slab::shape(&ranges), values }.permuted(&self.file_order).values;
        let ranges = self.file_order.iter().map(|&axis| ranges[axis].clone());
        (self.layers.map(|_| layer..layer + 1).into_iter().chain(ranges).collect(), values)
    }
}
