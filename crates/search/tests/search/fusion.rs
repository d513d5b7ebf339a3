//! Joining the ranking by words with the one by meaning.

use cairn_search::{Hit, Near, Query, fuse};

use crate::{filler, near, notes};

fn fused(texts: &[&str], query: &str, by_meaning: Vec<Near>) -> Vec<Hit> {
    let by_words = notes(texts).search(&Query::parse(query), 10, |_| true).expect("a search").hits;
    fuse(by_words, by_meaning, |path| path.stem() != "barred")
}

fn names(hits: &[Hit]) -> Vec<&str> {
    hits.iter().map(|hit| hit.path.stem()).collect()
}

#[test]
fn fusion_prefers_agreement_and_drops_what_is_merely_average() {
    let closeness = [("barred", 1.0), ("neither", 0.0), ("n0", 0.1), ("n1", 0.9), ("meaning", 1.0)];
    let by_meaning = closeness.map(|(name, closeness)| near(name, closeness)).into();
    let hits = fused(&["apple apple", "apple pie"], "apple", by_meaning);
    assert_eq!(names(&hits), ["n1", "meaning", "n0"]);
}

#[test]
fn the_nearest_note_is_relevant_only_if_it_is_near() {
    for (closeness, is_relevant) in [(0.5, false), (1.3, true)] {
        let hits = fused(&[], "apple", vec![near("a", closeness), near("b", 0.0)]);
        assert_eq!((names(&hits), hits[0].is_relevant()), (vec!["a"], is_relevant));
    }
}

#[test]
fn the_model_can_overrule_words_in_a_sentence_but_not_a_keyword() {
    let texts = ["The river bank floods in spring", &filler(0, 9)];
    let is_relevant = |query, closeness| {
        fused(&texts, query, vec![near("n0", closeness), near("n1", -0.1)])[0].is_relevant()
    };
    assert!(is_relevant("is the bank open?", 0.8));
    assert!(!is_relevant("is the bank open?", 0.1));
    assert!(is_relevant("bank", 0.1));
}

#[test]
fn the_best_of_many_passages_counts_for_less_than_a_fact_as_close() {
    let page = Near { passage: 7, passages: 200, ..near("page", 1.1) };
    let hits = fused(&[], "apple", vec![page, near("fact", 1.0), near("other", 0.0)]);
    assert_eq!((names(&hits), hits[1].passage), (vec!["fact", "page"], Some(7)));
}

#[test]
fn words_decide_where_every_note_is_close() {
    let first = |others: f32| {
        let crowd = (0..100).map(|number| near(&format!("other{number}"), others));
        let by_meaning = crowd.chain([near("n0", others), near("meaning", others + 0.5)]);
        names(&fused(&["apple"], "apple", by_meaning.collect()))[0].to_owned()
    };
    assert_eq!([first(0.0), first(0.6)], ["meaning", "n0"]);
}

#[test]
fn a_note_that_is_not_embedded_yet_is_judged_by_its_words() {
    let hits = fused(&["apple pie", "apple"], "apple pie", vec![near("n1", 1.0), near("x", 0.0)]);
    assert_eq!((names(&hits)[0], hits[0].is_relevant()), ("n0", true));
}
