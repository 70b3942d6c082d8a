//! Formulas as a list of vector operations, which runs at nearly the speed of compiled code.

use std::collections::HashMap;

use pfnn_systems::Lanes;

use super::tree::{Formula, Function, Symbol};

/// Up to this whole exponent, multiplying is quicker than `powf`.
const HIGHEST_MULTIPLIED: f64 = 16.0;

/// A number times the values in two slots.
#[derive(Clone, Copy)]
struct Product {
    number: f64,
    slots: [usize; 2],
}

/// How one slot follows from earlier ones.
enum Step {
    Sum(Vec<Product>),
    Call(Function, [usize; 2]),
}

/// Its slots hold the inputs, then 1, and then the outcome of each step.
pub(crate) struct Program {
    inputs: usize,
    steps: Vec<Step>,
    outputs: Vec<Vec<Product>>,
    /// The slot of each product and call so far, so that none is computed twice.
    known: HashMap<(&'static str, [usize; 2]), usize>,
}

#[inline(always)]
fn sum(products: &[Product], slots: &[Lanes]) -> Lanes {
    let mut sum = Lanes::default();
    for &Product { number, slots: [first, second] } in products {
        sum = (slots[first] * number).mul_add(slots[second], sum);
    }
    sum
}

impl Program {
    /// A program that reads so many `inputs`, and has no output yet.
    pub fn new(inputs: usize) -> Self {
        Self { inputs, steps: Vec::new(), outputs: Vec::new(), known: HashMap::new() }
    }

    /// Makes `formula` the next output. `input_of` tells which input each of its symbols is.
    pub fn add_output(&mut self, formula: &Formula, input_of: &dyn Fn(Symbol) -> usize) {
        let products = self.products(formula, input_of);
        self.outputs.push(products);
    }

    fn products(&mut self, formula: &Formula, input_of: &dyn Fn(Symbol) -> usize) -> Vec<Product> {
        let product = |summand: &Formula| {
            let (number, factors) = summand.factors();
            let slots = Vec::from_iter(factors.iter().flat_map(|factor| self.factors(factor, input_of)));
            let (&last, others) = slots.split_last().unwrap_or((&self.inputs, &[]));
            Product { number, slots: [self.multiplied(others), last] }
        };
        formula.summands().iter().map(product).collect()
    }

    /// The slots whose product is `formula`.
    fn factors(&mut self, formula: &Formula, input_of: &dyn Fn(Symbol) -> usize) -> Vec<usize> {
        if let Formula::Call(function, arguments) = formula
            && let [base, Formula::Number(exponent)] = &arguments[..]
            && function.name == Function::POWER.name
            && exponent.fract() == 0.0
            && (1.0..=HIGHEST_MULTIPLIED).contains(exponent)
        {
            return vec![self.slot(base, input_of); *exponent as usize];
        }
        match formula {
            Formula::Value(symbol) => vec![input_of(*symbol)],
            Formula::Call(function, arguments) => {
                let mut slots = [self.inputs; 2];
                for (slot, argument) in slots.iter_mut().zip(arguments) {
                    *slot = self.slot(argument, input_of);
                }
                vec![self.once(function.name, slots, Step::Call(*function, slots))]
            }
            _ => {
                let products = self.products(formula, input_of);
                vec![self.push(Step::Sum(products))]
            }
        }
    }

    fn slot(&mut self, formula: &Formula, input_of: &dyn Fn(Symbol) -> usize) -> usize {
        let factors = self.factors(formula, input_of);
        self.multiplied(&factors)
    }

    fn multiplied(&mut self, factors: &[usize]) -> usize {
        let product = factors.iter().copied().reduce(|first, second| {
            let slots = [first, second];
            self.once("*", slots, Step::Sum(vec![Product { number: 1.0, slots }]))
        });
        product.unwrap_or(self.inputs)
    }

    fn once(&mut self, name: &'static str, slots: [usize; 2], step: Step) -> usize {
        let slot = self.known.get(&(name, slots)).copied().unwrap_or_else(|| self.push(step));
        self.known.insert((name, slots), slot);
        slot
    }

    fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.inputs + self.steps.len()
    }

    /// Room to run in. The caller writes the inputs to its first slots.
    pub fn slots(&self) -> Vec<Lanes> {
        vec![Lanes::from(1.0); self.inputs + 1 + self.steps.len()]
    }

    /// Hands each output to `receive`, with its number.
    #[inline(always)]
    pub fn run(&self, slots: &mut [Lanes], mut receive: impl FnMut(usize, Lanes)) {
        for (index, step) in self.steps.iter().enumerate() {
            slots[self.inputs + 1 + index] = match step {
                Step::Sum(products) => sum(products, slots),
                Step::Call(function, [first, second]) => {
                    let mut outcome = slots[*first];
                    for (value, &other) in outcome.values_mut().iter_mut().zip(slots[*second].values()) {
                        *value = (function.apply)(*value, other);
                    }
                    outcome
                }
            };
        }
        for (index, products) in self.outputs.iter().enumerate() {
            receive(index, sum(products, slots));
        }
    }
}
