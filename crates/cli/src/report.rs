//! The forms in which `check` and `audit` print what they find.

use std::fmt;

use cairn_note::Lines;

use crate::context::Context;
use crate::output::Output;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Github,
}

/// A workflow command, which GitHub and Gitea show beside the lines that it names.
#[derive(Clone, Copy, Default)]
pub(crate) struct Annotation<'a> {
    pub(crate) level: &'a str,
    pub(crate) file: Option<&'a str>,
    pub(crate) lines: Option<Lines>,
    pub(crate) title: Option<&'a str>,
    pub(crate) message: &'a str,
}

impl Format {
    pub(crate) fn output(self, context: &Context) -> Output {
        Output { json: context.output.json || self == Self::Json }
    }
}

/// A note's words must not end one command and start another.
impl fmt::Display for Annotation<'_> {
    fn fmt(&self, line: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escaped =
            |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let value = |text: &str| escaped(text).replace(':', "%3A").replace(',', "%2C");
        let properties = [
            self.file.map(|file| format!("file={}", value(file))),
            self.lines.map(|lines| format!("line={}", lines.start)),
            self.lines
                .filter(|lines| lines.end > lines.start)
                .map(|lines| format!("endLine={}", lines.end)),
            self.title.map(|title| format!("title={}", value(title))),
        ];
        let properties = Vec::from_iter(properties.into_iter().flatten()).join(",");
        let space = if properties.is_empty() { "" } else { " " };
        write!(line, "::{}{space}{properties}::{}", self.level, escaped(self.message))
    }
}
