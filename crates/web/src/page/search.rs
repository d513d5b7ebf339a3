//! Search. The script asks for this same page at each keystroke.

use cairn_api::{Error, Facets, Hit, HitsPage, Operations, SearchQuery};
use cairn_note::{Kind, count};
use chrono::NaiveDate;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::Page;
use crate::paging::Paging;
use crate::visitor::Visitor;
use crate::{piece, words};

const HITS: usize = 20;

/// The filters, each with the words before its value. The first six have controls, and the rest come
/// only in an address.
const FILTERS: [(&str, &str); 9] = [
    ("kind", "Of the kind "),
    ("author", "By "),
    ("tag", "Tagged #"),
    ("under", "In "),
    ("since", "Since "),
    ("until", "Until "),
    ("as_of", "As of "),
    ("field", "With "),
    ("project", "Preferring "),
];
const WITH_CONTROLS: usize = 6;

pub(crate) fn show(visitor: &Visitor, _: String, form: &Fields) -> Result<Page, Error> {
    let is_asked =
        form.given("q").is_some() || FILTERS.iter().any(|(name, _)| !form.all(name).is_empty());
    let paging = Paging::new("/search", form, HITS);
    let found = is_asked.then(|| visitor.notebook.hits_page(query(form), paging.window));
    let facets = if visitor.is_refresh { Facets::default() } else { visitor.notebook.facets()? };
    let body = html! {
        h1.unseen { "Search" }
        (controls(form, &facets))
        #results aria-live="polite" {
            @match &found {
                Some(Ok(found)) => (results(found, form, &paging)),
                Some(Err(error)) => (words::alert(error)),
                None => {},
            }
        }
    };
    Ok(Page::new("Search", body)
        .section("Search")
        .failed(found.as_ref().and_then(|found| found.as_ref().err())))
}

fn query(form: &Fields) -> SearchQuery {
    // A word that is being typed is not over yet.
    let is_cut = form.given("typing").is_some() && form.get("q").ends_with(char::is_alphanumeric);
    SearchQuery::default()
        .q(format!("{}{}", form.get("q"), if is_cut { "*" } else { "" }))
        .kind(value(form, "kind"))
        .author(value(form, "author"))
        .tag(value(form, "tag"))
        .under(value(form, "under"))
        .since(form.given("since"))
        .until(form.given("until"))
        .as_of(form.given("as_of"))
        .field(form.all("field"))
        .project(form.given("project"))
        .relevant(is_on(form, "relevant"))
        .all(is_on(form, "all"))
}

/// A filter's value, or its several values, as the API takes them in one text.
fn value(form: &Fields, name: &str) -> Option<String> {
    match &form.all(name)[..] {
        [] => None,
        [one] => Some(one.trim().into()),
        several if ["kind", "tag"].contains(&name) => Some(several.join(",")),
        several => Some(serde_json::Value::from(several).to_string()),
    }
}

fn is_on(form: &Fields, name: &str) -> bool {
    form.given(name).is_some_and(|value| value != "false")
}

fn controls(form: &Fields, facets: &Facets) -> Markup {
    let choice = |label: &str, name: &str, known: &[String]| {
        html! {
            label { (label) input name=(name) value=[value(form, name)] list=(format!("known-{name}")) autocomplete="off"; }
            datalist id=(format!("known-{name}")) { @for value in known { option value=(value) {} } }
        }
    };
    let date = |label: &str, name: &str| {
        // An address may give a span, such as `2d`, which a date's control would drop.
        let is_date = form.given(name).is_none_or(|text| text.parse::<NaiveDate>().is_ok());
        html! { label { (label) input type=(if is_date { "date" } else { "text" }) name=(name) value=(form.get(name)); } }
    };
    let kinds = Vec::from_iter(Kind::ATOMIC.iter().chain([&Kind::Page]).map(|kind| kind.as_str()));
    let kind = value(form, "kind").unwrap_or_default();
    html! {
        form.finder role="search" action="/search" {
            .wide {
                input type="search" name="q" value=(form.get("q")) placeholder="Words, or a \"phrase\"" aria-label="Search" autocomplete="off" autofocus;
                button.primary { "Search" }
            }
            .filters {
                label { "Kind" select name="kind" {
                    option value="" { "Any" }
                    @for known in &kinds { option selected[kind == *known] { (known) } }
                    @if !kind.is_empty() && !kinds.contains(&&*kind) { option selected { (kind) } }
                } }
                (choice("Author", "author", &facets.authors))
                (choice("Tag", "tag", &facets.tags))
                (choice("Project", "under", &facets.projects))
                (date("From", "since"))
                (date("To", "until"))
            }
            .wide {
                label.choice { input type="checkbox" name="all" checked[is_on(form, "all")]; "Outdated notes too" }
                @if is_on(form, "relevant") { label.choice { input type="checkbox" name="relevant" checked; "Relevant notes only" } }
                @for (name, label) in &FILTERS[WITH_CONTROLS..] {
                    @for value in form.all(name) { label.choice { input type="checkbox" name=(name) value=(value) checked; (label) (value) } }
                }
            }
        }
    }
}

fn results(found: &HitsPage, form: &Fields, paging: &Paging) -> Markup {
    let HitsPage { hits, is_cut, warnings } = found;
    html! {
        p.facts {
            @if *is_cut { "Over " } (count(hits.total, "note"))
            @for (name, label) in FILTERS { @for value in form.all(name) { " · " (label) (value.trim_start_matches('#')) } }
            @if form.given("q").is_none() && hits.total > 1 { " · newest first" }
        }
        @for warning in warnings { p.quiet { (words::remark(warning)) } }
        @if hits.total == 0 { p.empty { "No note matches. Try other words, or fewer filters." } }
        @else if paging.window.skip == 0 && hits.items.iter().all(|hit| !hit.relevant) { p.quiet { "No note is clearly about that. These are the nearest." } }
        ol.rows.hits { @for hit in &hits.items { li { (piece::row(&hit.summary)) p dir="auto" { (snippet(hit)) } } } }
        (paging.footer(hits.total))
        @if *is_cut && paging.window.skip + HITS >= hits.total { p.quiet { "A filter or another word reaches the rest." } }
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
