use cairn_import::{Reach, Sources};

use crate::{read, titles};

#[test]
fn a_memory_is_one_note_with_its_line_of_the_index() {
    let items = read(&[
        ("MEMORY.md", "# Memory\n\n- [Mocks](no_mocks.md) — burned once\n- Ask first\n"),
        ("no_mocks.md", "---\nname: No mocks\ndescription: Use a real database, since PR #12\ntype: feedback\n---\n- Always\n\n**Why:** see [[Other-one]].\n"),
    ])
    .items;

    assert_eq!(titles(&items), ["Ask first", "Use a real database, since PR #12"]);
    assert_eq!(
        (&items[1].aliases[..], &items[1].tags[..]),
        (&["No mocks".into()][..], &["feedback".into()][..])
    );
    assert_eq!(
        Sources::new(["r/other_one.md"])
            .linked(&items[1].file, &items[1].body, |_| Some("o.md".into())),
        "- Always\n\n**Why:** see [Other-one](o.md).\n\n(In the index: Mocks — burned once)\n"
    );
}

#[test]
fn a_rule_keeps_when_it_applies() {
    for (name, header, globs, is_always) in [
        (
            "a.mdc",
            "description:\nglobs: *.ts,src/**\nalwaysApply: false",
            &["*.ts,src/**"][..],
            false,
        ),
        ("a.mdc", "globs:\nalwaysApply: true", &[], true),
        ("a.md", "paths:\n  - \"src/**\"", &["src/**"], false),
        ("a.instructions.md", "applyTo: '**/*.py'", &["**/*.py"], false),
    ] {
        let items =
            read(&[(name, &format!("---\n{header}\n---\n# Style\n\n- One\n- Two\n"))]).items;

        assert_eq!(titles(&items), ["Style"]);
        assert_eq!(
            items[0].reach,
            Some(Reach { globs: globs.iter().map(ToString::to_string).collect(), is_always }),
            "{header}"
        );
    }
}
