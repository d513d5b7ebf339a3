//! What the parser would write in a way that does not pass the sanitiser, or not at all.

use comrak::Node;
use comrak::nodes::{CalloutFold, NodeCallout, NodeList, NodeValue};
use maud::html;

use super::code::Colours;
use super::maths::Formulas;
use super::tree::{Audience, Tree};

/// `number` tells the footnotes of this text from those of the page's other texts.
pub(super) fn blocks(tree: &Tree, colours: &mut Colours, formulas: &mut Formulas, number: usize) {
    let is_for_review = tree.audience == Audience::Reviewer;
    for node in tree.nodes() {
        match &mut node.data_mut().value {
            NodeValue::FootnoteDefinition(footnote) => footnote.name += &format!("-{number}"),
            NodeValue::FootnoteReference(footnote) => footnote.name += &format!("-{number}"),
            _ => {}
        }
        let value = node.data().value.clone();
        match value {
            NodeValue::HtmlInline(html) if is_for_review => {
                tree.replace(node, html! { code { (html) } })
            }
            NodeValue::HtmlBlock(block) if is_for_review => {
                tree.replace(node, html! { pre { code { (block.literal) } } })
            }
            NodeValue::CodeBlock(block) => {
                tree.replace(node, colours.block(&block.info, &block.literal))
            }
            NodeValue::Math(formula) if is_a_placeholder(node, &formula.literal) => {
                tree.replace(node, html! { "$" (formula.literal) "$" });
            }
            NodeValue::Math(formula) if !formula.display_math => {
                tree.replace(node, formulas.inline(&formula.literal))
            }
            NodeValue::Math(formula) => tree.replace(node, formulas.block(&formula.literal)),
            NodeValue::MathBlock(formula) => tree.replace(node, formulas.block(&formula.literal)),
            NodeValue::Highlight if is_a_comparison(node) => tree.wrap(node, "==", "=="),
            NodeValue::Callout(details) => callout(tree, node, &details),
            NodeValue::TaskItem(task) => {
                node.data_mut().value = NodeValue::Item(NodeList::default());
                let mark = match task.symbol {
                    None => "☐ ".into(),
                    Some('x' | 'X') => "☑ ".into(),
                    Some(other) => format!("[{other}] "),
                };
                let text = node
                    .first_child()
                    .filter(|first| matches!(first.data().value, NodeValue::Paragraph));
                text.unwrap_or(node).prepend(tree.node(NodeValue::Text(mark.into())));
            }
            _ => {}
        }
    }
}

/// In `$HOME/$USER` and `${a}/${b}` the parser finds a formula.
fn is_a_placeholder(node: Node, formula: &str) -> bool {
    let is_variable = |text: &str| {
        text.starts_with('{') || text.bytes().take(2).filter(u8::is_ascii_uppercase).count() == 2
    };
    let next = node.next_sibling().map(|next| next.data());
    is_variable(formula) && next.is_some_and(|next| next.value.text().is_some_and(is_variable))
}

/// In `x==1 or y==2` it finds a highlight.
fn is_a_comparison(node: Node) -> bool {
    let before = node.previous_sibling().map(|before| before.data());
    before.is_some_and(|before| {
        before
            .value
            .text()
            .is_some_and(|text| text.ends_with(|c: char| c.is_ascii_alphanumeric() || c == ')'))
    })
}

fn callout<'a>(tree: &Tree<'a>, node: Node<'a>, callout: &NodeCallout) {
    let tone = match callout.callout_type.to_lowercase().as_str() {
        "warning" | "caution" | "attention" | "question" | "help" | "faq" => " callout-warning",
        "danger" | "error" | "failure" | "fail" | "missing" | "bug" => " callout-danger",
        _ => "",
    };
    let (frame, open, head) = match callout.fold {
        CalloutFold::None => ("div", "", "div"),
        CalloutFold::Expanded => ("details", " open", "summary"),
        CalloutFold::Collapsed => ("details", "", "summary"),
    };
    let own =
        node.first_child().filter(|first| matches!(first.data().value, NodeValue::CalloutTitle));
    let title = own.unwrap_or_else(|| tree.node(NodeValue::CalloutTitle));
    match own {
        Some(own) => own.children().for_each(|paragraph| tree.wrap(paragraph, "", "")),
        None => {
            title.append(tree.node(NodeValue::Text(callout.default_title().into())));
            node.prepend(title);
        }
    }
    tree.wrap(title, format!("<{head} class=\"callout-title\">"), format!("</{head}>"));
    tree.wrap(node, format!("<{frame} class=\"callout{tone}\"{open}>"), format!("</{frame}>"));
}
