//! A text that was typed over a version which has changed since. Nothing is saved; the form comes
//! back with the others' changes merged in, so that saving again erases only what the person has seen.

use cairn_api::{Error, ErrorCode, Operations};
use cairn_note::Text;
use maud::Markup;

use crate::fields::Fields;
use crate::lines;
use crate::visitor::Visitor;

pub(super) struct Outrun {
    /// The form to show again.
    pub(super) form: Fields,
    pub(super) error: Error,
    pub(super) comparison: Markup,
}

impl Outrun {
    /// `now` is what the file at `path` holds. The text was typed over `base`, or else over the version
    /// that the form names.
    pub(super) fn of(
        visitor: &Visitor,
        path: &str,
        form: &Fields,
        base: Option<String>,
        now: &str,
    ) -> Self {
        let named = || visitor.notebook.read_version(path.into(), form.get("etag").into()).ok();
        let base = base.or_else(|| Some(Text::decode(&named()?.bytes).text.into()));
        let typed = form.text("text", now);
        let merged = base.and_then(|base| {
            let [_, with_typed] = cairn_merge::merge_around_clashes(
                path.into(),
                base.as_bytes(),
                now.as_bytes(),
                typed.as_bytes(),
            )?;
            String::from_utf8(with_typed).ok()
        });
        let next = match merged {
            Some(_) => {
                "your text now has their other changes; settle the marked lines, then save again"
            }
            None => "bring what you want of theirs into your text, then save again",
        };
        let message = "someone changed this page while you were editing, so nothing was saved";
        let text = merged.unwrap_or(typed);
        Self {
            error: Error::new(ErrorCode::PreconditionFailed, message, next),
            comparison: lines::comparison(now, &text),
            form: form.clone().with("text", text),
        }
    }
}
