//! The merge of one file, by what its name says it is.

use bstr::{BStr, ByteSlice};
use cairn_note::Document;
use cairn_note::limits::NOTE_BYTES;

use crate::text::{self, Union};
use crate::{Side, header, line};

pub(crate) const CONFIG: &str = ".cairn/config.toml";

/// Settings files in which each line stands alone.
const RULE_LISTS: [&str; 4] = [".gitattributes", ".gitignore", ".ignore", ".mailmap"];

/// Merges two versions of the file at `path` that descend from `base`. `None` is a conflict.
///
/// Changes to different lines merge, however close. In Markdown, frontmatter merges by key and its
/// lists by item. Two insertions at one place are both kept, the published one first, in Markdown
/// and in lists of lines such as `.gitignore`. Binary files, and files larger than a note may be,
/// merge only if one side left them alone.
pub fn merge_file(path: &BStr, base: &[u8], published: &[u8], local: &[u8]) -> Option<Vec<u8>> {
    merge_favouring(path, [base, published, local], None)
}

/// Two whole texts that both hold every change that did not clash, as [`merge_file`] merges them.
///
/// They differ only in the lines that clash: the first has the published side's, the second the
/// local side's. So they are equal if nothing clashes. `None` where lines cannot be merged at all,
/// as in a binary file.
pub fn merge_around_clashes(
    path: &BStr,
    base: &[u8],
    published: &[u8],
    local: &[u8],
) -> Option<[Vec<u8>; 2]> {
    if let Some(merged) = merge_file(path, base, published, local) {
        return Some([merged.clone(), merged]);
    }
    let favouring = |side| merge_favouring(path, [base, published, local], Some(side));
    Some([favouring(Side::Published)?, favouring(Side::Local)?])
}

fn merge_favouring(path: &BStr, versions: [&[u8]; 3], favoured: Option<Side>) -> Option<Vec<u8>> {
    if let Some(changed) = line::pick(versions[0], versions[1], versions[2]) {
        return Some(changed.to_vec());
    }
    if versions.iter().any(|bytes| bytes.len() > NOTE_BYTES || bytes.contains(&0)) {
        return None;
    }
    let texts = versions.map(line::without_bom);
    let merged = match texts.map(str::from_utf8) {
        [Ok(base), Ok(published), Ok(local)] if is_markdown(path) => {
            merge_note([base, published, local].map(Document::split), favoured)?
        }
        _ if is_markdown(path) || has_extension(path, "txt") || is_rule_list(path) => {
            text::merge(texts, Union::OfInsertions, favoured)?
        }
        [Ok(_), Ok(_), Ok(_)] => text::merge(texts, Union::Never, favoured)?,
        _ => return None,
    };
    // Two sides can set one key on different lines, and a notebook needs its settings to open.
    if path == CONFIG && merged.to_str().ok()?.parse::<toml::Table>().is_err() {
        return None;
    }
    Some(line::frame(&merged, versions))
}

fn merge_note(documents: [Document; 3], favoured: Option<Side>) -> Option<Vec<u8>> {
    let bodies = documents.each_ref().map(|document| document.body.as_bytes());
    let body = text::merge(bodies, Union::OfInsertions, favoured)?;
    let header = header::merge(&documents, favoured)?;
    let [base, published, local] = documents.each_ref().map(|document| !document.open.is_empty());
    let is_fenced = line::pick(base, published, local)? || !header.is_empty();
    let fenced = documents[1..].iter().find(|document| is_fenced && !document.open.is_empty());
    let Some(fenced) = fenced else { return Some(body) };
    let ended = |fence: &str| line::join(&line::split(fence.as_bytes()));
    Some([ended(fenced.open), header.into_bytes(), ended(fenced.close), body].concat())
}

pub(crate) fn is_markdown(path: &BStr) -> bool {
    has_extension(path, "md") || has_extension(path, "markdown")
}

pub(crate) fn is_rule_list(path: &BStr) -> bool {
    RULE_LISTS.iter().any(|list| name(path) == list.as_bytes())
}

pub(crate) fn name(path: &BStr) -> &[u8] {
    path.rsplit_once_str("/").map_or(path, |(_, name)| name)
}

fn has_extension(path: &BStr, extension: &str) -> bool {
    path.rsplit_once_str(".").is_some_and(|(_, end)| end.eq_ignore_ascii_case(extension.as_bytes()))
}
