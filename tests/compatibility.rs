//! The two promises to those who use a release. `fixtures/` has a folder for each release.
//!
//! 1. What its manual shows keeps working, unless `CHANGELOG.md` gives the step to upgrade.
//! 2. What it stored opens, whole.
//!
//! ```sh
//! cargo test --workspace --test e2e -- --ignored record_this_release
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::team::{Bucket, Machine, column, files_under};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures");
/// Words for people and for generators, on which no caller depends.
const PROSE: [&str; 4] = ["description", "summary", "title", "operationId"];
/// The words of OpenAPI and JSON Schema, as opposed to Cairn's own names.
const KEYWORDS: &str = "additionalProperties allOf annotations application/json content delete enum format get \
    in inputSchema items maximum minimum oneOf parameters post properties put requestBody required responses schema type";

fn releases() -> Vec<PathBuf> {
    let found: Vec<_> =
        fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path()).collect();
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
        // Arguments and options start with `<`, `[` or `-`, and the rest of a line with a space.
        let names = text.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        commands.extend(
            names
                .filter(|name| name.starts_with(char::is_lowercase) && *name != "help")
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

/// Each command with its long flags, and the short ones that it has.
fn flags(help: &Value) -> Value {
    let flags = |text: &Value| {
        let lines = text.as_array().unwrap().iter().map(|line| line.as_str().unwrap().trim());
        let options =
            lines.filter(|line| line.starts_with('-')).map(|line| line.split("  ").next().unwrap());
        json!(Vec::from_iter(
            options.flat_map(|names| names.split([' ', ','])).filter(|word| word.starts_with('-'))
        ))
    };
    Value::Object(
        help.as_object().unwrap().iter().map(|(name, text)| (name.clone(), flags(text))).collect(),
    )
}

/// `value` with each schema in the place that refers to it, since no caller sees a schema's name.
fn inlined(value: &Value, document: &Value) -> Value {
    match value {
        Value::Object(_) if let Some(name) = value["$ref"].as_str() => {
            inlined(document.pointer(&name[1..]).unwrap(), document)
        }
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key.clone(), inlined(field, document))).collect()
        }
        Value::Array(items) => items.iter().map(|item| inlined(item, document)).collect(),
        other => other.clone(),
    }
}

/// All that `old` has and `new` lacks, each as the keys that lead to it.
fn losses(old: &Value, new: &Value) -> Vec<Vec<String>> {
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => {
            let fields = old
                .iter()
                .filter(|(key, value)| !(PROSE.contains(&key.as_str()) && value.is_string()));
            let under = |key: &String, rest: Vec<String>| [vec![key.clone()], rest].concat();
            fields
                .flat_map(|(key, value)| {
                    losses(value, &new[key]).into_iter().map(move |rest| under(key, rest))
                })
                .collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            let of_item = |old: &Value| match old.as_str().or(old["name"].as_str()) {
                _ if new.iter().any(|new| losses(old, new).is_empty()) => Vec::new(),
                Some(name) => vec![vec![name.into()]],
                None => new
                    .iter()
                    .map(|new| losses(old, new))
                    .min_by_key(Vec::len)
                    .unwrap_or(vec![Vec::new()]),
            };
            old.iter().flat_map(of_item).collect()
        }
        _ => Vec::from_iter((old != new).then(Vec::new)),
    }
}

/// The words that a Markdown text shows as code.
fn names_in(markdown: &str) -> BTreeSet<String> {
    let code = markdown.split('`').skip(1).step_by(2);
    let words =
        code.flat_map(|code| code.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)));
    words.filter(|word| !word.is_empty()).map(Into::into).collect()
}

/// The losses that break the first promise: those of a name that the `manual` showed, and for which
/// the `changelog` gives no step.
fn broken_promises(
    old: &Value,
    new: &Value,
    manual: &BTreeSet<String>,
    changelog: &str,
) -> Vec<String> {
    let removed =
        changelog.lines().filter_map(|line| line.strip_prefix("- **Removed ")?.split("**").next());
    let excused: BTreeSet<_> = removed.flat_map(names_in).collect();
    let is_promised = |loss: &Vec<String>| {
        let is_own = |key: &&String| {
            !KEYWORDS.split(' ').any(|word| word == *key) && key.parse::<u16>().is_err()
        };
        let key = loss.iter().rfind(is_own).unwrap();
        // A command or a route goes by its last word.
        let name = key.split([' ', '/']).rfind(|word| !word.starts_with('{')).unwrap();
        manual.contains(name) && !excused.contains(name)
    };
    losses(old, new).into_iter().filter(is_promised).map(|loss| loss.join(" > ")).collect()
}

#[test]
fn only_the_loss_of_what_the_manual_showed_breaks_the_promise() {
    let manual = names_in("Run `cairn add --tag`, and read `etag` from `GET /notes/{ref}`.");
    let route = |fields| json!({"get": {"responses": {"200": {"properties": fields}}}});
    let old = json!({
        "cairn add": ["--tag", "--debug"],
        "/v1/notes/{ref}": route(json!({"etag": {"type": "string", "description": "Old"}, "spare": {}})),
    });
    let broken = |new: Value, changelog| broken_promises(&old, &new, &manual, changelog);

    let tidied = json!({"cairn add": ["--new", "--tag"], "/v1/notes/{ref}": route(json!({"etag": {"type": "string"}}))});
    assert_eq!(broken(tidied, ""), [""; 0]);
    let changed =
        json!({"cairn add": [], "/v1/notes/{ref}": route(json!({"etag": {"type": "integer"}}))});
    assert_eq!(
        broken(changed, "- **Removed `--tag`.** Write `--label`; `etag` stays."),
        ["/v1/notes/{ref} > get > responses > 200 > properties > etag > type"]
    );
    assert_eq!(broken(json!({}), "- `add` is quicker."), ["cairn add", "/v1/notes/{ref}"]);
}

#[test]
fn what_a_released_manual_shows_is_still_there() {
    let (now, changelog) = (
        interface(&Machine::alone()),
        fs::read_to_string(Path::new(ROOT).join("CHANGELOG.md")).unwrap(),
    );
    for release in releases() {
        let manual = fs::read_to_string(release.join("manual.txt")).unwrap();
        let manual = manual.lines().map(Into::into).collect();
        for (name, new) in &now {
            let [old, new] = [&stored(&release, name), new].map(|document| match *name {
                "help.json" => flags(document),
                "openapi.json" => inlined(&document["paths"], document),
                _ => document.clone(),
            });
            assert_eq!(
                broken_promises(&old, &new, &manual, &changelog),
                [""; 0],
                "{}/{name}",
                release.display()
            );
        }
    }
}

fn contents(machine: &Machine) -> Value {
    json!({"notes": machine.cairn(&["list", "--all"]).ok()["notes"], "conflicts": machine.conflicts()})
}

/// What was stored must be whole, titles and all.
fn lost_notes(stored: &Value, machine: &Machine) -> Vec<String> {
    let (now, mut lost) = (contents(machine), Vec::new());
    for (list, items) in stored.as_object().unwrap() {
        let is_kept = |item: &&Value| {
            let has_it_all = |new: &Value| {
                item.as_object().unwrap().iter().all(|(key, value)| new[key] == *value)
            };
            now[list].as_array().unwrap().iter().any(has_it_all)
        };
        lost.extend(
            items.as_array().unwrap().iter().filter(|item| !is_kept(item)).map(Value::to_string),
        );
    }
    lost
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

        assert_eq!(lost_notes(&expected["contents"], &ana), [""; 0]);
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

        assert_eq!(lost_notes(&stored(&release, "notebook.json")["published"], &ben), [""; 0]);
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

    let mut pages = files_under(&Path::new(ROOT).join("docs"));
    pages.retain(|name, _| name.ends_with(".md"));
    let pages = pages.into_values().chain([fs::read(Path::new(ROOT).join("README.md")).unwrap()]);
    let names: BTreeSet<_> =
        pages.flat_map(|page| names_in(&String::from_utf8(page).unwrap())).collect();
    fs::write(
        folder.join("manual.txt"),
        names.into_iter().map(|name| name + "\n").collect::<String>(),
    )
    .unwrap();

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
