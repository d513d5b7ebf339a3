//! In which order notes come, and what is shown of them.

use cairn_search::{Query, Searcher};

use crate::{check, note, notes};

#[test]
fn a_title_beats_a_tag_and_a_heading_which_beat_the_text() {
    let texts = [
        "on backups",
        "## Backups",
        "---\ntags: backups\n---\nsome text",
        "---\ntitle: Backups\n---\n",
        "other",
    ];
    let found = crate::found(&notes(&texts), "backup");
    assert!(found.starts_with("n3") && found.ends_with("n0"), "{found}");
}

#[test]
fn words_in_one_passage_beat_the_same_words_scattered() {
    let filler = "lorem ipsum ".repeat(100);
    let scattered = format!("rotate {filler} signing {filler} key");
    let together = format!("{filler} rotate signing key {filler}");
    check(&[&scattered, &together], &[("key rotate signing", "n1 n0")]);
}

#[test]
fn the_word_itself_beats_a_relative() {
    check(&["the configuration", "the config"], &[("config", "n1 n0"), ("configuration", "n0 n1")]);
}

#[test]
fn the_limit_counts_only_admitted_notes() {
    let many = (0..2000)
        .map(|number| note(&format!("n{number}"), &format!("word {}", "x ".repeat(number / 50))));
    let notes = Searcher::default().with(many).unwrap();
    let found =
        notes.search(&Query::parse("word"), 2, |path| path.stem().ends_with("999")).unwrap();
    assert_eq!(found.hits.iter().map(|hit| hit.path.stem()).collect::<Vec<_>>(), ["n999", "n1999"]);
}

#[test]
fn a_note_that_is_left_out_changes_no_score_and_no_correction() {
    let open = ["the merger plan", "a horse", "plan b"];
    let all = notes(&[&open[..], &["merger merger house, and a long secret plan"]].concat());
    let hits =
        |notes: &Searcher, query| notes.search(&Query::parse(query), 9, |_| true).unwrap().hits;
    for query in ["merger plan", "house", "secr* plan", "\"secret plan\" horse"] {
        let narrowed = hits(&all.within(|path| path.stem() != "n3"), query);
        assert_eq!(narrowed, hits(&notes(&open), query));
        assert_ne!(narrowed, hits(&all, query));
    }
}

#[test]
fn similar_notes_share_much_of_the_wording() {
    let notes =
        notes(&["The staging database listens on port 5432", "The staging party is on Friday"]);
    let similar = notes.similar("Staging database now listens on port 6543", 3, |_| true).unwrap();
    assert_eq!(similar.iter().map(|hit| hit.path.stem()).collect::<Vec<_>>(), ["n0"]);
}

#[test]
fn a_snippet_is_the_best_passage_with_its_matches_marked() {
    let filler = "Nothing to see here. ".repeat(30);
    let body = format!("A key. {filler}We rotated\r\nthe keys, see INC-42 and 数据库. {filler}");
    let found =
        notes(&[&body]).search(&Query::parse("rotate key inc-42 数据库"), 1, |_| true).unwrap();
    let snippet = found.highlighter.snippet(&body);
    assert!(snippet.text.starts_with("…We rotated the keys,") && snippet.text.ends_with('…'));
    let marked: Vec<_> = snippet.highlights.into_iter().map(|bytes| &snippet.text[bytes]).collect();
    assert_eq!(marked, ["rotated", "keys", "INC-42", "数据库"]);
}
