use serde::{Deserialize, Serialize};

use crate::{Cited, Evidence, lenient};

/// Where a note stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// It holds.
    #[default]
    Current,
    /// A newer note replaces it.
    Superseded,
    /// It was withdrawn, or is the note that withdraws another.
    Retracted,
    /// It is one side of a conflict.
    Sibling,
    /// It was deleted. Only a receipt says this.
    Deleted,
}

wire! {
    /// A note without its text.
    pub struct Summary {
        /// The file's stem for an atomic note, the path for a page.
        pub id: String,
        /// From the top of the notebook, with `/`.
        pub path: String,
        /// The folder that it was written in, unless that is the top of the notebook.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub project: Option<String>,
        /// Which of the user's notebooks it is in, where several can be read.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub notebook: Option<String>,
        /// memory, decision, work-state, person, task or page.
        pub kind: String,
        /// From the header, else the first heading, else the file's name.
        pub title: String,
        /// From the header and from `#tags` in the text.
        pub tags: Vec<String>,
        /// RFC 3339, in UTC.
        pub created: Option<String>,
        /// As the header gives it.
        pub author: Option<String>,
        /// The header's `status`, in lower case.
        pub status: Option<String>,
        /// Where the note stands.
        pub state: State,
        /// It is part of an open conflict.
        pub contested: bool,
        /// Who has taken it, if it is work that is not finished.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub claimed_by: Option<String>,
        /// What the reader's checkout says of the code that it cites, if it cites any.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub evidence: Option<Evidence>,
        /// Its review date has passed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub overdue: bool,
        /// Every key of the header, in a list that includes `fields`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(value_type = Option<Object>, nullable = false)]
        pub fields: Option<serde_json::Map<String, serde_json::Value>>,
        /// The text after the header, in a list that includes `body`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub body: Option<String>,
    }

    /// A whole note.
    pub struct Note {
        /// What a list shows of it.
        #[serde(flatten)]
        pub summary: Summary,
        /// The text after the header.
        pub body: String,
        /// Every key of the header.
        #[schema(value_type = Object)]
        pub fields: serde_json::Map<String, serde_json::Value>,
        /// Names this version, for `If-Match`.
        pub etag: String,
        /// The ids of the notes that replace or retract it.
        pub superseded_by: Vec<String>,
        /// The ids of those that do so only with other code than the reader's.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub superseded_elsewhere_by: Vec<String>,
        /// The code that it rests on.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub cites: Vec<Cited>,
        /// The paths it links to.
        pub links: Vec<String>,
        /// The paths that link to it.
        pub backlinks: Vec<String>,
        /// What is wrong with it, each with file and line.
        pub problems: Vec<String>,
    }

    /// A note's neighbours.
    pub struct Links {
        /// The paths it links to.
        pub links: Vec<String>,
        /// The paths that link to it.
        pub backlinks: Vec<String>,
        /// What is wrong with it, broken links included.
        pub problems: Vec<String>,
    }

    /// Which notes to list. In a URL, `kind`, `tag`, `under`, `author` and `field` may be repeated;
    /// elsewhere, the text of a JSON list gives several.
    #[derive(utoipa::IntoParams)]
    #[serde(default, deny_unknown_fields)]
    #[into_params(parameter_in = Query)]
    pub struct ListQuery {
        /// Only this kind, or any of several.
        pub kind: Option<String>,
        /// Only notes with this tag or one nested in it; with all of them, if several are separated by commas.
        pub tag: Option<String>,
        /// Only this folder and those below it.
        pub under: Option<String>,
        /// Only notes by this agent, or by this user and their agents.
        pub author: Option<String>,
        /// Only notes created at this date or time, or later.
        pub since: Option<String>,
        /// Only notes created at this date or time, or earlier.
        pub until: Option<String>,
        /// Only notes whose header has each `KEY=VALUE` or `KEY`. In a URL, one or a JSON list.
        #[serde(deserialize_with = "lenient::list")]
        #[param(value_type = Option<String>)]
        pub field: Vec<String>,
        /// Superseded, retracted, sibling and unmerged notes too.
        #[serde(deserialize_with = "lenient::scalar")]
        pub all: bool,
        /// List what the notebook held at this time, or at the end of this day.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub as_of: Option<String>,
        /// `path`, which is the default, `title`, `newest` or `oldest`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub sort: Option<String>,
        /// What else to give of each note: `fields`, `body` or both.
        #[serde(deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
        #[param(value_type = Option<String>)]
        pub include: Vec<String>,
        /// The size of a page: 100 unless given, 1,000 at most.
        #[serde(deserialize_with = "lenient::scalar")]
        pub limit: Option<usize>,
        /// The `next` of the page before.
        pub cursor: Option<String>,
    }

    /// Whose tags to count.
    #[derive(utoipa::IntoParams)]
    #[serde(default, deny_unknown_fields)]
    #[into_params(parameter_in = Query)]
    pub struct TagQuery {
        /// Only this folder and those below it.
        pub under: Option<String>,
        /// Superseded, retracted, sibling and unmerged notes too.
        #[serde(deserialize_with = "lenient::scalar")]
        pub all: bool,
    }

    /// The tags in use, in the order of their names.
    pub struct Tags {
        /// The tags.
        pub tags: Vec<Tag>,
    }

    /// One tag.
    pub struct Tag {
        /// Without its `#`.
        pub name: String,
        /// How many notes have it, or a tag that is nested in it.
        pub notes: usize,
    }

    /// A page of notes.
    pub struct NoteList {
        /// The notes.
        pub notes: Vec<Summary>,
        /// The cursor of the next page, if there is one.
        pub next: Option<String>,
        /// Why the list is empty, if a filter names a folder, an author or a tag that no note has.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub warnings: Vec<String>,
    }
}
