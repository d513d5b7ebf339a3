//! The pages for someone who is not signed in, and for a form that waits until they are.

use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::{Page, bare};
use crate::piece;

/// The field that shows a form to be from a page of this sign-in.
pub(crate) const FORM_KEY: &str = "form_key";

/// Before the name of each field of a waiting form, within the form that signs in.
const KEPT: &str = "kept.";

/// The fields that people type into, with their labels.
const TYPED: [(&str, &str); 10] = [
    ("title", "Title"),
    ("body", "Text"),
    ("text", "Text"),
    ("kind", "Kind"),
    ("tags", "Tags"),
    ("in", "Project folder"),
    ("status", "Status"),
    ("sources", "Sources"),
    ("keys", "Other keys"),
    ("reason", "Reason"),
];

/// The sign-in page, which leads on to `next`, and takes a `waiting` form along.
pub(crate) fn sign_in(next: &str, why: Option<&str>, waiting: &Fields) -> Response {
    let body = html! {
        h1 { "Sign in" }
        @if let Some(why) = why { p.alert role="alert" { (why) } }
        form.stack method="post" action="/sign-in" {
            (piece::hidden("next", next))
            @for (name, value) in waiting.pairs() { (piece::hidden(&format!("{KEPT}{name}"), value)) }
            label { "Token" input type="password" name="token" required autofocus autocomplete="current-password"; }
            p { button.primary { "Sign in" } }
        }
        p.quiet { "The notebook's owner can give you a token. The owner can also use the link that Cairn gave when it started." }
        (typed(waiting, "It is kept, and you can send it once you have signed in."))
    };
    bare(Page::new("Sign in", body).status(StatusCode::UNAUTHORIZED))
}

/// The form that came along with a sign-in.
pub(crate) fn waiting_in(sign_in: &Fields) -> Fields {
    sign_in.pairs().filter_map(|(name, value)| Some((name.strip_prefix(KEPT)?, value))).collect()
}

/// A form from before this sign-in, whole, to be sent to `action` only if the person says so.
pub(crate) fn resend(action: &str, form: &Fields, form_key: &str) -> Page {
    let body = html! {
        h1 { "Nothing is saved yet" }
        p { "You filled this in before your present sign-in. It goes to " code { (action) } "." }
        (typed(form, "It will be sent as it stands here."))
        form.actions method="post" action=(action) {
            @for (name, value) in form.pairs().filter(|(name, _)| *name != FORM_KEY) { (piece::hidden(name, value)) }
            (piece::hidden(FORM_KEY, form_key))
            button.primary { "Send it now" }
            a href="/" { "Leave it" }
        }
    };
    Page::new("Nothing is saved yet", body)
}

/// What was typed into a form that could not be saved.
pub(crate) fn typed(form: &Fields, advice: &str) -> Markup {
    let filled = Vec::from_iter(TYPED.iter().filter(|(name, _)| !form.get(name).is_empty()));
    html! {
        @if !filled.is_empty() {
            section.stack {
                h2 { "What you typed" }
                p { (advice) }
                @for (name, label) in filled {
                    label { (label) textarea readonly rows=(form.get(name).lines().count().min(12)) dir="auto" { "\n" (form.get(name)) } }
                }
            }
        }
    }
}
