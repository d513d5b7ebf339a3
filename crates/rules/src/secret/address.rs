//! The parameters of web addresses. A token there mostly opens the one page or picture that the
//! address names, and is as public as the link.

use std::cell::OnceCell;
use std::ops::Range;

use bstr::ByteSlice;

use super::label::is_one_of;

/// How far before a value its parameter's name may start.
const LONGEST_NAME: usize = 48;

/// What stands before `token` in the name of a parameter that opens an account.
#[rustfmt::skip]
const ACCOUNT_TOKENS: &[&str] = &[
    "access", "admin", "api", "auth", "bearer", "bot", "client", "id", "oauth", "personal",
    "private", "refresh", "secret", "session",
];

/// The same for `key`. OneDrive's share links have an `authkey`.
#[rustfmt::skip]
const ACCOUNT_KEYS: &[&str] = &[
    "access", "account", "api", "app", "license", "master", "private", "secret", "subscription",
];

/// The queries and fragments of a text's addresses, found when they are first asked about.
pub(super) struct Queries<'t> {
    text: &'t [u8],
    ranges: OnceCell<Vec<Range<usize>>>,
}

/// A parameter in a query or fragment.
pub(super) struct Parameter {
    /// In small letters, with `_` between its words.
    name: Vec<u8>,
}

impl<'t> Queries<'t> {
    pub(super) fn of(text: &'t [u8]) -> Self {
        Self { text, ranges: OnceCell::new() }
    }

    /// The parameter whose name ends at `end`.
    pub(super) fn parameter_ending(&self, end: usize) -> Option<Parameter> {
        let ranges = self.ranges.get_or_init(|| ranges(self.text));
        let query = ranges.get(ranges.partition_point(|query| query.end < end))?;
        let before = self.text.get(query.start.max(end.saturating_sub(LONGEST_NAME))..end)?;
        let is_of_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.[]".contains(byte);
        let length = before.iter().rev().take_while(is_of_name).count();
        let (opening, name) = before.split_at(before.len() - length);
        // An address inside another one has its `?` and `&` escaped.
        let name = match opening.last()? {
            b'?' | b'&' | b'#' | b';' => name,
            b'%' => name.get(2..)?,
            _ => return None,
        };
        Some(Parameter { name: snake_case(name) })
    }

    /// The parameter whose value starts at `start`.
    pub(super) fn parameter_holding(&self, start: usize) -> Option<Parameter> {
        let before = &self.text[..start];
        let name = before.strip_suffix(b"=").or_else(|| before.strip_suffix(b"%3D"))?;
        self.parameter_ending(name.len())
    }
}

impl Parameter {
    /// Whether it opens an account, where `token` or a site's own `share_token` opens a page.
    /// `pwd` is how Zoom and others put a meeting's code in the invitation.
    pub(super) fn is_credential(&self) -> bool {
        let last_word = |before: &[u8]| {
            let before = before.strip_suffix(b"_").unwrap_or(before);
            before.rsplit_str("_").next().unwrap_or_default().to_vec()
        };
        if let Some(before) = self.name.strip_suffix(b"token") {
            is_one_of(&last_word(before), ACCOUNT_TOKENS)
        } else if let Some(before) = self.name.strip_suffix(b"key") {
            is_one_of(&last_word(before), ACCOUNT_KEYS)
        } else {
            let ends = ["secret", "password", "passwd", "passphrase", "authorization"];
            ends.iter().any(|end| self.name.ends_with_str(end))
        }
    }

    /// Whether it is the token of a share link or a signed picture.
    pub(super) fn is_link_token(&self) -> bool {
        (self.name.ends_with(b"token") || self.name == b"jwt") && !self.is_credential()
    }

    /// Whether it says who signed a presigned S3 address. That id alone opens nothing.
    pub(super) fn is_signer(&self) -> bool {
        is_one_of(&self.name, &["x_amz_credential", "awsaccess_key_id"])
    }
}

/// From each `?` or `#` that follows a host or a path, to the end of the address.
fn ranges(text: &[u8]) -> Vec<Range<usize>> {
    let (mut ranges, mut from) = (Vec::new(), 0);
    while let Some(start) = text[from..].find_byteset(b"?#").map(|offset| from + offset) {
        from = start + 1;
        if text[..start].last().is_some_and(|byte| !b" \t\r\n\"'`".contains(byte)) {
            from += text[from..].find_byteset(b" \t\r\n\"<>`").unwrap_or(text.len() - from);
            ranges.push(start..from);
        }
    }
    ranges
}

fn snake_case(name: &[u8]) -> Vec<u8> {
    let mut snake = Vec::new();
    for (at, byte) in name.iter().enumerate() {
        if byte.is_ascii_uppercase() && name[..at].last().is_some_and(u8::is_ascii_lowercase) {
            snake.push(b'_');
        }
        snake.push(if byte.is_ascii_alphanumeric() { byte.to_ascii_lowercase() } else { b'_' });
    }
    snake
}
