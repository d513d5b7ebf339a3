//! The pages for people.

mod browser;
mod forms;
mod guards;
mod pages;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::team::{Answer, Daemon};

pub(crate) const FORM: (&str, &str) = ("Content-Type", "application/x-www-form-urlencoded");

/// A form's fields as a browser sends them.
pub(crate) fn encoded(fields: &[(&str, &str)]) -> String {
    let value =
        |text: &str| utf8_percent_encode(&text.replace('\n', "\r\n"), NON_ALPHANUMERIC).to_string();
    fields.iter().map(|(name, text)| format!("{name}={}&", value(text))).collect()
}

impl Daemon {
    #[track_caller]
    fn page(&self, path: &str) -> String {
        self.get(path).is(200).output
    }

    pub(crate) fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Answer {
        self.request("POST", path, &[FORM], &encoded(fields))
    }
}

/// The value of the first field of this name.
#[track_caller]
fn field<'a>(html: &'a str, name: &str) -> &'a str {
    let (_, rest) = html.split_once(&format!(r#"name="{name}" value=""#)).unwrap();
    rest.split('"').next().unwrap()
}
