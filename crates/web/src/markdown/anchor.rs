//! The places in a text that a link can name: its headings, and blocks that end in `^id`.

use std::collections::{HashMap, HashSet};

use cairn_note::without_anchor;
use comrak::Node;
use comrak::nodes::NodeValue;
use maud::html;

use super::slug::{Outline, slug};
use super::tree::{Audience, Tree, level, words};
use super::wikilink::Wikilink;

pub(super) struct Anchors<'a> {
    /// In the text's order, with each heading's own name before its other ones.
    all: Vec<(String, Node<'a>)>,
    by_name: HashMap<String, Node<'a>>,
}

impl<'a> Anchors<'a> {
    /// Takes the `^id` and `{#id}` marks out of the text.
    pub(super) fn of(tree: &Tree<'a>) -> Self {
        let (mut all, mut others, nodes) = (Vec::new(), Vec::new(), tree.nodes());
        if tree.audience == Audience::Reader {
            others.extend(nodes.iter().filter_map(|&node| take_block_id(node)));
        }
        let mut outline = Outline::default();
        for (node, level) in nodes.into_iter().filter_map(|node| Some((node, level(node)?))) {
            let given = take_heading_id(node);
            let (own, spellings) =
                outline.name(level, &words(node, Wikilink::words), &words(node, with_html));
            all.push((own, node));
            others.extend(given.into_iter().chain(spellings).map(|name| (name, node)));
        }
        let mut by_name = HashMap::new();
        all.extend(others);
        all.retain(|(name, node)| {
            !by_name.contains_key(name) && by_name.insert(name.clone(), *node).is_none()
        });
        Self { all, by_name }
    }

    /// The heading or the block with this name, in any spelling.
    pub(super) fn find(&self, name: &str) -> Option<Node<'a>> {
        self.by_name.get(&slug(name)).copied()
    }

    /// Gives each place its id, unless the page has that already. A first heading that only repeats
    /// the `title` leaves nothing else.
    pub(super) fn place(&self, tree: &Tree<'a>, title: &str, taken: &mut HashSet<String>) {
        let is_title =
            |node: &Node<'a>| level(node) == Some(1) && words(node, |_| None).trim() == title;
        if let Some(title) = tree.root.first_child().filter(is_title) {
            tree.replace(title, "");
        }
        let is_shown = |node: Node<'a>| node.ancestors().any(|above| above.same_node(tree.root));
        for (name, node) in &self.all {
            if !is_shown(node) || !taken.insert(name.clone()) {
                continue;
            }
            let (mark, value) = (tree.raw(html! { span id=(name) {} }), node.data().value.clone());
            match value {
                NodeValue::Heading(heading) => {
                    let level = heading.level;
                    tree.wrap(node, format!("<h{level} id=\"{name}\">"), format!("</h{level}>"));
                }
                NodeValue::Paragraph | NodeValue::TableCell => node.prepend(mark),
                _ => node.insert_before(mark),
            }
        }
    }
}

/// The id that ends a line, and the block that it names. The parser has an extension for these, but
/// that misses one on a line of its own, which is how Obsidian names a list, a quote or a table.
fn take_block_id(node: Node<'_>) -> Option<(String, Node<'_>)> {
    let is_break =
        |node: Node| matches!(node.data().value, NodeValue::SoftBreak | NodeValue::LineBreak);
    let block = node.parent().filter(|parent| parent.data().value.contains_inlines())?;
    let is_embed =
        |node: Node| matches!(node.data().value, NodeValue::WikiLink(_) | NodeValue::Image(_));
    let stands_apart =
        node.previous_sibling().is_none_or(|before| is_break(before) || is_embed(before));
    let name = {
        let mut data = node.data_mut();
        let text = data.value.text_mut().filter(|_| node.next_sibling().is_none_or(is_break))?;
        let (before, id) = text.trim_end().rsplit_once('^')?;
        let is_id = !id.is_empty()
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if !is_id || !(before.ends_with(char::is_whitespace) || (before.is_empty() && stands_apart))
        {
            return None;
        }
        let (name, rest) = (slug(&format!("^{id}")), before.trim_end().to_owned());
        *text = rest.into();
        name
    };
    let is_alone = block.children().nth(1).is_none() && node.data().value.text() == Some("");
    let is_paragraph = matches!(block.data().value, NodeValue::Paragraph);
    match block.previous_sibling().filter(|_| is_alone && is_paragraph) {
        Some(named) => {
            block.detach();
            Some((name, named))
        }
        None => Some((name, block)),
    }
}

fn take_heading_id(heading: Node) -> Option<String> {
    let mut data = heading.last_child()?.data_mut();
    let text = data.value.text_mut()?;
    let shown = without_anchor(text).to_owned();
    let name = Some(&text[shown.len()..]).filter(|mark| !mark.is_empty()).map(slug)?;
    *text = shown.into();
    Some(name)
}

/// In `## List<T>` the parser finds a tag, which some editors take for text.
fn with_html(node: Node) -> Option<String> {
    match &node.data().value {
        NodeValue::HtmlInline(html) => Some(html.clone()),
        _ => Wikilink::words(node),
    }
}
