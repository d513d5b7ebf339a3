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

/// The filters that come only in an address, each with the words before its value.
const FILTERS: [(&str, &str); 7] = [
    ("tag", "Tagged #"),
    ("under", "In "),
    ("author", "By "),
    ("since", "Since "),
    ("until", "Until "),
    ("as_of", "As of "),
    ("field", "With "),
];

pub(crate) fn show(visitor: &Visitor, _: String, form: Fields) -> Result<Page, Error> {
    let words = form.get("q");
    let query = SearchQuery::default()
        .kind(form.given("kind"))
        .tag(form.given("tag"))
        .under(form.given("under"))
        .author(form.given("author"))
        .since(form.given("since"))
        .until(form.given("until"))
        .as_of(form.given("as_of"))
        .field(Vec::from_iter(form.given("field")))
        .relevant(is_on(&form, "relevant"));
    let limit = if form.given("more").is_some() { MOST_HITS } else { HITS };
    let query = query.all(is_on(&form, "all")).limit(limit);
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
            @for (name, label) in FILTERS {
                @if let Some(value) = form.given(name) { label.choice { input type="checkbox" name=(name) value=(value) checked; (label) (value) } }
            }
            @if is_on(&form, "relevant") { label.choice { input type="checkbox" name="relevant" checked; "Relevant notes only" } }
            label.choice { input type="checkbox" name="all" checked[is_on(&form, "all")]; "Outdated notes too" }
            button { "Search" }
        }
        #results aria-live="polite" { @if let Some(found) = found { (results(&found, &form, limit)) } }
    };
    Ok(Page::new("Search", body).section("Search"))
}

fn is_on(form: &Fields, name: &str) -> bool {
    form.given(name).is_some_and(|value| value != "false")
}

fn results(found: &Hits, form: &Fields, limit: usize) -> Markup {
    let names = ["q", "kind", "all", "relevant", "typing"].into_iter();
    let names = names.chain(FILTERS.map(|(name, _)| name));
    let same = Vec::from_iter(names.map(|name| (name, form.get(name))));
    html! {
        @for warning in &found.warnings { p.quiet { (piece::sentence(warning)) } }
        @if found.hits.is_empty() { p.empty { "No note matches. Try fewer words, or others." } }
        @else if found.hits.iter().all(|hit| !hit.relevant) { p.quiet { "No note is clearly about that. These are the nearest." } }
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
