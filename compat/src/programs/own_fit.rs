//! A way of fitting of the user's own, called with a `Context` that is written out in full.

use pfnn_baselines::Dmd;
use pfnn_core::{Result, Seed, Split, Trajectories};
use pfnn_nn::{Backend, Context, Fit, Fitted, Progress};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AnnouncedDmd {
    dmd: Dmd,
}

impl Fit for AnnouncedDmd {
    fn check(&self) -> Result<()> {
        self.dmd.check()
    }

    fn fit(&self, data: &Split, context: &Context) -> Result<Fitted> {
        context.note("fitting DMD".into());
        let Fitted { model, history } = self.dmd.fit(data, &Context { watch: None, ..context.clone() })?;
        Ok(Fitted { model, history })
    }
}

fn print_progress(progress: Progress) {
    match progress {
        Progress::Step { step, steps, loss, validation } => println!("{step}/{steps}: {loss} {validation:?}"),
        Progress::Note(text) | Progress::Warning(text) => println!("{text}"),
        _ => {}
    }
}

fn main(data: &Trajectories) -> Result<usize> {
    let context = Context {
        seed: Seed(0),
        backend: Backend::cpu(),
        progress: &print_progress,
        watch: Some(&|loss, gradients| println!("{:?} {}", loss.dims(), gradients.len())),
        jacobian: None,
        blocks: None,
        checkpoints: None,
    };
    let fitted = AnnouncedDmd::default().fit(&Split::new(data, 0.2)?, &context)?;
    Ok(fitted.model.parameter_count())
}
