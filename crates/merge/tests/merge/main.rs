//! The merge through its public interface.

mod choices;
mod clashes;
mod frontmatter;
mod lines;
mod notebook;
mod properties;
mod reconcile;
mod stale;
mod tasks;
mod trees;

/// Merges three versions of the file at `path`, for a snapshot. What cannot be seen is spelled out.
fn check_as(path: &str, base: &str, published: &str, local: &str) -> String {
    let [base, published, local] = [base, published, local].map(str::as_bytes);
    let Some(merged) = cairn_merge::merge_file(path.into(), base, published, local) else {
        return "(conflict)".to_owned();
    };
    let text = String::from_utf8_lossy(&merged).replace('\r', "(CR)").replace('\u{feff}', "(BOM)");
    if text.ends_with('\n') { text } else { text + "(no newline)" }
}

/// Merges three versions of a note.
fn check(base: &str, published: &str, local: &str) -> String {
    check_as("note.md", base, published, local)
}
