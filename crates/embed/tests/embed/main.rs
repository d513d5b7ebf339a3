//! The crate through its public interface.

mod hub;
mod meaning;
mod weights;

use std::collections::HashSet;

use cairn_embed::{Error, Model, Vectors};
use cairn_note::{Note, NotePath};

/// A note whose only passage is its title, `a`, and `text`.
fn note(text: &str) -> Note {
    Note::parse(&NotePath::new("a.md").expect("a valid path"), text.as_bytes())
}

/// How close `query` is to each of the texts, which are embedded as one batch.
fn closeness(model: &Model, query: &str, texts: &[&str]) -> Result<Vec<f32>, Error> {
    let folder = tempfile::tempdir()?;
    let vectors = Vectors::open(folder.path(), model, &HashSet::new())?;
    let notes: Vec<_> = (0..).zip(texts).map(|(number, text)| ([number; 32], note(text))).collect();
    vectors.add(model, &notes, || true)?;
    let query = model.embed_query(query)?;
    Ok(notes.iter().filter_map(|(version, _)| vectors.closeness(version, &query)).collect())
}
