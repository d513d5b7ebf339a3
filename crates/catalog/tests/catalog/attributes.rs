//! Cairn's block in `.gitattributes`.

use cairn_catalog::{Catalog, Derive};
use insta::assert_snapshot;

use crate::fixture::catalog;

#[test]
fn peoples_pages_are_exempt_from_union() {
    let catalog = catalog("== docs/index.md\n== a [1] \"b\"/INDEX.md\n== docs/NOTEBOOK.md");
    assert_snapshot!(catalog.attributes("*.png binary", Derive::Kinds), @r#"
    *.png binary
    # BEGIN cairn: generated, so edits inside this block are lost
    /NOTEBOOK.md merge=union
    INDEX.md merge=union
    BACKLINKS.md merge=union
    "/a \\[1] \"b\"/INDEX.md" !merge
    /docs/index.md !merge
    # END cairn
    "#);
}

#[test]
fn the_block_is_updated_in_place_and_other_lines_are_kept() {
    let (empty, with_page) = (Catalog::default(), catalog("== index.md"));
    for (start, newline) in [("", "\n"), ("\u{feff}", "\r\n"), ("a  b \r\n", "\r\n")] {
        let file = |catalog: &Catalog| {
            let block = catalog.attributes("", Derive::All).replace('\n', newline);
            format!("{start}{block}last line")
        };
        assert_eq!(with_page.attributes(&file(&empty), Derive::All), file(&with_page));
        assert_eq!(empty.attributes(&file(&empty), Derive::None), format!("{start}last line"));
    }
}

#[test]
fn a_damaged_block_is_repaired_without_losing_a_persons_line() {
    let catalog = Catalog::default();
    let block = catalog.attributes("", Derive::All);
    let begin = block.lines().next().unwrap();
    let damaged = format!("{begin}\n*.png binary\n{block}{block}");
    assert_eq!(catalog.attributes(&damaged, Derive::All), format!("{block}*.png binary\n"));
}
