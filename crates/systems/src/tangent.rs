//! The exact Jacobians of an [`Ode`] whose field knows its tangent.

use pfnn_core::{Dynamics, Error, Jacobian, JacobianForm, Result};

use crate::{Lanes, Ode, VectorField, lanes::LANES};

impl<F: VectorField> Jacobian for Ode<F> {
    fn products(&self, form: JacobianForm, frames: &[f64], directions: &[f64]) -> Result<Vec<f64>> {
        let dimension = self.state_len();
        if !F::HAS_TANGENT {
            return Err(Error::Unsuitable("the system does not know its Jacobian".into()));
        }
        if frames.len() != directions.len() || !frames.len().is_multiple_of(dimension) {
            return Err(Error::shape("directions", format!("{dimension} values a frame"), directions.len()));
        }
        // RK4 on the state and a direction together is the exact derivative of RK4 on the state.
        let variational = |both: &[Lanes], rates: &mut [Lanes]| {
            let ((x, direction), (rate, change)) = (both.split_at(dimension), rates.split_at_mut(dimension));
            self.field.rate(x, rate);
            self.field.tangent(x, direction, change);
        };
        let [mut both, mut probe, mut rate, mut sum] =
            [(); 4].map(|()| vec![Lanes::default(); 2 * dimension]);
        let mut products = Vec::with_capacity(frames.len());
        for (frames, directions) in frames.chunks(LANES * dimension).zip(directions.chunks(LANES * dimension))
        {
            for (index, (&value, &direction)) in frames.iter().zip(directions).enumerate() {
                let (lane, place) = (index / dimension, index % dimension);
                (both[place].0[lane], both[dimension + place].0[lane]) = (value, direction);
            }
            let result = if form == JacobianForm::Field {
                variational(&both, &mut rate);
                &rate
            } else {
                for _ in 0..self.timing.substeps() {
                    variational.step(&mut both, self.timing.step(), [&mut probe, &mut rate, &mut sum]);
                }
                &both
            };
            products.extend((0..frames.len()).map(|at| result[dimension + at % dimension].0[at / dimension]));
        }
        Ok(products)
    }
}

#[cfg(test)]
mod tests {
    use pfnn_core::{Seed, System};

    use super::*;
    use crate::{Lorenz63, Lorenz96, Rossler};

    /// The change of one step along random directions, by central differences and by both Jacobians.
    fn compare(system: &dyn System) -> [Vec<f64>; 3] {
        const OFFSET: f64 = 1e-5;
        let frames = system.initial_states(20, Seed(0)).unwrap().values;
        let directions = Seed(1).random().normals(frames.len());
        let [ahead, behind] = [OFFSET, -OFFSET].map(|offset| {
            let moved: Vec<_> = frames.iter().zip(&directions).map(|(x, v)| x + offset * v).collect();
            let mut states = system.lift(&moved).unwrap();
            system.advance(&mut states, 1, None).map(|()| states.values).unwrap()
        });
        let exact = |form| system.jacobian().unwrap().products(form, &frames, &directions).unwrap();
        let field = exact(JacobianForm::Field).into_iter().zip(&directions);
        [
            ahead.iter().zip(behind).map(|(a, b)| (a - b) / (2.0 * OFFSET)).collect(),
            exact(JacobianForm::Flow),
            field.map(|(rate, v)| v + system.dt().unwrap() * rate).collect(),
        ]
    }

    #[test]
    fn jacobians_are_the_derivatives_of_a_step_and_of_the_field() {
        // Over a very short step, the flow's Jacobian is I + dt times the field's.
        for (dt, which, tolerance) in [(0.1, 1, 1e-6), (1e-5, 2, 1e-6)] {
            let systems: [Box<dyn System>; 3] = [
                Box::new(Lorenz63 { dt, ..Lorenz63::default() }.build().unwrap()),
                Box::new(Lorenz96 { dt, size: 5, ..Lorenz96::default() }.build().unwrap()),
                Box::new(Rossler { dt, ..Rossler::default() }.build().unwrap()),
            ];
            for found in systems.map(|system| compare(&*system)) {
                assert!(
                    found[0].iter().zip(&found[which]).all(|(a, b)| (a - b).abs() < tolerance),
                    "{found:?}"
                );
            }
        }
    }
}
