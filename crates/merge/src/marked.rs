//! Conflict markers for a private checkout, as slivingdoc writes and recognises them.

use std::ops::RangeInclusive;

use bstr::ByteSlice;

use crate::line::without_bom;
use crate::reconcile::{Piece, merge};

const MARKERS: [&str; 3] = ["<<<<<<< local", "=======", ">>>>>>> remote"];

/// Both versions of a text that [`crate::merge_file`] cannot merge, with at least one marked block.
pub fn marked(base: &str, local: &str, remote: &str) -> String {
    let newline = if local.contains("\r\n") { "\r\n" } else { "\n" };
    // Otherwise a file that was saved on Windows would be one block from top to bottom.
    let [local, base, remote] = [local, base, remote].map(|text| {
        text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\n', newline)
    });
    let mut pieces = merge([&local, &base, &remote], |text| text.split_inclusive('\n').collect());
    // The clash is not one of lines: both set one key in different places, or one side deleted.
    if !pieces.iter().any(|piece| matches!(piece, Piece::Contested(_))) {
        pieces = vec![Piece::Contested([&local, &base, &remote])];
    }
    let mut text = String::new();
    for piece in pieces {
        match piece {
            Piece::Agreed(lines) => text += lines,
            Piece::Contested([local, _, remote]) => {
                for (marker, lines) in MARKERS.into_iter().zip([local, remote, ""]) {
                    if !text.is_empty() && !text.ends_with('\n') {
                        text += newline;
                    }
                    text.extend([marker, newline, lines]);
                }
            }
        }
    }
    text
}

/// The lines of each complete block, counted from 1. A partial or altered one is plain text.
pub fn marked_blocks(text: &[u8]) -> Vec<RangeInclusive<usize>> {
    let (mut blocks, mut start, mut has_middle) = (Vec::new(), None, false);
    for (line, number) in without_bom(text).lines().zip(1..) {
        match MARKERS.iter().position(|marker| marker.as_bytes() == line) {
            Some(0) if !has_middle => start = Some(number),
            Some(1) => has_middle = start.is_some(),
            Some(2) => {
                if let Some(start) = start.take()
                    && has_middle
                {
                    blocks.push(start..=number);
                }
                has_middle = false;
            }
            _ => {}
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_contested_lines_are_marked_in_the_local_line_ends() {
        let text = marked("a\nb\nc\nd\n", "a\r\nB\r\nc\r\nd\r\n", "a\n2\nc\nD\n");
        assert_eq!(text, "a\r\n<<<<<<< local\r\nB\r\n=======\r\n2\r\n>>>>>>> remote\r\nc\r\nD\r\n");
        assert_eq!(marked_blocks(text.as_bytes()), [2..=6]);
    }

    #[test]
    fn a_deleted_side_is_empty_and_a_last_line_is_ended() {
        assert_eq!(marked("a", "b", ""), "<<<<<<< local\nb\n=======\n>>>>>>> remote\n");
    }

    #[test]
    fn a_partial_or_altered_block_is_plain_text() {
        for text in [
            "<<<<<<< local\n>>>>>>> remote\n",
            "=======\n>>>>>>> remote\n",
            " <<<<<<< local\n=======\n>>>>>>> remote\n",
            "<<<<<<< local\n=======\n>>>>>>> remote!\n",
        ] {
            assert_eq!(marked_blocks(text.as_bytes()), [], "{text}");
        }
    }
}
