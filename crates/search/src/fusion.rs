//! One ranking out of two: by words, and by meaning.

use std::collections::HashMap;

use cairn_note::NotePath;

use crate::Hit;

/// How many hits by words to give to [`fuse`], which adds as many by meaning.
pub const FUSION_DEPTH: usize = 100;

/// What the closest note gains, where the best match by words has 1.
const MEANING_WEIGHT: f32 = 1.25;

/// Adds the two scores of each note, best first. Adding ranks instead would lose how far ahead a
/// note is, and an exact match on a rare word is often far ahead.
///
/// `by_meaning` holds every embedded note. Models spread their cosines over very different ranges,
/// so each counts by how far it stands above the mean. A note found by meaning alone must pass
/// `admits`, which is asked about the closest first.
pub fn fuse(
    by_words: Vec<Hit>,
    mut by_meaning: Vec<Hit>,
    mut admits: impl FnMut(&NotePath) -> bool,
) -> Vec<Hit> {
    let best = by_words.first().map_or(1.0, |hit| hit.score);
    // Until a note is embedded, its words vouch for its meaning: being new must not count against it.
    let both = |hit: Hit| (hit.path, (hit.score / best, hit.score / best));
    let mut scores: HashMap<NotePath, (f32, f32)> = by_words.into_iter().map(both).collect();

    by_meaning.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mean = by_meaning.iter().map(|hit| hit.score).sum::<f32>() / by_meaning.len() as f32;
    let lead = by_meaning.first().map_or(0.0, |hit| hit.score - mean);
    let mut room = FUSION_DEPTH;
    for Hit { path, score } in by_meaning {
        let closeness = if lead > 0.0 { ((score - mean) / lead).max(0.0) } else { 1.0 };
        if let Some((_, meaning)) = scores.get_mut(&path) {
            *meaning = closeness;
        } else if closeness > 0.0 && room > 0 && admits(&path) {
            scores.insert(path, (0.0, closeness));
            room -= 1;
        }
    }

    let hit = |(path, (words, meaning))| Hit { path, score: words + MEANING_WEIGHT * meaning };
    let mut hits: Vec<Hit> = scores.into_iter().map(hit).collect();
    hits.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.path.cmp(&b.path)));
    hits
}
