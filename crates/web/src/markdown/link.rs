//! Links, pictures and embeds: from how they were typed to where they lead for this reader.

use std::collections::{BTreeSet, HashMap};

use cairn_api::{Followed, Summary};
use cairn_note::{Target, links_in_html};
use comrak::Node;
use comrak::nodes::NodeValue;
use maud::html;
use percent_encoding::percent_decode_str;

use super::anchor::Anchors;
use super::notes::Notes;
use super::slug::{name_of, start_of};
use super::tree::{Audience, Tree, words};
use super::wikilink::{Wikilink, split};
use crate::{address, piece};

/// A note, or a part of one, that takes the place of a gap.
pub(super) struct Embed {
    pub(super) note: Summary,
    pub(super) fragment: String,
}

/// What the links of one text are read against.
pub(super) struct Links<'a, 'tree> {
    pub(super) notes: &'a dyn Notes,
    /// The path of the note.
    pub(super) from: &'a str,
    pub(super) anchors: &'a Anchors<'tree>,
    /// The page is another note's, so a link within this text leaves the page.
    pub(super) is_embedded: bool,
}

/// A link of any spelling, once it is known where it leads.
struct Link<'a> {
    /// `None` if it leads nowhere.
    file: Option<&'a Summary>,
    is_within_the_text: bool,
    fragment: String,
    /// `None` keeps what the node holds.
    label: Option<String>,
    is_embed: bool,
}

type Found = HashMap<String, Followed>;

impl<'tree> Links<'_, 'tree> {
    /// Returns the embeds, in the order of their gaps' numbers.
    pub(super) fn rewrite(&self, tree: &Tree<'tree>) -> Vec<Embed> {
        let (nodes, mut embeds) = (tree.nodes(), Vec::new());
        let typed = BTreeSet::from_iter(nodes.iter().flat_map(|&node| self.typed_in(node)));
        let followed = self.notes.follow(self.from, typed.iter().cloned().collect());
        let found = Found::from_iter(
            typed.into_iter().zip(followed).filter_map(|(typed, to)| Some((typed, to?))),
        );
        for node in nodes {
            let value = node.data().value.clone();
            let link = match &value {
                NodeValue::Link(link) => self.inline(node, &link.url, &found),
                NodeValue::Image(image) => self.inline(node, &image.url, &found),
                _ => Wikilink::of(node).map(|link| self.wiki(&link, &found)),
            };
            match (link, value) {
                (Some(link), _) => embeds.extend(self.show(tree, node, link, embeds.len())),
                (None, NodeValue::Image(image)) => picture_elsewhere(tree, node, &image.url),
                (None, _) if tree.audience == Audience::Reviewer => {}
                (None, NodeValue::HtmlInline(html)) => {
                    tree.replace(node, with_addresses(&html, &found))
                }
                (None, NodeValue::HtmlBlock(block)) => {
                    tree.replace(node, with_addresses(&block.literal, &found))
                }
                _ => {}
            }
        }
        embeds
    }

    /// What the notebook is asked about for this node.
    fn typed_in(&self, node: Node) -> Vec<String> {
        let in_html = |html: &str| {
            let places = links_in_html(html, 0..html.len()).into_iter();
            places.map(|(_, place)| format!("({})", &html[place])).collect()
        };
        match &node.data().value {
            NodeValue::Link(link) | NodeValue::Image(link) => vec![self.destination(&link.url)],
            NodeValue::HtmlInline(html) => in_html(html),
            NodeValue::HtmlBlock(block) => in_html(&block.literal),
            _ => Vec::from_iter(Wikilink::of(node).map(|link| self.spelling(&link).0)),
        }
    }

    fn destination(&self, url: &str) -> String {
        if url.starts_with('#') { self.itself() } else { format!("({url})") }
    }

    fn itself(&self) -> String {
        format!("(/{})", address::encoded(self.from))
    }

    /// What to ask about, and whether the label is first if the spelling alone tells.
    fn spelling(&self, link: &Wikilink) -> (String, Option<bool>) {
        let is_here = |side: &str| {
            side.strip_prefix('#').is_some_and(|name| self.anchors.find(start_of(name)).is_some())
        };
        let first = &link.first;
        match &link.second {
            Some(second) if is_here(second) && !is_here(first) => (self.itself(), Some(true)),
            Some(second)
                if link.looks_like_dendron()
                    && !is_here(first)
                    && (first.starts_with('#') || first.is_empty() || second.contains("://")) =>
            {
                (format!("[[{second}]]"), Some(true))
            }
            _ if first.starts_with('#') => (self.itself(), Some(false)),
            Some(second) => (format!("[[{first}|{second}]]"), None),
            None => (format!("[[{first}]]"), Some(false)),
        }
    }

    fn wiki<'f>(&self, link: &Wikilink, found: &'f Found) -> Link<'f> {
        let (typed, is_label_first) = self.spelling(link);
        let followed = found.get(&typed);
        let is_label_first = is_label_first.or(followed.map(|to| to.by_alternative));
        let (target, label) =
            link.sides(is_label_first.unwrap_or_else(|| link.looks_like_dendron()));
        let ((name, fragment), file) = (split(target), followed.map(|to| &to.file));
        let label = label.map_or_else(|| label_for(name, start_of(fragment), file), Into::into);
        Link {
            file,
            is_within_the_text: name.is_empty(),
            fragment: fragment.into(),
            label: Some(label),
            is_embed: link.is_embed,
        }
    }

    /// `None` for a URL.
    fn inline<'f>(&self, node: Node, url: &str, found: &'f Found) -> Option<Link<'f>> {
        let (typed, is_embed) =
            (self.destination(url), matches!(node.data().value, NodeValue::Image(_)));
        Target::as_typed(&typed)?;
        let fragment =
            percent_decode_str(url.split_once('#').unwrap_or_default().1).decode_utf8_lossy();
        let alt = || {
            Some(words(node, |_| None)).filter(|alt| !alt.is_empty()).unwrap_or_else(|| url.into())
        };
        let (file, label) = (found.get(&typed).map(|to| &to.file), is_embed.then(alt));
        Some(Link {
            file,
            is_within_the_text: url.starts_with('#'),
            fragment: fragment.into(),
            label,
            is_embed,
        })
    }

    fn show(&self, tree: &Tree<'tree>, node: Node<'tree>, link: Link, gap: usize) -> Option<Embed> {
        let Link { file, fragment, label, .. } = link;
        let embedded = file.filter(|_| link.is_embed);
        if let Some(file) = embedded.filter(|file| address::is_picture(&file.path)) {
            tree.replace(node, picture(file, &label.unwrap_or_default()));
            return None;
        }
        let may_embed = tree.audience == Audience::Reader && !is_in_link(node);
        if let Some(note) = embedded.filter(|file| may_embed && address::is_note(&file.path)) {
            tree.replace(node, tree.gap(gap));
            return Some(Embed { note: note.clone(), fragment });
        }
        if let Some(label) = label {
            tree.replace(node, "");
            node.append(tree.node(NodeValue::Text(label.into())));
        }
        let anchor =
            if fragment.is_empty() { String::new() } else { format!("#{}", name_of(&fragment)) };
        match file {
            _ if is_in_link(node) => tree.wrap(node, "", ""),
            _ if link.is_within_the_text && !self.is_embedded => {
                tree.wrap(node, opening(&anchor), "</a>")
            }
            Some(file) if address::is_note(&file.path) => {
                let close = format!("</a>{}", piece::outdated(file).0);
                tree.wrap(node, opening(&(address::file(&file.path) + &anchor)), close);
            }
            Some(file) => tree.wrap(node, opening(&address::file(&file.path)), "</a>"),
            None => tree.wrap(node, "<span class=\"unlinked\">", "</span>"),
        }
        None
    }
}

fn opening(address: &str) -> String {
    format!("<a href=\"{}\">", html! { (address) }.0)
}

/// A link that has been rewritten starts with its opening tag.
fn is_in_link(node: Node) -> bool {
    let opens = |first: Node| matches!(&first.data().value, NodeValue::Raw(html) if html.starts_with("<a "));
    node.ancestors().skip(1).any(|above| match above.data().value {
        NodeValue::Link(_) => true,
        NodeValue::Document => above.parent().is_some() && above.first_child().is_some_and(opens),
        _ => false,
    })
}

/// A page's plain name is what its writer meant to be read. An id or a dotted name is not.
fn label_for(name: &str, place: &str, file: Option<&Summary>) -> String {
    let is_cryptic = |file: &&Summary| {
        file.path.trim_end_matches(".md").ends_with(name)
            && (file.id != file.path || name.contains('.'))
    };
    let name =
        file.filter(|file| !name.is_empty() && is_cryptic(file)).map_or(name, |file| &file.title);
    let place = if place.starts_with('^') && !name.is_empty() { "" } else { place };
    Vec::from_iter([name, place].into_iter().filter(|part| !part.is_empty())).join(" › ")
}

/// A picture's label may end in a size: `100`, or `A map|100x50`.
fn sized(label: &str) -> (&str, Option<u16>, Option<u16>) {
    let (alt, size) = label.rsplit_once('|').unwrap_or(("", label));
    let (width, height) = size.trim().split_once('x').unwrap_or((size.trim(), ""));
    let (width, height) = (width.parse().ok(), height.parse().ok());
    (if width.or(height).is_some() { alt } else { label }, width, height)
}

fn picture(file: &Summary, label: &str) -> String {
    let (alt, width, height) = sized(label);
    html! { img src=(address::file(&file.path)) alt=(alt) width=[width] height=[height]; }.0
}

/// A picture from elsewhere would tell that site who is reading, so it is only linked.
fn picture_elsewhere<'a>(tree: &Tree<'a>, node: Node<'a>, url: &str) {
    let typed = words(node, |_| None);
    let alt = sized(&typed).0;
    let label = html! { "picture" @if !alt.is_empty() { ": " (alt) } };
    tree.replace(
        node,
        if is_in_link(node) {
            label
        } else {
            html! { a href=(url) { (label) } }
        },
    );
}

/// HTML with the address of each file in place of its path.
fn with_addresses(html: &str, found: &Found) -> String {
    let (mut rewritten, mut done) = (String::new(), 0);
    for (_, place) in links_in_html(html, 0..html.len()) {
        if let Some(to) =
            found.get(&format!("({})", &html[place.clone()])).filter(|_| place.start >= done)
        {
            rewritten.extend([&html[done..place.start], &address::file(&to.file.path)]);
            done = place.end;
        }
    }
    rewritten + &html[done..]
}
