//! The part of a note that an embed asks for.

use std::collections::HashSet;

use comrak::Node;
use comrak::nodes::NodeValue;

use super::anchor::Anchors;
use super::slug::{name_of, start_of, with_offset};
use super::tree::{Tree, level};

/// Leaves only what `fragment` names: a heading with all below it, a block, or one of Dendron's
/// ranges. `None` if the text has no such place.
pub(super) fn narrow<'a>(tree: &Tree<'a>, anchors: &Anchors<'a>, fragment: &str) -> Option<()> {
    if fragment.is_empty() {
        return Some(());
    }
    let is_footnote = |block: &Node| matches!(block.data().value, NodeValue::FootnoteDefinition(_));
    let (footnotes, blocks): (Vec<_>, Vec<_>) = tree.root.children().partition(is_footnote);
    let place_of = |node: Node<'a>| {
        let top = node
            .ancestors()
            .find(|above| above.parent().is_some_and(|top| top.same_node(tree.root)))?;
        blocks.iter().position(|block| block.same_node(top))
    };
    let (start, end) =
        fragment.split_once(":#").map_or((fragment, None), |(start, end)| (start, Some(end)));
    let named = if start_of(start) == "^begin" {
        None
    } else {
        Some(anchors.find(&name_of(start)).or_else(|| anchors.find(start_of(start)))?)
    };
    let first = named.map_or(Some(0), place_of)?;
    let next_heading = |deepest: u8| {
        let mut later = blocks.iter().enumerate().skip(first + usize::from(named.is_some()));
        later
            .find(|(_, block)| level(block).is_some_and(|level| level <= deepest))
            .map_or(blocks.len(), |(at, _)| at)
    };
    let last = match (end, named) {
        (Some("*"), _) | (None, None) => next_heading(u8::MAX),
        (Some("^end"), _) => blocks.len(),
        // A range ends before a heading, but after a block.
        (Some(end), _) => anchors
            .find(end)
            .and_then(place_of)
            .filter(|at| *at >= first)
            .map_or(blocks.len(), |at| at + usize::from(end.starts_with('^'))),
        (None, Some(named)) => level(named).map_or(first + 1, next_heading),
    };
    let kept = first + with_offset(start).1..last;
    blocks
        .iter()
        .enumerate()
        .filter(|(at, _)| !kept.contains(at))
        .for_each(|(_, block)| block.detach());
    if let Some(named) = named.filter(|_| end.is_none()) {
        leave_only_its_item(tree, named);
    }
    drop_unused(tree, &footnotes);
    Some(())
}

/// An id in a list names one item, with those below it.
fn leave_only_its_item<'a>(tree: &Tree<'a>, named: Node<'a>) -> Option<()> {
    let is_item =
        |node: &Node| matches!(node.data().value, NodeValue::Item(_) | NodeValue::TaskItem(_));
    let item = named.ancestors().find(is_item)?;
    let list = tree.node(item.parent()?.data().value.clone());
    list.append(item);
    tree.root.first_child()?.detach();
    tree.root.prepend(list);
    Some(())
}

fn drop_unused(tree: &Tree, footnotes: &[Node]) {
    let used =
        HashSet::<_>::from_iter(tree.root.descendants().filter_map(
            |node| match &node.data().value {
                NodeValue::FootnoteReference(reference) => Some(reference.name.clone()),
                _ => None,
            },
        ));
    for footnote in footnotes {
        if matches!(&footnote.data().value, NodeValue::FootnoteDefinition(own) if !used.contains(&own.name))
        {
            footnote.detach();
        }
    }
}
