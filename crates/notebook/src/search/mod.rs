//! Keeping search in step with the notebook, off the write path.

pub(crate) mod embeddings;
pub(crate) mod index;
mod members;
pub(crate) mod models;
pub(crate) mod saved;
