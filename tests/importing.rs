//! Importing other tools' files, and importing them again once they have changed.

use serde_json::json;

use crate::team::{Machine, column, text};

fn record(title: &str, status: &str) -> String {
    format!("# {title}\n\n## Status\n\n{status}\n\n## Decision\n\nDo it.\n")
}

#[test]
fn importing_twice_adds_nothing_even_after_notes_were_changed() {
    let ana = Machine::alone();
    let project = ana.cd("../project");
    project.save(
        "MEMORY.md",
        "# Memory\n\n## Deploys\n\n- Use the VPN\n- Not on Fridays\n- Tell Ben\n",
    );
    assert_eq!(
        ana.cairn(&["import", "../project/MEMORY.md", "--dry-run"]).ok()["imported"][2]["path"],
        json!(null)
    );
    assert!(ana.list("id").is_empty());

    let paths = column(&ana.cairn(&["import", "../project/MEMORY.md"]).ok()["imported"], "path");
    assert!(ana.read(&paths[0]).contains("MEMORY.md#Deploys"));
    ana.cairn(&["append", &paths[0], "The new one."]).ok();
    ana.cairn(&["supersede", &paths[1], "Any day"]).ok();
    project.save("MEMORY.md", (project.read("MEMORY.md") + "- Tag it\n").replace('\n', "\r\n"));
    let again = project.cairn(&["-C", &ana.location(), "import", "MEMORY.md"]).ok();

    assert_eq!(
        (column(&again["imported"], "title"), &again["duplicates"]),
        (vec!["Deploys: Tag it".into()], &json!(3))
    );
    assert_eq!(
        ana.list("title"),
        ["Any day", "Deploys: Tag it", "Deploys: Tell Ben", "Deploys: Use the VPN"]
    );
}

#[test]
fn decision_records_become_decisions_that_supersede_each_other() {
    let ana = Machine::alone();
    let records = ana.cd("../adr");
    records.save("0001-mysql.md", record("1. Use MySQL", "Superseded by [3](0003-postgres.md)"));
    records.save("0002-mongo.md", record("2. Use Mongo", "Rejected"));
    records.save("0003-postgres.md", record("3. Use Postgres", "Accepted"));
    records.save("0000-template.md", record("Title", "Proposed")).save("README.md", "- An index\n");

    for imported in [3, 0] {
        let report = ana.cairn(&["import", "../adr"]).ok();
        assert_eq!(report["imported"].as_array().unwrap().len(), imported);
    }

    assert_eq!(ana.list("title"), ["Use Mongo (rejected)", "Use Postgres"]);
    assert_eq!(ana.list("kind"), ["decision"; 2]);
}

#[test]
fn an_import_passes_over_a_secret_and_names_a_file_that_it_cannot_read() {
    let ana = Machine::alone();
    let secret = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6");
    ana.cd("..")
        .save("AGENTS.md", format!("- Be brief\n- Use {secret}\n"))
        .save("empty.md", "# Nothing\n");

    let report = ana.cairn(&["import", "../AGENTS.md"]).is(1);

    assert!(!report.says(&secret) && report.says("github-token"));
    assert_eq!(ana.list("title"), ["Be brief"]);
    for path in ["../empty.md", "../missing.md"] {
        ana.cairn(&["import", path]).error(1, "invalid_request");
    }
}

#[test]
fn a_changed_file_renews_its_notes_and_a_revert_renews_them_again() {
    let ana = Machine::alone();
    let import = |rules: &str| {
        ana.cd("../app")
            .save("CLAUDE.md", format!("## Tools\n\n{rules}\n## Git\n\n- Rebase first\n"));
        ana.cairn(&["import", "../app/CLAUDE.md"]).ok();
        ana.list("title")
    };
    let first = import("- Use npm\n- Lint with ruff\n");
    let old = ana.show("Tools: Use npm");

    assert_eq!(import("- Use pnpm\n"), ["Git: Rebase first", "Tools: Use pnpm"]);
    assert_eq!(
        ana.show(text(&old["id"]))["superseded_by"],
        json!([ana.show("Tools: Use pnpm")["id"]])
    );
    assert_eq!(import("- Use npm\n- Lint with ruff\n"), first);
    assert!(ana.conflicts().is_empty());
}

#[test]
fn a_namesake_from_elsewhere_takes_nothing_away() {
    let ana = Machine::alone();
    ana.cd("../one").save("MEMORY.md", "- Use npm\n");
    ana.cd("../two").save("MEMORY.md", "- Use cargo\n");

    ana.cairn(&["import", "../one/MEMORY.md"]).ok();
    ana.cairn(&["import", "../two/MEMORY.md"]).ok();

    assert_eq!(ana.list("title"), ["Use cargo", "Use npm"]);
}

#[test]
fn a_note_that_the_last_release_imported_without_its_never_is_mended() {
    let ana = Machine::alone();
    ana.cd("../app")
        .save("CLAUDE.md", "## Never\n\n### Database\n\n- Drop a table\n\n## Git\n\n- Rebase\n");
    for (section, rule) in [("Database", "Drop a table"), ("Git", "Rebase")] {
        let (title, source) = (format!("{section}: {rule}"), format!("CLAUDE.md#{section}"));
        ana.cairn(&["add", &title, "--body", &format!("{rule}\n"), "--source", &source]).ok();
    }

    let report = ana.cairn(&["import", "../app/CLAUDE.md"]).ok();

    assert_eq!(report["duplicates"], 1);
    assert_eq!(ana.list("title"), ["Git: Rebase", "Never: Database: Drop a table"]);
}

#[test]
fn a_record_goes_by_its_number_and_its_links_lead_to_the_others() {
    let ana = Machine::alone();
    let records = ana.cd("../adr");
    records.save(
        "0001-cron.md",
        record("1. Cron", "Accepted on 2024-05-06. See [the queue](0002-queue.md#decision)."),
    );
    records.save(
        "0002-queue.md",
        record("2. Queue", "Accepted. Amends [[0001-cron]], as [drawn](../img/a.png)."),
    );

    ana.cairn(&["import", "../adr"]).ok();

    let [cron, queue] = ["1", "ADR-0002"].map(|number| ana.show(number));
    assert_eq!(cron["created"], "2024-05-06T00:00:00Z");
    assert_eq!(
        (&cron["links"], &queue["links"]),
        (&json!([queue["path"]]), &json!([cron["path"]]))
    );
    ana.cairn(&["check"]).ok();
}

#[test]
fn records_follow_their_folder_through_its_changes() {
    let ana = Machine::alone();
    let records = ana.cd("../adr");
    let import = || {
        ana.cairn(&["import", "../adr"]).ok();
        assert!(ana.conflicts().is_empty());
        ana.list("title")
    };
    records
        .save("1-cron.md", record("Cron", "Accepted"))
        .save("2-queue.md", record("Queue", "Proposed\n\nSupersedes ADR-1"));
    assert_eq!(import(), ["Cron", "Queue (proposed)"]);

    records.save("2-queue.md", record("Queue", "Accepted\n\nSupersedes ADR-1"));
    assert_eq!(import(), ["Queue"]);

    records.save("1-cron.md", record("Cron jobs", "Accepted"));
    assert_eq!(import(), ["Queue"]);

    records
        .remove("2-queue.md")
        .save("2-a-queue.md", record("Queue", "Rejected\n\nSupersedes ADR-1"));
    assert_eq!(import(), ["Cron jobs", "Queue (rejected)"]);

    records.remove("2-a-queue.md");
    assert_eq!(import(), ["Cron jobs"]);
}

#[test]
fn a_record_that_is_imported_alone_supersedes_one_that_came_before() {
    let ana = Machine::alone();
    let records = ana.cd("../app");
    records.save("adr/1-cron.md", record("Cron", "Accepted")).git(&["init", "--quiet"]);
    ana.cairn(&["import", "../app/adr"]).ok();

    records.save("adr/2-queue.md", record("Queue", "Accepted. Supersedes ADR-1."));
    ana.cairn(&["import", "../app/adr/2-queue.md"]).ok();
    records.save("adr/1-cron.md", record("Cron jobs", "Accepted"));
    ana.cairn(&["import", "../app/adr/1-cron.md"]).ok();

    assert_eq!(ana.list("title"), ["Queue"]);
}

#[test]
fn a_folder_gives_its_rules_and_names_all_that_it_leaves_out() {
    let ana = Machine::alone();
    let app = ana.cd("../app");
    app.save(".cursor/rules/db.mdc", "---\ndescription: Migrations\nglobs: *.sql,db/**\nalwaysApply: false\n---\n- Never edit one\n");
    app.save("CLAUDE.local.md", "- Mine\n")
        .save("logo.png", "PNG")
        .save(".venv/a.md", "- Theirs\n");
    app.save("old.md", b"- caf\xe9\n").save("1-old.rst", "Old\n===\n");

    let report = ana.cairn(&["import", "../app"]).is(1).json();

    assert_eq!(ana.list("title"), ["Migrations"]);
    assert_eq!(ana.show("Migrations")["fields"]["applies_to"], json!(["*.sql", "db/**"]));
    assert_eq!(
        column(&report["remarks"], "source"),
        ["app/.venv", "app/CLAUDE.local.md", "app/logo.png"]
    );
    assert_eq!(column(&report["skipped"], "source"), ["app/1-old.rst", "app/old.md"]);
}

#[test]
fn a_rule_that_comes_back_is_current_however_often_it_does() {
    let ana = Machine::alone();
    let import = |rules: &str| {
        ana.cd("../C#").save("CLAUDE.md", format!("- Be brief\n{rules}"));
        ana.cairn(&["import", "../C#"]).ok()
    };
    import("- Never drop [tables](db.sql)\n");

    for _ in 0..2 {
        let report = import("- Lunch is at noon\n");
        assert_eq!(column(&report["retracted"], "title"), ["Never drop tables"]);
        import("- Never drop [tables](db.sql)\n");
        assert_eq!(ana.list("title"), ["Be brief", "Never drop tables"]);
    }
}

#[test]
fn namesakes_stay_apart_whether_they_are_repositories_or_imported_together() {
    let ana = Machine::alone();
    for (folder, rule) in [("../one/app", "- Use npm\n"), ("../two/app", "- Use cargo\n")] {
        let app = ana.cd(folder);
        app.save("AGENTS.md", rule).git(&["init", "--quiet"]);
        app.git(&["add", "."]);
        app.git(&["commit", "--quiet", "-m", "Start"]);
        app.save("../memory/MEMORY.md", rule.replace("Use", "Like"));
        ana.cairn(&["import", folder]).ok();
    }
    ana.cairn(&["import", "../one/memory", "../two/memory"]).ok();
    ana.cairn(&["import", "../two/memory"]).ok();
    assert_eq!(ana.list("title"), ["Like cargo", "Like npm", "Use cargo", "Use npm"]);

    ana.cd("..").git(&["clone", "--quiet", "one/app", "elsewhere/app"]);
    ana.cd("../elsewhere/app").save("AGENTS.md", "- Use pnpm\n");
    ana.cairn(&["import", "../elsewhere/app"]).ok();
    assert_eq!(ana.list("title"), ["Like cargo", "Like npm", "Use cargo", "Use pnpm"]);
}

#[test]
fn a_file_that_a_folders_import_leaves_out_is_neither_shared_nor_taken_for_gone() {
    let ana = Machine::alone();
    let app = ana.cd("../app");
    app.save(".github/rules.md", "- Be brief\n").save("AGENTS.md", "- Be kind\n");
    app.save(".gitignore", "scratch/\n")
        .save("scratch/me.md", "- Mine\n")
        .git(&["init", "--quiet"]);

    ana.cairn(&["import", "../app/.github/rules.md"]).ok();
    let report = ana.cairn(&["import", "../app"]).ok();

    assert_eq!(ana.list("title"), ["Be brief", "Be kind"]);
    assert!(column(&report["remarks"], "source").contains(&"app/scratch".into()));
}

#[test]
fn a_record_stands_again_once_its_successor_is_gone_and_a_note_that_cites_it_is_left_alone() {
    let ana = Machine::alone();
    ana.cairn(&["add", "Reports may use cron", "--kind", "decision", "--source", "adr/1-cron.md"])
        .ok();
    let records = ana.cd("../adr");
    records.save("1-cron.md", record("Cron", "Accepted"));
    records.save("2-queue.md", record("Queue", "Accepted. Supersedes ADR-1."));
    ana.cairn(&["import", "../adr"]).ok();

    records.remove("2-queue.md");
    ana.cairn(&["import", "../adr"]).ok();

    assert_eq!(ana.list("title"), ["Cron", "Reports may use cron"]);
}
