use crate::{ListQuery, Summary, lenient};

wire! {
    /// What to search for, and among which notes.
    #[derive(utoipa::IntoParams)]
    #[serde(default, deny_unknown_fields)]
    #[into_params(parameter_in = Query)]
    pub struct SearchQuery {
        /// Words or a question. `"a phrase"` must occur, and `deplo*` is a prefix.
        #[serde(alias = "query")]
        pub q: String,
        /// Only this kind.
        pub kind: Option<String>,
        /// Only notes with this tag; with all of them, if several are separated by commas.
        pub tag: Option<String>,
        /// Only this folder and those below it.
        pub under: Option<String>,
        /// Prefer the notes in this folder to those of other projects.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub project: Option<String>,
        /// Only notes by this author.
        pub author: Option<String>,
        /// Only notes created at this date or time, or later.
        pub since: Option<String>,
        /// Only notes created at this date or time, or earlier.
        pub until: Option<String>,
        /// Only notes whose header has each `KEY=VALUE` or `KEY`. In a URL, one or a JSON list.
        #[serde(deserialize_with = "lenient::list")]
        #[param(value_type = Option<String>)]
        pub field: Vec<String>,
        /// Superseded, retracted and sibling notes too.
        #[serde(deserialize_with = "lenient::scalar")]
        pub all: bool,
        /// Only the hits that are `relevant`.
        #[serde(deserialize_with = "lenient::scalar", skip_serializing_if = "std::ops::Not::not")]
        pub relevant: bool,
        /// Answer from what the notebook held at this time, or at the end of this day.
        pub as_of: Option<String>,
        /// How many hits: 10 unless given, 1,000 at most.
        #[serde(deserialize_with = "lenient::scalar")]
        pub limit: Option<usize>,
    }

    /// A note that a search found.
    pub struct Hit {
        /// What a list shows of it.
        #[serde(flatten)]
        pub summary: Summary,
        /// Higher is better. Scores compare only within one search.
        pub score: f32,
        /// The note is about the query, and not merely nearer to it than the others.
        #[serde(default)]
        pub relevant: bool,
        /// The passage that answers best, as one line of plain text.
        pub snippet: String,
        /// The start and end of each match in `snippet`, counted in Unicode code points.
        pub highlights: Vec<[usize; 2]>,
        /// The id of a superseded note, if that is what matched and this one replaces it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub replaces: Option<String>,
    }

    /// The answer to a search.
    pub struct Hits {
        /// The best first.
        pub hits: Vec<Hit>,
        /// There are more: raise `limit`, or narrow the search.
        pub more: bool,
        /// Why the answer is less than was asked for, such as a model that is still loading.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub warnings: Vec<String>,
    }
}

impl SearchQuery {
    /// The list of the notes that this query searches among.
    pub fn among(&self) -> ListQuery {
        let Self { kind, tag, under, author, since, until, field, all, .. } = self.clone();
        ListQuery { kind, tag, under, author, since, until, field, all, ..ListQuery::default() }
    }
}
