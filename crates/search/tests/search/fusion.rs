//! Joining the ranking by words with the one by meaning.

use cairn_search::{Hit, fuse};

use crate::note;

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
