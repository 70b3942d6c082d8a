//! All that a solver needs besides its formulas.

use pfnn_core::{Error, Layout, Random, Result, settings};

use crate::formula::{Form, Names};

#[derive(Clone, Debug)]
pub(crate) struct Scheme {
    pub form: Form,
    pub layout: Layout,
    /// Without it, a frame is the unit of time.
    pub dt: Option<f64>,
    /// The solver's steps in a frame.
    pub substeps: usize,
    /// The length of a PDE's line.
    pub length: f64,
    /// The leading Fourier modes, which a PDE's nonlinear terms see and feed.
    pub modes: usize,
    /// For each variable, the range of its initial values. One that has none is drawn from N(0, 1).
    pub initial: Vec<Option<[f64; 2]>>,
}

impl Scheme {
    /// With one step in a frame, and for a PDE with the grid's spacing as the unit of length unless it has one.
    pub fn new(form: Form, layout: &Layout, dt: Option<f64>) -> Self {
        let length = layout.grid.first().and_then(|axis| axis.length).unwrap_or(layout.sites() as f64);
        let modes = pfnn_spectral::dealiasing_limit(layout.sites()) + 1;
        let initial = vec![None; layout.channels()];
        Self { form, layout: layout.clone(), dt, substeps: 1, length, modes, initial }
    }

    pub fn names(&self) -> Names<'_> {
        Names::new(&self.layout, self.form)
    }

    /// The number of variables that have a formula.
    pub fn outputs(&self) -> usize {
        self.layout.outputs_and_inputs().0.len()
    }

    pub fn step(&self) -> f64 {
        self.dt.unwrap_or(1.0) / self.substeps as f64
    }

    /// Fails unless so many `formulas` can be stepped.
    pub fn check(&self, formulas: usize) -> Result<()> {
        self.layout.check()?;
        settings::positive("dt", self.dt.unwrap_or(1.0))?;
        settings::within("substeps", self.substeps, 1..=10_000_000)?;
        if formulas != self.outputs() {
            return Err(Error::shape("equations", self.outputs(), formulas));
        }
        if self.form != Form::Pde {
            return Ok(());
        }
        if self.layout.grid.len() != 1 || self.layout.channels() != 1 {
            return Err(Error::Unsuitable("a PDE has one variable on a line, and no inputs".into()));
        }
        settings::positive("length", self.length)?;
        settings::within("sites", self.layout.sites(), 8..=1 << 20)?;
        settings::within("modes", self.modes, 1..=2 * self.layout.sites())
    }

    pub fn draw_initial(&self, random: &mut Random) -> Vec<f64> {
        let draw = |range: &Option<[f64; 2]>| match *range {
            Some([low, high]) => low + (high - low) * random.uniform(0.0, 1.0),
            None => random.normal(),
        };
        self.initial.iter().cycle().take(self.layout.frame_len()).map(draw).collect()
    }
}
