//! Lines, and the framing around them that editors change unasked.

use bstr::ByteSlice;

const BOM: &[u8] = b"\xEF\xBB\xBF";

/// A line, equal to another whatever their line ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Line<'a> {
    pub(crate) text: &'a [u8],
    crlf: bool,
}

impl PartialEq for Line<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Line<'_> {
    pub(crate) fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    pub(crate) fn indent(&self) -> usize {
        self.text.len() - self.text.trim_ascii_start().len()
    }

    pub(crate) fn is_heading(&self) -> bool {
        let level = self.text.iter().take_while(|&&byte| byte == b'#').count();
        (1..=6).contains(&level) && self.text.get(level) == Some(&b' ')
    }

    /// Whether it cannot be the rest of a paragraph: a blank line, a heading, an item or a row.
    pub(crate) fn starts_block(&self) -> bool {
        let text = self.text.trim_ascii_start();
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.is_blank()
            || self.is_heading()
            || matches!(text, [b'-' | b'*' | b'+', b' ', ..] | [b'|', ..])
            || (digits > 0 && matches!(text[digits..], [b'.' | b')', b' ', ..]))
    }

    /// The run of backticks or tildes, if this line opens or closes a code block.
    pub(crate) fn fence(&self) -> Option<&[u8]> {
        let text = self.text.trim_ascii_start();
        let mark = text.first().filter(|mark| matches!(mark, b'`' | b'~'))?;
        let (run, rest) = text.split_at(text.iter().take_while(|&byte| byte == mark).count());
        (run.len() >= 3 && !rest.contains(mark)).then_some(run)
    }

    /// How many bytes the two lines have in common at their start and end.
    pub(crate) fn likeness(&self, other: &Line) -> usize {
        let (a, b) = (self.text, other.text);
        let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let ends = a[start..].iter().rev().zip(b[start..].iter().rev());
        start + ends.take_while(|(a, b)| a == b).count()
    }
}

pub(crate) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(BOM).unwrap_or(text)
}

pub(crate) fn split(text: &[u8]) -> Vec<Line<'_>> {
    let lines = text.lines().zip(text.lines_with_terminator());
    lines.map(|(text, whole)| Line { text, crlf: whole.ends_with(b"\r\n") }).collect()
}

/// Ends every line, the last included, so that whatever follows is never glued to it.
pub(crate) fn join(lines: &[Line]) -> Vec<u8> {
    let mut text = Vec::new();
    for line in lines {
        text.extend_from_slice(line.text);
        text.extend_from_slice(if line.crlf { b"\r\n" } else { b"\n" });
    }
    text
}

/// The value of whichever side changed it, or `None` if they changed it differently.
pub(crate) fn pick<T: PartialEq>(base: T, published: T, local: T) -> Option<T> {
    if local == base || local == published {
        Some(published)
    } else {
        (published == base).then_some(local)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Ends {
    Lf,
    Crlf,
    Mixed,
}

impl Ends {
    fn of(text: &[u8]) -> Option<Ends> {
        match (text.find_iter("\n").count(), text.find_iter("\r\n").count()) {
            (0, _) => None,
            (_, 0) => Some(Ends::Lf),
            (all, crlf) if all == crlf => Some(Ends::Crlf),
            _ => Some(Ends::Mixed),
        }
    }
}

/// Gives `merged` its BOM, line ends and final newline. Each is merged on its own, apart from the
/// text, so that converting a file does not count as changing its lines.
pub(crate) fn frame(merged: &[u8], versions: [&[u8]; 3]) -> Vec<u8> {
    let [base, published, local] = versions.map(Ends::of);
    let ends = pick(base, published, local).flatten().or(published).or(local);
    let [base, published, local] = versions.map(|text| text.starts_with(BOM));
    let has_bom = pick(base, published, local) == Some(true);
    let [base, published, local] =
        versions.map(without_bom).map(|text| !text.is_empty() && !text.ends_with(b"\n"));
    let is_unended = pick(base, published, local) == Some(true);

    let mut lines = split(merged);
    if let Some(ends @ (Ends::Lf | Ends::Crlf)) = ends {
        lines.iter_mut().for_each(|line| line.crlf = ends == Ends::Crlf);
    }
    let unended = lines.pop_if(|last| is_unended && !last.text.is_empty());
    [if has_bom { BOM } else { b"" }, &join(&lines), unended.map_or(b"", |last| last.text)].concat()
}
