//! A parsed text, and the few ways in which it is changed.

use std::borrow::Cow;

use cairn_note::within_nesting_limits;
use comrak::arena_tree::NodeEdge;
use comrak::html::{format_document_with_formatter, format_node_default};
use comrak::nodes::NodeValue;
use comrak::options::Plugins;
use comrak::{Arena, Node, Options};

use super::source::prepared;

/// Some steps look at all that is above a node, or below it.
const DEPTH: usize = 256;

/// A tree has about one node of some hundred bytes for each line and each mark.
const MARKS: usize = 400_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Audience {
    Reader,
    /// Markdown can hide text from a person that an agent would read. Here none is hidden.
    Reviewer,
}

pub(super) struct Tree<'a> {
    pub(super) root: Node<'a>,
    pub(super) audience: Audience,
    arena: &'a Arena<'a>,
    /// Marks the gaps. No note can guess it.
    secret: String,
}

impl<'a> Tree<'a> {
    /// `None` if the text is past the limits.
    pub(super) fn parse(arena: &'a Arena<'a>, body: &str, audience: Audience) -> Option<Self> {
        let marks = body.bytes().filter(|byte| b"\n\r*_[`<>|$^=~\\@".contains(byte)).count();
        if marks > MARKS || matches!(within_nesting_limits(body), Cow::Owned(_)) {
            return None;
        }
        let root = comrak::parse_document(arena, &prepared(body), &options(audience));
        let mut depths = root.traverse().scan(0, |depth, edge| {
            *depth = if matches!(edge, NodeEdge::Start(_)) { *depth + 1 } else { *depth - 1 };
            Some(*depth)
        });
        let secret = uuid::Uuid::new_v4().simple().to_string();
        depths.all(|depth| depth <= DEPTH).then_some(Self { root, audience, arena, secret })
    }

    /// All of its nodes, so that they can be changed along the way.
    pub(super) fn nodes(&self) -> Vec<Node<'a>> {
        self.root.descendants().collect()
    }

    pub(super) fn node(&self, value: NodeValue) -> Node<'a> {
        self.arena.alloc(value.into())
    }

    pub(super) fn raw(&self, html: impl Into<String>) -> Node<'a> {
        self.node(NodeValue::Raw(html.into()))
    }

    /// Has `node` be only what it holds, between these two tags.
    pub(super) fn wrap(&self, node: Node<'a>, open: impl Into<String>, close: impl Into<String>) {
        node.data_mut().value = NodeValue::Document;
        node.prepend(self.raw(open));
        node.append(self.raw(close));
    }

    /// Has `node` and all that it holds be this HTML.
    pub(super) fn replace(&self, node: Node<'a>, html: impl Into<String>) {
        while let Some(child) = node.first_child() {
            child.detach();
        }
        node.data_mut().value = NodeValue::Raw(html.into());
    }

    /// The HTML for a place that is filled once the rest is clean.
    pub(super) fn gap(&self, number: usize) -> String {
        format!("{}{number}\"></div>", self.start_of_gap())
    }

    /// A sanitiser escapes `"` in attributes and `<` in text, so this is only ever found as an element.
    fn start_of_gap(&self) -> String {
        format!("<div title=\"{}-", self.secret)
    }

    pub(super) fn fill_gaps(
        &self,
        clean: &str,
        mut filling: impl FnMut(usize) -> Option<String>,
    ) -> String {
        let start = self.start_of_gap();
        let mut parts = clean.split(&start);
        let mut whole = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (number, rest) = part.split_once("\"></div>").unwrap_or_default();
            whole.extend(number.parse().ok().and_then(&mut filling));
            whole.push_str(rest);
        }
        whole
    }

    /// Not yet safe to show.
    pub(super) fn html(&self) -> String {
        let (mut html, options, plugins) =
            (String::new(), options(self.audience), Plugins::default());
        let _a_string_takes_any_write = format_document_with_formatter(
            self.root,
            &options,
            &mut html,
            &plugins,
            format_node_default,
            (),
        );
        html
    }
}

fn options(audience: Audience) -> Options<'static> {
    let mut options = Options::default();
    let extension = &mut options.extension;
    extension.autolink = true;
    extension.footnotes = true;
    extension.highlight = true;
    extension.inline_footnotes = true;
    extension.strikethrough = true;
    extension.table = true;
    extension.tasklist = true;
    extension.wikilinks_title_after_pipe = true;
    let is_for_reading = audience == Audience::Reader;
    extension.math_dollars = is_for_reading;
    extension.math_dollars_block = is_for_reading;
    extension.ofm_callouts = is_for_reading;
    extension.ofm_comments = is_for_reading;
    options.parse.escaped_char_spans = true;
    options.parse.relaxed_tasklist_matching = true;
    options.render.r#unsafe = true;
    options
}

/// The words of `node`, as a reader sees them. `of_link` gives those of a wikilink.
pub(super) fn words<'a>(node: Node<'a>, of_link: fn(Node<'a>) -> Option<String>) -> String {
    let mut text = String::new();
    for child in node.children() {
        match &child.data().value {
            NodeValue::Text(words) => text.push_str(words),
            NodeValue::Code(code) => text.push_str(&code.literal),
            NodeValue::Math(formula) => text.push_str(&formula.literal),
            NodeValue::SoftBreak | NodeValue::LineBreak => text.push(' '),
            _ => text.push_str(&of_link(child).unwrap_or_else(|| words(child, of_link))),
        }
    }
    text
}

/// `None` for what is no heading.
pub(super) fn level(block: Node) -> Option<u8> {
    match block.data().value {
        NodeValue::Heading(ref heading) => Some(heading.level),
        _ => None,
    }
}
