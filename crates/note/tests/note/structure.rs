//! Added text never changes how its neighbours parse.

use cairn_note::edit::{EditError, append, insert};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

const TABLE: &str = "| a | b |\n|---|---|\n| 1 | 2 |\n";

#[test]
fn only_items_and_rows_join_what_is_above() {
    for (text, addition, gap) in [
        ("- milk\n", "- eggs", ""),
        ("1. milk\n", "2. eggs", ""),
        ("- milk\n", "    - oat", ""),
        (TABLE, "| 3 | 4 |", ""),
        ("a | b\n--|--\n", "3 | 4", ""),
        ("# Log\n", "A remark.", ""),
        ("Prose.\n", "A remark.", "\n"),
        ("Prose.\n", "---", "\n"),
        ("Prose.\n", "2. eggs", "\n"),
        ("Prose.\n", "[a]: b.md", "\n"),
        ("- milk\n", "A remark.", "\n"),
        ("> [!warning]\n> Hot\n", "> A remark.", "\n"),
        (TABLE, "Pipe a | b.", "\n"),
        (TABLE, TABLE.trim_end(), "\n"),
        ("<div>\n", "A remark.", "\n"),
        ("- milk\n", "    code", "\n<!-- -->\n\n"),
        ("````\ncode\n", "A remark.", "````\n"),
        ("<!-- hidden\n", "A remark.", "-->\n"),
    ] {
        assert_eq!(append(text, addition, None), Ok(format!("{text}{gap}{addition}\n")));
    }
}

#[test]
fn an_item_joins_its_list_above_what_ends_the_section() {
    for end in ["\n---\n\n## Next\n", "\n[^1]: Why.\n", "\n[a]: https://example.com\n", "\n\n"] {
        let edited = append(&format!("## Tasks\n\n- one\n{end}"), "- two", Some("Tasks"));
        assert_eq!(edited, Ok(format!("## Tasks\n\n- one\n- two\n{end}")));
    }
    assert_eq!(append("- one\n\n", "- two", None).unwrap(), "- one\n- two\n\n");
}

#[test]
fn prose_after_an_appended_row_is_no_row() {
    let edited = append(TABLE, "| 3 | 4 |\nA remark.", None);
    assert_eq!(edited, Ok(format!("{TABLE}| 3 | 4 |\n\nA remark.\n")));
}

#[test]
fn an_inserted_row_goes_under_the_head() {
    let edited = insert(&format!("# A\n{TABLE}"), "| 0 | 0 |", "A").unwrap();
    assert_eq!(edited, "# A\n| a | b |\n|---|---|\n| 0 | 0 |\n| 1 | 2 |\n");
}

#[test]
fn text_that_would_be_swallowed_is_refused() {
    assert_eq!(append("<pre>\ncode\n", "A remark.", None), Err(EditError::LeftOpen));
}

/// Each `@` becomes a word that says whose it is.
#[rustfmt::skip]
const BLOCKS: &[&str] = &[
    "@\n", "@\n@\n", "- @\n", "* @\n  - @\n", "1. @\n", "7. @\n", "- [ ] @\n\n  @\n", "> @\n", "> [!tip]\n> - @\n",
    "| @ | @ |\n|---|---|\n| @ | @ |\n", "@ | @\n--|--\n", "| @ | @ |\n", "```\n@\n```\n", "~~~\n@\n", "    @\n", "  @\n",
    "### @\n", "@\n---\n", "---\n", "===\n", "***\n", "<div>\n@\n</div>\n", "<!-- @ -->\n", "[^n]: @\n", "\n", "\n",
];

fn blocks(word: &'static str, count: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    vec(select(BLOCKS), count).prop_map(move |blocks| blocks.concat().replace('@', word))
}

/// Each occurrence of `word`, with the blocks that it lies in and all the words of the innermost.
fn places(text: &str, word: &str) -> Vec<(Vec<TagEnd>, Vec<String>)> {
    let (mut open, mut words, mut places) = (Vec::new(), Vec::new(), Vec::new());
    for event in Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES) {
        if matches!(event, Event::Start(_) | Event::End(_)) {
            // Spacing its items puts a paragraph into each.
            let within =
                Vec::from_iter(open.iter().copied().filter(|tag| *tag != TagEnd::Paragraph));
            let block = std::mem::take(&mut words);
            places.extend(
                block
                    .iter()
                    .filter(|found| *found == word)
                    .map(|_| (within.clone(), block.clone())),
            );
        }
        match event {
            Event::Start(Tag::List(_)) => open.push(TagEnd::List(false)),
            Event::Start(tag) => open.push(tag.to_end()),
            Event::End(_) => _ = open.pop(),
            Event::Text(text) | Event::Html(text) => {
                words.extend(
                    text.split_whitespace()
                        .filter(|found| ["old", "new"].contains(found))
                        .map(String::from),
                );
            }
            _ => {}
        }
    }
    places
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_old_text_and_the_new_each_read_as_they_did_alone(
        section in blocks("old", 0..5),
        after in blocks("old", 0..3),
        addition in blocks("new", 1..4),
        is_crlf: bool,
    ) {
        let text = format!("# A\n{section}# old\n{after}").replace('\n', if is_crlf { "\r\n" } else { "\n" });
        let is_rows = addition.starts_with("| new | new |\n") || addition.starts_with("new | new\n");
        for edited in [append(&text, &addition, None), append(&text, &addition, Some("A")), insert(&text, &addition, "A")] {
            let edited = edited.unwrap();
            prop_assert_eq!(places(&edited, "old"), places(&text, "old"), "{:?}", edited);
            if !is_rows {
                prop_assert_eq!(places(&edited, "new"), places(&addition, "new"), "{:?}", edited);
            }
        }
    }
}
