//! The crate through its public interface.

mod hub;
mod meaning;
mod weights;

use cairn_embed::{Error, Model};

/// The cosine of `query` and each of the passages.
fn cosines(model: &Model, query: &str, passages: &[&str]) -> Result<Vec<f32>, Error> {
    let query = model.embed_query(query)?;
    passages.iter().map(|passage| Ok(model.embed_passage(passage)?.cosine(&query))).collect()
}
