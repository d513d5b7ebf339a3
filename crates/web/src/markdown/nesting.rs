//! Whether HTML can be sanitised in time that follows its length.
//!
//! An HTML parser goes through the open elements at each tag, and the rules for which are open are
//! far too many to guess at. So the sanitiser's own parser makes a dry run, which builds nothing and
//! is given up as soon as it is past a limit.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, Tracer, TreeSink};
use html5ever::{Attribute, ParseOpts, QualName, local_name, ns, parse_fragment};

/// A level of a list takes two, and emphasis counts twice.
const OPEN_ELEMENTS: usize = 256;

/// Nodes that are moved because their tags are out of place. Each move searches a list of siblings.
const REPAIRS: usize = 1_000;

/// Each attribute of a tag is compared with all before it.
const COMPARISONS: usize = 25_000_000;

/// How much is parsed between two looks at the limits.
const STEP_BYTES: usize = 512;

type Element = Rc<QualName>;

#[derive(Default)]
struct DryRun {
    /// Elements, and their attributes with their lengths. An unclosed `<b>` is made again in each
    /// paragraph after it.
    made: Cell<usize>,
    appended: Cell<usize>,
    errors: Cell<usize>,
    repairs: Cell<usize>,
}

struct Counter(Cell<usize>);

pub(super) fn is_within_limits(html: &str) -> bool {
    let mut parser =
        parse_fragment(DryRun::default(), ParseOpts::default(), div(), Vec::new(), false);
    let (mut rest, mut attributes, mut comparisons) = (html, 0, 0);
    while !rest.is_empty() {
        let step;
        (step, rest) = rest.split_at(rest.floor_char_boundary(STEP_BYTES));
        parser.process(step.into());
        let (builder, open) = (&parser.tokenizer.sink, Counter(Cell::new(0)));
        builder.trace_handles(&open);
        // While nothing is appended one tag may be going on. An attribute follows a space or an error.
        let gaps =
            step.bytes().filter(u8::is_ascii_whitespace).count() + builder.sink.errors.take();
        attributes = if builder.sink.appended.take() > 0 { 0 } else { attributes + gaps };
        comparisons += attributes * gaps;
        if open.0.get() > OPEN_ELEMENTS
            || builder.sink.repairs.get() > REPAIRS
            || builder.sink.made.get() > 2 * html.len() + STEP_BYTES
            || comparisons > COMPARISONS
        {
            return false;
        }
    }
    true
}

fn div() -> QualName {
    QualName::new(None, ns!(html), local_name!("div"))
}

fn count(counter: &Cell<usize>, more: usize) {
    counter.set(counter.get() + more);
}

impl Tracer for Counter {
    type Handle = Element;

    fn trace_handle(&self, _: &Element) {
        count(&self.0, 1);
    }
}

impl TreeSink for DryRun {
    type Handle = Element;
    type Output = ();
    type ElemName<'a> = &'a QualName;

    fn elem_name<'a>(&'a self, element: &'a Element) -> &'a QualName {
        element
    }

    fn same_node(&self, one: &Element, other: &Element) -> bool {
        Rc::ptr_eq(one, other)
    }

    fn create_element(
        &self,
        name: QualName,
        attributes: Vec<Attribute>,
        _: ElementFlags,
    ) -> Element {
        let lengths = attributes.iter().map(|attribute| 1 + attribute.value.len());
        count(&self.made, 3 + lengths.sum::<usize>());
        name.into()
    }

    fn append(&self, _: &Element, _: NodeOrText<Element>) {
        count(&self.appended, 1);
    }

    fn append_based_on_parent_node(&self, _: &Element, _: &Element, _: NodeOrText<Element>) {
        count(&self.repairs, 1);
    }

    fn append_before_sibling(&self, _: &Element, _: NodeOrText<Element>) {
        count(&self.repairs, 1);
    }

    fn add_attrs_if_missing(&self, _: &Element, attributes: Vec<Attribute>) {
        count(&self.repairs, 1 + attributes.len());
    }

    fn remove_from_parent(&self, _: &Element) {
        count(&self.repairs, 1);
    }

    fn reparent_children(&self, _: &Element, _: &Element) {
        count(&self.repairs, 1);
    }

    fn get_document(&self) -> Element {
        div().into()
    }

    fn get_template_contents(&self, _: &Element) -> Element {
        div().into()
    }

    fn create_comment(&self, _: StrTendril) -> Element {
        div().into()
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Element {
        div().into()
    }

    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}

    fn set_quirks_mode(&self, _: QuirksMode) {}

    fn parse_error(&self, _: Cow<'static, str>) {
        count(&self.errors, 1);
    }

    fn finish(self) {}
}
