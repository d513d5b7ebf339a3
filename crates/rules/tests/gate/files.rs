//! What one file shows by itself.

use cairn_rules::{Filtering, Grant, Offer, Reason, Scope, Where};

use crate::fixture::{Notebook, credential, owner, path, within};

const PRIVATE: &str = "---\nprivate: true\n---\nMine\n";

fn doors(grant: &Grant) -> [Offer<'_>; 3] {
    [Offer::Write(grant), Offer::Proposal(grant), Offer::Acceptance(grant)]
}

fn doors_and_saves(grant: &Grant) -> impl Iterator<Item = Offer<'_>> {
    doors(grant).into_iter().chain([Offer::Save, Offer::ProposedSave])
}

#[test]
fn no_offer_publishes_a_credential_in_a_file_or_in_its_name() {
    let (notebook, secret) = (Notebook::with("", &[]), credential());
    for offer in doors_and_saves(&owner()).chain([Offer::Synced]) {
        let place = |path: &str, text: &str| match notebook.refusal(offer, &[(path, Some(text))]) {
            Some(Reason::Secret(_, place)) => place,
            other => panic!("{offer:?}: {other:?}"),
        };
        assert_eq!(place("a.md", &secret), Where::Content);
        assert_eq!(place(&format!("{secret}/a.md"), "A"), Where::Name);
    }
}

#[test]
fn a_credential_that_history_has_blocks_nothing_unless_it_was_encrypted() {
    let secret = credential();
    let more = format!("{secret}\nMore");
    let notebook = Notebook::with("", &[("a.md", &secret), ("vault/b.md", &more)]);
    assert_eq!(notebook.refusal(Offer::Save, &[("a.md", Some(&more))]), None);
    assert_eq!(notebook.refusal(Offer::Save, &[("a.md", None), ("c.md", Some(&secret))]), None);
    let moved_out = notebook.refusal(Offer::Save, &[("vault/b.md", None), ("b.md", Some(&more))]);
    assert!(matches!(moved_out, Some(Reason::Secret(..))));
}

#[test]
fn a_person_may_keep_a_credential_under_a_filter_that_encrypts() {
    let notebook = Notebook::with("", &[]);
    assert_eq!(notebook.refusal(Offer::Save, &[("vault/a.md", Some(&credential()))]), None);
}

#[test]
fn a_new_file_in_an_ignored_place_is_refused_and_a_tracked_one_is_not() {
    let notebook = Notebook::with("", &[("drafts/shared.md", "A")]);
    for offer in doors_and_saves(&owner()) {
        assert_eq!(notebook.refusal(offer, &[("drafts/new.md", Some("B"))]), Some(Reason::Ignored));
        assert_eq!(notebook.refusal(offer, &[("drafts/shared.md", Some("B"))]), None);
    }
}

#[test]
fn no_change_makes_a_private_note_but_one_that_is_shared_stays_so() {
    let notebook = Notebook::with("", &[("plain.md", "A"), ("marked.md", PRIVATE)]);
    let other = format!("{PRIVATE}More\n");
    for offer in doors_and_saves(&owner()) {
        assert_eq!(notebook.refusal(offer, &[("new.md", Some(&other))]), Some(Reason::Private));
        assert_eq!(notebook.refusal(offer, &[("plain.md", Some(&other))]), Some(Reason::Private));
        assert_eq!(notebook.refusal(offer, &[("marked.md", Some(&other))]), None);
        assert_eq!(
            notebook.refusal(offer, &[("marked.md", None), ("moved.md", Some(PRIVATE))]),
            None
        );
    }
}

#[test]
fn a_door_does_not_take_the_name_of_a_private_file() {
    let refusal =
        Notebook::with("", &[]).refusal(Offer::Write(&owner()), &[("diary.md", Some("A"))]);
    assert_eq!(refusal, Some(Reason::PrivateFileThere));
}

#[test]
fn a_door_writes_attachments_under_a_filter_but_no_notes() {
    let notebook = Notebook::with("", &[("vault/a.md", "A")]);
    for offer in doors(&owner()) {
        assert_eq!(notebook.refusal(offer, &[("vault/map.png", Some("PNG"))]), None);
        let claim = "---\nretracts: [vault/a.md]\n---\n";
        for file in [("vault/a.md", Some("B")), ("vault/a.md", None), ("b.md", Some(claim))] {
            let expected =
                Reason::FilteredNote { note: path("vault/a.md"), filter: "crypt".into() };
            assert_eq!(notebook.refusal(offer, &[file]), Some(expected), "{file:?}");
        }
    }
}

#[test]
fn a_door_does_not_move_an_attachment_out_from_under_its_filter() {
    let (notebook, grant) = (Notebook::with("", &[("vault/map.png", "PNG")]), owner());
    let moved_to = |path| {
        notebook.refusal(Offer::Write(&grant), &[("vault/map.png", None), (path, Some("PNG"))])
    };
    assert_eq!(moved_to("map.png"), Some(Reason::LeavesFilter("crypt".into())));
    assert_eq!(moved_to("vault/old/map.png"), None);
}

#[test]
fn a_file_that_did_not_go_through_its_filter_is_not_published() {
    let mut notebook = Notebook::with("", &[]);
    for (filtering, reason) in [
        (Filtering::Unavailable, Reason::BrokenFilter("crypt".into())),
        (Filtering::Skipped, Reason::SkippedFilter("crypt".into())),
    ] {
        notebook.filtering = filtering;
        for offer in doors_and_saves(&owner()).chain([Offer::Synced]) {
            let refusal = notebook.refusal(offer, &[("vault/map.png", Some("PNG"))]);
            assert_eq!(refusal.as_ref(), Some(&reason));
        }
    }
}

#[test]
fn a_grant_binds_every_door_and_names_bind_every_new_file() {
    let notebook = Notebook::with("", &[("work/Plan.md", "A"), ("hr/pay.md", "B")]);
    for offer in doors(&within("work")) {
        let refusal = |path, text| notebook.refusal(offer, &[(path, text)]).unwrap();
        assert_eq!(refusal("hr/pay.md", None), Reason::Forbidden(Scope::Delete, path("hr/pay.md")));
        assert_eq!(refusal("work/plan.md", Some("C")), Reason::Collision("work/Plan.md".into()));
        assert!(matches!(refusal("work/a?.md", Some("C")), Reason::NotPortable(_)));
        assert_eq!(refusal("work/.env", Some("C")), Reason::Dotfile);
    }
}

#[test]
fn only_its_author_publishes_what_no_save_could() {
    let notebook = Notebook::with("", &[]);
    let markers = "<<<<<<< a\nA\n=======\nB\n>>>>>>> b\n";
    for (file, reason) in [
        (("deploy.py", "pass"), Reason::Unlinked),
        ((".env", "A=1"), Reason::Dotfile),
        (("a.md~", "A"), Reason::Litter),
        (("logseq/bak/pages/a.md", "A"), Reason::Backup),
        (("a.md", markers), Reason::Markers),
        (("a.md", PRIVATE), Reason::Private),
    ] {
        assert_eq!(notebook.refusal(Offer::Save, &[(file.0, Some(file.1))]), Some(reason));
        assert_eq!(notebook.refusal(Offer::Synced, &[(file.0, Some(file.1))]), None);
    }
}
