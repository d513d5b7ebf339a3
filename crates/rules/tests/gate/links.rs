//! Which links publish a file.

use cairn_rules::{Offer, Reason};

use crate::fixture::{File, Notebook, owner, path, within};

const PAY: File = ("hr/pay.csv", Some("ana,100"));
const LINKS: [&str; 7] = [
    "[[pay.csv]]",
    "![[hr/pay.csv|200]]",
    "[pay](../hr/pay.csv)",
    "[pay](/HR/Pay.csv)",
    "[pay](pay.csv)",
    "<a href='../hr/pay.csv'>pay</a>",
    "---\nfile: '[[pay.csv]]'\n---\n",
];

fn with_link_by(author: &cairn_rules::Grant, link: &str) -> Notebook {
    let mut notebook = Notebook::with("", &[]);
    notebook.commit(author, &[("work/a.md", Some(link))]);
    notebook
}

#[test]
fn a_link_publishes_a_file_only_if_its_author_could_have_written_it() {
    for link in LINKS {
        assert_eq!(with_link_by(&owner(), link).passed(&[PAY]), [PAY.0], "{link}");
        let refusal = with_link_by(&within("work"), link).refusal(Offer::Save, &[PAY]);
        assert_eq!(refusal, Some(Reason::ForeignLink(path("work/a.md"))), "{link}");
    }
    let own = ("work/pay.csv", Some("bot,0"));
    assert_eq!(with_link_by(&within("work"), LINKS[0]).passed(&[own]), [own.0]);
}

#[test]
fn a_link_that_is_saved_with_its_file_publishes_that_and_no_other() {
    for link in LINKS {
        let saves = [("hr/bonus.csv", Some("ana,5")), PAY, ("work/a.md", Some(link))];
        assert_eq!(Notebook::with("", &[]).passed(&saves), [PAY.0, "work/a.md"], "{link}");
    }
}

#[test]
fn a_file_that_stays_out_takes_no_name_from_a_note() {
    let saves = [("Work/build.log", Some("Done")), ("work/a.md", Some("A"))];
    assert_eq!(Notebook::with("", &[]).passed(&saves), ["work/a.md"]);
}

#[test]
fn a_person_who_edits_or_moves_a_note_does_not_make_its_links_theirs() {
    for link in LINKS {
        let (mut notebook, edited) = (with_link_by(&within("work"), link), format!("{link}\nMore"));
        let (edit, rename) =
            ([("work/a.md", Some(&*edited))], [("work/a.md", None), ("done/a.md", Some(link))]);
        assert_eq!(notebook.passed(&[edit[0], PAY]), ["work/a.md"], "{link}");
        assert_eq!(
            notebook.passed(&[rename[0], rename[1], PAY]),
            ["work/a.md", "done/a.md"],
            "{link}"
        );

        notebook.commit(&owner(), &edit);
        notebook.commit(&owner(), &rename);
        assert!(notebook.passed(&[PAY]).is_empty(), "{link}");
    }
}

#[test]
fn a_persons_link_stays_theirs_when_a_token_moves_the_note() {
    let mut notebook = with_link_by(&owner(), "[pay](../hr/pay.csv)");
    notebook.commit(
        &within("work"),
        &[("work/a.md", None), ("work/old/a.md", Some("[pay](../../hr/pay.csv)"))],
    );
    assert_eq!(notebook.passed(&[PAY]), [PAY.0]);
}

#[test]
fn a_teammates_link_keeps_a_shared_file_up_to_date_but_takes_no_new_one() {
    let notebook = Notebook::with("", &[("a.md", "[[pay.csv]] [[map.png]]"), ("map.png", "Old")]);
    assert_eq!(notebook.passed(&[PAY, ("map.png", Some("New"))]), ["map.png"]);
}

#[test]
fn a_tokens_link_does_not_publish_the_edits_of_a_tracked_file_outside_its_grant() {
    let mut notebook = Notebook::with("", &[(PAY.0, "Old")]);
    notebook.commit(&within("work"), &[("work/a.md", Some(LINKS[0]))]);
    assert!(notebook.passed(&[PAY]).is_empty());
}

#[test]
fn a_link_in_a_note_that_is_left_out_publishes_nothing() {
    let notebook = Notebook::with("[review]\npaths = [\"rules\"]", &[]);
    assert!(notebook.passed(&[("rules/a.md", Some(LINKS[0])), PAY]).is_empty());
    assert_eq!(notebook.passed(&[("a.md", Some(LINKS[0])), PAY]), ["a.md", PAY.0]);
}

#[test]
fn one_link_publishes_one_file_of_that_name() {
    let files = [("work/a.md", Some(LINKS[0])), ("work/pay.csv", Some("Meant")), PAY];
    assert_eq!(Notebook::with("", &[]).passed(&files), ["work/a.md", "work/pay.csv"]);
}

#[test]
fn a_picture_goes_along_with_the_last_link_to_it() {
    let notebook =
        Notebook::with("", &[("a.md", "![](map.png)"), ("map.png", "PNG"), ("build.sh", "make")]);
    let files = [("a.md", Some("No map")), ("map.png", None), ("build.sh", None)];
    assert_eq!(notebook.passed(&files), ["a.md", "map.png"]);
}

#[test]
fn a_shared_file_keeps_being_shared_under_a_new_name() {
    let notebook = Notebook::with("", &[("a.md", "![[map.png]]"), ("p/map.png", "PNG")]);
    let gone = ("p/map.png", None);
    for name in ["q/map.png", "plan.png"] {
        assert_eq!(notebook.passed(&[gone, (name, Some("PNG"))]), [gone.0, name]);
        assert_eq!(notebook.passed(&[gone, (name, Some("Another"))]), [gone.0]);
    }
}

#[test]
fn neither_half_of_a_move_is_published_if_the_file_has_no_link_or_leaves_its_filter() {
    let files = [("a.md", "![[map.png]]"), ("vault/map.png", "PNG"), ("build.sh", "make")];
    let notebook = Notebook::with("", &files);
    assert!(notebook.passed(&[("build.sh", None), ("make.sh", Some("make"))]).is_empty());
    assert!(notebook.passed(&[("vault/map.png", None), ("map.png", Some("PNG"))]).is_empty());
}

#[test]
fn a_canvas_publishes_what_it_shows_only_if_it_is_published_itself() {
    let board = ("board.canvas", Some(r#"{"nodes": [{"file": "hr/pay.csv"}]}"#));
    let mut notebook = Notebook::with("", &[]);
    assert_eq!(notebook.passed(&[board, PAY]), [board.0, PAY.0]);

    notebook.publishes_canvases = false;
    assert!(notebook.passed(&[board, PAY]).is_empty());
}
