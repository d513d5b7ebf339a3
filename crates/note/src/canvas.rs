//! The links of a canvas: a JSON file of cards, each of which shows a file or holds Markdown.

use std::collections::HashSet;

use jsonc_parser::ast::StringLit;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde_json::Value;

use crate::edit::{Retarget, retarget_markdown};
use crate::{NotePath, Target, Text, markdown};

/// What a string of a card is.
#[derive(Clone, Copy)]
enum Part {
    /// A path from the top of the notebook.
    File,
    Markdown,
}

const PARTS: [(&str, Part); 3] =
    [("file", Part::File), ("background", Part::File), ("text", Part::Markdown)];

/// What a canvas shows or links to, each once. One that is not JSON has no links.
pub fn links(bytes: &[u8]) -> Vec<Target> {
    let text = Text::decode(bytes).text;
    let targets = parts(&text).into_iter().flat_map(|(part, string)| match part {
        Part::File => vec![from_the_top(&string.value)],
        Part::Markdown => markdown::scan(&string.value, false).links,
    });
    let mut seen = HashSet::new();
    targets.filter(|target| seen.insert(target.clone())).collect()
}

/// As [`crate::edit::retarget`], for the canvas at `path`. Its layout stays as it is.
pub fn retarget(
    path: &NotePath,
    text: &str,
    mut new_target: impl FnMut(&Target) -> Option<Retarget>,
) -> String {
    let (mut edited, mut copied) = (String::new(), 0);
    for (part, string) in parts(text) {
        let new = match part {
            Part::Markdown => Some(retarget_markdown(&string.value, &mut new_target)),
            Part::File => {
                new_target(&from_the_top(&string.value)).and_then(|new| file_of(path, new))
            }
        };
        if let Some(new) = new.filter(|new| *new != string.value) {
            edited.extend([&text[copied..string.range.start], &Value::from(new).to_string()]);
            copied = string.range.end;
        }
    }
    edited + &text[copied..]
}

fn from_the_top(file: &str) -> Target {
    Target::Relative(format!("/{file}"))
}

fn file_of(canvas: &NotePath, new: Retarget) -> Option<String> {
    let Retarget::Destination(destination) = new else { return None };
    let Target::Relative(decoded) = Target::from_destination(&destination)? else { return None };
    Some(Target::resolve_relative(canvas, &decoded)?.to_string())
}

/// The strings that can name files, in the order of the text.
fn parts(text: &str) -> Vec<(Part, StringLit<'_>)> {
    let parsed = parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
    let root = parsed.ok().and_then(|parsed| parsed.value);
    let cards = root.as_ref().and_then(|root| root.as_object()?.get_array("nodes"));
    let cards =
        cards.into_iter().flat_map(|cards| &cards.elements).filter_map(|card| card.as_object());
    let mut parts = Vec::from_iter(cards.flat_map(|card| {
        PARTS.iter().filter_map(|(key, part)| Some((*part, card.get_string(key)?.clone())))
    }));
    parts.retain(|(_, string)| !string.value.is_empty());
    parts.sort_by_key(|(_, string)| string.range.start);
    parts
}
