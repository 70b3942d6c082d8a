//! The state of a training run as bytes: a safetensors file, and then its CRC-32, lowest byte first.

use std::collections::{HashMap, VecDeque};

use candle_core::{Device, Result, Tensor, Var};
use safetensors::SafeTensors;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

const METADATA_KEY: &str = "pfnn-checkpoint";

/// A list of values and tensors that is being either filled or read back. One function then both saves and
/// restores a state, so the two cannot fall out of step.
#[doc(alias = "state_dict", alias = "serializer")]
pub struct Ledger {
    /// Where restored tensors go; `None` while saving.
    restoring: Option<Device>,
    values: VecDeque<Value>,
    tensors: VecDeque<Tensor>,
}

fn too_short() -> candle_core::Error {
    candle_core::Error::msg("the checkpoint is of another network")
}

impl Ledger {
    pub(crate) fn saving() -> Self {
        Self { restoring: None, values: VecDeque::new(), tensors: VecDeque::new() }
    }

    /// `None` if the `bytes` are damaged.
    pub(crate) fn restoring(bytes: &[u8], device: &Device) -> Option<Self> {
        // Without a matching checksum, all of it must be safetensors, which refuses bytes after its end. Only a
        // checkpoint that has no checksum passes that.
        let bytes = match bytes.split_last_chunk() {
            Some((contents, &checksum)) if crc32fast::hash(contents) == u32::from_le_bytes(checksum) => {
                contents
            }
            _ => bytes,
        };
        let (_, header) = SafeTensors::read_metadata(bytes).ok()?;
        let values = serde_json::from_str(header.metadata().as_ref()?.get(METADATA_KEY)?).ok()?;
        let mut named = candle_core::safetensors::load_buffer(bytes, &Device::Cpu).ok()?;
        let tensors =
            (0..named.len()).map(|index| named.remove(&index.to_string())).collect::<Option<_>>()?;
        Some(Self { restoring: Some(device.clone()), values, tensors })
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        let values = serde_json::to_string(&self.values).map_err(candle_core::Error::msg)?;
        let named = self.tensors.iter().enumerate().map(|(index, tensor)| (index.to_string(), tensor));
        let mut bytes = safetensors::serialize(named, Some(HashMap::from([(METADATA_KEY.into(), values)])))
            .map_err(candle_core::Error::msg)?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// Saves or restores a value that JSON can hold.
    pub fn value<T: Serialize + DeserializeOwned>(&mut self, value: &mut T) -> Result<()> {
        if self.restoring.is_none() {
            self.values.push_back(serde_json::to_value(&*value).map_err(candle_core::Error::msg)?);
        } else {
            let saved = self.values.pop_front().ok_or_else(too_short)?;
            *value = serde_json::from_value(saved).map_err(|_| too_short())?;
        }
        Ok(())
    }

    /// Saves or restores any number of tensors.
    pub fn tensors(&mut self, tensors: &mut Vec<Tensor>) -> Result<()> {
        let mut count = tensors.len();
        self.value(&mut count)?;
        let Some(device) = &self.restoring else {
            self.tensors.extend(tensors.iter().map(Tensor::detach));
            return Ok(());
        };
        let restore = |_| self.tensors.pop_front().ok_or_else(too_short)?.to_device(device);
        *tensors = (0..count).map(restore).collect::<Result<_>>()?;
        Ok(())
    }

    pub(crate) fn tensor(&mut self, tensor: &mut Tensor) -> Result<()> {
        let mut list = vec![tensor.clone()];
        self.tensors(&mut list)?;
        *tensor = list.pop().ok_or_else(too_short)?;
        Ok(())
    }

    pub(crate) fn var(&mut self, var: &Var) -> Result<()> {
        let mut values = var.detach();
        self.tensor(&mut values)?;
        if self.restoring.is_some() { var.set(&values) } else { Ok(()) }
    }
}
