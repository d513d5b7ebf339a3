//! Citations that cannot be made, and those that anybody may have put into a header.

use cairn_evidence::Evidence::{Holds, Unknown};
use cairn_note::{Citation, Meta};

use crate::code::{Code, OPEN, POOL, TEN};

fn altered(note: &Meta, alter: impl FnOnce(&mut Citation)) -> Meta {
    let mut note = note.clone();
    alter(&mut note.grounds.as_mut().unwrap().cites[0]);
    note
}

#[test]
fn a_citation_is_refused_with_the_reason() {
    let code = Code::new();
    code.commit(".gitignore", ".env\n").save(".env", "A=1\n").save("logo.png", b"\x89PNG\0");
    code.save("../outside.rs", POOL).save("big.sql", "x".repeat(5 << 20));
    code.git(&["init", "--quiet", "vendor"]).save("vendor/lib.rs", POOL);
    for (place, reason) in [
        ("src/db.rs:17-18", "the file ends at line 17"),
        ("src/db.rs:0", "counted from 1"),
        ("src/db.rs:9-3", "counted from 1"),
        ("src/db.rs:abc", "counted from 1"),
        ("src/db.rs:3-", "counted from 1"),
        ("src/db.rs:13-14", "nothing there"),
        ("src/bd.rs:3", "no such file"),
        ("src", "not a file"),
        ("../outside.rs", "outside the linked code"),
        ("src/../../outside.rs:1", "outside the linked code"),
        (".git/config", "outside the linked code"),
        ("vendor/lib.rs", "another repository"),
        (".env", "git ignores"),
        ("logo.png", "not text"),
        ("big.sql", "over the limit"),
    ] {
        let refusal = code.try_cite(TEN, place).unwrap_err().message;
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[test]
fn the_ways_in_which_people_write_a_place_mean_the_same() {
    let code = Code::new();
    let whole = format!("{}/src/db.rs:6-12", code.top.display());
    for place in
        ["./src/db.rs:6-12", " src/db.rs: 6 - 12 ", "src/db.rs#L6-L12", "src\\db.rs:6–12", &whole]
    {
        assert_eq!(code.place(&code.cite(TEN, place)), "src/db.rs:6-12", "{place}");
    }
}

#[test]
fn a_header_cannot_lead_outside_the_worktree() {
    let code = Code::new();
    let note = code
        .save("../outside.rs", POOL)
        .save(".git/copy.rs", POOL)
        .save("copy.rs", POOL)
        .cite(TEN, OPEN);
    let evidence =
        |path: &str| code.evidence(&altered(&note, |citation| citation.path = path.into()));
    assert_eq!(evidence("copy.rs"), Holds);

    let whole = code.top.join("../outside.rs").display().to_string();
    for path in ["../outside.rs", "src/../../outside.rs", &whole, ".git/copy.rs"] {
        assert_eq!(evidence(path), Unknown, "{path}");
    }
    #[cfg(unix)]
    for (link, target, path) in [
        ("link.rs", "../outside.rs", "link.rs"),
        ("up", "..", "up/outside.rs"),
        ("own", ".git", "own/copy.rs"),
    ] {
        std::os::unix::fs::symlink(target, code.top.join(link)).unwrap();
        assert_eq!(evidence(path), Unknown, "{path}");
        assert!(code.try_cite(TEN, path).is_err(), "{path}");
    }
}

#[test]
fn a_damaged_citation_is_unknown_or_judged_but_never_fails() {
    let (code, mut random) = (Code::new(), fastrand::Rng::with_seed(19));
    let note = code.cite(TEN, OPEN);
    code.commit("src/db.rs", &POOL.replace("10", "20"));
    assert_eq!(
        code.evidence(&altered(&note, |citation| citation.fingerprint.truncate(20))),
        Unknown
    );
    assert_eq!(
        code.evidence(&altered(&note, |citation| citation.commit = "--all".into())),
        Unknown
    );

    for _ in 0..2000 {
        let damaged = altered(&note, |Citation { fingerprint, .. }| {
            let at = random.usize(..fingerprint.len());
            fingerprint.replace_range(at..=at, &format!("{:x}", random.u8(..16)));
        });
        assert!(code.verdict(&damaged).lines.is_none_or(|lines| lines.end <= POOL.lines().count()));
    }
}
