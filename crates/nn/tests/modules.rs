//! What the adapter does for a network that is written with candle-nn, and what it tells of one that is faulty.

use std::sync::Mutex;

use pfnn_core::{Axis, Dynamics, Layout, Result, Seed, Split, Trajectories, roll_out, settings::Overrides};
use pfnn_nn::{
    Architecture, Backend, Context, Fit, ModelFile, ModuleFit, Progress, Trainable, Window, candle_core,
    candle_nn::{self, Conv1dConfig, Module, VarBuilder},
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Fault {
    #[default]
    None,
    /// Candle's fused layer norm drops the gradients of all before it.
    LayerNorm,
    /// The hidden layer's output counts twice, and its gradient once.
    HalfGradient,
    WrongShape,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Local {
    fault: Fault,
}

impl Architecture for Local {
    const NAME: &str = "local";

    fn build(
        &self,
        window: &Window,
        variables: VarBuilder,
    ) -> candle_core::Result<Box<dyn Module + Send + Sync>> {
        let fault = self.fault;
        let outputs = window.outputs() + usize::from(fault == Fault::WrongShape);
        // Its kernel has three axes, and is used as a matrix.
        let kernel =
            candle_nn::conv1d(window.inputs(), 8, 1, Conv1dConfig::default(), variables.pp("hidden"))?;
        let norm = (fault == Fault::LayerNorm)
            .then(|| candle_nn::layer_norm(8, 1e-5, variables.pp("norm")))
            .transpose()?;
        let out = candle_nn::linear(8, outputs, variables.pp("out"))?;
        Ok(Box::new(candle_nn::func(move |x| {
            let hidden = candle_nn::Linear::new(kernel.weight().squeeze(2)?, kernel.bias().cloned());
            let x = x.apply(&hidden)?.tanh()?.apply(&norm.as_ref())?;
            if fault == Fault::HalfGradient { (&x + x.detach())? } else { x }.apply(&out)
        })))
    }
}

/// Each of six points decays by itself.
fn decay() -> Trajectories {
    let series = |seed| {
        let first = Seed(seed).random().normals(6);
        (0..10).flat_map(|step| Vec::from_iter(first.iter().map(|value| value * 0.9f64.powi(step)))).collect()
    };
    Trajectories::new(Layout::unnamed(vec![Axis::new(6, false)], 1), (0..40).map(series).collect(), None)
        .unwrap()
}

/// The file, and the warnings of its training.
fn train(fault: Fault, steps: usize, backend: Backend) -> Result<(ModelFile, Vec<String>)> {
    let mut settings = ModuleFit::new(Local { fault });
    (settings.training.steps, settings.training.learning_rate) = (steps, 0.02);
    let warnings = Mutex::new(Vec::new());
    let record = |news| {
        if let Progress::Warning(warning) = news {
            warnings.lock().unwrap().push(warning);
        }
    };
    let context = Context { backend, progress: &record, ..Context::quiet(Seed(0)) };
    let file = settings.fit(&Split::new(&decay(), 0.1)?, &context)?.model.to_file()?;
    Ok((file, warnings.into_inner().unwrap()))
}

#[test]
fn a_module_learns_repeats_with_its_seed_and_rolls_out_on_any_backend() {
    let (file, warnings) = train(Fault::None, 300, Backend::plain()).unwrap();
    assert_eq!((&*file.model, warnings.len()), ("local", 0));
    assert_eq!(file, train(Fault::None, 300, Backend::plain()).unwrap().0);
    for backend in [Backend::cpu(), Backend::plain(), Backend::reference()] {
        let model = ModuleFit::<Local>::restore(&file, &Overrides::new(), &backend).unwrap();
        let start = [-1.0, -0.6, -0.2, 0.2, 0.6, 1.0];
        let frames = roll_out(&model, &mut model.lift(&start).unwrap(), 3, f64::MAX).unwrap().frames;
        let last = frames.endings(1).unwrap();
        assert!(
            last.iter().zip(start).all(|(found, first)| (found - 0.729 * first).abs() < 0.01),
            "{last:?}"
        );
    }
}

#[test]
fn lost_gradients_wrong_ones_and_a_wrong_shape_are_told() {
    let (_, warnings) = train(Fault::LayerNorm, 1, Backend::cpu()).unwrap();
    assert!(warnings[0].starts_with("no gradient reaches `hidden.weight`"), "{warnings:?}");

    let worst = |fault| {
        let errors =
            ModuleFit::new(Local { fault }).gradient_errors(decay().layout(), &Backend::cpu()).unwrap();
        errors.into_iter().map(|(_, error)| error).fold(0.0, f64::max)
    };
    assert!(worst(Fault::None) < 1e-3 && worst(Fault::HalfGradient) > 0.1);

    let error = train(Fault::WrongShape, 1, Backend::cpu()).unwrap_err().to_string();
    assert!(error.contains("must give the shape [3, 6, 1], not [3, 6, 2]"), "{error}");
}
