//! Which values a measurement corrects, and how strongly.

use pfnn_core::Layout;

/// The taper of Gaspari and Cohn (1999): 1 at a `share` of 0 of its radius, and 0 from 1 on.
fn taper(share: f64) -> f64 {
    let x = 2.0 * share;
    if x <= 1.0 {
        1.0 - 5.0 / 3.0 * x.powi(2) + 5.0 / 8.0 * x.powi(3) + x.powi(4) / 2.0 - x.powi(5) / 4.0
    } else if x < 2.0 {
        4.0 - 5.0 * x + 5.0 / 3.0 * x.powi(2) + 5.0 / 8.0 * x.powi(3) - x.powi(4) / 2.0 + x.powi(5) / 12.0
            - 2.0 / (3.0 * x)
    } else {
        0.0
    }
}

/// For each site, the places in a frame within `radius` of it, with their tapers. Without a radius, that is all.
pub(crate) fn neighbours(layout: &Layout, radius: Option<f64>) -> Vec<Vec<(usize, f64)>> {
    let reach = radius.map_or(usize::MAX, |radius| radius.ceil() as usize);
    let of_site = |site: usize| {
        // Sites, with their squared distances along the axes so far.
        let mut found = vec![(0, 0.0)];
        let mut stride = layout.sites();
        for axis in &layout.grid {
            stride /= axis.points;
            let along = points_near(site / stride % axis.points, axis.points, axis.periodic, reach);
            let extend = |&(outer, squared): &(usize, f64)| {
                along.iter().map(move |&(point, distance)| {
                    (outer + point * stride, squared + (distance as f64).powi(2))
                })
            };
            found = found.iter().flat_map(extend).collect();
        }
        let mut places = Vec::new();
        for (other, squared) in found {
            let weight = radius.map_or(1.0, |radius| taper(squared.sqrt() / radius));
            if weight > 0.0 {
                places.extend(
                    (0..layout.channels()).map(|channel| (other * layout.channels() + channel, weight)),
                );
            }
        }
        places
    };
    (0..layout.sites()).map(of_site).collect()
}

/// The points of an axis within `reach` of `centre`, each once, with their distances.
fn points_near(centre: usize, points: usize, is_periodic: bool, reach: usize) -> Vec<(usize, usize)> {
    let (behind, ahead) =
        if is_periodic { ((points - 1) / 2, points / 2) } else { (centre, points - 1 - centre) };
    let before = (1..=behind.min(reach)).map(|distance| ((centre + points - distance) % points, distance));
    let after = (0..=ahead.min(reach)).map(|distance| ((centre + distance) % points, distance));
    before.chain(after).collect()
}

#[cfg(test)]
mod tests {
    use pfnn_core::Axis;

    use super::*;

    #[test]
    fn neighbours_wrap_only_along_periodic_axes_and_fade_with_distance() {
        let layout = Layout::unnamed(vec![Axis::new(4, false), Axis::new(5, true)], 1);
        let mut near_corner = neighbours(&layout, Some(1.2)).swap_remove(0);
        near_corner.sort_by_key(|&(place, _)| place);
        let (places, weights): (Vec<_>, Vec<_>) = near_corner.into_iter().unzip();
        assert_eq!(places, [0, 1, 4, 5]);
        assert!(
            weights[0] == 1.0 && weights[1..].iter().all(|weight| (weight - taper(1.0 / 1.2)).abs() < 1e-12)
        );
        assert_eq!(neighbours(&layout, None)[7].len(), 20);
        assert!((taper(0.5) - 5.0 / 24.0).abs() < 1e-12 && (taper(0.5001) - taper(0.5)).abs() < 1e-3);
    }
}
