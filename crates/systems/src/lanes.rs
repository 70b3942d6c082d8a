use std::ops::{Add, Div, Mul, Neg, Sub};

/// Trajectories stepped together.
pub(crate) const LANES: usize = 16;

/// One variable of several trajectories at once. Its arithmetic, with other `Lanes` and with `f64`,
/// compiles to vector instructions and never mixes the trajectories.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub struct Lanes(pub(crate) [f64; LANES]);

impl Lanes {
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
