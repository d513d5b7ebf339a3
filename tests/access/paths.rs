//! Requests stay inside the notebook, and other sites' pages stay outside.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::team::{Machine, files_under, note_url};

const ESCAPES: [&str; 9] = [
    "../out/a.md",
    "a/../../out/a.md",
    "%2e%2e/out/a.md",
    "%252e%252e%252fout/a.md",
    "..\\out\\a.md",
    ".git/a.md",
    "a/.GiT/a.md",
    ".CAIRN/config.toml",
    "git~1/a.md",
];

/// Tries `path` at every door, and says which let it through.
fn let_through(ana: &Machine, daemon: &crate::team::Daemon, path: &str) -> Vec<usize> {
    let answers = [
        daemon.note(path),
        daemon.append(path, "More"),
        daemon.request("DELETE", &note_url(path), &[], ""),
        daemon.edit("page.md", json!({"op": "move", "path": path})),
        daemon.post("/v1/notes", json!({"title": "Away", "in": path})),
        ana.cairn(&["show", path]),
        ana.cairn(&["add", "Away", "--in", path]),
    ];
    assert!(answers.iter().all(|answer| answer.status < 500 && !answer.says("Outside")), "{path}");
    (0..answers.len()).filter(|door| answers[*door].succeeded()).collect()
}

#[test]
fn no_spelling_of_a_path_and_no_link_leads_out_of_the_notebook() {
    let ana = Machine::with_note("page.md", "Inside.\n");
    let outside = ana.cd("../out").save("a.md", "Outside.\n").dir.canonicalize().unwrap();
    symlink(&outside, ana.dir.join("committed")).unwrap();
    ana.git(&["add", "committed"]);
    ana.git(&["commit", "-m", "Add a link"]);
    symlink(&outside, ana.dir.join("folder")).unwrap();
    symlink(outside.join("a.md"), ana.dir.join("file.md")).unwrap();
    ana.sync();
    let (daemon, before) = (ana.serve(), files_under(&outside));

    let absolute = outside.join("a.md").display().to_string();
    for path in ESCAPES.into_iter().chain([&*absolute, "folder/a.md", "committed/a.md", "file.md"])
    {
        assert_eq!(let_through(&ana, &daemon, path), [0; 0], "{path}");
    }
    assert_eq!(files_under(&outside), before);
    assert!(fs::read_link(ana.dir.join("committed")).is_ok());
}

#[test]
fn only_the_servers_own_names_and_pages_are_answered() {
    let daemon = Machine::alone().serve_with(&["--allow-host", "https://Notes.example.invalid/"]);
    let status =
        |name, value: &str| daemon.request("GET", "/v1/status", &[(name, value)], "").status;

    for host in ["localhost:1", "LOCALHOST.", "[::1]:7171", "notes.example.invalid:8443"] {
        assert_eq!(status("Host", host), 200, "{host}");
    }
    for host in ["other.invalid", "127.0.0.1.other.invalid", "x.notes.example.invalid"] {
        assert_eq!(status("Host", host), 403, "{host}");
    }
    for origin in [&daemon.url, "https://notes.example.invalid"] {
        assert_eq!(status("Origin", origin), 200, "{origin}");
    }
    for origin in ["https://other.invalid", "http://127.0.0.1:1", "null", "notes.example.invalid"] {
        assert_eq!(status("Origin", origin), 403, "{origin}");
    }
    daemon.request("GET", "/nowhere", &[("Host", "other.invalid")], "").error(403, "forbidden");
}
