use cairn_note::limits::{FOLDER_ENTRIES, NOTE_BYTES, TITLE_CHARS};
use cairn_note::{
    ConflictKind, ConflictRecord, Draft, DraftError, ETag, Kind, Meta, Note, sibling,
};

use crate::{draft, note, path};

fn slug(title: &str) -> String {
    let name = draft(title).compose().unwrap().name;
    name["2026-03-01-".len()..name.len() - "-0123abcd.md".len()].into()
}

fn read_back(draft: &Draft) -> Meta {
    let composed = draft.compose().unwrap();
    Note::parse(&composed.place("", |_| 0).unwrap(), &composed.bytes).meta
}

#[test]
fn a_note_is_plain_to_read_and_named_after_its_bytes() {
    let mut draft = draft("Deploys need VPN");
    draft.tags = vec!["#ops".into(), "db".into()];
    draft.body = "Since March.".into();
    let composed = draft.compose().unwrap();
    let text = "---\nkind: memory\ntitle: Deploys need VPN\ncreated: 2026-03-01T09:30:00Z\n\
                author: Ana\ntags: [ops, db]\n---\nSince March.";
    assert_eq!(str::from_utf8(&composed.bytes), Ok(text));
    let shortid = ETag::of(text.as_bytes()).short();
    assert_eq!(composed.name, format!("2026-03-01-deploys-need-vpn-{shortid}.md"));
}

#[test]
fn slugs_keep_every_script() {
    for (title, expected) in [
        ("会议记录", "会议记录"),
        ("Заметки", "заметки"),
        ("हिन्दी नोट", "हिन्दी-नोट"),
        ("🚀", "u1f680"),
        ("Ana's cafe\u{301}", "anas-caf\u{e9}"),
        ("Why? A/B: \"x\" <y>", "why-a-b-x-y"),
    ] {
        assert_eq!(slug(title), expected);
        assert_eq!(read_back(&draft(title)).title, title);
    }
}

#[test]
fn no_title_gives_the_name_of_a_device_or_a_sibling() {
    for title in ["CON", "nul", "aux.notes", "Merge conflict", "Conflict"] {
        let path = draft(title).compose().unwrap().place("", |_| 0).unwrap();
        assert_eq!((path.check_portable(), sibling::original(&path)), (Ok(()), None));
    }
}

#[test]
fn long_or_equal_titles_get_short_distinct_names() {
    let name = |draft: Draft| draft.compose().unwrap().name;
    assert_eq!(slug(&"語".repeat(120)), "語".repeat(20));
    assert_ne!(name(draft(&"語".repeat(120))), name(draft(&"語".repeat(121))));
    assert_ne!(name(draft("Standup")), name(Draft { body: "Again".into(), ..draft("Standup") }));
}

#[test]
fn a_full_folder_sends_notes_deeper() {
    let composed = draft("A").compose().unwrap();
    let folder = |full_levels: usize| {
        let entries = |folder: &str| {
            FOLDER_ENTRIES - usize::from(folder.matches('/').count() > 1 + full_levels)
        };
        composed.place("work/", entries).unwrap().folder().to_owned()
    };
    let hex = ETag::of(&composed.bytes).short();
    assert_eq!(folder(0), "work/memory/2026-03");
    assert_eq!(folder(1), "work/memory/2026-03/01");
    assert_eq!(folder(2), format!("work/memory/2026-03/01/{}", &hex[..2]));
    assert_eq!(folder(9), format!("work/memory/2026-03/01/{}/{}", &hex[..2], &hex[2..4]));
    for scope in ["..", "/", ".git", ".hidden", "a?"] {
        assert!(composed.place(scope, |_| 0).is_err(), "{scope}");
    }
}

#[test]
fn limits_are_refused_by_name() {
    assert_eq!(draft(" \n").compose(), Err(DraftError::BlankTitle));
    assert!(draft(&"語".repeat(TITLE_CHARS)).compose().is_ok());
    assert_eq!(draft(&"語".repeat(501)).compose(), Err(DraftError::TitleTooLong(501)));
    for (draft, limit) in [
        (Draft { body: "x".repeat(NOTE_BYTES), ..draft("A") }, "4 MiB"),
        (Draft { sources: vec!["x".repeat(100); 1000], ..draft("A") }, "64 KiB"),
    ] {
        let error = draft.compose().unwrap_err();
        assert!(error.is_too_large() && error.to_string().contains(limit), "{error}");
    }
}

#[test]
fn a_body_may_quote_a_nul_but_not_be_utf_16() {
    let with_body = |body: String| Draft { body, ..draft("A") }.compose();

    assert!(with_body("Fields end in \0.".into()).is_ok());
    assert_eq!(with_body("V\0P\0N\0".repeat(100)), Err(DraftError::NotText));
}

#[test]
fn a_conflict_task_survives_the_file_and_the_cache() {
    let sides = vec![path("a, [b]-conflict-0123abcd.md"), path("007")];
    let conflict = Some(ConflictRecord {
        kind: ConflictKind::Edit,
        path: path("a, [b].md"),
        sides,
        choice: Some(cairn_note::ConflictChoice::Side(1)),
    });
    let draft =
        Draft { kind: Kind::Task, conflict, body: "[[a|b]] [c](d)".into(), ..draft("conflict: A") };
    let meta = read_back(&draft);
    assert_eq!((&meta.conflict, meta.status.as_deref()), (&draft.conflict, Some("open")));
    assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&meta).unwrap()), Ok(meta));
}

#[test]
fn a_fingerprint_covers_what_a_note_says() {
    let of =
        |header: &str, body: &str| note(&format!("---\n{header}\n---\n{body}")).meta.fingerprint;
    let original = of("title: A\ntags: [x, y]", "café\nb");
    assert_eq!(
        of("title: A\ntags: y, X\nauthor: Bo\nstatus: done", "\ncafe\u{301}\r\nb\r\n"),
        original
    );
    assert_ne!(of("title: A\ntags: [x, y]", "café\nc"), original);
    assert_ne!(of("title: B\ntags: [x, y]", "café\nb"), original);
    assert_ne!(of("title: A\ntags: [x]\nsources: [y]", "café\nb"), original);
    for extra in ["kind: task", "sources: s", "supersedes: s", "retracts: s"] {
        assert_ne!(of(&format!("title: A\ntags: [x, y]\n{extra}"), "café\nb"), original);
    }
}
