//! No direct write changes the content or the state of a note under review.

use cairn_rules::{CONFIG_PATH, Offer, Reason};

use crate::fixture::{File, Notebook, owner, path, within};

const DECISIONS: &str = "[review]\nkinds = [\"decision\"]\n";
const ID: &str = "2026-01-01-use-mysql-0123abcd";
const DECISION: &str = "decisions/2026-01-01-use-mysql-0123abcd.md";
const TEXT: &str = "---\nkind: decision\ntitle: Use MySQL\n---\n";

fn header(fields: &str) -> String {
    format!("---\n{fields}\n---\n")
}

/// Every direct way in needs review for the decision's sake, and a proposal passes.
#[track_caller]
fn assert_needs_review(notebook: &Notebook, files: &[File]) {
    let (grant, expected) = (owner(), Some(Reason::NeedsReview(DECISION.into())));
    assert_eq!(notebook.refusal(Offer::Write(&grant), files), expected, "{files:?}");
    assert_eq!(notebook.refusal(Offer::Save, files), expected, "{files:?}");
    assert_eq!(notebook.refusal(Offer::Proposal(&grant), files), None, "{files:?}");
}

#[test]
fn a_claim_needs_review_in_any_spelling_and_field() {
    let notebook = Notebook::with(DECISIONS, &[(DECISION, TEXT)]);
    let (from_top, in_capitals) = (format!("/{DECISION}"), ID.to_uppercase());
    let (relative, wikilink) = (format!("../{DECISION}"), format!("\"[[{ID}|it]]\""));
    for name in
        [ID, DECISION, &from_top, &in_capitals, &relative, &wikilink, &format!("decisions/{ID}")]
    {
        for key in ["supersedes", "Supersedes", "retracts"] {
            assert_needs_review(
                &notebook,
                &[("work/p.md", Some(&header(&format!("{key}: {name}"))))],
            );
        }
    }
}

#[test]
fn a_claim_on_a_note_that_may_still_be_in_a_proposal_needs_review() {
    let (notebook, grant) = (Notebook::with(DECISIONS, &[]), owner());
    let contest = "kind: task\nconflict: edit\nconflict_sides: [a.md]\nconflict_path";
    for key in ["supersedes", "retracts", contest] {
        let text = header(&format!("{key}: {DECISION}"));
        let (files, expected) =
            ([("a.md", Some(&*text))], Some(Reason::UnknownClaim(DECISION.into())));
        assert_eq!(notebook.refusal(Offer::Write(&grant), &files), expected, "{key}");
        assert_eq!(notebook.refusal(Offer::Save, &files), expected, "{key}");
        assert_eq!(notebook.refusal(Offer::Proposal(&grant), &files), None, "{key}");
        assert_eq!(Notebook::with("", &[]).refusal(Offer::Save, &files), None, "{key}");
    }
}

#[test]
fn a_claim_that_was_there_or_whose_note_comes_with_it_needs_no_review() {
    let claim = header("supersedes: gone");
    let (notebook, edited) =
        (Notebook::with(DECISIONS, &[("a.md", &claim)]), claim.clone() + "More");
    let successor = header("supersedes: c");
    for files in [
        &[("a.md", Some(&*edited))][..],
        &[("a.md", None), ("b.md", Some(&claim))],
        &[("b.md", Some(&successor)), ("c.md", Some("C"))],
    ] {
        assert_eq!(notebook.refusal(Offer::Save, files), None, "{files:?}");
    }
}

#[test]
fn a_made_up_conflict_about_a_decision_needs_review() {
    let task = header(&format!(
        "kind: task\nconflict: edit\nconflict_path: {DECISION}\nconflict_sides: [a.md]"
    ));
    assert_needs_review(&Notebook::with(DECISIONS, &[(DECISION, TEXT)]), &[("t.md", Some(&task))]);
}

#[test]
fn reviving_a_decision_needs_review_however_it_is_done() {
    let successor = header(&format!("supersedes: {ID}"));
    let notebook = Notebook::with(DECISIONS, &[(DECISION, TEXT), ("new.md", &successor)]);
    assert_needs_review(&notebook, &[("new.md", None)]);
    assert_needs_review(&notebook, &[("new.md", Some("No claim"))]);
    // The claim would come to mean this page.
    assert_needs_review(&notebook, &[(&format!("{ID}.md"), Some("About it"))]);
    // A sibling makes no claims.
    assert_needs_review(
        &notebook,
        &[("new.md", None), ("new-conflict-0123abcd.md", Some(&successor))],
    );
}

#[test]
fn closing_a_cycle_far_from_a_decision_needs_review() {
    let decision = header("kind: decision\nsupersedes: b");
    let [b, c, d] = ["a", ID, "c"].map(|earlier| header(&format!("supersedes: {earlier}")));
    let files = [("a.md", "A"), ("b.md", &*b), (DECISION, &decision), ("c.md", &c), ("d.md", &d)];
    assert_needs_review(
        &Notebook::with(DECISIONS, &files),
        &[("a.md", Some(&header("supersedes: d")))],
    );
}

#[test]
fn forking_the_chain_that_a_decision_ends_needs_review() {
    let decision = header("kind: decision\nsupersedes: a");
    let notebook = Notebook::with(DECISIONS, &[("a.md", "A"), (DECISION, &decision)]);
    assert_needs_review(&notebook, &[("b.md", Some(&header("supersedes: a")))]);
}

#[test]
fn what_leaves_a_decision_as_it_stands_needs_none() {
    let successor = header(&format!("supersedes: {ID}"));
    let notebook = Notebook::with(DECISIONS, &[(DECISION, TEXT), ("new.md", &successor)]);
    let link = format!("See [[{ID}]]");
    let files = [("new.md", None), ("moved.md", Some(&*successor)), ("other.md", Some(&link))];
    assert_eq!(notebook.refusal(Offer::Write(&owner()), &files), None);
    assert_eq!(notebook.refusal(Offer::Save, &files), None);
}

#[test]
fn one_save_that_needs_review_holds_no_other_back() {
    let claim = header(&format!("supersedes: {ID}"));
    let files =
        [("a.md", Some("A")), ("b.md", Some(&*claim)), (DECISION, None), ("c.md", Some("C"))];
    assert_eq!(Notebook::with(DECISIONS, &[(DECISION, TEXT)]).passed(&files), ["a.md", "c.md"]);
}

#[test]
fn a_grant_covers_the_effect_on_other_notes_too() {
    let successor = header(&format!("supersedes: {ID}"));
    let notebook = Notebook::with("", &[(DECISION, TEXT), ("work/new.md", &successor)]);
    let refusal = notebook.refusal(Offer::Write(&within("work")), &[("work/new.md", None)]);
    assert_eq!(refusal, Some(Reason::ForbiddenEffect(path(DECISION))));
}

#[test]
fn a_save_of_looser_rules_needs_review_and_a_broken_one_is_refused() {
    let config = format!("format = 1\n{DECISIONS}");
    let notebook = Notebook::with(DECISIONS, &[(CONFIG_PATH, &config)]);
    let refusal = |offer, text| notebook.refusal(offer, &[(CONFIG_PATH, text)]);
    let (stricter, grant) = (format!("{config}all = true"), owner());

    assert_eq!(refusal(Offer::Save, Some("format = 1")), Some(Reason::LoosensRules));
    assert_eq!(refusal(Offer::ProposedSave, Some("format = 1")), None);
    assert_eq!(refusal(Offer::Save, Some(&stricter)), None);
    for offer in [Offer::Save, Offer::Acceptance(&grant)] {
        assert!(matches!(refusal(offer, None), Some(Reason::BadConfig(_))));
        assert!(matches!(refusal(offer, Some("format = ")), Some(Reason::BadConfig(_))));
    }
}
