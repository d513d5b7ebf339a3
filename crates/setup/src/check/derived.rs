//! Derived files that someone has written by hand, or left behind.

use bstr::ByteSlice;
use cairn_api::Operations;
use cairn_catalog::Content;
use cairn_error::Result;
use cairn_host::{Host, Options};
use cairn_store::{Snapshot, refs};

use crate::check::finding::{Finding, Rule};
use crate::check::subject::Subject;

impl Subject {
    /// A pull request leaves the derived files as its base has them, stale or not. Only the shared
    /// branch must have them exact, and only if Cairn can push to it.
    pub(crate) fn wrong_derived_files(
        &self,
        is_whole: bool,
        options: &Options,
    ) -> Result<Vec<Finding>> {
        let now = &self.now.now;
        let Some(derive) = now.config.derived else { return Ok(Vec::new()) };
        let finding = |path: String, message: &str| Finding {
            path,
            line: 1,
            rule: Rule::Derived,
            message: message.into(),
        };
        let is_shared =
            now.config.branch.is_some() && now.repo.dirs.current_branch() == now.config.branch;
        if is_whole && is_shared && !now.config.review.protected {
            let stale = self.stale_files(options)?.into_iter();
            return Ok(stale
                .map(|path| finding(path, "it is out of date; run `cairn index`"))
                .collect());
        }

        let mut found = Vec::new();
        for path in &self.changed {
            let entries = [&self.before, now].map(|side| side.catalog.get(path.as_str()));
            let is_derived =
                entries.iter().flatten().any(|entry| entry.content == Content::Derived);
            // A checkout on Windows may have other line ends.
            let text_in = |snapshot: &Snapshot| -> Result<_> {
                let bytes = snapshot.catalog.get(path.as_str()).map(|entry| snapshot.bytes(entry));
                Ok(bytes.transpose()?.map(|bytes| bytes.replace("\r\n", "\n")))
            };
            // A person's page may take a derived file's place.
            if !is_derived || entries[1].is_some_and(|entry| entry.content != Content::Derived) {
                continue;
            }
            let text = text_in(now)?;
            if text != text_in(&self.before)?
                && text != self.now.unfiltered().render(path, derive).map(Into::into)
            {
                let message = "this derived file is neither as it was nor what a rebuild gives; \
                    undo the change, and Cairn updates it after the merge";
                found.push(finding(path.to_string(), message));
            }
        }
        Ok(found)
    }

    fn stale_files(&self, options: &Options) -> Result<Vec<String>> {
        let now = &self.now.now;
        let stale = self.now.outdated(now, now.catalog.all_derived())?;
        if stale.is_empty() || now.repo.refs.get(refs::HEAD)?.is_none() {
            return Ok(stale.iter().map(|(path, _)| path.to_string()).collect());
        }
        // They follow a write or a save by a moment, which only the writer can tell from a fault.
        let notebook = Host::open(now.repo.dirs.location(), options.clone())?;
        let report = notebook.handle(notebook.owner()).check_index();
        notebook.close()?;
        Ok(report?.stale)
    }
}
