//! The file API's merge.

use cairn_merge::{Reconciled, reconcile};
use cairn_note::{ETag, markers};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

fn merge(base: &str, one: &str, other: &str) -> Reconciled {
    reconcile("page.md".into(), base, one, other)
}

fn tag(text: &str) -> ETag {
    ETag::of(text.as_bytes())
}

#[test]
fn different_words_of_one_line_merge() {
    let merged = merge("Ship on Monday\r\n", "Sail on Monday\r\n", "Ship on Friday\r\n");
    assert_eq!(merged, Reconciled { text: "Sail on Friday\r\n".into(), hunks: 0 });
}

#[test]
fn a_collision_over_8192_bytes_is_not_tried_by_word() {
    let hunks = |length: usize| {
        let middle = "x".repeat(length - "a  b\n".len());
        let line = |first, last| format!("{first} {middle} {last}\n");
        merge(&line("a", "b"), &line("A", "b"), &line("a", "B")).hunks
    };
    assert_eq!((hunks(8192), hunks(8193)), (0, 1));
}

#[test]
fn markers_end_in_lf_and_put_the_lower_hash_first() {
    let (base, mut sides) = ("a\r\nb", ["a\r\nc", "a\r\nd"]);
    sides.sort_by_key(|side| tag(side).hex());
    let [low, high] = sides;
    let expected = format!(
        "a\r\n<<<<<<< SB {}\n{}\n||||||| SB BASE {}\nb\n=======\n{}\n>>>>>>> SB {}\n",
        tag(low),
        &low[3..],
        tag(base),
        &high[3..],
        tag(high),
    );
    assert_eq!(merge(base, high, low), Reconciled { text: expected, hunks: 1 });
}

#[test]
fn two_appends_conflict() {
    assert_eq!(merge("a\n", "a\nb\n", "a\nc\n").hunks, 1);
}

#[test]
fn a_key_that_both_sides_added_in_different_places_is_a_conflict() {
    let base = "---\na: 1\nb: 2\n---\nOld\n";
    let one = "---\nstatus: open\na: 1\nb: 2\n---\nOld\n";
    let other = "---\na: 1\nb: 2\nstatus: done\n---\nNew\n";

    let merged = merge(base, one, other);

    assert_eq!(merged.hunks, 1);
    assert_eq!(markers::keep(&merged.text, tag(one)), Some(one.replace("Old", "New")));
    assert_eq!(markers::keep(&merged.text, tag(other)).as_deref(), Some(other));
}

#[test]
fn a_side_whose_start_is_unclear_is_not_guessed() {
    let (base, mut sides) = ("Old\n=======\nx\n", ["One\n", "Two\n"]);
    sides.sort_by_key(|side| tag(side).hex());
    let marked = merge(base, sides[0], sides[1]).text;
    assert_eq!(sides.map(|side| markers::keep(&marked, tag(side))), [Some(sides[0].into()), None]);
}

/// Few and repeated, so that edits meet and a diff is misled.
const PIECES: &[&str] = &["a ", "b ", "é ", "\n", "\n", "c\n", "d\r\n", "---\n", "k: v\n", "e"];

type Edits = Vec<(Index, usize, bool)>;

fn edits() -> impl Strategy<Value = Edits> {
    vec((any::<Index>(), 0..3_usize, any::<bool>()), 0..4)
}

/// Removes runs of pieces, and puts in words that nobody else has.
fn edited(base: &[&str], edits: &Edits, side: &str) -> String {
    let mut pieces: Vec<String> = base.iter().map(|piece| (*piece).into()).collect();
    for (number, (at, removed, adds)) in edits.iter().enumerate() {
        let at = at.index(pieces.len() + 1);
        let end = pieces.len().min(at + removed);
        pieces.splice(at..end, adds.then(|| format!(" {side}{number} ")));
    }
    pieces.concat()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn swapping_the_sides_gives_the_same_bytes(
        base in vec(select(PIECES), 0..30), one in edits(), other in edits(),
    ) {
        let (one, other) = (edited(&base, &one, "one"), edited(&base, &other, "other"));
        prop_assert_eq!(merge(&base.concat(), &one, &other), merge(&base.concat(), &other, &one));
    }

    #[test]
    fn a_merge_keeps_every_word_that_either_side_added(
        base in vec(select(PIECES), 0..30), one in edits(), other in edits(),
    ) {
        let (one, other) = (edited(&base, &one, "one"), edited(&base, &other, "other"));
        let merged = merge(&base.concat(), &one, &other);
        let words = one.split_whitespace().chain(other.split_whitespace());
        for word in words.filter(|word| word.starts_with('o')) {
            let count = merged.text.split_whitespace().filter(|other| *other == word).count();
            prop_assert_eq!(count, 1, "{} in {:?}", word, merged.text);
        }
        prop_assert_eq!(merged.hunks > 0, markers::sides(&merged.text).is_some());
    }

    #[test]
    fn against_no_change_or_the_same_one_a_side_is_kept_whole(
        base in vec(select(PIECES), 0..30), one in edits(),
    ) {
        let (one, base) = (edited(&base, &one, "one"), base.concat());
        prop_assert_eq!(&merge(&base, &one, &base).text, &one);
        prop_assert_eq!(&merge(&base, &one, &one).text, &one);
    }
}
