//! A training that is interrupted goes on to the same weights.

use std::{
    collections::HashMap,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use pfnn_core::{Error, Result, Seed, Split, settings::Overrides};
use pfnn_experiments::Registry;
use pfnn_nn::{Checkpoints, Context, candle_core::Tensor};

/// Keeps every checkpoint, and then stops the training as a kill would.
#[derive(Default)]
struct Interrupting(Mutex<HashMap<u64, Vec<u8>>>);

impl Checkpoints for Interrupting {
    fn load(&self, key: u64) -> Option<Vec<u8>> {
        self.0.lock().unwrap().get(&key).cloned()
    }

    fn is_due(&self) -> bool {
        true
    }

    fn save(&self, key: u64, bytes: &[u8]) -> Result<()> {
        self.0.lock().unwrap().insert(key, bytes.into());
        Err(Error::Device("interrupted".into()))
    }
}

#[test]
fn every_network_ends_with_the_same_weights_and_repeats_no_step() {
    let registry = Registry::default();
    let built = registry.system("lorenz96-6", &Overrides::new()).unwrap();
    let split = Split::new(&built.simulate(4, 100, Seed(0)).unwrap(), 0.25).unwrap();
    let mut networks = 0;
    for (name, optimizer) in
        registry.model_names().flat_map(|name| ["adam", "soap", "sgd"].map(|optimizer| (name, optimizer)))
    {
        let kind = registry.model(name).unwrap();
        let text = format!(
            "steps = 70\nwidth = 8\nbatch = 8\ntransient = 10\nsoap_refresh = 15\noptimizer = '{optimizer}'"
        );
        let (mut settings, defaults) =
            (toml::from_str::<Overrides>(&text).unwrap(), kind.configure(&Overrides::new()).unwrap().1);
        if !defaults.contains_key("steps") {
            continue;
        }
        settings.retain(|name, _| defaults.contains_key(name));
        let (fit, steps) = (kind.configure(&settings).unwrap().0, AtomicUsize::new(0));
        let count = |_: &Tensor, _: &[Option<Tensor>]| _ = steps.fetch_add(1, Relaxed);
        let context =
            Context { jacobian: built.system.jacobian(), watch: Some(&count), ..Context::quiet(Seed(1)) };
        let unbroken = fit.fit(&split, &context).unwrap();
        let unbroken_steps = steps.swap(0, Relaxed);

        let store = Interrupting::default();
        let attempts = (1..50).map(|attempt| {
            (attempt, fit.fit(&split, &Context { checkpoints: Some(&store), ..context.clone() }))
        });
        let (attempts, resumed) =
            attempts.into_iter().find_map(|(attempt, fitted)| Some((attempt, fitted.ok()?))).unwrap();
        assert!(attempts > 4 && steps.into_inner() == unbroken_steps, "{name} {optimizer}");
        assert!(resumed.model.to_file() == unbroken.model.to_file(), "{name} {optimizer}");
        assert_eq!(resumed.history.training_loss, unbroken.history.training_loss, "{name} {optimizer}");
        networks += 1;
    }
    assert_eq!(networks, 3 * 11);
}
