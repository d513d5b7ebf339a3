//! Which edits to cited code put a note in doubt.

use cairn_evidence::Evidence::{self, Changed, Gone, Holds};

use crate::code::{Code, OPEN, POOL, TEN};

/// The evidence of a note about `POOL`, after each edit to it in turn.
#[track_caller]
fn after<const N: usize>(title: &str, place: &str, edits: [(&str, &str); N]) -> [Evidence; N] {
    let code = Code::new();
    let note = code.cite(title, place);
    edits.map(|(old, new)| {
        assert!(POOL.contains(old), "{old}");
        code.save("src/db.rs", POOL.replace(old, new)).evidence(&note)
    })
}

#[test]
fn layout_comments_and_the_rest_of_the_file_change_nothing() {
    let edits = [
        ("    ", "\t"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("use crate", "\u{feff}use crate"),
        ("(10)", "(\n        10,\n    )"),
        (";\n    builder", "; builder"),
        ("\"opening the database\"", "'opening the database'"),
        ("(true);", "(true); // The auditors asked for it.\n    /* Really. */"),
        ("= 3", "= 4"),
        ("pool.drain()", "drop(pool)"),
    ];

    assert_eq!(after(TEN, OPEN, edits), [Holds; 10]);
}

#[test]
fn an_edit_among_the_lines_counts_only_if_it_bears_on_the_note() {
    let beside = [
        ("opening the database", "starting up"),
        ("    builder.build", "    metrics::count();\n    builder.build"),
        ("settings: &Settings", "settings: &Settings, clock: &Clock"),
    ];
    assert_eq!(after(TEN, OPEN, beside), [Holds; 3]);

    let upon = [
        ("(10)", "(20)"),
        ("max_connections", "min_idle"),
        ("    builder.require_tls(true);\n", ""),
        ("    builder.require_tls", "    // builder.require_tls"),
    ];
    assert_eq!(after(TEN, OPEN, upon), [Changed; 4]);
}

#[test]
fn a_number_counts_although_the_note_spells_it_otherwise() {
    assert_eq!(after("An idle connection lasts five minutes", OPEN, [("(5)", "(15)")]), [Changed]);
}

#[test]
fn new_lines_count_if_the_note_denies_them_or_says_that_there_is_no_more() {
    let edit = ("    builder.build", "    builder.pin_certificate(path);\n    builder.build");

    assert_eq!(after("The pool does not pin a certificate", OPEN, [edit]), [Changed]);
    assert_eq!(after("The pool has three options", OPEN, [edit]), [Changed]);
    assert_eq!(after(TEN, OPEN, [edit]), [Holds]);
}

#[test]
fn the_order_of_lines_that_the_note_speaks_of_counts() {
    let (limit, rest) = (
        "    builder.max_connections(10);\n",
        "    builder.idle_timeout(minutes(5));\n    builder.require_tls(true);\n",
    );
    let swap = (&*format!("{limit}{rest}"), &*format!("{rest}{limit}"));

    assert_eq!(after("The limit on connections is set before TLS", OPEN, [swap]), [Changed]);
}

#[test]
fn every_edit_counts_for_a_note_that_shares_no_word_with_its_code() {
    assert_eq!(after("Große Last wird abgewiesen", OPEN, [("opening", "starting")]), [Changed]);
}

#[test]
fn a_name_that_the_note_gives_counts_anywhere_in_the_file() {
    let note = "Waiting after `idle_timeout` is tried again RETRIES times";

    assert_eq!(
        after(note, "src/db.rs:3", [("idle_timeout", "max_age"), ("drain", "end")]),
        [Changed, Holds]
    );
}

#[test]
fn a_line_that_is_rewritten_has_changed_and_one_that_is_removed_is_gone() {
    let line = "const RETRIES: u32 = 3;\n";
    let edits =
        [("= 3", "= 30"), ("= 3", "= 3 * 60"), (line, "static TRIES: usize = 1;\n"), (line, "")];

    assert_eq!(after("It is tried again", "src/db.rs:3", edits), [Changed, Changed, Changed, Gone]);
}

#[test]
fn a_short_file_is_cited_for_all_that_it_says() {
    let edits =
        [("pool.drain();\n}", "pool.drain();\n}\nfn more() {}"), ("    ", "  "), (POOL, "")];

    assert_eq!(after(TEN, "src/db.rs", edits), [Changed, Holds, Gone]);
}

#[test]
fn a_comment_counts_where_it_is_all_that_is_cited() {
    assert_eq!(
        after("It is documented", "src/db.rs:5", [("Opens", "Closes"), ("10", "11")]),
        [Changed, Holds]
    );
}

#[test]
fn a_line_is_not_taken_for_its_double() {
    let (code, text) = (
        Code::new(),
        "[db]\nhost = a\ntimeout = 30\nsize = 1\n\n[cache]\nhost = b\ntimeout = 30\nsize = 2\n",
    );
    let note = code.commit("app.toml", text).cite("The cache waits half a minute", "app.toml:8");

    assert_eq!(code.save("app.toml", text.replacen("30", "60", 1)).place(&note), "app.toml:8");
    assert_eq!(code.evidence(&note), Holds);
    assert_eq!(
        code.save("app.toml", text.replace("30\nsize = 2", "60\nsize = 2")).evidence(&note),
        Changed
    );
}

#[test]
fn lines_are_followed_within_their_file_and_to_another() {
    let code = Code::new();
    let note = code.cite(TEN, OPEN);
    let (start, rest) = POOL.split_at(POOL.find("/// Opens").unwrap());

    assert_eq!(code.save("src/db.rs", format!("{rest}{start}")).place(&note), "src/db.rs:2-8");
    assert_eq!(code.save("src/db.rs", start).evidence(&note), Gone);
    assert_eq!(code.save("src/pool/open.rs", rest).place(&note), "src/pool/open.rs:2-8");
    assert_eq!(code.commit("README", "").evidence(&note), Holds);
    assert_eq!(code.git(&["mv", "src/pool/open.rs", "lib.rs"]).place(&note), "lib.rs:2-8");
    assert_eq!(code.commit("lib.rs", &rest.replace("10", "12")).evidence(&note), Changed);
}

#[test]
fn a_copy_that_was_always_elsewhere_is_no_move() {
    let code = Code::new();
    let note = code.commit("src/replica.rs", POOL).cite(TEN, OPEN);

    code.git(&["rm", "--quiet", "src/db.rs"])
        .commit("src/replica.rs", &format!("{POOL}fn more() {{}}\n"));

    assert_eq!(code.evidence(&note), Gone);
}

#[test]
fn a_note_that_names_its_file_is_wrong_once_that_is_renamed() {
    let code = Code::new();
    let note = code.cite("The pool is opened in db.rs", OPEN);

    assert_eq!(code.git(&["mv", "src/db.rs", "src/pool.rs"]).evidence(&note), Changed);
}

#[test]
fn a_long_file_is_followed_by_a_fingerprint_of_bounded_size() {
    let text =
        String::from_iter((0..5000).map(|line| format!("let value{line} = read({line});\n")));
    let code = Code::new();
    let note = code.commit("long.rs", &text).cite("Values are read", "long.rs");

    assert!(code.verdict(&note).citation.fingerprint.len() < 1600);
    assert_eq!(code.git(&["mv", "long.rs", "values.rs"]).evidence(&note), Holds);
    assert_eq!(
        code.save("values.rs", text.replace("read(77)", "read(78)")).evidence(&note),
        Changed
    );
}

#[test]
fn no_way_of_breaking_lines_around_cited_ones_puts_them_in_doubt() {
    let (code, mut random) = (Code::new(), fastrand::Rng::with_seed(19));
    let notes =
        ["src/db.rs:3", "src/db.rs:8-10", OPEN, "src/db.rs"].map(|place| code.cite(TEN, place));
    for _ in 0..100 {
        let mut text = String::new();
        for c in POOL.replace("/// Opens the pool.", "").chars() {
            text.push(c);
            text.extend(("(,=.".contains(c) && random.u8(..4) == 0).then_some("\n    "));
        }
        code.save("src/db.rs", &text);
        assert_eq!(notes.each_ref().map(|note| code.evidence(note)), [Holds; 4], "{text}");
    }
}
