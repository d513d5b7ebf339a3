//! In which order notes come, and what is shown of them.

use cairn_search::{Query, Searcher};

use crate::{check, fact, filler, note, notes};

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
        .map(|number| note(&format!("n{number}"), &format!("word {}", "x ".repeat(number / 20))));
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
fn a_fact_beats_a_long_page_that_has_more_of_the_words_here_and_there() {
    let words = ["bump", "reqwest", "dependencies", "breaks", "latest"];
    let page: String = (0..15).map(|at| format!("{} {}", words[at % 5], filler(at, 200))).collect();
    let fact = fact("We hold reqwest at 0.12, and bump the other dependencies");
    let query = "Please bump the dependencies to the latest, reqwest too, and fix what breaks";
    check(&[&page, &fact, "other", "another"], &[(query, "n1 n0")]);
}

#[test]
fn chatter_counts_for_little_however_rare_it_is() {
    let texts = ["Thanks, maybe tomorrow", "The cache is cleared", "The cache is small"];
    let found = crate::found(&notes(&texts), "thanks! maybe clear the cache tomorrow?");
    assert!(found.starts_with("n1"), "{found}");
}

#[test]
fn a_path_finds_the_note_that_names_its_file_before_one_about_its_folders() {
    let texts = ["The web client is in src", "Keep eval_order.ts synchronous", "other"];
    check(&texts, &[("tidy /home/ana/web/client/src/eval_order.ts", "n1 n0")]);
}

#[test]
fn the_question_at_the_end_of_a_long_paste_is_still_asked() {
    let query = format!("Look at this: {} Why is the kiln cold?", filler(1, 900));
    check(&["The kiln", "other"], &[(&query, "n0")]);
}

#[test]
fn words_in_the_order_of_the_query_beat_the_same_words_apart() {
    check(&["worker fixes service", "service worker fixes"], &[("service worker", "n1 n0")]);
}

#[test]
fn of_notes_that_match_alike_the_newer_comes_first() {
    let dated = |year, title| format!("---\ntitle: {title}\ncreated: {year}-01-01\n---\n");
    let old = dated(2024, "The API port is 8080");
    let new = dated(2026, "The API port is 9090 from now on");
    let newest = dated(2027, "The API is public");
    check(&[&old, &new, &newest], &[("api port", "n1 n0 n2"), ("api port 8080", "n0 n1 n2")]);

    let many: Vec<_> = (1800..2000).map(|year| dated(year, "Deploy finished")).collect();
    let found = crate::found(&notes(&Vec::from_iter(many.iter().map(String::as_str))), "deploy");
    assert!(found.starts_with("n199 n198 "), "{found}");
}

#[test]
fn a_snippet_is_the_best_passage_with_its_matches_marked() {
    let filler = "Nothing to see here. ".repeat(30);
    let body = format!("A key. {filler}We rotated the keys, see INC-42 and 数据库. {filler}");
    let found =
        notes(&[&body]).search(&Query::parse("rotate key inc-42 数据库"), 1, |_| true).unwrap();
    let snippet = found.highlighter.snippet(&body, 200);
    assert!(snippet.text.starts_with("…We rotated the keys,") && snippet.text.ends_with('…'));
    let marked: Vec<_> = snippet.highlights.into_iter().map(|bytes| &snippet.text[bytes]).collect();
    assert_eq!(marked, ["rotated", "keys", "INC-42", "数据库"]);
}
