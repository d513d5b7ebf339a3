//! One note for several, and a note that exists for another.

use serde_json::json;

use crate::team::Machine;

#[test]
fn one_note_takes_over_from_several_with_their_tags_sources_and_scope() {
    let ana = Machine::alone();
    let add = |title, more: &[&str]| {
        ana.cairn(&[&["add", title, "--in", "shop"], more].concat()).receipt()
    };
    let one = add("Use MySQL", &["--tag", "db", "--source", "ADR 1", "--applies-to", "db/**"]);
    let other = add("Use SQLite", &["--tag", "db", "--tag", "tests", "--source", "ADR 2", "--pin"]);

    let both = format!("{}, {}", one.shortid(), other.shortid());
    let new = ana.cairn(&["supersede", &both, "Use Postgres"]).receipt();

    assert_eq!(ana.list("project"), ["shop"]);
    let fields = ana.show(&new.id)["fields"].take();
    let carried = ["tags", "sources", "applies_to", "pinned"].map(|key| &fields[key]);
    assert_eq!(json!(carried), json!([["db", "tests"], ["ADR 1", "ADR 2"], ["db/**"], true]));

    let last = ana.cairn(&["supersede", &new.id, "Use Postgres 18", "--source", "ADR 3"]).receipt();
    assert_eq!(ana.show(&last.id)["fields"]["sources"], json!(["ADR 3"]));
}

#[test]
fn a_comma_in_a_name_parts_nothing() {
    let ana = Machine::with_note("Plans, old.md", "Monday\n");

    ana.cairn(&["supersede", "Plans, old.md", "Tuesday"]).ok();

    assert_eq!(ana.list("title"), ["Tuesday"]);
}

#[test]
fn a_note_that_exists_supersedes_others_once_and_never_in_a_circle() {
    let ana = Machine::alone();
    let [one, other, best] = ["One", "Other", "Best"].map(|title| ana.add(title));
    let by = |old: &str, new: &str| ana.cairn(&["supersede", old, "--by", new]);

    by(&format!("{},{}", one.shortid(), other.id), best.shortid()).ok();

    assert_eq!(ana.list("title"), ["Best"]);
    assert!(by(&one.id, &best.id).receipt().duplicate);
    by(&best.id, &best.id).refused("invalid_request", "itself");
    by(&best.id, &one.id).error(1, "superseded");
    drop(ana.cairn(&["supersede", &one.id, "--by", &best.id, "--tag", "lost"]).is(2));
    ana.cairn(&["undo", &one.id]).ok();
    assert_eq!(ana.list("title").len(), 3);
}
