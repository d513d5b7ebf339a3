use std::fmt;

use crate::{Evidence, cautions, lenient};

wire! {
    /// What an agent is about to work on, and how much it can read.
    #[derive(utoipa::IntoParams)]
    #[serde(default, deny_unknown_fields)]
    #[into_params(parameter_in = Query)]
    pub struct ContextQuery {
        /// The subject or the task, as for a search. Without one, the answer is an overview.
        #[serde(alias = "query")]
        pub q: Option<String>,
        /// In place of `q`: the notes that apply to these files of the code, or cite them. Each is a
        /// path from the top of its repository. In a URL, one or a JSON list.
        #[serde(deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
        #[param(value_type = Option<String>)]
        pub file: Vec<String>,
        /// Only this folder and those below it.
        pub under: Option<String>,
        /// Prefer the notes in this folder to those of other projects.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub project: Option<String>,
        /// The most tokens to fill: 2,000 unless given, 20,000 at most.
        #[serde(deserialize_with = "lenient::scalar")]
        pub budget: Option<usize>,
    }

    /// A note or a conflict, in brief.
    pub struct ContextItem {
        /// What to read or resolve it by.
        pub id: String,
        /// What it is about.
        pub title: String,
        /// The folder that it was written in, unless that is the top of the notebook.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub project: Option<String>,
        /// Which of the user's notebooks it is in, where several can be read.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub notebook: Option<String>,
        /// When it was written, if its header says: RFC 3339, in UTC.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub created: Option<String>,
        /// As its header gives it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub author: Option<String>,
        /// Its header's `status`, in lower case.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub status: Option<String>,
        /// What it says, or the passage that answers, on one line and with `…` where it was cut.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        pub text: String,
        /// It is part of an open conflict.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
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
    }

    /// What an agent should know now. It displays as Markdown, ready for a prompt.
    pub struct Context {
        /// The notes that are shown at every start. Empty with a query.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub pinned: Vec<ContextItem>,
        /// The open conflicts. With a query, only those about `notes`.
        pub conflicts: Vec<ContextItem>,
        /// The notes that are relevant to the query, best first.
        pub notes: Vec<ContextItem>,
        /// The notes that a short one of those links to.
        pub linked: Vec<ContextItem>,
        /// Tasks and work in progress, newest first. Empty with a query.
        pub work: Vec<ContextItem>,
        /// The decisions in force, newest first. Empty with a query.
        pub decisions: Vec<ContextItem>,
        /// When the notebook was last fetched, if that is over an hour ago: RFC 3339, in UTC.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub fetched: Option<String>,
        /// An estimate of this answer's size, at three bytes of JSON to a token.
        pub tokens: usize,
        /// Something was left out: raise `budget`, or search.
        pub more: bool,
        /// As for a search.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub warnings: Vec<String>,
    }
}

impl Context {
    /// Its lists with their headings, in the order in which they are shown.
    pub fn sections(&self) -> [(&'static str, &[ContextItem]); 6] {
        [
            ("Pinned", &self.pinned),
            ("Open conflicts", &self.conflicts),
            ("Relevant notes", &self.notes),
            ("Linked to those", &self.linked),
            ("Active work", &self.work),
            ("Recent decisions", &self.decisions),
        ]
    }

    /// The same lists, to be changed.
    pub fn sections_mut(&mut self) -> [&mut Vec<ContextItem>; 6] {
        let Self { pinned, conflicts, notes, linked, work, decisions, .. } = self;
        [pinned, conflicts, notes, linked, work, decisions]
    }
}

impl fmt::Display for Context {
    fn fmt(&self, page: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (heading, items) in self.sections().into_iter().filter(|(_, items)| !items.is_empty()) {
            writeln!(page, "## {heading}")?;
            items.iter().try_for_each(|item| writeln!(page, "- {item}"))?;
        }
        if self.sections().iter().any(|(_, items)| items.iter().any(ContextItem::is_in_doubt)) {
            writeln!(
                page,
                "Where evidence has changed or is gone, check the code before relying on the note."
            )?;
        }
        if let Some(time) = &self.fetched {
            writeln!(
                page,
                "The notebook was last fetched at {time}, so newer notes may be missing."
            )?;
        }
        if self.more {
            writeln!(page, "There is more: raise the budget, or search.")?;
        }
        Ok(())
    }
}

impl ContextItem {
    /// Whether the code that it cites has changed or is gone.
    pub fn is_in_doubt(&self) -> bool {
        self.evidence.is_some_and(Evidence::is_in_doubt)
    }
}

impl fmt::Display for ContextItem {
    fn fmt(&self, line: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.contested { " [contested]" } else { "" };
        write!(line, "{}{mark} (id {})", self.title, self.id)?;
        let day = self.created.as_deref().and_then(|time| time.split('T').next());
        let known = [
            self.notebook.as_ref().map(|notebook| format!("notebook {notebook}")),
            self.project.as_ref().map(|project| format!("in {project}")),
            day.map(String::from),
            self.author.as_ref().map(|author| format!("by {author}")),
            self.status.clone(),
        ];
        let mut known = Vec::from_iter(known.into_iter().flatten());
        known.extend(cautions(self.evidence, self.overdue, self.claimed_by.as_deref()));
        if !known.is_empty() {
            write!(line, " [{}]", known.join(", "))?;
        }
        if self.text.is_empty() { Ok(()) } else { write!(line, ": {}", self.text) }
    }
}
