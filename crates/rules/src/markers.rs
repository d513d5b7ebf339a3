//! git's conflict markers, which a person's merge can leave in a file.

use bstr::ByteSlice;

/// Where git's conflict markers start. Those in a code fence are taken for an example.
pub fn line_of_markers(text: &[u8]) -> Option<usize> {
    let mut wanted = ["<<<<<<< ", "=======", ">>>>>>> "].into_iter().peekable();
    let (mut fenced, mut first) = (false, None);
    for (number, line) in (1..).zip(text.lines()) {
        fenced ^= line.starts_with(b"```") || line.starts_with(b"~~~");
        let may_match = !fenced || first.is_some();
        if wanted.next_if(|marker| may_match && line.starts_with_str(marker)).is_some() {
            first.get_or_insert(number);
        }
    }
    if wanted.len() == 0 { first } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_block_outside_code_counts_as_markers() {
        let block = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n";
        assert_eq!(line_of_markers(block.as_bytes()), Some(1));
        assert_eq!(line_of_markers(block.replace('\n', "\r\n").as_bytes()), Some(1));
        assert_eq!(line_of_markers(format!("```\n{block}```\n").as_bytes()), None);
        assert_eq!(line_of_markers(b"Title\n=======\n>>>>>>> quoted\n"), None);
    }
}
