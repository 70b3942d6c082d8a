/// A row-major array of any shape.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Array {
    /// The size along each axis.
    pub shape: Vec<usize>,
    /// The entries.
    pub values: Vec<f64>,
}

impl From<Vec<f64>> for Array {
    fn from(values: Vec<f64>) -> Self {
        Self { shape: vec![values.len()], values }
    }
}

impl Array {
    /// Equally long `rows` as a matrix.
    pub fn from_rows<R: AsRef<[f64]>>(rows: &[R]) -> Self {
        let shape = vec![rows.len(), rows.first().map_or(0, |row| row.as_ref().len())];
        Self { shape, values: rows.iter().flat_map(AsRef::as_ref).copied().collect() }
    }

    /// The array whose `values` are stored with the first axis running fastest.
    pub(crate) fn from_column_major(mut shape: Vec<usize>, values: Vec<f64>) -> Self {
        if values.is_empty() {
            return Self { shape, values };
        }
        let order: Vec<_> = (0..shape.len()).rev().collect();
        shape.reverse();
        Self { shape, values }.permuted(&order)
    }

    /// MATLAB has no vectors, so its axes of size 1 mean nothing.
    pub(crate) fn matlab_shape(shape: impl IntoIterator<Item = usize>) -> Vec<usize> {
        shape.into_iter().filter(|&size| size != 1).collect()
    }

    pub(crate) fn from_matlab(shape: Vec<usize>, values: Vec<f64>) -> Self {
        Self::from_column_major(Self::matlab_shape(shape), values)
    }

    /// The array whose axis `i` is this one's axis `order[i]`.
    pub(crate) fn permuted(self, order: &[usize]) -> Self {
        if order.is_sorted() {
            return self;
        }
        let offsets = order.iter().fold(vec![0], |outer, &axis| {
            let (size, stride) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
            outer.into_iter().flat_map(|offset| (0..size).map(move |index| offset + index * stride)).collect()
        });
        Self {
            shape: order.iter().map(|&axis| self.shape[axis]).collect(),
            values: offsets.into_iter().map(|offset| self.values[offset]).collect(),
        }
    }
}
