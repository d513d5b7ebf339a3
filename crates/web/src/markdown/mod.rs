//! A note's text as its editor shows it, in HTML that can do nothing: no script, no form, and no
//! request to another site.
//!
//! Each text is parsed into a `Tree`, whose nodes are then rewritten one by one, and is sanitised on
//! its own. So what one note leaves open cannot reach into another that embeds it.

mod anchor;
mod code;
mod link;
mod maths;
mod nesting;
mod notes;
mod rewrite;
mod sanitize;
mod section;
mod slug;
mod source;
#[cfg(test)]
mod tests;
mod tree;
mod wikilink;

use std::collections::HashSet;

use cairn_api::Summary;
use cairn_note::limits::NOTE_BYTES;
use comrak::Arena;
use maud::{Markup, PreEscaped, html};

use self::code::Colours;
use self::link::{Embed, Links};
use self::maths::Formulas;
pub(crate) use self::notes::Notes;
use self::tree::{Audience, Tree};
use crate::{address, piece};

/// Embeds within embeds. Dendron shows as many.
const EMBED_DEPTH: usize = 3;

/// For one page. Past either limit an embed is a link, so a few notes cannot multiply into millions.
const EMBEDS: usize = 500;
const EMBEDDED_BYTES: usize = NOTE_BYTES;

/// For one page. A few bytes of Markdown can be a hundred of HTML, and the sanitiser holds many more.
const HTML_BYTES: usize = 2 * NOTE_BYTES;

/// Renders the texts of one page, within that page's limits.
pub(crate) struct Renderer<'a> {
    notes: &'a dyn Notes,
    audience: Audience,
    colours: Colours,
    formulas: Formulas,
    /// The anchors that the page has so far.
    taken: HashSet<String>,
    /// The path and the fragment of each embed that is being rendered, the outermost first.
    open: Vec<(String, String)>,
    embeds: usize,
    embedded_bytes: usize,
    html_bytes: usize,
}

impl<'a> Renderer<'a> {
    pub(crate) fn new(notes: &'a dyn Notes) -> Self {
        let (colours, formulas, taken, open) = Default::default();
        Self {
            notes,
            audience: Audience::Reader,
            colours,
            formulas,
            taken,
            open,
            embeds: 0,
            embedded_bytes: 0,
            html_bytes: 0,
        }
    }

    /// For one who must see all that an agent would read, and nothing else.
    pub(crate) fn for_review(notes: &'a dyn Notes) -> Self {
        Self { audience: Audience::Reviewer, ..Self::new(notes) }
    }

    /// The `body` of the note at `path`, without a first heading that only repeats its `title`.
    pub(crate) fn render(&mut self, path: &str, title: &str, body: &str) -> Markup {
        match self.text(path, title, body, "") {
            Ok(text) => html! { .prose dir="auto" { (text) } },
            Err(_) => html! {
                p.alert { "This text is too long, too deeply nested or too tangled to be formatted, and is shown as it was typed." }
                .prose dir="auto" { pre { (body) } }
            },
        }
    }

    /// The part that `fragment` names, or why that cannot be shown.
    fn text(
        &mut self,
        path: &str,
        title: &str,
        body: &str,
        fragment: &str,
    ) -> Result<Markup, &'static str> {
        const TANGLED: &str = "it is too tangled to be shown here";
        let (arena, is_embedded) = (Arena::new(), !self.open.is_empty());
        let tree = Tree::parse(&arena, body, self.audience).ok_or(TANGLED)?;
        let anchors = anchor::Anchors::of(&tree);
        section::narrow(&tree, &anchors, fragment).ok_or("it has no such heading or block")?;
        let links = Links { notes: self.notes, from: path, anchors: &anchors, is_embedded };
        let embeds = links.rewrite(&tree);
        anchors.place(&tree, title, &mut self.taken);
        rewrite::blocks(&tree, &mut self.colours, &mut self.formulas, self.embeds);
        let html = tree.html();
        self.html_bytes += html.len();
        let html = (self.html_bytes <= HTML_BYTES)
            .then(|| sanitize::clean(&html))
            .flatten()
            .ok_or(TANGLED)?;

        self.open.push((path.into(), fragment.into()));
        let whole = tree.fill_gaps(&html, |gap| embeds.get(gap).map(|embed| self.embed(embed).0));
        self.open.pop();
        Ok(PreEscaped(whole))
    }

    fn embed(&mut self, embed: &Embed) -> Markup {
        let Embed { note, fragment } = embed;
        let place = address::file(&note.path) + &sanitize::fragment(&slug::name_of(fragment));
        html! {
            .embed {
                p.source { a href=(place) { (note.title) } (piece::outdated(note)) }
                @match self.embedded_text(note, fragment) {
                    Ok(text) => (text),
                    Err(why) => p.quiet { "Not shown, since " (why) "." },
                }
            }
        }
    }

    fn embedded_text(&mut self, note: &Summary, fragment: &str) -> Result<Markup, &'static str> {
        if self.open.iter().any(|(path, part)| (&**path, &**part) == (&note.path, fragment)) {
            return Err("it embeds itself");
        }
        if self.open.len() > EMBED_DEPTH {
            return Err("it is embedded too deeply");
        }
        if self.embeds == EMBEDS || self.embedded_bytes > EMBEDDED_BYTES {
            return Err("this page embeds too much already");
        }
        self.embeds += 1;
        let body = self.notes.body(&note.path).ok_or("it cannot be read")?;
        self.embedded_bytes += body.len();
        self.text(&note.path, &note.title, &body, fragment)
    }
}
