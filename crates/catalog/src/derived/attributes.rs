//! Cairn's block in `.gitattributes`, which lets plain git merge derived files without a conflict.

use std::ops::Range;

use cairn_note::NotePath;

use crate::derived_file::{Derive, File};
use crate::files::Files;
use crate::name::Facet;

const BEGIN: &str = "# BEGIN cairn: generated, so edits inside this block are lost";
const END: &str = "# END cairn";

/// `existing` with the block that `derive` and the files call for.
pub(crate) fn attributes(files: &Files, existing: &str, derive: Derive) -> String {
    let text = existing.trim_start_matches('\u{feff}');
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut block: String = block(files, derive).into_iter().map(|line| line + newline).collect();

    let mut result = existing[..existing.len() - text.len()].to_owned();
    let mut copied = 0;
    for old in blocks(text) {
        result.push_str(&text[copied..old.start]);
        result.push_str(&std::mem::take(&mut block));
        copied = old.end;
    }
    result.push_str(&text[copied..]);
    if !block.is_empty() && !text.is_empty() && !text.ends_with('\n') {
        result.push_str(newline);
    }
    result + &block
}

fn block(files: &Files, derive: Derive) -> Vec<String> {
    if derive == Derive::None {
        return Vec::new();
    }
    let unions = File::ALL.into_iter().map(|file| {
        let anchor = if file == File::Overview { "/" } else { "" };
        format!("{anchor}{} merge=union", file.name())
    });
    // Names in another case are exempted too: git matches them where the disk ignores case.
    let exemptions =
        files.listed(Facet::Namesake).map(|entry| format!("{} !merge", pattern(&entry.path)));
    [BEGIN.to_owned()].into_iter().chain(unions).chain(exemptions).chain([END.to_owned()]).collect()
}

/// The spans of Cairn's blocks; a hand merge can leave several. A marker without its partner is
/// taken alone, because the lines next to it may be a person's.
fn blocks(text: &str) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let (mut end, mut is_open) = (0, false);
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let line = line.trim_end();
        if line == BEGIN || line == END {
            match blocks.last_mut() {
                Some(block) if is_open && line == END => block.end = end,
                _ => blocks.push(start..end),
            }
            is_open = line == BEGIN;
        }
    }
    blocks
}

/// A pattern that matches `path` and nothing else.
fn pattern(path: &NotePath) -> String {
    let mut glob = String::from("/");
    for character in path.as_str().chars() {
        if matches!(character, '*' | '?' | '[') {
            glob.push('\\');
        }
        glob.push(character);
    }
    if glob.contains(' ') {
        format!("\"{}\"", glob.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        glob
    }
}
