//! Facts that say something else than they did.

use cairn_error::Result;
use cairn_note::edit::{Retarget, retarget};
use cairn_note::{Note, Target, as_argument};

use crate::check::finding::{Finding, Rule};
use crate::check::subject::Subject;

impl Subject {
    pub(crate) fn rewritten_facts(&self) -> Result<Vec<Finding>> {
        let (now, mut found) = (&self.now.now, Vec::new());
        // A move carries the links along, in facts too.
        let has_moves = self.changed.iter().any(|path| now.catalog.get(path.as_str()).is_none());
        for new in self.changed.iter().filter_map(|path| now.catalog.get(path.as_str())) {
            // Settling a conflict means choosing a text.
            let old = self.earlier(new).filter(|old| {
                old.meta().is_some_and(|meta| meta.kind.is_fact())
                    && !self.before.catalog.is_contested(&old.path)
            });
            let Some(old) = old else { continue };
            let (old, note) = (self.before.note(old)?, now.note(new)?);
            if !only_adds(&old, &note, has_moves) {
                let message = format!(
                    "this {} was rewritten, and facts are not; undo that, and use `cairn supersede \
                     {} \"New title\" --body \"…\" --propose`",
                    old.meta.kind,
                    as_argument(&new.path),
                );
                found.push(Finding {
                    path: new.path.to_string(),
                    line: 1,
                    rule: Rule::RewrittenFact,
                    message,
                });
            }
        }
        Ok(found)
    }
}

/// Whether `new` has the kind, the title and, in order, every line of `old`.
fn only_adds(old: &Note, new: &Note, links_may_differ: bool) -> bool {
    let anywhere = |target: &Target| {
        links_may_differ.then(|| match target {
            Target::Relative(_) => Retarget::Destination("x".into()),
            Target::Wiki { .. } => Retarget::Name("x".into()),
        })
    };
    let [before, after] = [old, new].map(|note| retarget(&note.body, anywhere));
    let mut after = after.lines().map(str::trim_end);
    let mut before = before.lines().map(str::trim_end).filter(|line| !line.is_empty());
    (old.meta.kind, &old.meta.title) == (new.meta.kind, &new.meta.title)
        && before.all(|line| after.any(|other| other == line))
}
