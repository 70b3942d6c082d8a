//! A formula as a tree, with its constants worked out.

/// One value that a formula reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Symbol {
    /// The number of its variable.
    pub channel: usize,
    /// On a ring, how many sites to the right it lies. In a PDE, the order of its derivative.
    pub shift: isize,
}

/// A function of one or two arguments. One of the first kind ignores the second.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Function {
    pub name: &'static str,
    pub arguments: usize,
    pub apply: fn(f64, f64) -> f64,
}

impl Function {
    pub const POWER: Self = Self::of_two("pow", f64::powf);
    const RECIPROCAL: Self = Self::of_one("1/", |x, _| x.recip());

    /// Those that a formula can call. Each keeps a NaN, so that a roll-out cannot hide a blow-up.
    pub const NAMED: [Self; 18] = [
        Self::of_one("sin", |x, _| x.sin()),
        Self::of_one("cos", |x, _| x.cos()),
        Self::of_one("tan", |x, _| x.tan()),
        Self::of_one("atan", |x, _| x.atan()),
        Self::of_one("sinh", |x, _| x.sinh()),
        Self::of_one("cosh", |x, _| x.cosh()),
        Self::of_one("tanh", |x, _| x.tanh()),
        Self::of_one("exp", |x, _| x.exp()),
        Self::of_one("log", |x, _| x.ln()),
        Self::of_one("sqrt", |x, _| x.sqrt()),
        Self::of_one("abs", |x, _| x.abs()),
        Self::of_one("sign", |x, _| if x == 0.0 { 0.0 } else { x.signum() }),
        Self::of_one("floor", |x, _| x.floor()),
        Self::of_two("mod", f64::rem_euclid),
        Self::of_two("min", |x, y| if x < y || x.is_nan() { x } else { y }),
        Self::of_two("max", |x, y| if x > y || x.is_nan() { x } else { y }),
        Self::of_two("atan2", f64::atan2),
        Self::POWER,
    ];

    const fn of_one(name: &'static str, apply: fn(f64, f64) -> f64) -> Self {
        Self { name, arguments: 1, apply }
    }

    const fn of_two(name: &'static str, apply: fn(f64, f64) -> f64) -> Self {
        Self { name, arguments: 2, apply }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Formula {
    Number(f64),
    Value(Symbol),
    /// No part is a sum itself.
    Sum(Vec<Formula>),
    /// A number times some factors, of which none is a number or a product.
    Product(f64, Vec<Formula>),
    Call(Function, Vec<Formula>),
}

impl Formula {
    /// The parts whose sum this is.
    pub fn summands(&self) -> &[Self] {
        match self {
            Self::Sum(parts) => parts,
            other => std::slice::from_ref(other),
        }
    }

    /// The number and the factors whose product this is.
    pub fn factors(&self) -> (f64, &[Self]) {
        match self {
            Self::Number(number) => (*number, &[]),
            Self::Product(number, factors) => (*number, factors),
            other => (1.0, std::slice::from_ref(other)),
        }
    }

    pub fn sum(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut summands = Vec::new();
        for part in parts {
            match part {
                Self::Sum(inner) => summands.extend(inner),
                other => summands.push(other),
            }
        }
        let is_constant = summands.iter().all(|part| matches!(part, Self::Number(_)));
        let sum = Self::Sum(summands);
        if is_constant { Self::Number(sum.value(&|_| f64::NAN)) } else { sum }
    }

    pub fn times(&self, other: &Self) -> Self {
        let ((own_number, own), (other_number, others)) = (self.factors(), other.factors());
        let number = own_number * other_number;
        match &[own, others].concat()[..] {
            [] => Self::Number(number),
            // Multiplied out, σ(y - x) takes one pass instead of two.
            [Self::Sum(parts)] => Self::sum(parts.iter().map(|part| part.scaled(number))),
            factors => Self::Product(number, factors.to_vec()),
        }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        self.times(&Self::Number(factor))
    }

    pub fn over(&self, divisor: Self) -> Self {
        self.times(&Self::call(Function::RECIPROCAL, vec![divisor]))
    }

    pub fn call(function: Function, arguments: Vec<Self>) -> Self {
        let is_constant = arguments.iter().all(|argument| matches!(argument, Self::Number(_)));
        let call = Self::Call(function, arguments);
        if is_constant { Self::Number(call.value(&|_| f64::NAN)) } else { call }
    }

    /// Its value, where `read` gives that of each symbol.
    pub fn value(&self, read: &impl Fn(Symbol) -> f64) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Value(symbol) => read(*symbol),
            Self::Sum(parts) => parts.iter().fold(0.0, |sum, part| sum + part.value(read)),
            Self::Product(number, factors) => {
                factors.iter().fold(*number, |product, factor| product * factor.value(read))
            }
            Self::Call(function, arguments) => {
                let argument = |index: usize| arguments.get(index).map_or(0.0, |part| part.value(read));
                (function.apply)(argument(0), argument(1))
            }
        }
    }

    /// Whether `test` holds for it or for any part of it.
    pub fn has(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.has(test))
    }

    /// The number of its nodes.
    pub fn size(&self) -> usize {
        1 + self.parts().iter().map(Self::size).sum::<usize>()
    }

    fn parts(&self) -> &[Self] {
        match self {
            Self::Number(_) | Self::Value(_) => &[],
            Self::Sum(parts) | Self::Product(_, parts) | Self::Call(_, parts) => parts,
        }
    }
}
