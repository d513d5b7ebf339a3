//! What `NOTEBOOK.md`, and a folder's `INDEX.md` and `BACKLINKS.md`, say.

use cairn_note::limits::TITLE_CHARS;
use cairn_note::{DERIVED_MARKER, NotePath, escape_text};

use super::layout::Layout;
use crate::agenda::List;
use crate::derived_file::{Derive, File};
use crate::files::Files;
use crate::graph::Graph;
use crate::resolve::Resolver;
use crate::twin::Node;
use crate::{Conflict, ConflictKind, Entry, State};

/// A section's length: about a screenful, and cheap for an agent to read at the start of a task.
const NOTES_SHOWN: usize = 20;
const NOTES_OF_A_PROJECT: usize = 10;
const PROJECTS_SHOWN: usize = 12;
/// Folders are the way to everything else, and their lines are short.
const FOLDERS_SHOWN: usize = 50;
/// Nearly every fork has two ends; this keeps the line of any other short.
const SIDES_SHOWN: usize = 5;
/// About a megabyte, past which forges no longer show a file.
const LINKS_SHOWN: usize = 5000;
/// For each file of a folder that has more links than that.
const SOURCES_SHOWN: usize = 20;

pub(crate) struct Renderer<'a> {
    graph: &'a Graph,
    files: &'a Files,
    layout: Layout<'a>,
}

impl<'a> Renderer<'a> {
    pub(crate) fn new(graph: &'a Graph, derive: Derive) -> Self {
        Self { graph, files: &graph.files, layout: Layout { files: &graph.files, derive } }
    }

    pub(crate) fn render(&self, path: &NotePath) -> Option<String> {
        let folder = path.folder();
        let file = File::at(path).filter(|file| file.name() == path.name())?;
        self.layout.path(file, folder)?;
        Some(match file {
            File::Overview => self.render_overview(),
            File::Index => self.render_index(folder),
            File::Backlinks => self.render_backlinks(folder),
        })
    }

    /// `NOTEBOOK.md` is one page, however large the notebook.
    fn render_overview(&self) -> String {
        let conflicts = self.graph.conflicts().map(|conflict| self.conflict_line(&conflict));
        let (agenda, folders) = (&self.graph.agenda, self.folder_lines(""));

        let mut page = Page::new("Notebook");
        page.section("Open conflicts", cut(conflicts, NOTES_SHOWN, "`cairn conflicts`"));
        self.add_project(&mut page, "", NOTES_SHOWN);
        let [shown, others] = agenda.busiest(PROJECTS_SHOWN);
        for folder in shown {
            self.add_project(&mut page, folder, NOTES_OF_A_PROJECT);
        }
        let others = others.into_iter().filter_map(|folder| self.folder_link(folder, folder, ""));
        page.section("Other projects", cut(others, NOTES_SHOWN, "the folders"));
        page.section("Folders", cut(folders, FOLDERS_SHOWN, "the top folder"));
        if let Some(index) = self.layout.path(File::Index, "") {
            page.see_also("the index of the top folder", &index, "");
        }
        page.0
    }

    /// Each heading names the project, since a plain git merge may put the sections in any order.
    fn add_project(&self, page: &mut Page, folder: &str, limit: usize) {
        let rest = self.folder_link(folder, folder, "").unwrap_or("`cairn list`".into());
        let place = if folder.is_empty() { String::new() } else { format!(" in {}", text(folder)) };
        for (heading, list) in [
            ("Active work", List::Work),
            ("Latest decisions", List::Decisions),
            ("Recent facts", List::Facts),
        ] {
            // A conflict's task is there as the conflict.
            let notes = self
                .graph
                .listed(list, Some(folder))
                .filter(|entry| entry.meta().is_some_and(|meta| meta.conflict.is_none()));
            let lines =
                notes.map(|entry| remarked(link_to(&entry, ""), &self.remarks(&entry, None)));
            page.section(&format!("{heading}{place}"), cut(lines, limit, &rest));
        }
    }

    fn conflict_line(&self, conflict: &Conflict) -> String {
        // A task can outlive the file that it is about.
        let file = |path: &NotePath| match self.files.get(path) {
            Some(entry) if !entry.is_derived() => link_to(&entry, ""),
            _ => text(path.as_str()),
        };
        if let Some(task) = &conflict.task {
            return format!("{} — about {}", file(task), file(&conflict.path));
        }
        if conflict.kind == ConflictKind::Markers {
            return format!("{} — holds conflict markers", file(&conflict.path));
        }
        let shown = conflict.sides.iter().take(SIDES_SHOWN).map(file);
        let others = (conflict.sides.len() > SIDES_SHOWN).then(|| "others".to_owned());
        let sides = shown.chain(others).collect::<Vec<_>>().join(" and by ");
        format!("{} — superseded by {sides}", link(&conflict.title, &conflict.path, ""))
    }

    fn render_index(&self, folder: &str) -> String {
        let mut page = Page::new(&format!("Index of {}", place(folder)));
        page.section("Folders", self.folder_lines(folder));
        let files = self.files.entries.in_folder(folder);
        page.section("Notes", files.filter_map(|entry| self.index_line(&entry)));
        if let Some(backlinks) = self.layout.path(File::Backlinks, folder) {
            page.see_also("what links here", &backlinks, folder);
        }
        page.0
    }

    /// The file's line in the index of its folder, if it gets one.
    pub(super) fn index_line(&self, entry: &Entry) -> Option<String> {
        entry.note().filter(|_| !self.files.is_later_twin(&entry.path))?;
        let (node, folder) = (Node::of(entry), entry.path.folder());
        let lineage = &self.graph.lineage;
        let first_successor = || {
            self.files.get(&lineage.replacements(&node).into_iter().map(|party| party.path).min()?)
        };
        let state = match lineage.state_of(&node) {
            State::Current | State::Sibling => None,
            State::Retracted => Some(retraction(entry).to_owned()),
            State::Superseded => Some(match first_successor() {
                Some(later) => format!("superseded by {}", link_to(&later, folder)),
                None => "superseded".to_owned(),
            }),
        };
        let link = link_to(entry, folder);
        let is_struck = state.is_some() && !entry.is_tombstone();
        Some(remarked(
            if is_struck { format!("~~{link}~~") } else { link },
            &self.remarks(entry, state),
        ))
    }

    fn render_backlinks(&self, folder: &str) -> String {
        const REST: &str = "`cairn links`";
        let mut page = Page::new(&format!("Links into {}", place(folder)));
        let lines = |most_of_one: usize| {
            self.files.entries.in_folder(folder).flat_map(move |target| {
                let sources = Resolver::new(self.files).sources(target.clone());
                let sources = sources.filter_map(|source| source_text(self.graph, &source, folder));
                cut(sources, most_of_one, REST)
                    .map(move |source| format!("{} ← {source}", link_to(&target, folder)))
            })
        };
        let all = Vec::from_iter(lines(LINKS_SHOWN).take(LINKS_SHOWN + 1));
        if all.len() <= LINKS_SHOWN {
            page.list(all.into_iter());
        } else {
            page.list(cut(lines(SOURCES_SHOWN), LINKS_SHOWN, REST));
        }
        page.0
    }

    /// A line for each folder in `parent` that holds notes, leading to its index if it has one.
    fn folder_lines(&self, parent: &str) -> impl Iterator<Item = String> {
        let folders = &self.files.folders;
        let with_notes = folders.inside(parent).filter(|folder| folders.tally(folder).notes > 0);
        with_notes.filter_map(move |folder| {
            self.folder_link(&format!("{}/", folder.rsplit('/').next()?), folder, parent)
        })
    }

    /// `None` for the top folder.
    fn folder_link(&self, label: &str, folder: &str, from: &str) -> Option<String> {
        let itself = NotePath::new(folder).ok()?;
        Some(link(label, &self.layout.path(File::Index, folder).unwrap_or(itself), from))
    }

    /// The remarks on a note: its `state`, else its status, who has it, and whether it is contested.
    fn remarks(&self, entry: &Entry, state: Option<String>) -> Vec<String> {
        let status = entry.meta().and_then(|meta| meta.status.as_deref()).map(text);
        let contested =
            self.graph.is_contested(&entry.path, Some(entry)).then(|| "**contested**".to_owned());
        let holder = entry.claimed_by().filter(|_| state.is_none());
        let holder = holder.map(|holder| format!("claimed by {}", text(holder)));
        state.or(status).into_iter().chain(holder).chain(contested).collect()
    }
}

/// How the `BACKLINKS.md` of `folder` shows a note that links there, if it does.
pub(super) fn source_text(graph: &Graph, source: &Entry, folder: &str) -> Option<String> {
    if graph.files.is_later_twin(&source.path) {
        return None;
    }
    let link = link_to(source, folder);
    Some(match graph.lineage.state_of(&Node::of(source)) {
        State::Superseded => format!("{link} — superseded"),
        State::Retracted => format!("{link} — {}", retraction(source)),
        State::Current | State::Sibling => link,
    })
}

/// The first `limit` lines and, if there are more, one that says where to see them.
fn cut(
    lines: impl Iterator<Item = String>,
    limit: usize,
    rest: &str,
) -> impl Iterator<Item = String> {
    lines.take(limit + 1).enumerate().map(move |(index, line)| {
        if index < limit { line } else { format!("…and more: see {rest}") }
    })
}

fn retraction(entry: &Entry) -> &'static str {
    if entry.is_tombstone() { "retraction" } else { "retracted" }
}

fn place(folder: &str) -> &str {
    if folder.is_empty() { "the top folder" } else { folder }
}

/// A derived file being written.
struct Page(String);

impl Page {
    fn new(heading: &str) -> Self {
        Self(format!("{DERIVED_MARKER}\n\n# {}\n", escape_text(heading)))
    }

    fn see_also(&mut self, label: &str, path: &NotePath, from: &str) {
        self.0.extend(["\nSee also ", &link(label, path, from), ".\n"]);
    }

    /// Adds a list under its heading, if it has any lines.
    fn section(&mut self, heading: &str, lines: impl Iterator<Item = String>) {
        let mut lines = lines.peekable();
        if lines.peek().is_some() {
            self.0.extend(["\n## ", heading, "\n"]);
            self.list(lines);
        }
    }

    fn list(&mut self, lines: impl Iterator<Item = String>) {
        self.0.push('\n');
        for line in lines {
            self.0.extend(["- ", &line, "\n"]);
        }
    }
}

/// Someone's text as harmless Markdown. A page's heading can be any length, so it is cut.
fn text(text: &str) -> String {
    match text.char_indices().nth(TITLE_CHARS) {
        Some((end, _)) => escape_text(&text[..end]) + "…",
        None => escape_text(text),
    }
}

fn link(label: &str, path: &NotePath, from: &str) -> String {
    format!("[{}]({})", text(label), path.link_from(from))
}

fn link_to(entry: &Entry, from: &str) -> String {
    link(entry.title(), &entry.path, from)
}

/// A line's subject, followed by what there is to say about it.
fn remarked(subject: String, remarks: &[String]) -> String {
    if remarks.is_empty() { subject } else { format!("{subject} — {}", remarks.join(", ")) }
}
