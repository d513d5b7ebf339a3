//! What editors accept, and the parser would take for something else. It is mended before parsing.

/// An expression that is not closed by then is ordinary text.
const EXPRESSION_LINES: usize = 50;

pub(super) fn prepared(body: &str) -> String {
    let (lines, mut text) =
        (Vec::from_iter(body.split_inclusive('\n')), String::with_capacity(body.len()));
    let (mut rest, mut fence, mut is_in_table) = (&lines[..], None::<&str>, false);
    while let [line, below @ ..] = rest {
        let expression = fence.is_none().then(|| expression_length(rest)).flatten();
        match (fence, fence_in(bare(line))) {
            (Some(open), Some(close)) if close.starts_with(open) && bare(line) == close => {
                fence = None
            }
            (None, Some(open)) => fence = Some(open),
            _ => {}
        }
        is_in_table = fence.is_none()
            && line.contains('|')
            && (is_in_table || below.first().is_some_and(|next| ends_a_tables_head(next)));
        match expression {
            Some(length) => {
                text.extend(["~~~~~~~~lua\n", rest[..length].concat().trim_end(), "\n~~~~~~~~\n"])
            }
            None if is_in_table => text.extend(with_whole_links(line)),
            None if fence.is_none() && !line.contains('`') => {
                text.push_str(&with_linked_pictures(line))
            }
            None => text.push_str(line),
        }
        rest = &rest[expression.unwrap_or(1)..];
    }
    text
}

/// Without the quotes and the indentation around it.
fn bare(line: &str) -> &str {
    line.trim_start_matches([' ', '\t', '>']).trim_end()
}

fn ends_a_tables_head(line: &str) -> bool {
    line.contains('|')
        && line.contains('-')
        && bare(line).bytes().all(|byte| b"|-: \t".contains(&byte))
}

fn fence_in(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
    let rest = line.trim_start_matches(mark);
    Some(&line[..line.len() - rest.len()]).filter(|fence| fence.len() >= 3 && !rest.contains('`'))
}

/// How many of `lines` are one `${…}` of SilverBullet. Cairn runs none, so it is shown as code.
fn expression_length(lines: &[&str]) -> Option<usize> {
    lines.first().filter(|first| first.starts_with("${"))?;
    let mut depth = 0usize;
    for (number, line) in lines.iter().take(EXPRESSION_LINES).enumerate() {
        for (at, brace) in line.match_indices(['{', '}']) {
            depth = if brace == "{" { depth + 1 } else { depth - 1 };
            if depth == 0 {
                return line[at + 1..].trim().is_empty().then_some(number + 1);
            }
        }
    }
    None
}

/// Many people leave the pipe of `[[a|b]]` unescaped in a table, where it would end the cell.
fn with_whole_links(row: &str) -> impl Iterator<Item = String> {
    row.split_inclusive("]]").map(|part| {
        let (before, link) =
            part.split_at(part.rfind("[[").filter(|_| part.ends_with("]]")).unwrap_or(part.len()));
        before.to_owned() + &link.replace("\\|", "|").replace('|', "\\|")
    })
}

/// The parser lets no link hold an embed, so `[![[a.png|100]]](url)` is spelled as Markdown's own.
fn with_linked_pictures(line: &str) -> String {
    let mut parts = line.split("[![[");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        match part.split_once("]]](").filter(|(inner, _)| !inner.contains(']')) {
            Some((inner, rest)) => {
                let (name, label) = inner.split_once('|').unwrap_or((inner, ""));
                text + &format!("[![{label}](<{name}>)]({rest}")
            }
            None => text + "[![[" + part,
        }
    })
}
