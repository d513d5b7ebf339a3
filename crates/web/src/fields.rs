//! What a person filled in.

use std::collections::HashSet;

/// What a form or a query string holds, in its order. A name may come more than once.
#[derive(Clone, Default, serde::Deserialize, serde::Serialize)]
#[serde(transparent)]
pub(crate) struct Fields(Vec<(String, String)>);

impl Fields {
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.pairs().any(|(own, _)| own == name)
    }

    /// The last value under this name. A field that was not sent is empty.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.pairs().filter(|(own, _)| *own == name).last().map_or("", |(_, value)| value)
    }

    pub(crate) fn given(&self, name: &str) -> Option<String> {
        Some(self.get(name).trim()).filter(|text| !text.is_empty()).map(Into::into)
    }

    /// Each value under this name that is not empty.
    pub(crate) fn all(&self, name: &str) -> Vec<String> {
        let own = self.pairs().filter(|(own, value)| *own == name && !value.trim().is_empty());
        own.map(|(_, value)| value.into()).collect()
    }

    /// A field with the line ends of `like`, since a browser always sends CRLF. Where those are mixed, a
    /// line that `like` has keeps its own.
    pub(crate) fn text(&self, name: &str, like: &str) -> String {
        let text = self.get(name).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let known = HashSet::<_>::from_iter(like.split_inclusive('\n'));
        let is_usual = like.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        let ended = |line: &str| {
            let with_crlf = line.replace('\n', "\r\n");
            let had = [&*with_crlf, line].map(|line| known.contains(line));
            let has_crlf = if had[0] == had[1] { is_usual } else { had[0] };
            if has_crlf { with_crlf } else { line.to_owned() }
        };
        text.split_inclusive('\n').map(ended).collect()
    }

    pub(crate) fn wants_review(&self) -> bool {
        self.given("propose").is_some()
    }

    /// What the button that was pressed asks of the write.
    pub(crate) fn options(&self) -> cairn_api::WriteOptions {
        cairn_api::WriteOptions::default().propose(self.wants_review())
    }

    pub(crate) fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.0.retain(|(own, _)| own != name);
        self.0.push((name.into(), value.into()));
        self
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Fields {
    fn from_iter<T: IntoIterator<Item = (&'a str, &'a str)>>(pairs: T) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_keeps_its_end_and_a_new_one_gets_that_of_the_first() {
        let form = Fields::default().with("text", "a\r\nb\r\nnew\r\nc");

        assert_eq!(form.text("text", "a\r\nb\nc"), "a\r\nb\nnew\r\nc");
        assert_eq!(form.text("text", "a\nb\r\n"), "a\nb\r\nnew\nc");
    }
}
