//! The change from one version of a file to another, for people to read.

use std::fmt::Write;
use std::ops::Range;

use bstr::ByteSlice;

use crate::diff::{Hunk, diff};

/// Unchanged lines on each side of a change, as in git.
const CONTEXT: usize = 3;

/// How far git looks for a NUL to call a file binary.
const SNIFFED_BYTES: usize = 8000;

/// The differences between two versions of a file; `None` where it does not exist.
pub struct Patch<'a> {
    versions: [Option<&'a [u8]>; 2],
    lines: [Vec<&'a [u8]>; 2],
    hunks: Vec<Hunk>,
}

impl<'a> Patch<'a> {
    /// Compares by line. A binary file has no lines.
    pub fn between(old: Option<&'a [u8]>, new: Option<&'a [u8]>) -> Self {
        let versions = [old, new];
        let mut starts = versions.iter().flatten().flat_map(|text| text.iter().take(SNIFFED_BYTES));
        let is_binary = starts.any(|&byte| byte == 0);
        let lines: [Vec<_>; 2] = versions.map(|bytes| {
            bytes.filter(|_| !is_binary).unwrap_or_default().lines_with_terminator().collect()
        });
        let hunks = diff(lines[0].iter().copied(), lines[1].iter().copied());
        Self { versions, lines, hunks }
    }

    /// How many lines were added.
    pub fn added(&self) -> usize {
        self.hunks.iter().map(|hunk| hunk.new.len()).sum()
    }

    /// How many lines were removed.
    pub fn removed(&self) -> usize {
        self.hunks.iter().map(|hunk| hunk.old.len()).sum()
    }

    /// As `git diff` prints it, less the `index` line. Empty if nothing changed.
    pub fn unified(&self, path: &str) -> String {
        let (status, from, to) = match self.versions {
            [old, new] if old == new => return String::new(),
            [None, _] => ("new file mode 100644\n", "/dev/null".into(), format!("b/{path}")),
            [_, None] => ("deleted file mode 100644\n", format!("a/{path}"), "/dev/null".into()),
            _ => ("", format!("a/{path}"), format!("b/{path}")),
        };
        let mut text = format!("diff --git a/{path} b/{path}\n{status}");
        if !self.hunks.is_empty() {
            _ = writeln!(text, "--- {from}\n+++ {to}");
        } else if self.versions.iter().flatten().any(|bytes| !bytes.is_empty()) {
            _ = writeln!(text, "Binary files {from} and {to} differ");
        }
        for group in self.hunks.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT) {
            self.write_group(&mut text, group);
        }
        text
    }

    fn write_group(&self, text: &mut String, group: &[Hunk]) {
        let (Some(first), Some(last)) = (group.first(), group.last()) else { return };
        let [old, new] = &self.lines;
        let (above, below) =
            (first.old.start.min(CONTEXT), (old.len() - last.old.end).min(CONTEXT));
        let span = |first: &Range<usize>, last: &Range<usize>| {
            let start = first.start - above;
            match last.end + below - start {
                0 => format!("{start},0"),
                1 => format!("{}", start + 1),
                length => format!("{},{length}", start + 1),
            }
        };
        let spans = (span(&first.old, &last.old), span(&first.new, &last.new));
        _ = writeln!(text, "@@ -{} +{} @@", spans.0, spans.1);

        let mut write = |sign: char, lines: &[&[u8]]| {
            for line in lines {
                let end =
                    if line.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" };
                _ = write!(text, "{sign}{}{end}", line.to_str_lossy());
            }
        };
        let mut done = first.old.start - above;
        for hunk in group {
            write(' ', &old[done..hunk.old.start]);
            write('-', &old[hunk.old.clone()]);
            write('+', &new[hunk.new.clone()]);
            done = hunk.old.end;
        }
        write(' ', &old[done..done + below]);
    }
}
