//! Keeping search in step with the notebook, off the write path.

pub(crate) mod embeddings;
pub(crate) mod index;
pub(crate) mod saved;
