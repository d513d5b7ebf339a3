//! The places in a text that a link can name: its headings, and blocks that end in `^id`.
//!
//! Editors spell the same heading differently in a link: as it is typed, or as a slug. Both a heading
//! and a link's fragment are made into a [`slug`], and a heading has one id for each way in which an
//! editor may have spelled it. So a link needs no look at the note that it leads to.

use std::collections::{HashMap, HashSet};

use cairn_note::{nfc, without_anchor};
use comrak::Node;
use comrak::nodes::NodeValue;
use maud::html;

use super::tree::{Audience, Tree, level, words};
use super::wikilink::Wikilink;

/// Obsidian writes a space for each of these in a link, where others leave it out.
const SPACED: [char; 7] = [':', '#', '|', '^', '\\', '[', ']'];

pub(super) struct Anchors<'a> {
    /// In the text's order, with each heading's own name before its other ones.
    all: Vec<(String, Node<'a>)>,
    by_name: HashMap<String, Node<'a>>,
}

/// Lower-case words joined by dashes. It keeps what tells `C++` from `C`, `1.10` from `11.0` and one
/// emoji from another. A slug is its own slug.
pub(super) fn slug(text: &str) -> String {
    let text = nfc(text.trim()).to_lowercase();
    let text = text.strip_prefix('^').map_or(text.clone(), |block| format!("block_{block}"));
    let is_kept = |c: char| c.is_alphanumeric() || "_+.".contains(c) || is_symbol(c);
    let words = text.split(|c: char| c.is_whitespace() || c == '-');
    let words = words.map(|word| word.replace(|c| !is_kept(c), "").trim_matches('.').to_owned());
    let slug = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    if slug.is_empty() { "section".into() } else { slug }
}

/// Arrows, shapes and emoji.
fn is_symbol(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

/// What GitHub and Dendron make of a heading: with its emoji, and without.
fn plainer(text: &str) -> [String; 2] {
    let text = text.replace(['+', '.'], "");
    [slug(&text), slug(&text.replace(is_symbol, ""))]
}

/// Counts on from `name` as `name-1`, `name-2`.
fn numbered(name: String, repeats: &mut HashMap<String, usize>) -> String {
    let mut free = name.clone();
    while repeats.contains_key(&free) {
        let count = repeats.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        free = format!("{name}-{count}");
    }
    repeats.insert(free.clone(), 0);
    free
}

/// The one place that a fragment leads to: the start of Dendron's range `a,1:#b`, or the last of
/// Obsidian's nested headings `a#b`.
pub(super) fn start_of(fragment: &str) -> &str {
    let start = with_offset(fragment.split(":#").next().unwrap_or_default()).0;
    let last = start.rsplit_once('#').map(|(_, last)| last);
    last.filter(|last| last.starts_with(|c: char| !c.is_whitespace())).unwrap_or(start)
}

/// The name of the anchor at that place. Obsidian's `a#b` is the `b` that is below `a`.
pub(super) fn name_of(fragment: &str) -> String {
    let (whole, last) =
        (with_offset(fragment.split(":#").next().unwrap_or_default()).0, start_of(fragment));
    let above =
        whole[..whole.len() - last.len()].rsplit('#').nth(1).filter(|above| !above.is_empty());
    match above {
        Some(above) => nested(&slug(above), &slug(last)),
        None if fragment.is_empty() => String::new(),
        None => slug(last),
    }
}

fn nested(above: &str, name: &str) -> String {
    format!("{above:.100}_{name}")
}

/// Dendron's `heading,1` starts one block after the heading.
pub(super) fn with_offset(start: &str) -> (&str, usize) {
    let parts = start.trim_end_matches(':').rsplit_once(',');
    let parts = parts.filter(|(name, offset)| offset.len() <= 2 && !name.contains(' '));
    parts.and_then(|(name, offset)| Some((name, offset.parse().ok()?))).unwrap_or((start, 0))
}

impl<'a> Anchors<'a> {
    /// Takes the `^id` and `{#id}` marks out of the text.
    pub(super) fn of(tree: &Tree<'a>) -> Self {
        let (mut all, mut others, nodes) = (Vec::new(), Vec::new(), tree.nodes());
        let [mut repeats, mut plain_repeats] = Default::default();
        if tree.audience == Audience::Reader {
            others.extend(nodes.iter().filter_map(|&node| take_block_id(node)));
        }
        let mut above = Vec::<(Option<u8>, String)>::new();
        for &node in nodes.iter().filter(|node| level(node).is_some()) {
            let own = take_heading_id(node);
            let text = words(node, Wikilink::words);
            let (text, as_typed) = (text.trim_start_matches('^'), words(node, with_html));
            all.push((numbered(slug(text), &mut repeats), node));
            above.retain(|(own, _)| *own < level(node));
            let name = slug(&text.replace(SPACED, " "));
            others.extend(above.iter().map(|(_, above)| (nested(above, &name), node)));
            above.push((level(node), name.clone()));
            let [plain, plainest] = plainer(text);
            let spellings = [numbered(plain, &mut plain_repeats), plainest, name, slug(&as_typed)];
            others.extend(
                own.into_iter().chain(spellings).chain(plainer(&as_typed)).map(|name| (name, node)),
            );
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
