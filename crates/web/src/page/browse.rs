//! The notebook, a folder at a time. Dotted names are browsed as the tree that they stand for.

use cairn_api::{Error, FolderRow, Operations};
use cairn_note::count;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::Page;
use crate::paging::Paging;
use crate::visitor::Visitor;
use crate::{address, piece};

const ROWS: usize = 60;

pub(crate) fn show(visitor: &Visitor, _: String, query: &Fields) -> Result<Page, Error> {
    let (folder, family) = (query.get("in").trim_matches('/'), query.get("family"));
    let paging = Paging::new("/browse", query, ROWS);
    let rows = visitor.notebook.folder_page(folder.into(), family.into(), paging.window)?;
    let (title, above) = match (folder, family) {
        ("", "") => ("All notes", html! {}),
        (_, "") => (last(folder, '/'), trail(parent(folder, '/'), "")),
        _ => (family, trail(folder, parent(family, '.'))),
    };
    let body = html! {
        (above)
        h1 dir="auto" { (title) }
        @if rows.total == 0 { p.empty { "There is nothing here." } }
        ul.folders { @for row in &rows.items {
            @if let FolderRow::Folder(path) = row { li { a href=(place(path, "")) { (last(path, '/')) "/" } } }
        } }
        ul.rows { @for row in &rows.items {
            @match row {
                FolderRow::Folder(_) => {},
                FolderRow::Family { name, notes, head } => li {
                    a href=(place(folder, name)) { strong { (head.as_ref().map_or(last(name, '.'), |head| &head.title)) " ›" } }
                    small { (name) " · " (count(*notes, "note")) }
                },
                FolderRow::File(file) => li { (piece::row(file)) },
            }
        } }
        (paging.footer(rows.total))
    };
    Ok(Page::new(title, body).section("Browse"))
}

fn last(path: &str, separator: char) -> &str {
    path.rsplit(separator).next().unwrap_or(path)
}

fn parent(path: &str, separator: char) -> &str {
    path.rsplit_once(separator).unwrap_or_default().0
}

/// `path` and each one above it, the top first.
fn ancestors(path: &str, separator: char) -> impl Iterator<Item = &str> {
    let ends = path.match_indices(separator).map(|(at, _)| at).chain([path.len()]);
    ends.filter(|end| *end > 0).map(|end| &path[..end])
}

fn place(folder: &str, family: &str) -> String {
    address::with("/browse", &[("in", folder), ("family", family)])
}

/// Links to all that is above the note at `path`.
pub(super) fn trail_to(path: &str) -> Markup {
    let stem = parent(last(path, '/'), '.');
    trail(parent(path, '/'), if stem.contains(' ') { "" } else { parent(stem, '.') })
}

fn trail(folder: &str, family: &str) -> Markup {
    html! {
        nav.trail aria-label="Folders" {
            a href="/browse" { "All notes" }
            @for above in ancestors(folder, '/') { " / " a href=(place(above, "")) { (last(above, '/')) } }
            @for above in ancestors(family, '.') { " / " a href=(place(folder, above)) { (last(above, '.')) } }
        }
    }
}
