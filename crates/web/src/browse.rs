//! The notebook, a folder at a time.

use cairn_api::{Error, Operations};
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::Page;
use crate::visitor::Visitor;
use crate::{address, piece};

pub(crate) fn show(visitor: &Visitor, _: String, query: Fields) -> Result<Page, Error> {
    let path = query.get("in").trim_matches('/');
    let folder = visitor.notebook.folder_page(path.into(), query.given("after"))?;
    let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
    let title = if path.is_empty() { "All notes" } else { name };
    let body = html! {
        @if !path.is_empty() { (trail(parent)) }
        h1 { (title) }
        @if folder.folders.is_empty() && folder.files.is_empty() { p.empty { "There is nothing here." } }
        ul.folders { @for path in &folder.folders { li { a href=(place(path)) { (path.rsplit('/').next().unwrap_or(path)) "/" } } } }
        ul.rows { @for file in &folder.files { li { (piece::row(file)) } } }
        @if let Some(next) = &folder.next {
            p { a.button href=(address::with("/browse", &[("in", path), ("after", next)])) { "Next page" } }
        }
    };
    Ok(Page::new(title, body).section("Browse"))
}

fn place(folder: &str) -> String {
    address::with("/browse", &[("in", folder)])
}

/// Links to `folder` and to each folder above it.
pub(crate) fn trail(folder: &str) -> Markup {
    let ends =
        folder.match_indices('/').map(|(at, _)| at).chain([folder.len()]).filter(|end| *end > 0);
    html! {
        nav.trail aria-label="Folders" {
            a href="/browse" { "All notes" }
            @for end in ends { " / " a href=(place(&folder[..end])) { (folder[..end].rsplit('/').next().unwrap_or_default()) } }
        }
    }
}
