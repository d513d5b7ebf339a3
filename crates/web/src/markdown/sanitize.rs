//! The last word on what a note's HTML may hold.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;

use super::nesting;
use super::slug::slug;

/// Keeps a note's anchors from passing for the page's own.
const ANCHOR: &str = "note-";

/// The starts of the classes that the renderer and its crates write. A note's own HTML may use them too.
const CLASSES: [&str; 7] =
    ["callout", "code-", "footnote", "menv-", "cell-", "outdated", "unlinked"];

const MATHML: [&str; 19] = [
    "math",
    "mfrac",
    "mi",
    "mn",
    "mo",
    "mover",
    "mroot",
    "mrow",
    "mspace",
    "msqrt",
    "msub",
    "msubsup",
    "msup",
    "mtable",
    "mtd",
    "mtext",
    "mtr",
    "munder",
    "munderover",
];
const MATHML_ATTRIBUTES: [&str; 14] = [
    "depth",
    "display",
    "displaystyle",
    "height",
    "largeop",
    "linethickness",
    "mathvariant",
    "maxsize",
    "minsize",
    "movablelimits",
    "scriptlevel",
    "stretchy",
    "symmetric",
    "width",
];

static SANITIZER: LazyLock<ammonia::Builder> = LazyLock::new(|| {
    let mut rules = ammonia::Builder::default();
    rules.url_schemes(["http", "https", "mailto"].into());
    rules
        .rm_tags(["header", "footer", "nav", "map", "area"])
        .add_tags(["section"])
        .add_tags(MATHML);
    for tag in MATHML {
        rules.add_tag_attributes(tag, MATHML_ATTRIBUTES);
    }
    rules
        .add_tag_attributes("details", ["open"])
        .add_tag_attributes("a", ["name"])
        .add_generic_attributes(["id", "class"]);
    rules.attribute_filter(attribute);
    rules
});

/// `None` if the HTML is nested past the limit.
pub(super) fn clean(html: &str) -> Option<String> {
    nesting::is_within_limits(html).then(|| SANITIZER.clean(html).to_string())
}

/// The end of an address that leads to the anchor of this name, if one is named.
pub(super) fn fragment(name: &str) -> String {
    if name.is_empty() { String::new() } else { format!("#{}", id(name)) }
}

fn id(name: &str) -> String {
    format!("{ANCHOR}{}", slug(&percent_decode_str(name).decode_utf8_lossy()))
}

fn attribute<'a>(element: &str, attribute: &str, value: &'a str) -> Option<Cow<'a, str>> {
    let is_ours = |class: &str| CLASSES.iter().any(|start| class.starts_with(start));
    match (element, attribute) {
        ("img", "src") if !value.starts_with("/files/") || leaves_its_folder(value) => None,
        ("a", "href")
            if let Some((page, name)) = value.split_once('#')
                && (page.is_empty() || page.starts_with("/notes/")) =>
        {
            Some(format!("{page}{}", fragment(name)).into())
        }
        (_, "id") | ("a", "name") => Some(id(value).into()),
        (_, "class") => value.split_whitespace().all(is_ours).then(|| value.into()),
        _ => Some(value.into()),
    }
}

/// As a browser reads an address, in which `%2e` is a dot, `\` a slash, and a tab nothing.
fn leaves_its_folder(address: &str) -> bool {
    let address = percent_decode_str(address).decode_utf8_lossy().replace(['\t', '\n', '\r'], "");
    address.split(['/', '\\', '?', '#']).any(|name| name.trim() == "..")
}
