//! `cairn check`, at home and in a pull request's CI.

use serde_json::Value;

use crate::team::{Machine, Team, text};

/// Each problem as `path:line rule`.
#[track_caller]
fn problems(machine: &Machine, options: &[&str]) -> Vec<String> {
    let answer = machine.cairn(&[&["check"], options].concat());
    let spell = |found: &Value| {
        format!("{}:{} {}", text(&found["path"]), found["line"], text(&found["rule"]))
    };
    let found: Vec<_> = answer.json()["problems"].as_array().unwrap().iter().map(spell).collect();
    drop(answer.is((!found.is_empty()).into()));
    found
}

fn secret() -> String {
    format!("ghp_{}", "q7Zk2Rv9Lm4T".repeat(3))
}

impl Team {
    /// Cara, on a branch of her own.
    fn contributor(&self) -> Machine {
        let cara = self.git_clone("Cara");
        cara.git(&["switch", "--quiet", "--create", "topic"]);
        cara
    }

    /// Pushes Cara's work, and checks it out as CI does: one commit, on no branch.
    fn in_ci(&self, cara: &Machine) -> Machine {
        cara.git(&["add", "--all"]);
        cara.git(&["commit", "--quiet", "-m", "Work"]);
        cara.git(&["push", "--quiet", "origin", "topic"]);
        let ci = self.newcomer("CI");
        ci.git(&["init", "--quiet"]);
        ci.git(&["remote", "add", "origin", &format!("file://{}", self.remote.url())]);
        ci.git(&["fetch", "--quiet", "--depth=1", "origin", "topic"]);
        ci.git(&["checkout", "--quiet", "--detach", "FETCH_HEAD"]);
        ci
    }
}

#[test]
fn every_kind_of_fault_is_found_in_a_shallow_detached_checkout_and_no_old_one() {
    let team = Team::with_notes(&[
        ("a/setup.md", "Set up\n"),
        ("guide.md", "Guide\n\n[[setup]], and [[long gone]]\n"),
        ("links.md", "[[target]]\n"),
        ("target.md", "Target\n"),
    ]);
    let fact = team.a.add("The port is 80");
    team.settle();
    let cara = team.contributor();
    cara.save("header.md", "---\ntitle: \"Open\n---\n")
        .save("memory/mine.md", "---\nkind: memory\n---\nMine\n")
        .save("b/setup.md", "Again\n")
        .save("newer.md", "---\ntitle: Newer\nsupersedes: nothing\n---\n")
        .save(&fact.path, cara.read(&fact.path).replace("Worth", "Not worth"))
        .save("marked.md", "Top\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n")
        .save("key.md", format!("One\n{}\n", secret()))
        .save(".env", format!("TOKEN={}\n", secret()))
        .save("Links.md", "Another\n")
        .save("NOTEBOOK.md", cara.read("NOTEBOOK.md") + "By hand\n")
        .remove("target.md");
    let ci = team.in_ci(&cara);

    let mut expected = [
        ".env:1 secret",
        "Links.md:1 collision",
        "NOTEBOOK.md:1 derived",
        "guide.md:3 ambiguous_link",
        "header.md:2 frontmatter",
        "key.md:2 secret",
        "links.md:1 broken_link",
        "links.md:1 collision",
        "marked.md:2 markers",
        &format!("{}:1 rewritten_fact", fact.path),
        "memory/mine.md:1 misnamed",
        "newer.md:3 dangling_supersedes",
    ]
    .map(String::from);
    expected.sort();
    assert_eq!(problems(&ci, &["--base", "main"]), expected);
    assert!(!ci.cairn(&["check", "--base", "main"]).says(&secret()));
    assert!(problems(&ci, &[]).contains(&"guide.md:3 broken_link".into()));
    assert!(ci.is_clean() && ci.git(&["for-each-ref", "refs/cairn"]).is_empty());
}

#[test]
fn what_the_base_has_done_since_and_what_discipline_allows_are_no_faults() {
    let team = Team::with_note("plan.md", "Plan\n");
    let [appended, grown] = ["Appended here", "Appended there"].map(|title| team.a.add(title));
    let linking = team.a.cairn(&["add", "Linking", "--body", "See [[plan]].\n"]).receipt();
    team.settle();
    let cara = team.contributor();
    cara.save(&appended.path, (cara.read(&appended.path) + "More.\n").replace('\n', "\r\n"))
        .rename("plan.md", "roadmap.md")
        .save(&linking.path, cara.read(&linking.path).replace("[[plan]]", "[[roadmap]]"));
    team.a.add("Later");
    team.a.cairn(&["append", &grown.id, "More."]).ok();

    assert_eq!(problems(&team.in_ci(&cara), &["--base", "origin/main"]), [""; 0]);
}

#[test]
fn at_home_it_reads_what_is_on_disk_and_minds_stale_files_only_on_the_shared_branch() {
    let team = Team::new();
    let fact = team.a.add("A fact");
    assert_eq!(problems(&team.a, &[]), [""; 0]);
    team.a.save("page.md", "![](map.png) [[gone]]\n").save("map.png", "PNG");
    team.a.save(&fact.path, team.a.read(&fact.path).replace("A fact", "No fact"));
    assert_eq!(
        problems(&team.a, &[]),
        [format!("{}:1 rewritten_fact", fact.path), "page.md:1 broken_link".into()]
    );

    let cara = team.git_clone("Cara");
    cara.commit("by-hand.md", "By hand\n");
    assert!(problems(&cara, &[]).contains(&"INDEX.md:1 derived".into()));
    cara.git(&["switch", "--quiet", "--create", "topic"]);
    assert_eq!(problems(&cara, &[]), [""; 0]);
    cara.cairn(&["check", "--base", "no-such-branch"]).error(1, "not_found");
}

#[test]
fn an_annotation_names_the_place_and_a_note_cannot_forge_another() {
    let ana = Machine::alone();
    ana.git(&["switch", "--quiet", "--create", "topic"]);
    ana.save("a,b.md", "\n[x](%0A::error::100%25)\n");
    let printed = ana.cairn_plain(&["check", "--format", "github"]).is(1).output;
    let annotation = "::error file=a%2Cb.md,line=1,title=broken_link::broken link (%0A::error::100%25): no such file";
    assert_eq!(
        printed.lines().filter(|line| line.starts_with("::")).collect::<Vec<_>>(),
        [annotation]
    );
}

#[test]
fn init_writes_a_workflow_for_the_person_to_commit_and_replaces_none() {
    let ana = Machine::before_init();
    ana.save(".gitlab-ci.yml", "mine: true\n");
    ana.cairn(&["init", "--workflow"]).ok();
    assert!(ana.cairn(&["init", "--workflow", "gitlab"]).is(0).says("left as it is"));

    assert!(ana.read(".github/workflows/cairn.yml").contains("cairn check --base"));
    assert!(
        ana.read(".gitlab-ci.yml") == "mine: true\n"
            && !ana.has_committed(".github/workflows/cairn.yml")
    );
}
