//! Search. The script asks for this same page at each keystroke.

use cairn_api::{Error, Hit, Hits, Operations, SearchQuery};
use cairn_note::Kind;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::Page;
use crate::visitor::Visitor;
use crate::{address, piece};

const HITS: usize = 20;
const MOST_HITS: usize = 200;

pub(crate) fn show(visitor: &Visitor, _: String, form: Fields) -> Result<Page, Error> {
    let words = form.get("q");
    let query = SearchQuery::default().kind(form.given("kind")).tag(form.given("tag"));
    let limit = if form.given("more").is_some() { MOST_HITS } else { HITS };
    let query = query.all(form.given("all").is_some()).limit(limit);
    // A word that is being typed is not over yet.
    let is_cut = form.given("typing").is_some() && words.ends_with(char::is_alphanumeric);
    let query = query.q(format!("{words}{}", if is_cut { "*" } else { "" }));
    let found = form.given("q").map(|_| visitor.notebook.search(query)).transpose()?;
    let body = html! {
        h1.unseen { "Search" }
        form.finder.wide role="search" action="/search" {
            input type="search" name="q" value=(words) placeholder="Words, or a \"phrase\"" aria-label="Search" autocomplete="off" autofocus;
            select name="kind" aria-label="Kind" {
                option value="" { "Any kind" }
                @for kind in Kind::ATOMIC.iter().chain([&Kind::Page]) {
                    option selected[form.get("kind") == kind.as_str()] { (kind.as_str()) }
                }
            }
            @if let Some(tag) = form.given("tag") { label.choice { input type="checkbox" name="tag" value=(tag) checked; "Tagged #" (tag) } }
            label.choice { input type="checkbox" name="all" checked[form.given("all").is_some()]; "Outdated notes too" }
            button { "Search" }
        }
        #results aria-live="polite" { @if let Some(found) = found { (results(&found, &form, limit)) } }
    };
    Ok(Page::new("Search", body).section("Search"))
}

fn results(found: &Hits, form: &Fields, limit: usize) -> Markup {
    let same = ["q", "kind", "tag", "all", "typing"].map(|name| (name, form.get(name)));
    html! {
        @for warning in &found.warnings { p.quiet { (piece::sentence(warning)) } }
        @if found.hits.is_empty() { p.empty { "No note matches. Try fewer words, or others." } }
        ol.rows.hits { @for hit in &found.hits { li { (piece::row(&hit.summary)) p dir="auto" { (snippet(hit)) } } } }
        @if found.more && limit < MOST_HITS {
            p { a href=(address::with("/search?more=yes", &same)) { "Show more" } }
        }
    }
}

fn snippet(hit: &Hit) -> Markup {
    let is_match =
        |at: usize| hit.highlights.iter().any(|[start, end]| (*start..*end).contains(&at));
    let characters: Vec<_> =
        hit.snippet.chars().enumerate().map(|(at, c)| (is_match(at), c)).collect();
    html! {
        @for run in characters.chunk_by(|a, b| a.0 == b.0) {
            @let text: String = run.iter().map(|(_, c)| c).collect();
            @if run[0].0 { mark { (text) } } @else { (text) }
        }
    }
}
