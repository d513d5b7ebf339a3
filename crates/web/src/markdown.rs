//! A note's text as HTML that can do nothing: no script, no form, and no request to another site.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use cairn_api::Summary;
use cairn_note::{Target, within_nesting_limits};
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::{address, nesting};

const DIALECT: Options = Options::ENABLE_WIKILINKS
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_TABLES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);

/// Keeps a note's anchors from passing for the page's own.
const ANCHOR: &str = "note-";

static SANITIZER: LazyLock<ammonia::Builder> = LazyLock::new(|| {
    let mut rules = ammonia::Builder::default();
    rules
        .url_schemes(["http", "https", "mailto"].into())
        .rm_tags(["header", "footer", "nav", "map", "area"]);
    rules
        .add_allowed_classes("span", ["unlinked"])
        .add_allowed_classes("div", ["footnote-definition"]);
    rules.add_generic_attributes(["id"]).id_prefix(Some(ANCHOR));
    rules.attribute_filter(|element, attribute, value| match (element, attribute) {
        ("img", "src") if !value.starts_with("/files/") || value.contains("/..") => None,
        ("a", "href") if let Some(name) = value.strip_prefix('#') => {
            Some(format!("#{ANCHOR}{name}").into())
        }
        _ => Some(value.into()),
    });
    rules
});

/// `links` says where each link to another file leads. The rest are shown as leading nowhere.
pub(crate) fn render(body: &str, links: &[(String, Summary)]) -> Markup {
    parse(body).and_then(|events| write(body, links, events)).unwrap_or_else(|| as_typed(body))
}

/// For a reviewer, who must see all that an agent would read: HTML, a comment too, is shown as text.
pub(crate) fn render_frankly(body: &str) -> Markup {
    let frankly = |(event, span)| match event {
        Event::Html(html) | Event::InlineHtml(html) => (Event::Code(html), span),
        event => (event, span),
    };
    let shown = parse(body).and_then(|events| write(body, &[], events.map(frankly)));
    shown.unwrap_or_else(|| as_typed(body))
}

/// `None` if its lists, quotes or tables are past the limits.
fn parse(body: &str) -> Option<impl Iterator<Item = (Event<'_>, Range<usize>)>> {
    let is_shallow = matches!(within_nesting_limits(body), Cow::Borrowed(_));
    is_shallow.then(|| Parser::new_ext(body, DIALECT).into_offset_iter())
}

fn as_typed(body: &str) -> Markup {
    html! {
        p.alert { "This text is too deeply nested or tangled to be formatted, and is shown as it was typed." }
        .prose dir="auto" { pre { (body) } }
    }
}

/// `None` if the HTML is nested past the limit.
fn write<'a>(
    body: &str,
    links: &[(String, Summary)],
    mut events: impl Iterator<Item = (Event<'a>, Range<usize>)>,
) -> Option<Markup> {
    let links: HashMap<_, _> = links.iter().map(|(target, file)| (target, file)).collect();
    let (mut shown, mut closers) = (Vec::new(), Vec::new());
    while let Some((event, span)) = events.next() {
        let (is_image, kind, destination) = match &event {
            Event::Start(Tag::Link { link_type, dest_url, .. }) => (false, *link_type, dest_url),
            Event::Start(Tag::Image { link_type, dest_url, .. }) => (true, *link_type, dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                shown.extend(closers.pop());
                continue;
            }
            Event::TaskListMarker(is_done) => {
                shown.push(Event::Text(if *is_done { "☑ " } else { "☐ " }.into()));
                continue;
            }
            _ => {
                shown.push(event);
                continue;
            }
        };
        let target = Target::of_link(body, span, kind, destination);
        let file = target.as_ref().and_then(|target| links.get(&target.to_string()));
        let (link_type, title, id) = (LinkType::Inline, "".into(), "".into());
        let dest_url = file.map_or(destination.clone(), |file| address::file(&file.path).into());
        let enclosing = |tag: Tag<'a>| (Event::Start(tag.clone()), Event::End(tag.to_end()));
        let (open, close) = match (&target, file) {
            (Some(_), None) => (
                Event::InlineHtml("<span class=\"unlinked\">".into()),
                Event::InlineHtml("</span>".into()),
            ),
            (_, Some(file)) if is_image && is_picture(&file.path) => {
                enclosing(Tag::Image { link_type, dest_url, title, id })
            }
            (None, _) if !is_image => (event.clone(), Event::End(TagEnd::Link)),
            // A picture from elsewhere would tell that site who is reading, so it is only linked.
            _ => enclosing(Tag::Link { link_type, dest_url, title, id }),
        };
        let is_elsewhere = is_image && target.is_none();
        shown.push(open);
        shown.extend(is_elsewhere.then(|| Event::Text("picture: ".into())));
        closers.push(close);
        if let Some(label) =
            target.zip(file).and_then(|(target, file)| label(&target, file)).filter(|_| !is_image)
        {
            events.by_ref().find(|(event, _)| *event == Event::End(TagEnd::Link));
            shown.push(Event::Text(label.into()));
            shown.extend(closers.pop());
        }
    }
    let mut unsafe_html = String::new();
    pulldown_cmark::html::push_html(&mut unsafe_html, shown.into_iter());
    nesting::is_within_limits(&unsafe_html).then(
        || html! { .prose dir="auto" { (PreEscaped(SANITIZER.clean(&unsafe_html).to_string())) } },
    )
}

/// What to show in place of a wikilink's own text, where that is only a file's name.
fn label(target: &Target, file: &Summary) -> Option<String> {
    let is_name = |text: &str| file.path.trim_end_matches(".md").ends_with(text);
    match target {
        // A page's plain name is what its writer meant to be read. An id or a dotted name is not.
        Target::Wiki { name, alternative: None } => (is_name(name)
            && (file.id != file.path || name.contains('.')))
        .then(|| file.title.clone()),
        // Dendron has the label first.
        Target::Wiki { name, alternative: Some(other) } => {
            (is_name(other) && !is_name(name)).then(|| name.clone())
        }
        Target::Relative(_) => None,
    }
}

pub(crate) fn is_picture(path: &str) -> bool {
    let extension = path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    ["png", "jpg", "jpeg", "gif", "webp", "avif", "svg"].contains(&extension.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(body: &str) -> String {
        let file = |path: &str| Summary::default().path(path).title("The <plan>");
        let wiki = |name: &str| Target::Wiki { name: name.into(), alternative: None }.to_string();
        let links = [(wiki("plan"), file("a b/plan.md")), (wiki("map.png"), file("map.png"))];
        render(body, &links).into_string()
    }

    #[test]
    fn a_link_leads_to_its_note_by_title_and_a_picture_to_its_file() {
        let html = rendered("[[plan]], [[gone]], ![[map.png]]");
        assert!(
            html.contains(
                r#"href="/notes/a%20b/plan.md" rel="noopener noreferrer">The &lt;plan&gt;</a>"#
            ),
            "{html}"
        );
        assert!(html.contains(r#"<span class="unlinked">gone</span>"#), "{html}");
        assert!(html.contains(r#"<img src="/files/map.png""#), "{html}");
    }

    #[test]
    fn a_text_that_is_nested_too_deeply_is_shown_as_typed() {
        let many = |text: &str| text.repeat(3000);
        let attributes = " a/a".repeat(4000);
        let reopened: String = (0..100).map(|n| format!("<b id={n}>")).collect();
        for body in [
            many(">"),
            many("- ") + "x",
            many("*a **a ") + &many(" a** a*"),
            many("<div>"),
            many("<div><!--</div>-->"),
            many("<li><dd>"),
            format!("<table>{}", many("<b>x</b>")),
            format!("<div{attributes}>"),
            format!("<p>{reopened}{}", many("<p>x")),
        ] {
            let body = body + "\n\n<script>a()</script>";
            let html = rendered(&body);
            assert!(html.contains(&html! { pre { (body) } }.into_string()), "{body:.30}");
        }
    }

    #[test]
    fn a_long_text_and_a_deep_outline_are_formatted() {
        let outline: String = (0..90).map(|level| "  ".repeat(level) + "- **é**\n").collect();
        let unclosed = format!("<table>{}</table>", "<tr><td>a<br><td><p>b".repeat(2000));
        let picture = format!("<img src='data:,{}'>", "abcd/".repeat(20_000));
        for body in [outline, ">".repeat(100), unclosed, picture, "> *a* [b](#c)\n\n".repeat(2000)]
        {
            assert!(!rendered(&body).contains("<pre>"), "{body:.30}");
        }
    }

    #[test]
    fn a_pages_plain_name_is_shown_as_typed() {
        let page = Summary::default().id("Plan.md").path("Plan.md").title("A later heading");
        assert_eq!(label(&Target::Wiki { name: "Plan".into(), alternative: None }, &page), None);
    }

    #[test]
    fn a_note_can_run_nothing_send_nothing_and_load_nothing() {
        let html = rendered(
            "<script>a()</script>\n\n<img src=x onerror=a()> <img src='//elsewhere.invalid/p.png'> \
             ![p](https://elsewhere.invalid/p.png) [a](javascript:a()) <a href='JaVaScRiPt:a()'>b</a> \
             <form action=/new><button>Accept</button></form><iframe src=/></iframe> \
             <p id=main class=alert style='position:fixed'>c</p><svg onload=a()></svg></div></main>",
        );
        for harm in [
            "script", "onerror", "onload", "src=", "<form", "<button", "<iframe", "style=",
            "alert", "\"main\"", "</main",
        ] {
            assert!(!html.to_lowercase().contains(harm), "{harm} in {html}");
        }
        assert!(html.contains(">picture: p</a>"), "{html}");
    }
}
