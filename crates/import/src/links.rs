//! Rewriting links, so that a text holds when it is taken out of its file.

use cairn_note::edit::{Retarget, retarget};
use cairn_note::{NotePath, Target, within_nesting_limits};
use pulldown_cmark::{Event, LinkType, Parser, Tag};

use crate::words::DIALECT;

/// A link or a picture.
pub(crate) struct Link<'a> {
    pub(crate) is_picture: bool,
    pub(crate) is_reference: bool,
    /// As Markdown.
    pub(crate) label: &'a str,
    /// As the parser gives it.
    pub(crate) address: &'a str,
    /// `None` for an address on the web, or within the page.
    pub(crate) target: Option<Target>,
}

/// `body` with each link for which `new` has an answer replaced by that.
pub(crate) fn rewritten(body: &str, new: &dyn Fn(Link) -> Option<String>) -> String {
    let (mut text, mut done) = (String::new(), 0);
    let shallow = within_nesting_limits(body);
    let mut events = Parser::new_ext(&shallow, DIALECT).into_offset_iter();
    while let Some((event, span)) = events.next() {
        let Event::Start(
            tag @ (Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }),
        ) = &event
        else {
            continue;
        };
        let end = Event::End(tag.to_end());
        let inner = events.by_ref().take_while(|(event, within)| (event, within) != (&end, &span));
        let inner =
            inner.map(|(_, within)| within).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let typed = inner.and_then(|inner| body.get(inner)).unwrap_or_default();
        // A badge is a picture within a link.
        let label =
            if matches!(tag, Tag::Link { .. }) { rewritten(typed, new) } else { typed.into() };
        let link = Link {
            is_picture: matches!(tag, Tag::Image { .. }),
            is_reference: matches!(
                link_type,
                LinkType::Reference | LinkType::Collapsed | LinkType::Shortcut
            ),
            label: &label,
            address: dest_url,
            target: Target::of_link(body, span.clone(), *link_type, dest_url),
        };
        if let Some(link) = new(link).filter(|_| span.start >= done) {
            text.extend([&body[done..span.start], &link]);
            // The parser leaves the brackets that end `[label][]` out of its span.
            done = span.end
                + if *link_type == LinkType::Collapsed && body[span.end..].starts_with("[]") {
                    2
                } else {
                    0
                };
        }
    }
    text + &body[done..]
}

/// The body of `file`, with no link that needs the rest of the file or its place.
pub(crate) fn self_contained(file: &str, body: &str) -> String {
    let inlined = rewritten(body, &|Link { is_picture, is_reference, label, address, .. }| {
        is_reference.then(|| format!("{}[{label}](<{address}>)", if is_picture { "!" } else { "" }))
    });
    let Ok(from) = NotePath::new(file) else { return inlined };
    let top = file.split_once('/').map_or("", |(repository, _)| repository);
    retarget(&inlined, |target| {
        let Target::Relative(path) = target else { return None };
        let path = if path.starts_with('/') { format!("/{top}{path}") } else { path.clone() };
        Some(Retarget::Destination(format!(
            "/{}",
            Target::resolve_relative(&from, &path)?.link_from("")
        )))
    })
}
