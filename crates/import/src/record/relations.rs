//! Which records one says that it replaces, or is replaced by.

pub(super) use super::tokens::Name;

use super::fields::{Fields, Label};
use super::status::{Standing, is_partial};
use super::tokens::{self, Token};
use crate::words::{is_in, is_spelled};

const REPLACES: [&str; 7] =
    ["supersedes", "supercedes", "superseeds", "superceeds", "replaces", "obsoletes", "deprecates"];

/// What may come before the verb, where the sentence is about the record itself.
const ITSELF: &str = "this it adr decision record document rfc proposal is was has been now also and \
    fully completely entirely therefore hereby note warning status";

/// What may stand between the verb and the first name.
const BEFORE_A_NAME: &str = "the our both old older earlier previous prior new newer decision decisions record records adr adrs in number no";

/// After one of these, a sentence names records for some other reason.
const TURNING_AWAY: &str = "see but by which that because since while amends amended extends related relates builds cf not";

/// No statement that names records has more tokens, and no record names more.
const LONGEST: usize = 200;

#[derive(Default)]
pub(super) struct Relations {
    pub(super) replaces: Vec<Name>,
    pub(super) replaced_by: Vec<Name>,
    pub(super) says_it_is_replaced: bool,
}

impl Relations {
    /// `own` is the record's number.
    pub(super) fn of(body: &str, fields: &Fields, own: Option<u32>) -> Self {
        let mut relations = Self::default();
        for (label, verb) in [
            (Label::Status, ""),
            (Label::Supersedes, "Supersedes: "),
            (Label::SupersededBy, "Superseded by: "),
        ] {
            for value in fields.values(label) {
                relations.gather(&tokens::of(&format!("{verb}\n\n{value}")), own);
            }
        }
        relations.gather(&tokens::of(body), own);
        relations
    }

    fn gather(&mut self, all: &[Token], own: Option<u32>) {
        for (at, token) in all.iter().enumerate() {
            let Token::Word(word) = token else { continue };
            let after = &all[at + 1..all.len().min(at + LONGEST)];
            let is_passive = word.ends_with('d')
                && matches!(
                    Standing::named_by(word),
                    Some((Standing::Superseded | Standing::Deprecated, _))
                );
            let is_active =
                word.ends_with('s') && REPLACES.iter().any(|known| is_spelled(word, known));
            if !(is_active || is_passive)
                || !is_about_itself(&all[at.saturating_sub(LONGEST)..at], own)
            {
                continue;
            }
            let (list, after) = match is_active {
                true => (&mut self.replaces, after),
                false if let Some(after) = past_by(after) => (&mut self.replaced_by, after),
                false => {
                    // As in a banner that says "This has been superseded", and no more.
                    let is_said = all[..at]
                        .iter()
                        .rev()
                        .take(5)
                        .any(|token| *token == Token::Word("this".into()));
                    self.says_it_is_replaced |= is_said
                        && word.starts_with("super")
                        && matches!(after.first(), Some(Token::Mark('.' | ':' | '¶')));
                    continue;
                }
            };
            let names = names(after);
            let is_a_record = |name: &Name| name.number.is_some() || name.target.is_some();
            self.says_it_is_replaced |= is_passive && names.iter().any(is_a_record);
            for name in names {
                list.extend((list.len() < LONGEST && !list.contains(&name)).then_some(name));
            }
        }
    }
}

/// Whether the clause that ends in `before` has the record for its subject, or none.
fn is_about_itself(before: &[Token], own: Option<u32>) -> bool {
    let mut clause = before
        .iter()
        .rev()
        .take_while(|token| !matches!(token, Token::Mark('¶' | '•' | '↵' | '.' | ';' | '|' | '→')));
    clause.all(|token| match token {
        Token::Word(word) => {
            is_in(ITSELF, word) || is_in("on in", word) || Standing::named_by(word).is_some()
        }
        Token::Name(name) => name.number.is_some() && name.number == own,
        Token::Number(_) | Token::Date(_) | Token::Mark(_) => true,
    })
}

/// What follows the "by" of "superseded on 2026-03-01 by".
fn past_by(after: &[Token]) -> Option<&[Token]> {
    let is_between = |token: &Token| match token {
        Token::Word(word) => word == "on",
        other => !matches!(other, Token::Name(_)),
    };
    let at = after.iter().position(|token| !is_between(token))?;
    match &after[at] {
        Token::Word(word) if is_in("by with", word) => Some(&after[at + 1..]),
        _ => None,
    }
}

/// The records that are named right after a verb, or at the start of each item of a list there.
fn names(after: &[Token]) -> Vec<Name> {
    let start = after
        .iter()
        .position(|token| !matches!(token, Token::Mark(':' | '¶' | '↵' | '|')))
        .unwrap_or(after.len());
    let is_a_list = after.get(start) == Some(&Token::Mark('•')) && (start > 0);
    let rest = &after[start..];
    if !is_a_list {
        return in_statement(rest.split(ends_statement).next().unwrap_or_default());
    }
    let list = rest.split(|token| *token == Token::Mark('¶')).enumerate();
    let items = list.take_while(|(_, part)| part.first() == Some(&Token::Mark('•')));
    items
        .flat_map(|(_, part)| part.split(|token| *token == Token::Mark('•')))
        .flat_map(in_statement)
        .collect()
}

fn ends_statement(token: &Token) -> bool {
    matches!(token, Token::Mark('¶' | '•' | '↵' | ';' | '|' | '.'))
}

fn in_statement(statement: &[Token]) -> Vec<Name> {
    let own = statement
        .split(|token| matches!(token, Token::Word(word) if is_in(TURNING_AWAY, word)))
        .next()
        .unwrap_or_default();
    let (mut names, mut is_due) = (Vec::new(), true);
    for (at, token) in own.iter().enumerate().filter(|_| !is_partial(own)) {
        match token {
            Token::Name(name) if is_due => names.push(name.clone()),
            // "2 older designs" counts things.
            Token::Number(digits)
                if is_due
                    && (digits.starts_with('0')
                        || !matches!(own.get(at + 1), Some(Token::Word(next)) if next != "and")) =>
            {
                names.push(Name::numbered(digits, digits));
            }
            Token::Word(word) if is_due && is_in(BEFORE_A_NAME, word) => continue,
            Token::Word(word) if word == "and" && !names.is_empty() => {
                is_due = true;
                continue;
            }
            Token::Mark(mark) => {
                is_due |= matches!(mark, ',' | '&' | '+');
                continue;
            }
            _ if names.is_empty() => break,
            _ => {}
        }
        is_due = false;
    }
    names
}
