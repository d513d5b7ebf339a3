use std::fmt;

use crate::lenient;

wire! {
    /// What an agent is about to work on, and how much it can read.
    #[derive(utoipa::IntoParams)]
    #[serde(default, deny_unknown_fields)]
    #[into_params(parameter_in = Query)]
    pub struct ContextQuery {
        /// The subject, as for a search.
        #[serde(alias = "query")]
        pub q: Option<String>,
        /// Only this folder and those below it.
        pub under: Option<String>,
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
        /// Its text on one line, with `…` where it was cut.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        pub text: String,
        /// It is part of an open conflict.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub contested: bool,
    }

    /// What an agent should know now. It displays as Markdown, ready for a prompt.
    pub struct Context {
        /// The open conflicts.
        pub conflicts: Vec<ContextItem>,
        /// The best notes for the query.
        pub notes: Vec<ContextItem>,
        /// Notes one link away from those.
        pub linked: Vec<ContextItem>,
        /// Tasks and work in progress, newest first.
        pub work: Vec<ContextItem>,
        /// The decisions in force, newest first.
        pub decisions: Vec<ContextItem>,
        /// An estimate of this answer's size, at three bytes of JSON to a token.
        pub tokens: usize,
        /// Something was left out: raise `budget`, or search.
        pub more: bool,
        /// As for a search.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub warnings: Vec<String>,
    }
}

impl fmt::Display for Context {
    fn fmt(&self, page: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sections = [
            ("Open conflicts", &self.conflicts),
            ("Best matches", &self.notes),
            ("Linked to those", &self.linked),
            ("Active work", &self.work),
            ("Recent decisions", &self.decisions),
        ];
        for (heading, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
            writeln!(page, "## {heading}")?;
            for ContextItem { id, title, text, contested } in items {
                let mark = if *contested { " [contested]" } else { "" };
                let colon = if text.is_empty() { "" } else { ": " };
                writeln!(page, "- {title}{mark} (id {id}){colon}{text}")?;
            }
        }
        if self.more {
            writeln!(page, "There is more: raise the budget, or search.")?;
        }
        Ok(())
    }
}
