//! The embedding models that a process has loaded, so that its notebooks share them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use cairn_embed::Model;
use cairn_error::Result;
use parking_lot::Mutex;

/// Each model by its folder, for as long as some notebook uses it. Clones share them.
#[derive(Clone, Default)]
pub struct Models(Arc<Mutex<HashMap<PathBuf, Weak<Model>>>>);

impl Models {
    pub(crate) fn load(&self, folder: PathBuf) -> Result<Arc<Model>> {
        let mut loaded = self.0.lock();
        if let Some(model) = loaded.get(&folder).and_then(Weak::upgrade) {
            return Ok(model);
        }
        let model = Arc::new(Model::load(&folder)?);
        loaded.insert(folder, Arc::downgrade(&model));
        Ok(model)
    }
}
