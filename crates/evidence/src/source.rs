//! A file of code as a row of tokens, without what a formatter would change.

use std::ops::Range;

use cairn_note::{Lines, nfc};

/// A larger file is data, and is not read.
pub(crate) const FILE_BYTES: usize = 4 << 20;

/// Formatters add and remove these, or swap one for another.
const LAYOUT: [char; 6] = [',', ';', '(', ')', '{', '}'];
const QUOTES: [char; 3] = ['"', '\'', '`'];
const IGNORED: [char; 2] = ['\\', '\u{feff}'];

/// Any odd number would do.
const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

const SLASHES: &str = "c cc cjs cpp cs cts cxx dart go gradle groovy h hpp java js jsonc jsx kt kts \
    m mjs mm mts php proto rs scala scss sol swift ts tsx zig";
const HASH: &str = "bash cfg cmake conf containerfile dockerfile ex exs gemfile hcl jl makefile mk \
    nix pl ps1 py pyi r rb sh tf toml yaml yml zsh";
const DASHES: &str = "elm hs lua sql";

/// Whether comments count. They do only in a citation of nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) enum Comments {
    Skipped,
    Kept,
}

/// The tokens of one file. A place in it is a number of tokens from its start.
pub(crate) struct Source {
    text: String,
    tokens: Vec<Range<u32>>,
    /// A rolling digest of the tokens before each place.
    digests: Vec<u64>,
    /// Where each line that has tokens starts, and then the end of the file.
    starts: Vec<usize>,
    /// The number of each of those lines.
    numbers: Vec<usize>,
    /// How many lines there are, of any kind.
    pub(crate) line_count: usize,
}

/// The digests of a file's lines, which take a small part of its room.
#[derive(Default)]
pub(crate) struct LineSet(Vec<[u8; 3]>);

impl LineSet {
    pub(crate) fn of(source: &Source) -> Self {
        let digests =
            source.starts.windows(2).filter_map(|line| source.window(line[1] - line[0])(line[0]));
        let mut digests = Vec::from_iter(digests);
        digests.sort_unstable();
        Self(digests)
    }

    pub(crate) fn has(&self, digest: [u8; 3]) -> bool {
        self.0.binary_search(&digest).is_ok()
    }
}

impl Source {
    /// `None` if it is not text. Its `path` tells how comments are written.
    pub(crate) fn read(path: &str, bytes: &[u8], comments: Comments) -> Option<Self> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        if text.contains('\0') {
            return None;
        }
        let mut text = nfc(&text).into_owned();
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let marker = comment_marker(path).filter(|_| comments == Comments::Skipped);
        let (mut tokens, mut starts, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
        let (mut offset, mut line_count, mut is_in_block) = (0, 0, false);
        for line in text.split_inclusive('\n') {
            line_count += 1;
            let code =
                marker.map_or(0..line.len(), |marker| code_in(line, marker, &mut is_in_block));
            let start = tokens.len();
            cut(&line[code.clone()], offset + code.start, &mut tokens);
            if tokens.len() > start {
                starts.push(start);
                numbers.push(line_count);
            }
            offset += line.len();
        }
        starts.push(tokens.len());
        let mut digests = vec![0_u64];
        for token in &tokens {
            let own = digest(&text[token.start as usize..token.end as usize]);
            digests.push(digests[digests.len() - 1].wrapping_mul(BASE).wrapping_add(own));
        }
        Some(Self { text, tokens, digests, starts, numbers, line_count })
    }

    /// How many tokens it has.
    pub(crate) fn len(&self) -> usize {
        self.tokens.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.text.len()
    }

    pub(crate) fn tokens(&self, span: Range<usize>) -> impl Iterator<Item = &str> {
        self.tokens[span].iter().map(|token| &self.text[token.start as usize..token.end as usize])
    }

    /// Gives the digest of the `length` tokens from any place, unless the file ends before them.
    pub(crate) fn window(&self, length: usize) -> impl Fn(usize) -> Option<[u8; 3]> {
        let shift = BASE.wrapping_pow(length as u32);
        move |start| {
            let whole = self.digests.get(start.checked_add(length)?)?;
            let own = whole.wrapping_sub(self.digests[start].wrapping_mul(shift));
            own.wrapping_mul(BASE).to_be_bytes().first_chunk().copied()
        }
    }

    /// Where each line starts, and then the end of the file.
    pub(crate) fn starts(&self) -> &[usize] {
        &self.starts
    }

    pub(crate) fn is_between_lines(&self, place: usize) -> bool {
        self.starts.binary_search(&place).is_ok()
    }

    /// `span` with the rest of its first and last lines.
    pub(crate) fn whole_lines(&self, span: Range<usize>) -> Range<usize> {
        let first = self.starts.partition_point(|start| *start <= span.start).saturating_sub(1);
        let last = self.starts.partition_point(|start| *start < span.end);
        self.starts[first]..self.starts.get(last).copied().unwrap_or(self.len())
    }

    /// Which of [`Self::starts`] belong to these lines of the file.
    pub(crate) fn among_starts(&self, lines: Lines) -> Range<usize> {
        let before = |number| self.numbers.partition_point(|other| *other < number);
        before(lines.start)..before(lines.end.saturating_add(1))
    }

    /// `None` if `span` is empty.
    pub(crate) fn lines_of(&self, span: &Range<usize>) -> Option<Lines> {
        let number = |place| self.numbers[self.starts.partition_point(|start| *start <= place) - 1];
        (!span.is_empty()).then(|| Lines { start: number(span.start), end: number(span.end - 1) })
    }
}

/// FNV-1a, with its upper half folded in. Stored digests depend on it, so it is no library's.
pub(crate) fn digest(text: &str) -> u64 {
    let step = |sum: u64, byte: u8| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let sum = text.bytes().fold(0xcbf2_9ce4_8422_2325, step);
    sum ^ (sum >> 32)
}

pub(crate) fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// A word is one token, and so is each other sign. Between quotes, only quotes are layout.
fn cut(code: &str, offset: usize, tokens: &mut Vec<Range<u32>>) {
    let (mut last, mut quote) = (' ', None);
    for (at, c) in code.char_indices() {
        let bytes = (offset + at) as u32..(offset + at + c.len_utf8()) as u32;
        if is_in_word(c) || c.is_whitespace() {
            match tokens.last_mut() {
                _ if c.is_whitespace() => {}
                Some(word) if is_in_word(last) => word.end = bytes.end,
                _ => tokens.push(bytes),
            }
            last = c;
            continue;
        }
        // Not an apostrophe, nor one of Rust's lifetimes.
        let may_open = c != '\'' || !(is_in_word(last) || matches!(last, '&' | '<'));
        quote = match quote {
            Some(open) if c == open && last != '\\' => None,
            None if QUOTES.contains(&c) && may_open && code[at + 1..].contains(c) => Some(c),
            _ => quote,
        };
        let is_layout =
            QUOTES.contains(&c) || IGNORED.contains(&c) || (quote.is_none() && LAYOUT.contains(&c));
        tokens.extend((!is_layout).then_some(bytes));
        last = c;
    }
}

/// The end of a file's name, or the whole of one that has no dot.
pub(crate) fn extension(path: &str) -> &str {
    path.rsplit(['.', '/']).next().unwrap_or_default()
}

pub(crate) fn comment_marker(path: &str) -> Option<&'static str> {
    let has_it =
        |list: &str| list.split(' ').any(|known| known.eq_ignore_ascii_case(extension(path)));
    let markers = [(SLASHES, "//"), (HASH, "#"), (DASHES, "--")];
    markers.into_iter().find_map(|(list, marker)| has_it(list).then_some(marker))
}

/// The part of a line that is no comment. In doubt it is code, which at worst raises a needless flag.
fn code_in(line: &str, marker: &str, is_in_block: &mut bool) -> Range<usize> {
    let mut start = 0;
    if *is_in_block || (marker == "//" && line.trim_start().starts_with("/*")) {
        let end = line.find("*/");
        *is_in_block = end.is_none();
        start = end.map_or(line.len(), |end| end + 2);
    }
    if !line[start..].contains(marker) {
        return start..line.len();
    }
    let (mut quote, mut last) = (None, ' ');
    for (at, c) in line[start..].char_indices() {
        let rest = &line[start + at..];
        match quote {
            None if (last.is_whitespace() || last == '\u{feff}') && rest.starts_with(marker) => {
                return start..start + at;
            }
            None if matches!(c, '"' | '\'' | '`') => quote = Some(c),
            Some(open) if c == open && last != '\\' => quote = None,
            _ => {}
        }
        last = c;
    }
    start..line.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(path: &str, text: &str) -> String {
        let source = Source::read(path, text.as_bytes(), Comments::Skipped).unwrap();
        Vec::from_iter(source.tokens(0..source.len())).join(" ")
    }

    #[test]
    fn comments_and_layout_are_left_out_but_not_what_only_looks_like_them() {
        let rust = "/* a\n * b */ go(\"x // y\", 2) // c\n  * 60;\n#[test]";
        assert_eq!(tokens("a.rs", rust), "go x / / y 2 * 60 # [ test ]");
        assert_eq!(tokens("a.py", "half = n // 2  # c\nx = '#fff'"), "half = n / / 2 x = # fff");
        assert_eq!(
            tokens("a.rs", "fn f<'a>(a: &'a str) { split(';', \"(,\") }"),
            "fn f < a > a : & a str split ; ( ,"
        );
        assert_eq!(tokens("README.md", "# Title"), "# Title");
    }

    #[test]
    fn a_stored_digest_never_changes() {
        let source = Source::read("a.rs", b"let size = 10;", Comments::Skipped).unwrap();

        assert_eq!(source.window(4)(0), Some([141, 248, 130]));
    }
}
