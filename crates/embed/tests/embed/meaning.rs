//! The model, its download and its vectors.

use std::collections::HashSet;
use std::fs;

use cairn_embed::{DEFAULT_MODEL, Hub, Model, Vectors};

use crate::cosines;

const MODERN_BERT: &str = "ibm-granite/granite-embedding-small-english-r2";
const BERT: &str = "sentence-transformers/all-MiniLM-L6-v2";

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
    let notes = [0, 1].map(|n| ([n as u8; 32], vec![texts[n].to_owned()]));
    let in_use = HashSet::from([[0; 32], [1; 32]]);
    let open = || Vectors::open(folder.path(), &model, 1, &in_use).unwrap();
    open().add(&model, &notes, || true).unwrap();

    let closeness = |query| {
        let vectors = open();
        let query = vectors.query(&model, query).unwrap();
        [0, 1].map(|n| vectors.closest(&[n; 32], &query).unwrap().closeness)
    };
    let ([bill, pet], [unrelated, dog]) = (closeness("when to pay bills"), closeness("dog"));
    assert!(bill > pet && dog > unrelated);

    for file in fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()) {
        let bytes = fs::read(&file).unwrap();
        fs::write(&file, &bytes[..bytes.len() - 9]).unwrap();
    }
    assert!(open().has(&[0; 32]) && !open().has(&[1; 32]));
    // Alone instead of in a batch, which must make no difference.
    open().add(&model, &notes[1..], || true).unwrap();
    assert!((closeness("dog")[1] - dog).abs() < 0.01);
}

#[test]
fn a_model_that_cannot_be_had_is_named_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let hub = Hub { endpoint: None, cache: folder.path().into() };
    let refusal = |name| hub.fetch(name, &|_, _| true).unwrap_err().to_string();
    assert_eq!(refusal("a/b"), "cannot download a/b: HF_HUB_OFFLINE is set");
    assert!(refusal("../b").contains("OWNER/NAME"));

    fs::write(folder.path().join("config.json"), r#"{"model_type": "mpnet"}"#).unwrap();
    assert!(Model::load(folder.path()).err().unwrap().to_string().contains("`mpnet`"));
}

/// The expected cosines are those of sentence-transformers 5.3. Vectors on disk stay valid only
/// while these hold.
#[test]
fn each_kind_of_encoder_agrees_with_reference_values() {
    let texts = ["Invoices are due monthly.", "My puppy chews shoes.", &"1, 2, 3; ".repeat(9)];
    // The second query is longer than a model is shown, and than ModernBERT's window.
    let queries = ["when to pay bills", &"my dog, 1 ".repeat(100)];
    for (name, expected) in [
        (BERT, [[0.4808, -0.0161, 0.0313], [0.0223, 0.2558, 0.4108]]),
        (DEFAULT_MODEL, [[0.7260, 0.5434, 0.5404], [0.5578, 0.7233, 0.7948]]),
        (MODERN_BERT, [[0.8409, 0.7717, 0.7598], [0.7083, 0.8047, 0.8465]]),
    ] {
        let Some(model) = model(name) else { continue };
        for (query, expected) in queries.into_iter().zip(expected) {
            let found = cosines(&model, query, &texts).unwrap();
            // Rounding to a byte for each dimension accounts for this much.
            let is_close = (0..3).all(|text| (found[text] - expected[text]).abs() < 0.006);
            assert!(is_close, "{name}: {found:?} is not {expected:?}");
        }
    }
}

#[test]
fn closeness_means_the_same_whatever_the_model_makes_of_cosines() {
    let passages = [
        "The office is closed in the last week of the year.",
        "Session cookies expire after eight hours.\nUsers then have to sign in again.",
    ];
    for model in [BERT, DEFAULT_MODEL, MODERN_BERT].into_iter().filter_map(model) {
        let folder = tempfile::tempdir().unwrap();
        let vectors = Vectors::open(folder.path(), &model, 1, &HashSet::new()).unwrap();
        vectors.add(&model, &[([0; 32], passages.map(String::from).into())], || true).unwrap();
        let closest =
            |query| vectors.closest(&[0; 32], &vectors.query(&model, query).unwrap()).unwrap();

        let (answer, noise) = (closest("how long does a login last?"), closest("tune my guitar"));

        assert_eq!((answer.passage, answer.passages), (1, 2));
        assert!(answer.closeness > 0.6 && noise.closeness < 0.3, "{answer:?} {noise:?}");
    }
}

#[test]
fn an_english_model_knows_what_it_does_not_understand() {
    let Some(model) = model(DEFAULT_MODEL) else { return };
    for text in ["why does reqwest hang in src/http_client.rs?", "kubectl oomkilled"] {
        assert!(model.understands(text), "{text}");
    }
    for text in [
        "Wann ist die Weihnachtsfeier?",
        "Der Drucker steht im Flur",
        "数据库在哪里",
        "Где сервер?",
    ] {
        assert!(!model.understands(text), "{text}");
    }
}
