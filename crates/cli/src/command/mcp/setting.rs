//! A value from a flag or the environment, which knows where it came from.
//!
//! Nobody watches an MCP server start, and a client shows little of its log, so a refusal names the
//! very flag or variable to mend.

use std::env::{self, VarError};

use cairn_api::Error;
use cairn_rules::{Grant, Scope};
use ureq::http::Uri;

use crate::error::{bad_grant, invalid};

/// A flag, and the variable that stands in for it.
pub(crate) type Names = (&'static str, &'static str);

pub(super) struct Setting {
    name: &'static str,
    pub(super) text: String,
}

impl Setting {
    pub(super) fn variable(name: &'static str) -> Result<Option<Self>, Error> {
        match env::var(name) {
            Ok(text) => Ok(Some(Self { name, text })),
            Err(VarError::NotPresent) => Ok(None),
            Err(VarError::NotUnicode(_)) => {
                Err(Self { name, text: String::new() }.refuse("not UTF-8", "set it again"))
            }
        }
    }

    /// The values that were `given` for a flag or, if there are none, the variable's.
    pub(super) fn all((flag, variable): Names, given: &[String]) -> Result<Vec<Self>, Error> {
        if given.is_empty() {
            return Ok(Vec::from_iter(Self::variable(variable)?));
        }
        Ok(given.iter().map(|text| Self { name: flag, text: text.clone() }).collect())
    }

    pub(super) fn refuse(&self, message: &str, next: impl ToString) -> Error {
        self.blame(invalid(message, next))
    }

    pub(super) fn blame(&self, mut error: Error) -> Error {
        error.message = format!("{}: {}", self.name, error.message);
        error
    }

    pub(super) fn prefix(&self) -> Result<String, Error> {
        let checked = Grant::new(std::slice::from_ref(&self.text), &Scope::ALL, &[]);
        checked.map(|_| self.text.clone()).map_err(|error| self.blame(bad_grant(error)))
    }

    pub(super) fn scopes(&self) -> Result<Vec<Scope>, Error> {
        self.text
            .split(',')
            .map(|scope| scope.parse().map_err(|error| self.blame(bad_grant(error))))
            .collect()
    }

    pub(super) fn number(&self) -> Result<u64, Error> {
        let number = self.text.trim().parse::<u32>().ok().filter(|number| *number > 0);
        let next = format!("give a whole number from 1 to {}", u32::MAX);
        number.map(Into::into).ok_or_else(|| self.refuse("not a positive whole number", next))
    }

    /// Text for an HTTP header. It may be a token, so a refusal does not repeat it.
    pub(super) fn header(&self) -> Result<String, Error> {
        let text = self.text.trim();
        if text.is_empty() || !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            let next = "give one line of ASCII, or unset it";
            return Err(self.refuse("cannot be sent in an HTTP header", next));
        }
        Ok(text.into())
    }

    /// Errors show the address to the model, so it must have no place for a credential.
    pub(super) fn url(&self) -> Result<String, Error> {
        let url = self.text.trim().trim_end_matches('/');
        let is_plain = |uri: Uri| {
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri.authority().is_some_and(|authority| !authority.as_str().contains('@'))
                && !url.contains(['?', '#'])
        };
        if !url.parse().is_ok_and(is_plain) {
            let next = "give one such as https://notes.example.com, with no password or query";
            return Err(self.refuse("not a plain http or https address", next));
        }
        Ok(url.into())
    }
}
