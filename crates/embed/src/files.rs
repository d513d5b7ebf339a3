//! The files of a model, in the layout of sentence-transformers.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";

// A model may lack these.
pub(crate) const POOLING: &str = "1_Pooling/config.json";
pub(crate) const MODULES: &str = "modules.json";
pub(crate) const INPUT: &str = "sentence_bert_config.json";
pub(crate) const PROMPTS: &str = "config_sentence_transformers.json";

/// A model's folder. Each error names the file at fault.
#[derive(Clone, Copy)]
pub(crate) struct Folder<'a>(pub(crate) &'a Path);

impl Folder<'_> {
    pub(crate) fn fault(self, file: &str, cause: impl Display) -> Error {
        Error::Model(format!("cannot use {}: {cause}", self.0.join(file).display()))
    }

    pub(crate) fn bytes(self, file: &str) -> Result<Vec<u8>> {
        fs::read(self.0.join(file)).map_err(|error| self.fault(file, error))
    }

    pub(crate) fn json<T: DeserializeOwned>(self, file: &str) -> Result<T> {
        serde_json::from_slice(&self.bytes(file)?).map_err(|error| self.fault(file, error))
    }

    pub(crate) fn json_or_default<T: DeserializeOwned + Default>(self, file: &str) -> Result<T> {
        if self.0.join(file).exists() { self.json(file) } else { Ok(T::default()) }
    }
}
