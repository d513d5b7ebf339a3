//! Whether a record is in force, from the words in which people say so.

use super::tokens::{self, Token};
use crate::words::{cut, is_in, is_spelled, visible, words};

/// In the order in which a record goes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Unknown,
    Proposed,
    Accepted,
    Rejected,
    Deprecated,
    Superseded,
}

const WORDS: [(Standing, &str); 5] = [
    (
        Standing::Accepted,
        "accepted approved adopted agreed active current decided done final implemented implementable \
        ratified amended complete completed akzeptiert angenommen acceptée aceptado aceptada aceito 承認 承認済み 已接受 принято",
    ),
    (
        Standing::Proposed,
        "proposed proposal draft pending open review discussion consideration wip rfc deferred postponed",
    ),
    (
        Standing::Rejected,
        "rejected declined withdrawn abandoned cancelled canceled dropped abgelehnt rejetée rechazado",
    ),
    (
        Standing::Deprecated,
        "deprecated depreciated obsolete obsoleted retired archived outdated reverted revoked veraltet",
    ),
    (Standing::Superseded, "superseded superceded superceeded superseeded replaced ersetzt"),
];

/// What may come before a status in its clause.
const LEADING: &str =
    "this the adr decision record is was has been now currently in under status on since";

/// What may follow a status that is not the first thing said. "Rejected options are below" is none.
const FOLLOWING: &str = "by on in as at since because due with for and";

/// The words that say that only some of a record is replaced.
const PARTLY: &str =
    "partially partly partial part parts portion portions mostly largely except section";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Status {
    pub(super) standing: Standing,
    /// What the note calls it.
    pub(super) word: String,
}

impl Standing {
    /// Whether a record that stands so is in force, or once was.
    pub(super) fn took_effect(self) -> bool {
        matches!(self, Self::Accepted | Self::Deprecated | Self::Superseded)
    }

    /// The standing that `word` names, with the word as it is rightly spelled.
    pub(super) fn named_by(word: &str) -> Option<(Self, &'static str)> {
        let all = || {
            WORDS
                .iter()
                .flat_map(|(standing, list)| list.split(' ').map(|known| (*standing, known)))
        };
        // "Supersedes" is one letter from "superseded", and says the opposite.
        let is_slip =
            |known: &str| !word.ends_with('s') && known.len() >= 8 && is_spelled(word, known);
        all().find(|(_, known)| *known == word).or_else(|| all().find(|(_, known)| is_slip(known)))
    }
}

impl Status {
    pub(super) fn of(standing: Standing) -> Self {
        let word = WORDS
            .iter()
            .find(|(named, _)| *named == standing)
            .and_then(|(_, list)| list.split(' ').next());
        Self { standing, word: word.unwrap_or_default().into() }
    }
}

/// The status that `markdown` gives: the latest, if it tells a history. `None` if it says nothing.
pub(super) fn read(markdown: &str) -> Option<Status> {
    let all = tokens::of(markdown);
    let mut said = Vec::new();
    for statement in
        all.split(|token| matches!(token, Token::Mark('¶' | '•' | '↵' | '.' | ';' | '→')))
    {
        let day = statement
            .iter()
            .find_map(|token| if let Token::Date(day) = token { Some(*day) } else { None });
        let clauses = statement
            .split(|token| matches!(token, Token::Mark(',' | '(' | ':' | '-' | '–' | '—' | '|')));
        for clause in clauses {
            let found = in_clause(clause, said.is_empty()).map(|(standing, word)| match standing {
                Standing::Superseded | Standing::Deprecated if is_partial(statement) => {
                    (Standing::Accepted, word)
                }
                _ => (standing, word),
            });
            said.extend(found.map(|(standing, word)| (day, standing, word)));
        }
    }
    let is_a_menu = said.len() > 1
        && all.contains(&Token::Mark('|'))
        && said.iter().all(|(day, ..)| day.is_none());
    let is_dated = said.iter().all(|(day, ..)| day.is_some());
    let latest =
        said.into_iter().max_by_key(|(day, standing, _)| (day.filter(|_| is_dated), *standing));
    match latest.map(|(_, standing, word)| (standing, word)).or_else(|| on_a_badge(&all)) {
        Some((standing @ Standing::Rejected, word))
            if !is_a_menu && is_in("withdrawn abandoned", word) =>
        {
            Some(Status { standing, word: word.into() })
        }
        Some((standing, _)) if !is_a_menu => Some(Status::of(standing)),
        _ => {
            let first =
                visible(markdown.trim().lines().find(|line| line.contains(char::is_alphanumeric))?)
                    .to_lowercase();
            let is_only_a_relation = words(&first).next().is_none_or(|word| {
                word.starts_with("super") || is_in("replaces amends extends relates related", &word)
            });
            (!is_only_a_relation).then(|| Status {
                standing: Standing::Unknown,
                word: cut(first.trim_end_matches('.'), 30),
            })
        }
    }
}

fn in_clause(clause: &[Token], is_first: bool) -> Option<(Standing, &'static str)> {
    let mut said =
        clause.iter().filter(|token| !matches!(token, Token::Mark(_))).skip_while(|token| {
            match token {
                Token::Word(word) => is_in(LEADING, word) || is_in("partially partly", word),
                Token::Date(_) | Token::Number(_) => true,
                _ => false,
            }
        });
    let Token::Word(word) = said.next()? else { return None };
    let stands_alone = said.next().is_none_or(|next| match next {
        Token::Word(next) => is_in(FOLLOWING, next),
        other => !matches!(other, Token::Name(_)),
    });
    Standing::named_by(word).filter(|_| is_first || stands_alone)
}

/// Whether a statement about replacing is about a part of a record.
pub(super) fn is_partial(statement: &[Token]) -> bool {
    let is_word = |at: Option<usize>, list: &str| matches!(at.and_then(|at| statement.get(at)), Some(Token::Word(word)) if is_in(list, word));
    (0..statement.len()).any(|at| {
        // In "read only replicas" it is part of a title.
        let is_at_an_edge = [at.checked_sub(1), Some(at + 1)]
            .iter()
            .any(|beside| !matches!(beside.and_then(|at| statement.get(at)), Some(Token::Word(_))));
        (is_word(Some(at), PARTLY) && !is_word(at.checked_sub(1), "as"))
            || (is_word(Some(at), "only") && is_at_an_edge)
    })
}

/// The status in a link or a picture that is all that is said.
fn on_a_badge(all: &[Token]) -> Option<(Standing, &'static str)> {
    let Some(Token::Name(name)) = all.first() else { return None };
    words(&format!("{} {}", name.shown, name.address.as_deref().unwrap_or_default()))
        .find_map(|word| Standing::named_by(&word))
}
