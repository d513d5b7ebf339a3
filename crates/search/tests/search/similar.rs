//! The notes that a new one might replace or repeat.

use cairn_search::{Near, similar};

use crate::{fact, near, notes};

/// The names of the facts that are named beside `new`.
fn named(facts: &[&str], new: &str, by_meaning: Vec<Near>) -> String {
    let texts: Vec<_> = facts.iter().map(|title| fact(title)).collect();
    let notes = notes(&texts.iter().map(String::as_str).collect::<Vec<_>>());
    let by_words = notes.alike(new, |_| true).expect("a search");
    let found = similar(new, by_words, by_meaning, |path| {
        path.stem()[1..].parse().map_or("", |number: usize| facts[number])
    });
    found.iter().map(|path| path.stem()).collect::<Vec<_>>().join(" ")
}

#[test]
fn only_a_fact_that_shares_much_of_the_wording_is_named() {
    let facts = [
        "The staging database listens on port 5432",
        "The staging party is on Friday",
        "Timeout is 30",
    ];
    for (new, expected) in [
        ("Staging database now listens on port 6543", "n0"),
        ("Friday party", "n1"),
        ("Timeout is 60", "n2"),
        ("Staging is rebuilt from a snapshot each night", ""),
        ("Database backups", ""),
        ("", ""),
    ] {
        assert_eq!(named(&facts, new, Vec::new()), expected, "for {new:?}");
    }
}

#[test]
fn a_negation_comes_first_and_then_the_nearest() {
    let facts = [
        "Staging deploys need a ticket",
        "Staging deploys do not need the VPN on Fridays",
        "Staging deploys need the VPN",
    ];
    assert_eq!(named(&facts, "Staging deploys don't need the VPN", Vec::new()), "n2 n1 n0");
    assert_eq!(named(&facts, "Staging deploys no longer need a ticket", Vec::new())[..2], *"n0");
    let by_meaning = vec![near("n0", 0.2), near("n1", 1.4), near("n2", 0.3)];
    assert_eq!(named(&facts, "Staging deploys don't need the VPN", by_meaning), "n2 n1");
}

#[test]
fn by_meaning_a_fact_must_stand_out_from_those_on_the_same_subject() {
    let among = |others: f32, closeness: f32| {
        let crowd = (0..20).map(|number| near(&format!("other{number}"), others));
        named(&[], "New", crowd.chain([near("old", closeness)]).collect())
    };
    assert_eq!([among(0.2, 0.8), among(0.75, 0.8), among(0.2, 0.5)], ["old", "", ""]);
    assert!(among(1.2, 1.3).starts_with("old other"), "many copies hide none of them");
}

#[test]
fn words_that_thousands_of_facts_have_still_tell_a_repeat_from_a_stranger() {
    let crowd =
        Vec::from_iter((0..2100).map(|n| format!("Service s{n} listens on the staging port")));
    let own = [
        "Service billing listens on the staging port behind envoy sidecar proxies",
        "Quarterly envoy budget review",
    ];
    let facts = Vec::from_iter(own.into_iter().chain(crowd.iter().map(String::as_str)));

    let new = "Service billing listens on the staging port behind envoy sidecar gateways";
    assert_eq!(named(&facts, new, Vec::new()), "n0");
    assert_eq!(named(&facts, "Service s7 listens on the staging port", Vec::new())[..2], *"n9");
}
