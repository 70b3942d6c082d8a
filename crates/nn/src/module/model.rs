use candle_core::Tensor;
use pfnn_core::Result;
use pfnn_learn::{Abilities, Model, ModelFile, ModelInfo};

use super::network::Network;
use crate::{
    graph::Parameters,
    rollout::{Constraints, Engine},
};

/// A trained [`ModuleFit`](crate::ModuleFit).
pub struct ModuleModel {
    /// The file without the weights.
    header: ModelFile,
    abilities: Option<Abilities>,
    parameters: Parameters,
    engine: Engine,
}

impl ModuleModel {
    pub(super) fn new(
        header: ModelFile,
        abilities: Option<Abilities>,
        network: Network,
        constraints: &Constraints,
    ) -> Result<Self> {
        let (parameters, window) = (network.parameters.clone(), network.window.clone());
        let step = Box::new(move |inputs: &[Tensor]| Ok(vec![network.predict(&inputs[0])?]));
        let engine =
            Engine::of_function(&header.info, &window.embedding, &window.backend, step, constraints)?;
        Ok(Self { header, abilities, parameters, engine })
    }
}

crate::dynamics_by_engine!(ModuleModel);

impl Model for ModuleModel {
    fn info(&self) -> &ModelInfo {
        &self.header.info
    }

    fn parameter_count(&self) -> usize {
        self.parameters.count()
    }

    fn to_file(&self) -> Result<ModelFile> {
        let mut file = self.header.clone();
        self.parameters.save(&mut file).map(|()| file)
    }

    fn abilities(&self) -> Option<Abilities> {
        self.abilities.clone()
    }
}
