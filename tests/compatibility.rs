//! What each release stored and offered must go on working. `fixtures/` has a folder for each.
//!
//! ```sh
//! cargo test --workspace --test e2e -- --ignored record_this_release
//! ```

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::team::{Bucket, Machine, column, files_under};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures");

/// Words for people, which may be improved.
const PROSE: [&str; 4] = ["description", "summary", "title", "info"];

fn releases() -> Vec<PathBuf> {
    let found: Vec<_> = fs::read_dir(FIXTURES).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!found.is_empty());
    found
}

fn stored(release: &Path, name: &str) -> Value {
    serde_json::from_slice(&fs::read(release.join(name)).unwrap()).unwrap()
}

/// The OpenAPI document, the tools by name, and each command with its flags.
fn interface(machine: &Machine) -> [(&'static str, Value); 3] {
    let openapi = machine.serve().get("/v1/openapi.json").ok();
    let tools = machine.agent(&[]).result("tools/list", json!({}))["tools"].take();
    let tools = column(&tools, "name").into_iter().zip(tools.as_array().unwrap().clone());
    let (mut help, mut commands) = (BTreeMap::new(), vec![String::new()]);
    while let Some(command) = commands.pop() {
        let text = machine
            .cairn_plain(&command.split_whitespace().chain(["-h"]).collect::<Vec<_>>())
            .is(0)
            .output;
        let listed = text
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        commands.extend(
            names
                .filter(|name| !["", "help"].contains(name))
                .map(|name| format!("{command} {name}")),
        );
        help.insert(format!("cairn{command}"), json!(text.lines().collect::<Vec<_>>()));
    }
    [
        ("openapi.json", openapi),
        ("tools.json", Value::Object(tools.collect())),
        ("help.json", json!(help)),
    ]
}

fn flags(help: &Value) -> Value {
    let lines = |text: &Value| serde_json::from_value::<Vec<String>>(text.clone()).unwrap();
    let flags = |text| {
        let options = lines(text).into_iter().filter(|line| line.trim_start().starts_with('-'));
        json!(Vec::from_iter(
            options.map(|line| line.trim().split("  ").next().unwrap().to_owned())
        ))
    };
    Value::Object(
        help.as_object().unwrap().iter().map(|(name, text)| (name.clone(), flags(text))).collect(),
    )
}

/// The first thing that `old` has and `new` lacks.
fn missing(old: &Value, new: &Value) -> Option<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => old.iter().find_map(|(key, value)| {
            let is_prose = key == "info" || (PROSE.contains(&&**key) && value.is_string());
            missing(value, &new[key]).filter(|_| !is_prose).map(|rest| format!("/{key}{rest}"))
        }),
        (Value::Array(old), Value::Array(new)) => {
            let lost = old.iter().find(|old| new.iter().all(|new| missing(old, new).is_some()));
            lost.map(|lost| format!(": {lost}"))
        }
        _ => (old != new).then(|| format!(": {old}")),
    }
}

#[test]
fn a_loss_is_told_from_an_addition() {
    let old = json!({"title": {"type": "string", "description": "Old"}, "enum": ["a"]});
    assert_eq!(
        missing(&old, &json!({"title": {"type": "string"}, "enum": ["b", "a"], "x": 1})),
        None
    );
    assert_eq!(
        missing(&old, &json!({"title": {"type": "string"}, "enum": ["b"]})).unwrap(),
        r#"/enum: "a""#
    );
    assert!(missing(&old, &json!({"enum": ["a"]})).unwrap().starts_with("/title"));
}

#[test]
fn every_released_route_tool_and_flag_is_still_there() {
    let now = interface(&Machine::alone());
    for release in releases() {
        for (name, new) in &now {
            let old = stored(&release, name);
            let lost = if *name == "help.json" {
                missing(&flags(&old), &flags(new))
            } else {
                missing(&old, new)
            };
            assert_eq!(lost, None, "{}/{name}", release.display());
        }
    }
}

fn contents(machine: &Machine) -> Value {
    json!({"notes": machine.cairn(&["list", "--all"]).ok()["notes"], "conflicts": machine.conflicts()})
}

#[test]
fn a_released_notebook_opens_whole_with_its_journal_and_its_tokens() {
    for release in releases() {
        let (ana, expected) = (Machine::before_init(), stored(&release, "notebook.json"));
        drop(
            ana.run(
                "tar",
                &["-xzf", &release.join("notebook.tar.gz").to_string_lossy(), "--no-same-owner"],
            )
            .is(0),
        );
        ana.git(&["remote", "remove", "origin"]);

        assert_eq!(missing(&expected["contents"], &contents(&ana)), None);
        assert_eq!(json!(ana.proposals()), expected["proposals"]);
        assert_eq!(
            ana.cairn(&["append", "plan.md", "Once", "--idempotency-key", "k1"]).ok()["duplicate"],
            true
        );
        let mut daemon = ana.serve_without_token(&[]);
        daemon.token = expected["token"].as_str().map(Into::into);
        daemon.get("/v1/notes").ok();
        daemon.sync();
        ana.cairn(&["index", "--check"]).ok();
        assert!(ana.is_clean());
    }
}

#[test]
fn a_released_bucket_is_read_and_written() {
    for release in releases() {
        let Some(bucket) = Bucket::on_minio() else { return };
        files_under(&release.join("bucket")).iter().for_each(|(key, bytes)| bucket.put(key, bytes));

        let ben = bucket.git_clone("Ben");

        assert_eq!(missing(&stored(&release, "notebook.json")["published"], &contents(&ben)), None);
        assert!(ben.cairn(&["add", "Later", "--publish"]).receipt().published);
    }
}

#[test]
#[ignore = "writes this version's fixtures, once, when it is released"]
fn record_this_release() {
    let folder = Path::new(FIXTURES).join(env!("CARGO_PKG_VERSION"));
    fs::create_dir_all(FIXTURES).and_then(|()| fs::create_dir(&folder)).unwrap();
    let write =
        |name: &str, value: &Value| fs::write(folder.join(name), format!("{value:#}\n")).unwrap();
    interface(&Machine::alone()).iter().for_each(|(name, value)| write(name, value));

    let bucket = Bucket::on_minio().unwrap();
    let (ana, ben) = (bucket.worker("Ana"), bucket.worker("Ben"));
    ana.git(&["init", "--quiet", "--template=", "--initial-branch=main"]);
    ana.cairn(&["init", "--remote", Bucket::URL]).ok();
    ana.supersede(&ana.add("Use MySQL"), "Use Postgres");
    ana.cairn(&["retract", &ana.add("Déploiements le vendredi").id, "--reason", "Wrong"]).ok();
    ana.save("plan.md", "Ship on Monday\n").sync();
    ben.cairn(&["clone", Bucket::URL, "."]).ok();
    ben.save("plan.md", "Ship on Tuesday\n").sync();
    ana.save("plan.md", "Ship on Friday\n").sync();
    ana.cairn(&["append", "plan.md", "Once", "--idempotency-key", "k1"]).ok();
    ana.propose("Use SQLite");
    let (published, token) = (contents(&ana), ana.token("bot", &[]));
    drop(bucket.mc(&["mirror", "s3/notes/team", &folder.join("bucket").to_string_lossy()]).is(0));

    // A write that only the journal has.
    let daemon = ana.serve();
    daemon.add("Last words");
    daemon.kill();
    let archive = folder.join("notebook.tar.gz").display().to_string();
    drop(
        ana.run(
            "tar",
            &[
                "-czf",
                &archive,
                "--exclude=cairn-socket-*",
                "--exclude=socket",
                "--owner=0",
                "--group=0",
                ".",
            ],
        )
        .is(0),
    );
    ana.git(&["remote", "remove", "origin"]);
    let expected = json!({"published": published, "contents": contents(&ana), "proposals": ana.proposals(), "token": token});
    write("notebook.json", &expected);
}
