//! The model, its download and its vectors.

use std::collections::HashSet;
use std::fs;

use cairn_search::{DEFAULT_MODEL, Hit, Hub, Model, Vectors, fuse};

use crate::note;

/// The real model: always in CI, and elsewhere only if that takes no download.
fn model() -> Option<Model> {
    let hub = Hub::from_env();
    if std::env::var_os("CI").is_none() && hub.cached(DEFAULT_MODEL).is_none() {
        eprintln!("skipped: {DEFAULT_MODEL} is not cached; set CI=1 to download it");
        return None;
    }
    Some(
        Model::load(&hub.fetch(DEFAULT_MODEL, &|_, _| true).expect("the download"))
            .expect("the model"),
    )
}

#[test]
fn vectors_capture_meaning_and_survive_a_torn_file() {
    let Some(model) = model() else { return };
    let folder = tempfile::tempdir().unwrap();
    let texts = ["Invoices are due monthly.", "My puppy chews shoes."];
    let notes = [0, 1].map(|n| ([n as u8; 32], note("a", texts[n]).1.unwrap()));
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

#[test]
fn fusion_prefers_agreement_and_drops_what_is_merely_average() {
    let hits = |scores: &[(&str, f32)]| {
        scores.iter().map(|(name, score)| Hit { path: note(name, "").0, score: *score }).collect()
    };
    let by_words = hits(&[("words", 9.0), ("both", 7.0)]);
    let by_meaning = hits(&[
        ("barred", 0.85),
        ("neither", 0.70),
        ("words", 0.72),
        ("both", 0.84),
        ("meaning", 0.85),
    ]);
    let fused = fuse(by_words, by_meaning, |path| path.stem() != "barred");
    let names: Vec<_> = fused.iter().map(|hit| hit.path.stem()).collect();
    assert_eq!((names[0], names.len(), names.contains(&"neither")), ("both", 3, false));
}
