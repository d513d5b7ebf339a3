//! Commit messages and pull requests that stay text to a forge.
//!
//! A forge acts on what it reads there: it skips checks, closes issues and notifies people. A note's
//! title is nobody's order to do so. An invisible word joiner inside each such phrase breaks it for
//! the forge, and leaves it as it was for a reader.

use cairn_note::is_direction_override;

const JOINER: char = '\u{2060}';

/// How the words start by which GitHub, GitLab or Gitea close or reopen what follows them.
const CLOSING_WORDS: [&str; 5] = ["clos", "fix", "resolv", "implement", "reopen"];
const CLOSING_ENDS: [&str; 6] = ["", "e", "s", "es", "ed", "ing"];

/// `text`, with nothing left in it that a forge would act on or that would show out of order.
pub fn inert(text: &str) -> String {
    let text = as_typed(text).replace(is_direction_override, "");
    let mut safe = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        safe.push(c);
        if starts_a_command(&text[..at], &text[at..]) {
            safe.push(JOINER);
        }
    }
    safe
}

/// Undoes [`inert`], for Cairn's own reading of a message.
pub fn as_typed(text: &str) -> String {
    text.replace(JOINER, "")
}

/// Someone's own text as a message's body, with no line that could pass for a record of Cairn's.
pub fn defused(text: &str) -> String {
    // What `inert` takes out could otherwise hide such a line until it is stored.
    format!("\n{}", inert(text)).replace("\nCairn-", "\n Cairn-")
}

/// A message's first line, as it was typed.
pub fn subject(message: &str) -> String {
    as_typed(message.lines().next().unwrap_or_default())
}

fn starts_a_command(before: &str, rest: &str) -> bool {
    let is_word_start = !before.ends_with(char::is_alphanumeric);
    let next_is = |is_wanted: fn(char) -> bool| rest[1..].starts_with(is_wanted);
    match rest.as_bytes()[0] {
        b'@' => is_word_start && next_is(char::is_alphanumeric),
        b'#' | b'!' => next_is(|c| c.is_ascii_digit()),
        first if first.is_ascii_alphabetic() && is_word_start => is_command_word(before, rest),
        _ => false,
    }
}

fn is_command_word(before: &str, rest: &str) -> bool {
    let (word, after) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
    let goes_on = |start: &str| {
        after.get(1..=start.len()).is_some_and(|next| next.eq_ignore_ascii_case(start))
    };
    match word.to_ascii_lowercase().as_str() {
        // `[skip ci]`, `[actions skip]`, and GitHub's trailer `skip-checks: true`.
        "skip" => before.ends_with('[') || after.starts_with(']') || goes_on("checks"),
        // `[no ci]`, and Azure's `***NO_CI***`.
        "no" => before.ends_with(['[', '*']) && goes_on("ci"),
        "gh" => after
            .strip_prefix('-')
            .is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit())),
        word => is_closing_word(word) && names_an_issue(after),
    }
}

fn is_closing_word(word: &str) -> bool {
    let mut ends = CLOSING_WORDS.iter().filter_map(|start| word.strip_prefix(start));
    ends.any(|end| CLOSING_ENDS.contains(&end))
}

/// An issue is also named by its address, or by a tracker's key such as `OPS-12`.
fn names_an_issue(text: &str) -> bool {
    /// Longer than any address of an issue, and a bound on the work for each word.
    const LOOKAHEAD: usize = 300;
    let ahead = &text[..text.floor_char_boundary(LOOKAHEAD)];
    let mut words = ahead.trim_start_matches(':').split_whitespace();
    let named = words.find(|word| !word.to_ascii_lowercase().starts_with("issue"));
    named.is_some_and(|word| word.contains(|c: char| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_to_a_forge_is_broken_and_still_reads_the_same() {
        for (text, broken) in [
            ("Done [skip ci]", "Done [s|kip ci]"),
            ("[CI SKIP] [no ci] [actions skip]", "[CI S|KIP] [n|o ci] [actions s|kip]"),
            ("***NO_CI***", "***N|O_CI***"),
            ("A\n\n\nskip-checks: true", "A\n\n\ns|kip-checks: true"),
            ("Fixes #12, closes: a/b#3 and !4", "F|ixes #|12, c|loses: a/b#|3 and !|4"),
            (
                "resolved https://example.org/a/b/issues/7",
                "r|esolved https://example.org/a/b/issues/7",
            ),
            ("Implements issue OPS-12, GH-3", "I|mplements issue OPS-12, G|H-3"),
            ("@ana (@org/team) _@all_", "@|ana (@|org/team) _@|all_"),
        ] {
            assert_eq!(inert(text).replace(JOINER, "|"), broken);
            assert_eq!(inert(&inert(text)), inert(text));
            assert_eq!(as_typed(&inert(text)), text);
        }
    }

    #[test]
    fn ordinary_words_are_left_as_they_are() {
        let text =
            "Resolve the conflict in né.md: skip it, no CI, fix C# for ana@example.org! #ops";
        assert_eq!(inert(text), text);
    }

    #[test]
    fn a_callers_message_cannot_pass_for_a_record() {
        let forged = "Cairn-Moved: a b\nCairn\u{2060}-Moved: a b\n\u{202e}Cairn-Request: a b c";
        assert!(!inert(&defused(forged)).lines().any(|line| line.starts_with("Cairn-")));
    }

    #[test]
    fn a_direction_override_cannot_hide_a_command() {
        assert_eq!(inert("@\u{202e}ana"), "@\u{2060}ana");
    }
}
