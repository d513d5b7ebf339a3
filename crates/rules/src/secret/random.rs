//! Telling what a generator made from words, names and placeholders.

use bstr::ByteSlice;

/// For each letter from `a` to `z`, the letters that follow it in 97% of the pairs in technical
/// English. Only 43% of random pairs are among these.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwy",
    "aeilorsu",
    "acehiklorstu",
    "adegilorsuy",
    "abcdefgiklmnopqrstvwxy",
    "aefilortu",
    "aeghilnorsu",
    "aeinortuy",
    "abcdefgklmnoprstvxz",
    "aeou",
    "aeis",
    "adefiklopstuvy",
    "abeilmopsu",
    "acdefghiklnostuvy",
    "abcdefgiklmnoprstuvwy",
    "adehiloprstu",
    "u",
    "acdefgiklmnorstuvy",
    "acehiklmnopstuy",
    "acehilmoprstuwy",
    "abcdegilmnprst",
    "aeio",
    "aehinors",
    "eipt",
    "eilnops",
    "aei",
];

static IS_COMMON: [[bool; 26]; 26] = {
    let (mut is_common, mut first) = ([[false; 26]; 26], 0);
    while first < FOLLOWERS.len() {
        let mut followers = FOLLOWERS[first].as_bytes();
        while let [second, rest @ ..] = followers {
            is_common[first][letter(*second)] = true;
            followers = rest;
        }
        first += 1;
    }
    is_common
};

/// These are too long to turn up in a key by chance.
#[rustfmt::skip]
const PLACEHOLDERS: [&str; 9] = [
    "example", "xxxxxx", "placeholder", "redacted", "changeme", "sample", "password", "****", "...",
];

/// These could, so they count only where a word starts or ends, and not in mixed case.
const SHORT_PLACEHOLDERS: [&str; 8] =
    ["xxxx", "XXXX", "your", "Your", "YOUR", "dummy", "Dummy", "DUMMY"];

/// A long key is judged by its start, which also bounds the work.
const JUDGED: usize = 100;

/// Fewer different characters than this is filler, such as `0000` or `abab`.
const VARIETY: usize = 4;

pub(super) fn is_placeholder(value: &[u8]) -> bool {
    let value = &value[..value.len().min(JUDGED)];
    let is_edge = |byte: Option<&u8>| !byte.is_some_and(u8::is_ascii_alphanumeric);
    let stands_out = |word: &&str| {
        value.find_iter(word).any(|at| {
            is_edge(value[..at].last()) || is_edge(value.get(at + word.len())) || !is_random(value)
        })
    };
    let lowercase = value.to_ascii_lowercase();
    let seen = lowercase.iter().fold(0_u128, |seen, byte| seen | 1 << (byte % 128));
    let is_alphabet = (62..=66).contains(&value.len())
        && value.iter().enumerate().all(|(at, byte)| !value[..at].contains(byte));
    (seen.count_ones() as usize) < VARIETY
        || is_alphabet
        || PLACEHOLDERS.iter().any(|word| lowercase.contains_str(word))
        || SHORT_PLACEHOLDERS.iter().any(stands_out)
}

/// Whether `value`, or a long part of it after a prefix such as `acme_live_`, is random.
pub(super) fn is_random(value: &[u8]) -> bool {
    let value = &value[..value.len().min(JUDGED)];
    let mut parts = value.split(|byte| !byte.is_ascii_alphanumeric());
    is_uuid(value) || is_odd(value) || parts.any(|part| part.len() >= 16 && is_odd(part))
}

/// Names seldom reach 45. Random letters of one case average 115, and letters and digits 150.
fn is_odd(value: &[u8]) -> bool {
    // Over a greater length, both names and keys stay closer to their average.
    let least = match (has_both_cases(value), value.len() >= 28) {
        (true, false) => 65,
        (false, false) => 60,
        (true, true) => 55,
        (false, true) => 45,
    };
    (value.len() >= 16 && value.iter().all(u8::is_ascii_hexdigit)) || oddness(value) >= least
}

/// How unlike words the neighbouring letters and digits are, in points for a hundred pairs.
pub(super) fn oddness(value: &[u8]) -> usize {
    let points = |at: usize| {
        let (left, right) = (value[at - 1], value[at]);
        if !left.is_ascii_alphanumeric() || !right.is_ascii_alphanumeric() {
            usize::from(left == b'+' || right == b'+')
        } else if left.is_ascii_digit() || right.is_ascii_digit() {
            2 * usize::from(left.is_ascii_digit() != right.is_ascii_digit())
        } else if left.is_ascii_lowercase() && right.is_ascii_uppercase() {
            // In `camelCase` a word follows the capital.
            let word = value[at + 1..].iter().take(2).filter(|byte| byte.is_ascii_lowercase());
            3 - word.count()
        } else {
            2 * usize::from(!IS_COMMON[letter(left)][letter(right)])
        }
    };
    (1..value.len()).map(points).sum::<usize>() * 100 / value.len().saturating_sub(1).max(1)
}

const fn letter(byte: u8) -> usize {
    (byte.to_ascii_lowercase() - b'a') as usize
}

pub(super) fn has_both_cases(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_uppercase) && value.iter().any(u8::is_ascii_lowercase)
}

fn is_uuid(value: &[u8]) -> bool {
    is_hex(value) && value.split(|byte| *byte == b'-').map(<[u8]>::len).eq([8, 4, 4, 4, 12])
}

/// Hex digits and dashes, which hashes and ids are made of as often as keys are.
pub(super) fn is_hex(value: &[u8]) -> bool {
    value.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
}
