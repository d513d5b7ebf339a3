use cairn_note::{DERIVED_MARKER, ETag, Kind, NotePath, is_derived, scope_of, sibling};

use crate::path;

#[test]
fn a_path_cannot_leave_the_notes() {
    let (long_name, long_path) = ("x".repeat(256), "x/".repeat(2048) + "x");
    let malformed = ["", "/a", "C:/a", "a//b", "a/", "a\\b", "a\nb", &long_name, &long_path];
    let climbing = ["./a", "a/../b", "%2e%2E/a", "..%2fa", "a%5cb", "%252e%252e/a"];
    let reserved =
        [".git/a", "a/.GIT", ".git. /a", "GIT~1/a", ".g\u{200c}it/a", ".git::$X/a", ".Cairn/a"];
    for refused in [&malformed[..], &climbing, &reserved].concat() {
        assert!(NotePath::new(refused).is_err(), "{refused:?}");
    }
    for accepted in ["a..b.md", "100%.md", "a%2fb.md", ".gitattributes", ".github/a", "Q: why?.md"]
    {
        assert_eq!(path(accepted).as_str(), accepted);
    }
    assert!(serde_json::from_str::<NotePath>(r#""../a""#).is_err());
}

#[test]
fn new_paths_must_work_on_every_system() {
    for refused in ["CON", "nul.md", "aux.notes.md", "a/Com1/b.md", "a?.md", "a./b", "a /b", ".a/b"]
    {
        assert!(path(refused).check_portable().is_err(), "{refused}");
    }
    for accepted in ["console.md", "com10.md", "My notes/会议.md"] {
        assert_eq!(path(accepted).check_portable(), Ok(()));
    }
}

#[test]
fn a_path_knows_its_parts() {
    let file = path("a/b/c.d.MD");
    assert_eq!((file.folder(), file.name(), file.stem()), ("a/b", "c.d.MD", "c.d"));
    assert!(file.is_markdown() && !path(".md").is_markdown());
    assert!(!file.is_hidden() && path("a/.b/c").is_hidden());
    assert!(["", "a", "a/b/", "a/b/c.d.MD"].iter().all(|prefix| file.is_under(prefix)));
    assert!(!file.is_under("a/b/c"));
    assert_eq!(path("a/x/My (plan).md").link_from("a/b/c"), "../../x/My%20%28plan%29.md");
}

#[test]
fn only_an_atomic_name_is_an_id() {
    let id = path("memory/2026-03-01-a-b-0123abcd.md").id();
    assert_eq!((id.as_str(), id.shortid()), ("2026-03-01-a-b-0123abcd", Some("0123abcd")));
    for page in [
        "a/plan.md",
        "2026-03-01-0123abcd.md",
        "2026-13-01-a-0123abcd.md",
        "2026-03-01-a-0123abcd.png",
    ] {
        assert_eq!((path(page).id().as_str(), path(page).id().shortid()), (page, None));
    }
}

#[test]
fn the_scope_is_what_precedes_the_kinds_folder() {
    assert_eq!(scope_of(&path("memory/2026-03/a.md"), Kind::Memory), "");
    assert_eq!(scope_of(&path("memory/x/memory/2026-03/01/a.md"), Kind::Memory), "memory/x");
    assert_eq!(scope_of(&path("x/memory/a.md"), Kind::Task), "x/memory");
}

#[test]
fn a_sibling_is_named_after_its_content() {
    let name = |of: &str| String::from_utf8(sibling::name(of.as_bytes(), b"abc")).unwrap();
    for (original, expected) in [
        ("a.b/plan.v2.md", "a.b/plan.v2-conflict-ba7816bf.md"),
        ("a.b/Makefile", "a.b/Makefile-conflict-ba7816bf"),
        (".gitignore", ".gitignore-conflict-ba7816bf"),
    ] {
        assert_eq!(name(original), expected);
        assert_eq!(sibling::original(&path(expected)), Some(path(original)));
    }
    let long = path(&name(&format!("a/x{}.md", "語".repeat(83))));
    assert!(long.as_str().ends_with("語-conflict-ba7816bf.md"));
    assert_eq!(sibling::original(&path("a-conflict-of-ideas.md")), None);
}

#[test]
fn an_etag_is_read_as_clients_send_it() {
    let etag = ETag::of(b"abc");
    assert_eq!(format!("\"sha256:{}\"", etag.hex().to_uppercase()).parse(), Ok(etag));
    assert_eq!(serde_json::to_value(etag).unwrap(), format!("sha256:{}", etag.hex()));
    assert!("sha256:ba7816bf".parse::<ETag>().is_err());
}

#[test]
fn a_derived_file_needs_both_name_and_marker() {
    let marked = format!("\u{feff}{DERIVED_MARKER}\r\n# Index");
    assert!(is_derived("a/INDEX.md", marked.as_bytes()));
    assert!(is_derived("NOTEBOOK.md", marked.as_bytes()));
    assert!(!is_derived("a/NOTEBOOK.md", marked.as_bytes()));
    assert!(!is_derived("index.md", marked.as_bytes()));
    assert!(!is_derived("INDEX.md", b"# My own index"));
}

#[test]
fn a_path_may_be_only_so_deep() {
    let at_depth = |folders| NotePath::new(&("d/".repeat(folders) + "a.md"));
    assert!(at_depth(cairn_note::limits::PATH_DEPTH).is_ok());
    assert!(matches!(
        at_depth(cairn_note::limits::PATH_DEPTH + 1),
        Err(cairn_note::PathError::TooDeep(_))
    ));
}

#[test]
fn backups_are_told_by_their_folders_whole_name() {
    for backup in ["logseq/bak/pages/Ana/1.md", "graph/logseq/version-files/a.md", "a/@eaDir/b.md"]
    {
        assert!(cairn_note::is_backup(backup.as_bytes()), "{backup}");
    }
    for note in
        ["bak/a.md", "my-logseq/bak/a.md", "logseq/baking/a.md", "trash/a.md", "logseq/bak.md"]
    {
        assert!(!cairn_note::is_backup(note.as_bytes()), "{note}");
    }
}
