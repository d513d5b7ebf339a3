//! Colours for code, as classes that the style sheet gives a light and a dark shade.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use maud::{Markup, html};
use two_face::re_exports::syntect::easy::ScopeRegionIterator;
use two_face::re_exports::syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// The grammars backtrack, so their cost is bounded here: by line, and by page in bytes and in time.
/// Code past a limit is shown without colours.
const LINE_BYTES: usize = 500;
const PAGE_BYTES: usize = 64 << 10;
const PAGE_TIME: Duration = Duration::from_secs(2);

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first that fits a token's innermost scope gives its class.
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let classes = [
        ("comment", "code-comment"),
        ("string", "code-string"),
        ("constant", "code-constant"),
        ("keyword", "code-keyword"),
        ("storage", "code-keyword"),
        ("entity", "code-name"),
        ("support", "code-name"),
        ("variable.function", "code-name"),
        ("markup.heading", "code-name"),
        ("markup.inserted", "code-string"),
        ("markup.deleted", "code-keyword"),
    ];
    classes
        .into_iter()
        .filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class)))
        .collect()
});

/// What one page has spent on colours.
#[derive(Default)]
pub(super) struct Colours {
    bytes: usize,
    time: Duration,
}

impl Colours {
    /// `info` is what follows the opening fence.
    pub(super) fn block(&mut self, info: &str, code: &str) -> Markup {
        let language = match info.split([' ', ',', '{']).next().unwrap_or_default() {
            "shell" | "console" => "sh",
            language => language,
        };
        let grammar = (!language.is_empty()).then(|| GRAMMARS.find_syntax_by_token(language));
        let mut state =
            grammar.flatten().map(|grammar| (ParseState::new(grammar), ScopeStack::new()));
        html! {
            pre { code { @for line in code.split_inclusive('\n') {
                @match state.as_mut().and_then(|(parser, scopes)| self.line(parser, scopes, line)) {
                    Some(coloured) => (coloured),
                    None => (line),
                }
            } } }
        }
    }

    fn line(
        &mut self,
        parser: &mut ParseState,
        scopes: &mut ScopeStack,
        line: &str,
    ) -> Option<Markup> {
        if line.len() > LINE_BYTES || self.bytes > PAGE_BYTES || self.time > PAGE_TIME {
            return None;
        }
        let start = Instant::now();
        let changes = parser.parse_line(line, &GRAMMARS);
        (self.bytes, self.time) = (self.bytes + line.len(), self.time + start.elapsed());
        let (changes, mut tokens) = (changes.ok()?, Vec::new());
        for (text, change) in ScopeRegionIterator::new(&changes, line) {
            scopes.apply(change).ok()?;
            tokens.extend((!text.is_empty()).then(|| (class_of(scopes), text)));
        }
        Some(html! {
            @for run in tokens.chunk_by(|a, b| a.0 == b.0) {
                @let text = String::from_iter(run.iter().map(|(_, text)| *text));
                @match run[0].0 { Some(class) => span class=(class) { (text) }, None => (text) }
            }
        })
    }
}

fn class_of(scopes: &ScopeStack) -> Option<&'static str> {
    let class = |scope: &Scope| CLASSES.iter().find(|(known, _)| known.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(class).map(|(_, class)| *class)
}
