//! The model, its download and its vectors.

use std::collections::HashSet;
use std::fs;

use cairn_embed::{DEFAULT_MODEL, Hub, Model, Vectors};

use crate::{closeness, note};

/// A real model: always in CI, and elsewhere only if that takes no download.
fn model(name: &str) -> Option<Model> {
    let hub = Hub::from_env();
    if std::env::var_os("CI").is_none() && hub.cached(name).is_none() {
        eprintln!("skipped: {name} is not cached; set CI=1 to download it");
        return None;
    }
    Some(Model::load(&hub.fetch(name, &|_, _| true).expect("the download")).expect("the model"))
}

#[test]
fn vectors_capture_meaning_and_survive_a_torn_file() {
    let Some(model) = model(DEFAULT_MODEL) else { return };
    let folder = tempfile::tempdir().unwrap();
    let texts = ["Invoices are due monthly.", "My puppy chews shoes."];
    let notes = [0, 1].map(|n| ([n as u8; 32], note(texts[n])));
    let in_use = HashSet::from([[0; 32], [1; 32]]);
    let open = || Vectors::open(folder.path(), &model, &in_use).unwrap();
    open().add(&model, &notes, || true).unwrap();

    let closeness = |query| {
        let (vectors, query) = (open(), model.embed_query(query).unwrap());
        [0, 1].map(|n| vectors.closeness(&[n; 32], &query).unwrap())
    };
    let ([bill, pet], [unrelated, dog]) = (closeness("when to pay bills"), closeness("dog"));
    assert!(bill > pet && dog > unrelated);

    let file = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let bytes = fs::read(&file).unwrap();
    fs::write(&file, &bytes[..bytes.len() - 9]).unwrap();
    assert!(open().has(&[0; 32]) && !open().has(&[1; 32]));
    // Alone instead of in a batch, which must make no difference.
    open().add(&model, &notes[1..], || true).unwrap();
    assert!((closeness("dog")[1] - dog).abs() < 0.002);
}

#[test]
fn a_model_that_cannot_be_had_is_named_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let hub = Hub { endpoint: None, cache: folder.path().into() };
    let refusal = |name| hub.fetch(name, &|_, _| true).unwrap_err().to_string();
    assert_eq!(refusal("a/b"), "cannot download a/b: HF_HUB_OFFLINE is set");
    assert!(refusal("../b").contains("OWNER/NAME"));

    fs::write(folder.path().join("config.json"), r#"{"model_type": "mpnet"}"#).unwrap();
    assert!(Model::load(folder.path()).err().unwrap().to_string().contains("\"mpnet\""));
}

/// The expected cosines come from the same weights, run text by text in NumPy with 64-bit numbers.
/// Vectors on disk stay valid only while these hold.
#[test]
fn real_models_agree_with_reference_values() {
    let texts = ["Invoices are due monthly.", "My puppy chews shoes.", &"1, 2, 3; ".repeat(9)];
    // The second query is longer than a model is shown.
    let queries = ["when to pay bills", &"my dog, 1 ".repeat(100)];
    let mini = "sentence-transformers/all-MiniLM-L6-v2";
    for (name, expected) in [
        (mini, [[0.4624, -0.0305, 0.0300], [0.0312, 0.2829, 0.3604]]),
        (DEFAULT_MODEL, [[0.8244, 0.7117, 0.7999], [0.7427, 0.7501, 0.8342]]),
    ] {
        let Some(model) = model(name) else { continue };
        for (query, expected) in queries.into_iter().zip(expected) {
            let found = closeness(&model, query, &texts).unwrap();
            // Rounding to a byte for each dimension accounts for this much.
            let is_close = (0..3).all(|text| (found[text] - expected[text]).abs() < 0.002);
            assert!(is_close, "{name}: {found:?} is not {expected:?}");
        }
    }
}
