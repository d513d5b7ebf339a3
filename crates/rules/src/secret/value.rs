//! Where the value after a label ends, and whether it is a credential.

use std::ops::Range;

use bstr::ByteSlice;

use super::random::{has_both_cases, is_hex, is_placeholder, is_random, oddness};

const SHORTEST: usize = 8;
const LONGEST_PASSWORD: usize = 64;

/// How much of a token is read to judge it.
const JUDGED: usize = 128;

/// How values start that are meant to be seen: public keys, digests and the names of resources.
#[rustfmt::skip]
const PUBLIC: &[&str] = &[
    "AAAAB3Nza", "AAAAC3Nza", "AAAAE2VjZ", "MIIBIjAN", "MIICIjAN", "MIGfMA0G", "MFkwEwYH", "age1",
    "pk_live_", "pk_test_", "pk.eyJ", "phc_", "sb_publishable_",
    "sha256-", "sha512-", "sha256:", "SHA256:",
    "arn:aws", "urn:",
    "$2a$", "$2b$", "$2y$", "$6$", "$apr1$", "$argon2", "{bcrypt}",
];

/// The parts of the names of ciphers and hashes, without their sizes.
#[rustfmt::skip]
const ALGORITHMS: &[&str] = &[
    "aes", "argon", "bcrypt", "blake", "cbc", "chacha", "ctr", "des", "ecdh", "ecdsa", "ed", "gcm",
    "hkdf", "hmac", "md", "oaep", "p", "pbkdf", "pkcs", "poly", "pss", "rsa", "scram", "scrypt",
    "sha", "siv", "xchacha", "xts",
];

/// What may pass for a credential. The more a label says, the less the value has to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Accept {
    /// 20 random characters, but none of the shapes that hashes and ids have.
    Unmistakable,
    /// Also hex, unless it is as long as a commit's hash.
    Hex,
    /// Any 16 random characters or a UUID, or 12 with punctuation.
    Key,
    /// Also 8 characters that are clearly no word.
    Password,
}

/// The credential that starts at `start`, if there is one.
pub(super) fn at(text: &[u8], start: usize, accept: Accept) -> Option<Range<usize>> {
    let rest = &text[start..];
    if !rest.get(..SHORTEST)?.iter().all(is_of_word) {
        return None;
    }
    let token = token(rest);
    let value = if is_key(token, accept) {
        let after = &rest[token.len()..];
        let is_cut_short = ["...", "…", "****"].iter().any(|end| after.starts_with_str(end));
        let is_called = after.starts_with(b"(") && is_name(token);
        (!is_cut_short && !is_called).then_some(token)?
    } else if accept >= Accept::Key {
        let word = word(text[..start].last().copied(), rest)?;
        let is_enough =
            accept == Accept::Password || (word.len() >= 12 && word.iter().any(is_symbol));
        (is_enough && is_password(word) && !is_code(word)).then_some(word)?
    } else {
        return None;
    };
    let is_public = PUBLIC.iter().any(|prefix| rest.starts_with(prefix.as_bytes()));
    (!is_public && !is_reference(value) && !is_algorithm(value) && !is_placeholder(value))
        .then_some(start..start + value.len())
}

pub(super) fn is_of_token(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'+' | b'/' | b'=')
}

/// The characters of base64, in either alphabet, that `text` starts with.
pub(super) fn run(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|byte| is_of_token(byte)).count()]
}

pub(super) fn is_extension(end: &[u8]) -> bool {
    end.first().is_some_and(u8::is_ascii_alphabetic)
        && (end.len() <= 4 || end == b"markdown" || end == b"canvas")
        && end.iter().all(u8::is_ascii_alphanumeric)
}

/// Runs with single dots or tildes between them. A fingerprint reads on to the end of the run.
fn token(text: &[u8]) -> &[u8] {
    let text = &text[..text.len().min(JUDGED)];
    let mut end = run(text).len();
    while matches!(&text[end..], [b'.' | b'~', next, ..] if is_of_token(next)) {
        end += 1 + run(&text[end + 1..]).len();
    }
    &text[..end]
}

/// 0xC3 and the bytes after it are the accented letters of Latin-1.
fn is_of_word(byte: &u8) -> bool {
    byte.is_ascii_graphic() || matches!(byte, 0x80..=0xBF | 0xC3)
}

/// What could be a password: up to a space or the quote that closes `opening`, without the markup
/// and punctuation after it.
fn word(opening: Option<u8>, text: &[u8]) -> Option<&[u8]> {
    let spaced =
        &text[..text.iter().take(LONGEST_PASSWORD + 1).take_while(|byte| is_of_word(byte)).count()];
    let quote = opening.filter(|byte| b"`\"'".contains(byte));
    let is_end = |at: &usize| match &spaced[*at..] {
        [byte, ..] if quote.is_some() => Some(*byte) == quote,
        [b'<', b'/', next, ..] => next.is_ascii_lowercase(),
        [b'<', b'b', b'r', ..] | [b'=', b'"', ..] => true,
        [b';' | b'&' | b',', next @ ..] => is_setting(next),
        _ => false,
    };
    let end = (0..spaced.len()).find(is_end);
    let mut word = &spaced[..end.unwrap_or(spaced.len())];
    // Minified code has no spaces, so what touches its label there runs on into more code.
    let is_cramped = quote.is_none() && !matches!(opening, Some(b' ' | b'\t' | b'\n' | b'*'));
    let is_ended = matches!(text[word.len()..], [] | [b'\r' | b'\n', ..] | [b';', b'A'..=b'Z', ..]);
    if word.len() > LONGEST_PASSWORD || (is_cramped && !is_ended && has_any(word, b",;(){}[]")) {
        return None;
    }
    if quote.is_none() || end.is_none() {
        let is_opened = word.contains(&b'(');
        word =
            word.trim_end_with(|end| ".,;:*_`\"'|\\".contains(end) || (end == ')' && !is_opened));
    }
    (word.len() >= SHORTEST).then_some(word)
}

fn has_any(word: &[u8], bytes: &[u8]) -> bool {
    word.iter().any(|byte| bytes.contains(byte))
}

/// Whether `text` starts with `name=`, as the next part of a connection string does.
fn is_setting(text: &[u8]) -> bool {
    let name = text.iter().take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'_').count();
    name >= 3 && text.get(name) == Some(&b'=') && !is_random(&text[..name])
}

fn is_key(token: &[u8], accept: Accept) -> bool {
    let is_account = token.len() == 42 && token.starts_with(b"0x");
    let is_long_enough = token.len() >= if accept >= Accept::Key { 16 } else { 20 };
    let is_shape_accepted = || match accept {
        Accept::Key | Accept::Password => true,
        Accept::Hex if is_hex(token) => token.len() != 40 && !token.contains(&b'-'),
        Accept::Hex | Accept::Unmistakable => has_random_part(token),
    };
    is_long_enough && is_random(token) && is_shape_accepted() && !is_account
}

/// Whether something in `token` is random other than a hash, an id or a date.
fn has_random_part(token: &[u8]) -> bool {
    let parts = token.split(|byte| b"-_./".contains(byte));
    let rest: Vec<_> =
        parts.filter(|part| !is_hex(part.strip_prefix(b"0x").unwrap_or(part))).collect();
    let rest = rest.join(&b'-');
    let is_ulid = rest.len() == 26 && rest.starts_with(b"01") && !has_both_cases(&rest);
    rest.len() >= 16 && !is_ulid && is_random(&rest)
}

/// Whether `word` says where the credential is: a variable, an address, a path or a file.
fn is_reference(word: &[u8]) -> bool {
    let is_variable = match word {
        [b'$', b'{' | b'(', ..] | [b'{', b'{', ..] | [b'#' | b'%', b'{', ..] | [b'%', b'(', ..] => {
            has_any(word, b"})") || is_name(&word[2..])
        }
        [b'$' | b'%' | b'{' | b'<' | b'[', name @ ..] => {
            is_name(name.trim_end_with(|end| "%}>])".contains(end)))
        }
        _ => false,
    };
    let is_file = word.rsplit_once_str(".").is_some_and(|(stem, end)| {
        let is_plain = stem.iter().all(|byte| is_of_token(byte) || b".~@:%\\".contains(byte));
        is_plain
            && word.len() < JUDGED
            && is_extension(end)
            && end.len() >= 2
            && !end.iter().any(u8::is_ascii_uppercase)
    });
    is_variable || is_file || word.contains_str("://") || is_path(word)
}

/// Whether `word` says how a credential is protected, as `AES-256-GCM` does.
fn is_algorithm(word: &[u8]) -> bool {
    word.split(|byte| b"-_/+".contains(byte)).all(|part| {
        let name = part.trim_end_with(|end| end.is_ascii_digit());
        let is_size = name.is_empty() && part.len() <= 4;
        is_size
            || (part.len() - name.len() <= 5
                && ALGORITHMS.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes())))
    })
}

fn is_name(text: &[u8]) -> bool {
    let is_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.:/[".contains(byte);
    let is_short = |part: &[u8]| part.len() <= 12;
    let is_joined = has_any(text, b"_.")
        && !has_both_cases(text)
        && text.split(|byte| b"_.".contains(byte)).all(is_short);
    text.iter().all(is_of_name) && (is_joined || oddness(text) < 50)
}

/// Base64 has slashes too, but no words between them.
fn is_path(word: &[u8]) -> bool {
    let is_folder = |part: &[u8]| {
        part.len() >= 3
            && oddness(part) < 50
            && is_name(part)
            && !part[1..].iter().any(u8::is_ascii_uppercase)
    };
    let mut parts = word.trim_start_with(|start| "~./".contains(start)).split_str("/");
    match (parts.next(), parts.next()) {
        _ if matches!(word, [b'~' | b'.', b'/', ..] | [b'A'..=b'Z', b':', b'\\', ..]) => true,
        (Some(first), Some(second)) => {
            is_folder(first) && (is_folder(second) || (second.len() >= 8 && is_hex(second)))
        }
        _ => false,
    }
}

/// Whether `word` is a call, an index, a type, a link or a regular expression.
fn is_code(word: &[u8]) -> bool {
    let is_pattern = matches!(
        word,
        [b'/', b'^' | b'(' | b'[', ..] | [b'/', .., b'/'] | [b'/', .., b'/', b'g' | b'i']
    );
    let idioms = ["()", "=>", "&&", "||", "=!", ":!", "){", "]{", "${", "]("];
    let is_wordy = oddness(word) < 50;
    let is_call = word.iter().position(|byte| b"([<{".contains(byte)).is_some_and(|bracket| {
        let name = word[..bracket].replace("->", ".");
        bracket >= 3
            && is_name(name.trim_end_with(|end| end == '!'))
            && (word.ends_with(b")") || word.ends_with(b"]") || name.contains(&b'.') || is_wordy)
    });
    is_pattern || is_call || (is_wordy && idioms.iter().any(|idiom| word.contains_str(idiom)))
}

/// The punctuation that people put in passwords, and seldom in names.
fn is_symbol(byte: &u8) -> bool {
    matches!(byte, b'!' | b'#' | b'$' | b'%' | b'&' | b'*' | b'?' | b'@' | b'^' | b'~')
}

/// Whether `word` is clearly no word or name.
fn is_password(word: &[u8]) -> bool {
    let has_digit = word.iter().any(u8::is_ascii_digit);
    let is_mixed = has_both_cases(word);
    // `Summer2026` is a password, where `Argon2id` and `base64url` are names.
    let is_numbered = is_mixed
        && word.iter().rev().take(2).all(u8::is_ascii_digit)
        && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte));
    if !word.iter().any(u8::is_ascii_alphabetic) {
        false
    } else if word.iter().any(is_symbol) {
        let is_inner = |pair: &&[u8]| is_symbol(&pair[0]) && pair[1].is_ascii_alphabetic();
        let inner = word.windows(2).filter(is_inner).count();
        has_digit || inner >= 2 || (is_mixed && oddness(word) >= 30)
    } else if word.iter().all(u8::is_ascii_alphanumeric) {
        let is_varied = is_mixed || (has_digit && word.len() >= 12);
        is_numbered || oddness(word) >= if is_varied { 60 } else { 100 }
    } else {
        let is_joined = word.iter().all(|byte| is_of_token(byte) || b".:".contains(byte));
        is_numbered || ((has_digit || is_mixed) && oddness(word) >= if is_joined { 60 } else { 40 })
    }
}
