//! Files that leave the folder: deleted, moved, or gone without anybody meaning it.

use std::fs;

use crate::team::{Machine, Team, column, eventually, warning};

fn with_pages(count: usize) -> Team {
    let team = Team::new();
    for n in 0..count {
        team.a.save(&format!("pages/{n}.md"), format!("Page {n}\n"));
    }
    team.a.sync();
    team
}

#[test]
fn twenty_deletions_need_no_confirmation() {
    let team = with_pages(20);
    fs::remove_dir_all(team.a.dir.join("pages")).unwrap();

    assert_eq!(warning(&team.a.sync(), "mass_deletion"), None);

    assert!(!team.remote.has("pages"));
}

#[test]
fn a_mass_deletion_waits_for_confirmation_while_all_else_goes_on() {
    let team = with_pages(21);
    fs::remove_dir_all(team.a.dir.join("pages")).unwrap();
    let added = team.a.add("From an agent");

    let report = team.a.save("plan.md", "Plan\n").sync();

    assert!(warning(&report, "mass_deletion").unwrap().contains("--confirm-deletions"));
    assert!(["pages/0.md", "plan.md", &added.path].iter().all(|path| team.remote.has(path)));
    assert!(!team.a.has("pages/0.md"));

    team.a.cairn(&["sync", "--confirm-deletions"]).ok();
    assert!(!team.remote.has("pages"));
}

#[test]
fn moving_many_notes_is_no_mass_deletion() {
    let team = with_pages(25);

    let report = team.a.rename("pages", "archive").sync();

    assert_eq!(warning(&report, "mass_deletion"), None);
    assert!(team.remote.has("archive/0.md") && !team.remote.has("pages/0.md"));
}

#[test]
fn many_attachments_that_vanish_or_are_emptied_at_once_wait_too() {
    let (ana, pictures) = (Machine::alone(), Vec::from_iter((0..22).map(|n| format!("{n}.png"))));
    pictures.iter().for_each(|path| _ = ana.save(path, format!("\0{path}")));
    ana.save("album.md", String::from_iter(pictures.iter().map(|name| format!("![]({name})\n"))))
        .sync();
    let tip = ana.tip();

    pictures[..10].iter().for_each(|path| _ = ana.save(path, ""));
    pictures[10..].iter().for_each(|path| _ = ana.remove(path));

    ana.save("of the same size.png", "\0xx.png");

    assert!(warning(&ana.sync(), "mass_deletion").is_some() && ana.tip() == tip);
}

#[test]
fn a_note_stays_while_what_it_has_become_is_left_out() {
    let ana = Machine::alone();
    let text = |name: &str| format!("# {name}\n\nAll about {name}, and more of {name}\n");
    let names = ["cloud", "deleted", "private", "text"];
    names.iter().for_each(|name| _ = ana.save(&format!("{name}.md"), text(name)));
    ana.sync();

    ana.remove("cloud.md").save(".cloud.md.icloud", "\0bplist").remove("deleted.md");
    ana.remove("private.md")
        .save("mine.md", format!("---\nprivate: true\n---\n{}", text("private")));
    let left_out =
        column(&ana.rename("text.md", "other.txt").sync()["left_out"], "reason").join("\n");

    let shared = || names.map(|name| ana.has_committed(&format!("{name}.md")));
    assert_eq!(shared(), [true, false, true, true]);
    assert!(
        ["become mine.md", "become other.txt", "sync client"]
            .iter()
            .all(|path| left_out.contains(path))
    );
    assert_eq!(ana.show("private.md")["body"], text("private"));
    ana.cairn(&["sync", "--confirm-deletions"]).ok();
    assert_eq!(shared(), [true, false, false, false]);
}

#[test]
fn a_renamed_folder_is_one_move_with_all_its_files_and_an_edit_follows_it() {
    let team = Team::new();
    let write = |top: &str| {
        (0..25).for_each(|n| {
            _ = team.a.save(&format!("{top}/{n}.md"), format!("[[{top}/{n}]]\n\n- one\n"))
        })
    };
    let others = ["run.sh", ".keep", ".assets/logo.svg"];
    write("Work");
    others.iter().for_each(|name| _ = team.a.commit(&format!("Work/{name}"), name));
    team.settle();
    team.remote.offline(|| team.b.cairn(&["append", "Work/3.md", "- two"]).ok());

    team.a.rename("Work", "Job").save("Job/mine.sh", "Never shared");
    write("Job");
    team.settle();

    assert!(!team.remote.has("Work") && !team.remote.has("Job/mine.sh"));
    assert!(others.iter().all(|name| team.remote.read(&format!("Job/{name}")) == *name));
    assert_eq!(team.remote.read("Job/3.md"), "[[Job/3]]\n\n- one\n- two\n");
}

#[test]
fn a_folder_can_change_its_case_but_not_have_a_namesake() {
    let ana = Machine::with_note("Work/a.md", "A\n");

    let report = ana.save("work/b.md", "B\n").sync();
    assert_eq!(column(&report["left_out"], "path"), ["work/b.md"]);

    ana.rename("Work/a.md", "work/a.md").sync();
    assert_eq!(ana.list("path"), ["work/a.md", "work/b.md"]);
    assert!(ana.is_clean());
}

#[test]
fn what_git_is_told_not_to_look_at_is_neither_deleted_nor_published() {
    let team =
        Team::with_notes(&[("work/a.md", "A\n"), ("work/own.md", "1\n"), ("hr/b.md", "B\n")]);
    let daemon = team.a.serve();
    team.a.git(&["sparse-checkout", "set", "work"]);
    team.a.git(&["update-index", "--assume-unchanged", "work/own.md"]);
    team.a.save("work/own.md", "Only here\n");

    daemon.sync();
    ["hr/b.md", "work/a.md"].iter().for_each(|path| _ = daemon.append(path, "More").receipt());

    assert_eq!(
        [team.remote.read("hr/b.md"), team.remote.read("work/own.md")],
        [team.remote.read("work/a.md").replace('A', "B"), "1\n".into()]
    );
    assert!(team.a.read("work/a.md").contains("More") && !team.a.has("hr") && team.a.is_clean());
    team.a.git(&["sparse-checkout", "disable"]);
    eventually("the whole folder is back", || team.a.is_clean() && team.a.has("hr/b.md"));
    assert!(team.a.read("hr/b.md").contains("More") && daemon.sync()["pushed"] == 0);
}

#[test]
fn a_note_that_is_moved_out_of_sight_stays_unless_that_is_into_the_trash() {
    let ana = Machine::alone();
    ["a.md", "b.md", "d/c.md"].iter().for_each(|path| _ = ana.save(path, format!("About {path}")));
    ana.save(".git/info/exclude", "own/\n").save("own/x", "").save(".trash/x", "").sync();

    ana.rename("a.md", "own/a.md").rename("b.md", ".trash/b.md").rename("d", ".d").sync();

    assert_eq!(["a.md", "b.md", "d/c.md"].map(|path| ana.has_committed(path)), [true, false, true]);
}

#[test]
fn renaming_a_folder_does_not_publish_what_git_ignored_in_it() {
    let ana = Machine::with_note("work/plan.md", "The plan\n");
    ana.save(".git/info/exclude", "work/salary.md\n").save("work/salary.md", "A walrus\n");

    ana.rename("work", "job").sync();
    ana.sync();

    assert!(ana.has_committed("job/plan.md") && !ana.stores("walrus"));
}

#[test]
fn a_namesake_in_another_folder_is_no_move() {
    let ana = Machine::with_note("acme/README.md", "Acme owes us money\n");
    fs::remove_dir_all(ana.dir.join("acme")).unwrap();

    ana.save("globex/README.md", "Globex is a new client\n").sync();

    assert!(ana.has_committed("globex") && !ana.git(&["log"]).contains("Cairn-Moved"));
}
