//! Which hits are about the query.

use cairn_search::{Query, Searcher};

use crate::{fact, filler, notes};

const FACTS: [&str; 3] = [
    "Deploys to staging need the VPN",
    "The invoice export times out above 5000 rows",
    "Try the linter again before you push a change",
];

/// The three facts, among `others` notes on other things.
fn notebook(others: usize) -> Searcher {
    let texts = FACTS.map(fact).into_iter().chain((0..others).map(|seed| filler(seed, 12)));
    notes(&Vec::from_iter(texts).iter().map(String::as_str).collect::<Vec<_>>())
}

fn relevant(notes: &Searcher, query: &str) -> String {
    let hits = notes.search(&Query::parse(query), 10, |_| true).expect("a search").hits;
    let relevant = hits.iter().filter(|hit| hit.is_relevant());
    relevant.map(|hit| hit.path.stem()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_same_hits_are_relevant_among_three_notes_and_among_thousands() {
    for others in [0, 30, 5000] {
        let notes = notebook(others);
        for (query, expected) in [
            ("vpn", "n0"),
            ("how do I deploy?", "n0"),
            ("Hi! Could you deploy my branch to staging, please?", "n0"),
            ("A customer says that the invoice export hangs. Find out why.", "n1"),
            ("\"before you push\"", "n2"),
            ("What did we decide about the VPN?", "n0"),
            ("try", "n2"),
            ("try again", ""),
            ("thanks, change that", ""),
            ("Export the Blender scene as glTF with its textures and rigs", ""),
            ("who is in charge of the office plants?", ""),
        ] {
            assert_eq!(relevant(&notes, query), expected, "for {query:?} among {others}");
        }
    }
}

#[test]
fn one_name_from_code_is_enough_in_a_long_prompt() {
    let notes = notes(&[&fact("ECONNRESET in CI comes from the proxy"), &filler(0, 20)]);
    let prompt =
        "Hi! The build of src/client.ts keeps dying with ECONNRESET, and I have no idea why";
    assert_eq!(relevant(&notes, prompt), "n0");
}

#[test]
fn a_keyword_is_relevant_however_many_notes_have_it() {
    let texts: Vec<_> = (0..200).map(|seed| format!("deploy {}", filler(seed, 12))).collect();
    let notes = notes(&texts.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(relevant(&notes, "deploy").split(' ').count(), 10);
    assert_eq!(relevant(&notes, "ok, deploy that"), "");
}

#[test]
fn words_that_are_far_apart_in_a_page_do_not_add_up() {
    let query = "why does the kiln crack the glaze of my bowls?";
    let apart =
        ["kiln", "crack", "glaze"].map(|word| format!("{word} {}", filler(0, 300))).concat();
    let together = format!("The kiln can crack a glaze. {}", filler(0, 900));
    assert_eq!(relevant(&notes(&[&apart, &together]), query), "n1");
}

#[test]
fn small_talk_names_no_subject() {
    for text in ["continue", "Keep going!", "ok, try again", "thanks", ""] {
        assert!(Query::is_small_talk(text), "{text}");
    }
    for text in ["deploy", "run the tests", "keep going with the migration", "数据库"] {
        assert!(!Query::is_small_talk(text), "{text}");
    }
}
