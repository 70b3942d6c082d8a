use std::ops::{Add, Div, Mul, Neg, Sub};

/// Trajectories stepped together.
pub(crate) const LANES: usize = 16;

/// One variable of several trajectories at once. Its arithmetic, with other `Lanes` and with `f64`,
/// compiles to vector instructions and never mixes the trajectories.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub struct Lanes(pub(crate) [f64; LANES]);

impl Lanes {
    /// The number of trajectories.
    pub const COUNT: usize = LANES;

    /// The value in each trajectory.
    #[inline(always)]
    pub fn values(&self) -> &[f64] {
        &self.0
    }

    /// The same, to be changed.
    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.0
    }

    /// Reads each of the first [`Self::COUNT`] `states`, which are as long as `x`, into a lane of `x`.
    #[inline(always)]
    pub fn gather(x: &mut [Self], states: &[f64]) {
        for (lane, state) in states.chunks_exact(x.len().max(1)).take(LANES).enumerate() {
            x.iter_mut().zip(state).for_each(|(x, &value)| x.0[lane] = value);
        }
    }

    /// Writes each lane of `x` at `offset` within its own `stride` values of `target`.
    ///
    /// # Panics
    /// If `x` does not fit between `offset` and `stride`.
    #[inline(always)]
    pub fn scatter(x: &[Self], target: &mut [f64], stride: usize, offset: usize) {
        for (index, &x) in x.iter().enumerate() {
            for (member, value) in target.chunks_exact_mut(stride).zip(x.0) {
                member[offset + index] = value;
            }
        }
    }

    /// Applies any scalar function, such as `f64::sin`.
    #[inline(always)]
    pub fn map(mut self, function: impl Fn(f64) -> f64) -> Self {
        for value in &mut self.0 {
            *value = function(*value);
        }
        self
    }

    /// `self · factor + term`, rounded once. It is one instruction on Arm and on x86-64 with AVX2, and a slow
    /// emulation with the same result elsewhere.
    #[inline(always)]
    pub fn mul_add(mut self, factor: impl Into<Lanes>, term: impl Into<Lanes>) -> Self {
        let (factor, term) = (factor.into(), term.into());
        for lane in 0..LANES {
            self.0[lane] = self.0[lane].mul_add(factor.0[lane], term.0[lane]);
        }
        self
    }
}

impl From<f64> for Lanes {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self([value; LANES])
    }
}

impl Neg for Lanes {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.map(f64::neg)
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Into<Lanes>> $operator<T> for Lanes {
            type Output = Lanes;

            #[inline(always)]
            fn $method(mut self, other: T) -> Lanes {
                let other = other.into();
                for lane in 0..LANES {
                    self.0[lane] = self.0[lane].$method(other.0[lane]);
                }
                self
            }
        }

        impl $operator<Lanes> for f64 {
            type Output = Lanes;

            #[inline(always)]
            fn $method(self, other: Lanes) -> Lanes {
                Lanes::from(self).$method(other)
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul, Div div);
