//! Which of many notes are alike.

use cairn_search::alike_pairs;

fn pairs(titles: &[&str]) -> Vec<[usize; 2]> {
    alike_pairs(&Vec::from_iter(titles.iter().map(|title| (*title, "")))).into_iter().collect()
}

#[test]
fn repeats_and_contradictions_are_paired_and_notes_on_one_subject_are_not() {
    let titles = [
        "The connection pool holds 10 connections",
        "Deploys need the VPN",
        "The pool is drained at shutdown",
        "Deploys run on Friday afternoons",
        "The connection pool holds 20 connections",
        "Deploys do not need the VPN",
        "Prices are stored as whole cents",
        "We store prices in whole cents",
    ];

    assert_eq!(pairs(&titles), [[0, 4], [1, 5], [6, 7]]);
}

#[test]
fn one_word_in_common_is_not_enough() {
    assert_eq!(pairs(&["Backups", "Backups run nightly", "Invoices", "Invoice"]), [[2, 3]]);
}

#[test]
fn among_thousands_from_one_template_only_a_true_pair_stands_out() {
    let mut titles =
        Vec::from_iter((0..2000).map(|n| format!("Service s{n} listens on port {}", 10_000 + n)));
    titles.push("Service s77 listens on port 443".into());

    assert_eq!(pairs(&Vec::from_iter(titles.iter().map(String::as_str))), [[77, 2000]]);
}
