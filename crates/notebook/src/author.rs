//! Naming an author. An agent writes as `AGENT (USER)`, and answers to either half.

use cairn_note::{fold, one_line};

/// A name as someone typed it.
pub(crate) struct Author(String);

impl Author {
    pub(crate) fn new(typed: &str) -> Self {
        Self(fold(&one_line(typed)))
    }

    /// Whether it is the whole of `name`, its agent or its user.
    pub(crate) fn matches(&self, name: &str) -> bool {
        let name = fold(name);
        let halves = name.strip_suffix(')').and_then(|name| name.split_once(" ("));
        name == self.0 || halves.is_some_and(|(agent, user)| agent == self.0 || user == self.0)
    }

    /// Whether `name` is this caller, or one of their agents.
    pub(crate) fn answers_for(&self, name: &str) -> bool {
        let name = fold(name);
        name == self.0 || name.ends_with(&format!(" ({})", self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::Author;

    #[test]
    fn either_half_of_an_agents_name_matches_but_no_part_of_a_half() {
        let typed = ["Codex (Ana (work))", "codex", "ANA (work)", "Ana", "code"];

        let matches = typed.map(|typed| Author::new(typed).matches("codex (Ana (work))"));

        assert_eq!(matches, [true, true, true, false, false]);
    }

    #[test]
    fn a_user_answers_for_their_agents_but_not_for_an_agent_of_the_same_name() {
        let names = ["Ana", "codex (Ana)", "Ana (Ben)", "Anabel"];

        assert_eq!(
            names.map(|name| Author::new("Ana").answers_for(name)),
            [true, true, false, false]
        );
    }
}
