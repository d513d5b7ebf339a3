//! What a person filled in.

use std::collections::HashMap;

/// What a form or a query string holds.
#[derive(Default, serde::Deserialize)]
#[serde(transparent)]
pub(crate) struct Fields(HashMap<String, String>);

impl Fields {
    /// A field that was not sent is empty.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub(crate) fn given(&self, name: &str) -> Option<String> {
        Some(self.get(name).trim()).filter(|text| !text.is_empty()).map(Into::into)
    }

    /// A field with the line ends and byte order mark of `like`, since a browser always sends CRLF.
    pub(crate) fn text(&self, name: &str, like: &str) -> String {
        let text = self.get(name).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let has_crlf = like.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        let mark = if like.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        format!("{mark}{}", if has_crlf { text.replace('\n', "\r\n") } else { text })
    }

    pub(crate) fn wants_review(&self) -> bool {
        self.given("propose").is_some()
    }

    pub(crate) fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }
}
