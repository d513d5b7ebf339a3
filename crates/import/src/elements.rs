//! The made-up elements, such as `<never>`, in which agents' guides wrap their rules.

use std::collections::HashSet;

use crate::words::is_in;

/// HTML's own elements that people spread over lines. What is in them belongs together.
const OF_HTML: &str = "a audio blockquote center code dd details div dl dt figure li ol p picture pre \
    script style summary svg table tbody td textarea tfoot th thead tr ul video";

/// `block`, if it only opens or closes an element.
pub(crate) fn lone_tag(block: &str) -> Option<&str> {
    let tag = block.trim();
    let is_lone = tag.matches('<').count() == 1 && !tag.ends_with("/>") && !tag.starts_with("<img");
    let opens_details = tag.starts_with("<details") && tag.ends_with("</summary>");
    (tag.starts_with('<') && tag.ends_with('>') && (is_lone || opens_details)).then_some(tag)
}

/// `body` with blank lines around each such tag. Without them, Markdown takes an opening tag and all
/// that follows for one block of HTML, and a closing tag for the end of the text before it.
pub(crate) fn set_apart(body: &str) -> String {
    let closed = body.lines().filter(|line| line.starts_with("</")).filter_map(name);
    let closed = HashSet::<_>::from_iter(closed.filter(|name| !is_in(OF_HTML, name)));
    let (mut spaced, mut fence) = (String::new(), None::<&str>);
    for line in body.split_inclusive('\n') {
        let text = line.trim_start();
        let marks = &text[..text.len() - text.trim_start_matches(['`', '~']).len()];
        match fence {
            Some(opening) if marks.starts_with(opening) && text.trim_end() == marks => fence = None,
            None if marks.len() >= 3 && !text[marks.len()..].contains('`') => fence = Some(marks),
            None if name(line).is_some_and(|name| closed.contains(name)) => {
                spaced.extend(["\n", line.trim_end(), "\n\n"]);
                continue;
            }
            _ => {}
        }
        spaced += line;
    }
    spaced
}

/// The name in a tag that is all of `line`.
fn name(line: &str) -> Option<&str> {
    let tag = lone_tag(line).filter(|_| line.starts_with('<'))?;
    tag.trim_matches(['<', '/', '>']).split(' ').next()
}
