use pfnn_core::Axis;

use crate::Stencil;

/// The grid of places at which a network's layers act. Each sample has one row for each site.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sites {
    axes: Vec<Axis>,
}

impl Sites {
    /// The points of `axes`. Without axes there is one site.
    pub fn new(axes: Vec<Axis>) -> Self {
        Self { axes }
    }

    /// The grid's axes.
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// The number of sites.
    pub fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.points).product()
    }

    /// How many sites `stencil` reads.
    pub fn taps(&self, stencil: Stencil) -> usize {
        (2 * stencil.radius + 1).pow(self.axes.len() as u32)
    }

    /// For each site, the sites that `stencil` reads. Periodic axes wrap; others repeat their edge.
    pub(crate) fn neighbours(&self, stencil: Stencil) -> Vec<u32> {
        let radius = stencil.radius as isize;
        let per_site = self.axes.iter().fold(vec![vec![0]], |outer: Vec<Vec<u32>>, axis| {
            let points = axis.points as isize;
            let along = |point: isize| {
                (-radius..=radius).map(move |tap| match point + tap * stencil.dilation as isize {
                    reached if axis.periodic => reached.rem_euclid(points) as u32,
                    reached => reached.clamp(0, points - 1) as u32,
                })
            };
            let extend = |taps: &[u32], point| {
                taps.iter()
                    .flat_map(|&tap| along(point).map(move |inner| tap * points as u32 + inner))
                    .collect()
            };
            outer.iter().flat_map(|taps| (0..points).map(|point| extend(taps, point))).collect()
        });
        per_site.concat()
    }

    /// For each site, its place in a tile of shape `period` that repeats over the grid.
    pub(crate) fn places_in_tile(&self, period: &[usize]) -> Vec<u32> {
        self.axes.iter().zip(period).fold(vec![0], |outer, (axis, &period)| {
            let along = |place: u32| {
                (0..axis.points).map(move |point| place * period as u32 + (point % period) as u32)
            };
            outer.into_iter().flat_map(along).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periodic_axes_wrap_and_others_repeat_their_edge() {
        let sites = Sites::new(vec![Axis::new(3, false), Axis::new(5, true)]);
        assert_eq!(sites.neighbours(Stencil { radius: 1, dilation: 2 })[..9], [3, 0, 2, 3, 0, 2, 13, 10, 12]);
        assert_eq!(sites.places_in_tile(&[2, 1]), [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0]);
    }
}
