use pfnn_core::Axis;

/// The neighbours that a layer reads: `radius` on each side along every axis, `dilation` sites apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stencil {
    /// Neighbours on each side.
    pub radius: usize,
    /// Their spacing.
    pub dilation: usize,
}

impl Stencil {
    /// The site alone.
    pub const POINT: Self = Self { radius: 0, dilation: 1 };
    /// The site and its nearest neighbours: 3 × 3 on a plane.
    pub const NEAREST: Self = Self { radius: 1, dilation: 1 };
}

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
    pub fn neighbours(&self, stencil: Stencil) -> Vec<u32> {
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

    /// For each site, its position along each axis, from 0 up to 1.
    pub fn coordinates(&self) -> Vec<Vec<f64>> {
        self.axes.iter().fold(vec![vec![]], |outer, axis| {
            let along = |known: Vec<f64>| {
                (0..axis.points).map(move |point| [&known[..], &[point as f64 / axis.points as f64]].concat())
            };
            outer.into_iter().flat_map(along).collect()
        })
    }

    /// This grid with one site for every `factors` sites along its axes.
    pub fn coarsened(&self, factors: &[usize]) -> Self {
        let coarse = |(axis, factor): (&Axis, &usize)| Axis::new(axis.points / factor.max(&1), axis.periodic);
        Self::new(self.axes.iter().zip(factors).map(coarse).collect())
    }

    /// For each site of `coarse`, the sites here that it covers; `None` unless it divides this grid.
    pub fn covered_by(&self, coarse: &Self) -> Option<Vec<u32>> {
        let pairs = || self.axes.iter().zip(&coarse.axes).map(|(fine, coarse)| (fine.points, coarse.points));
        if self.axes.len() != coarse.axes.len() || pairs().any(|(fine, coarse)| !fine.is_multiple_of(coarse))
        {
            return None;
        }
        let per_site = pairs().fold(vec![vec![0]], |outer: Vec<Vec<usize>>, (fine, coarse)| {
            let extend = |covered: &[usize], site: usize| {
                let along = |index: usize| {
                    index * fine + site * fine / coarse..index * fine + (site + 1) * fine / coarse
                };
                covered.iter().copied().flat_map(along).collect()
            };
            outer.iter().flat_map(|covered| (0..coarse).map(|site| extend(covered, site))).collect()
        });
        Some(per_site.concat().into_iter().map(|site| site as u32).collect())
    }

    /// For each site, its place in a tile of shape `period` that repeats over the grid.
    pub fn places_in_tile(&self, period: &[usize]) -> Vec<u32> {
        self.axes.iter().zip(period).fold(vec![0], |outer, (axis, &period)| {
            let period = period.max(1);
            let along = move |place: u32| {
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
        let plane = Sites::new(vec![Axis::new(4, true), Axis::new(6, true)]);
        assert_eq!(plane.covered_by(&plane.coarsened(&[2, 3])).unwrap()[6..13], [3, 4, 5, 9, 10, 11, 12]);
        assert_eq!(plane.covered_by(&sites), None);
        assert_eq!(sites.places_in_tile(&[2, 1]), [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0]);
    }
}
