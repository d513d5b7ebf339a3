//! Cairn's messages, for someone who has no terminal.
//!
//! The notebook already keeps git's own errors from these pages. What is left is advice that names a
//! command, which gives way to a page where there is one, and is otherwise left out.

use cairn_api::{Error, ErrorCode, Step};
use maud::{Markup, html};

const PAGES_FOR_COMMANDS: [(&str, &str); 2] =
    [("`cairn conflicts`", "the Conflicts page"), ("`cairn proposals`", "the Proposals page")];

const ASK_THE_OWNER: &str = "whoever runs Cairn on its machine can see to this";

pub(crate) fn alert(error: &Error) -> Markup {
    let next = match (&error.step, error.code) {
        (Some(Step::NameANote), _) => "it may have been moved or deleted; try the search",
        (Some(Step::SeeConflicts), _) => "the Conflicts page lists those that are open",
        (Some(Step::ChooseAgain | Step::DeleteAsItIs), _) => {
            "look at it as it is now, then choose again"
        }
        (Some(Step::Supersede(_)), _) => "open the note, and choose \"Correct or withdraw\"",
        (Some(Step::Reinstate(_)), _) => "if it holds again, open that note, and correct it",
        (Some(Step::UseSuccessor(_)), _) => "open the note to see what took its place",
        (None, ErrorCode::Offline) => "nothing is lost; try again in a moment",
        (None, _) => &error.next,
    };
    trouble(&error.message, next)
}

/// What is wrong, and what to do about it.
pub(crate) fn trouble(message: &str, next: &str) -> Markup {
    let next = Some(without_commands(next, 0)).filter(|next| !next.is_empty());
    html! { p.alert role="alert" { strong { (remark(message)) } " " (sentence(next.as_deref().unwrap_or(ASK_THE_OWNER))) } }
}

/// A warning or a problem. Its first part says what happened, and may quote the user.
pub(crate) fn remark(message: &str) -> Markup {
    sentence(&without_commands(message, 1))
}

/// The first `kept` parts of `advice`, and those of the others that name no command.
fn without_commands(advice: &str, kept: usize) -> String {
    let swap = |text: String, (command, page): &(&str, &str)| text.replace(command, page);
    let advice = PAGES_FOR_COMMANDS.iter().fold(advice.to_owned(), swap);
    let is_command = |part: &str| {
        let marks = [
            "`cairn ",
            "`git ",
            "`gh ",
            "`resolve ",
            "`--",
            " --",
            "git remote ",
            "/v1/",
            ".cairn/",
        ];
        part.starts_with("cairn ") || marks.iter().any(|mark| part.contains(mark))
    };
    let parts = advice.split("; ").enumerate().filter(|(at, part)| *at < kept || !is_command(part));
    Vec::from_iter(parts.map(|(_, part)| part)).join("; ")
}

/// Cairn's messages start in lower case, and put names in backticks.
fn sentence(message: &str) -> Markup {
    let mut text = message.to_owned();
    // A path keeps its spelling.
    let first = text.split(' ').next().unwrap_or_default();
    if first.trim_end_matches([',', ';']).bytes().all(|byte| byte.is_ascii_lowercase()) {
        text.get_mut(..1).map(str::make_ascii_uppercase);
    }
    html! {
        @for (at, part) in text.split('`').enumerate() { @if at % 2 == 1 { code { (part) } } @else { (part) } }
        @if !text.ends_with(['.', '!', '?']) { "." }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_names_a_page_or_the_owner_and_never_a_command() {
        let shown = |next| trouble("it failed", next).into_string();

        assert!(shown("wait; then run `cairn sync --squash`").ends_with("</strong> Wait.</p>"));
        assert!(shown("see `cairn conflicts`").contains("See the Conflicts page."));
        assert!(shown("cairn sync").contains("Whoever runs Cairn"));
    }

    #[test]
    fn a_title_that_names_a_command_is_kept() {
        let warning = "it superseded \"Run `git gc`\"; `cairn undo x` brings it back";

        assert_eq!(
            remark(warning).into_string(),
            "It superseded &quot;Run <code>git gc</code>&quot;."
        );
    }
}
