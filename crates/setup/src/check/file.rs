//! The faults of one file, whatever it was before.

use bstr::ByteSlice;
use cairn_catalog::{Content, Entry, Flaw, FlawKind};
use cairn_error::Result;
use cairn_note::{Kind, Target, limits, sibling};
use cairn_rules::{line_of_markers, secret};
use cairn_store::{Snapshot, refusal};

use crate::check::finding::{Finding, Rule};

/// Unless it `is_read`, only the faults that another file can cause are looked for.
pub(crate) fn findings(snapshot: &Snapshot, entry: &Entry, is_read: bool) -> Result<Vec<Finding>> {
    let path = entry.path.as_str();
    let mut flaws = snapshot.catalog.flaws(&entry.path, &|_| true);
    // Resolving a conflict removes the sides that its task links to.
    let is_conflict_task = entry.meta().is_some_and(|meta| meta.conflict.is_some());
    flaws.retain(|flaw| !(is_conflict_task && matches!(flaw.kind, FlawKind::BrokenLink(_))));
    let filter = snapshot.filtered.filter_on(&entry.path);
    // Without the key, as in CI, an encrypted note cannot be read, which is no fault of its own.
    let is_locked = filter.is_some_and(|filter| !filter.is_set_up());
    flaws.retain(|flaw| !(is_locked && matches!(flaw.kind, FlawKind::Unreadable(_))));
    if entry.content == Content::Derived || (flaws.is_empty() && !is_read) {
        return Ok(Vec::new());
    }
    let is_small = entry.size <= limits::ATTACHMENT_BYTES as u64;
    // CI may have no access to what LFS keeps.
    let is_wanted = is_small && (entry.path.is_markdown() || filter.is_none());
    let bytes = if is_wanted { snapshot.bytes(entry)? } else { Vec::new() };
    let finding = |line, rule, message: String| Finding { path: path.into(), line, rule, message };
    let line_of = |words: &str| {
        (1..).zip(bytes.lines()).find(|(_, line)| line.contains_str(words)).map(|found| found.0)
    };
    let line_of_link = |link: &Target| match link {
        Target::Wiki { name, .. } => line_of(&format!("[[{name}")).or_else(|| line_of(name)),
        Target::Relative(destination) => line_of(destination),
    };

    let located = |Flaw { kind, message }| {
        let (rule, line) = match kind {
            FlawKind::Unreadable(line) => (Rule::Frontmatter, Some(line)),
            FlawKind::BrokenLink(link) => (Rule::BrokenLink, line_of_link(&link)),
            FlawKind::AmbiguousLink(link) => (Rule::AmbiguousLink, line_of_link(&link)),
            FlawKind::DanglingClaim(name) => (Rule::DanglingSupersedes, line_of(&name)),
            FlawKind::Cycle => (Rule::DanglingSupersedes, line_of("supersede")),
            FlawKind::Collision => (Rule::Collision, None),
        };
        finding(line.unwrap_or(1), rule, message)
    };
    let mut found: Vec<_> = flaws.into_iter().map(located).collect();
    if !is_read {
        return Ok(found);
    }
    found.extend(misnaming(entry).map(|message| finding(1, Rule::Misnamed, message)));
    if let Some(meta) = entry.meta() {
        let marked = || meta.markers.as_ref().map(|_| line_of("<<<<<<<").unwrap_or(1));
        let message = "conflict markers; keep what is right, and delete the markers";
        let line = line_of_markers(&bytes).or_else(marked);
        found.extend(line.map(|line| finding(line, Rule::Markers, message.into())));
    }
    let allowed = &snapshot.config.secrets;
    let is_encrypted = filter.is_some_and(|filter| filter.is_set_up() && !filter.is_lfs());
    let in_content = if is_encrypted { Vec::new() } else { allowed.in_file(path, &bytes) };
    found.extend(in_content.iter().chain(&allowed.in_name(path)).map(|found| secret(path, found)));
    Ok(found)
}

pub(crate) fn secret(path: &str, found: &secret::Finding) -> Finding {
    let message = format!("{found}; {}", refusal::instead_of(found));
    Finding { path: path.into(), line: found.line, rule: Rule::Secret, message }
}

fn misnaming(entry: &Entry) -> Option<String> {
    if let Err(error) = entry.path.check_portable() {
        return Some(format!("{error}; {}", error.next()));
    }
    let meta = entry.meta().filter(|_| sibling::original(&entry.path).is_none())?;
    let is_atomic = entry.path.id().shortid().is_some();
    let is_in_kind_folder = || {
        let mut folders = entry.path.folder().split('/');
        folders.any(|name| Kind::ATOMIC.iter().any(|kind| kind.folder() == Some(name)))
    };
    match meta.kind {
        // A vault's own `people/ana.md` is a page that two writers are meant to share.
        Kind::Person => None,
        Kind::Page if is_atomic && meta.problems.is_empty() && is_in_kind_folder() => {
            Some("it is named as an atomic note, but its header has no `kind`; add one".into())
        }
        kind if kind != Kind::Page && !is_atomic && !meta.names_itself => Some(format!(
            "a {kind} is named <date>-<slug>-<8 hex digits>.md, so that no two writers choose one \
             name; make it with `cairn add --propose`, or remove `kind`"
        )),
        _ => None,
    }
}
