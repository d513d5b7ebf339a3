//! The pages for people.

mod activity;
mod browser;
mod conflicts;
mod forms;
mod guards;
mod outdated;
mod pages;
mod upkeep;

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

    /// Presses the button with these words on a `page`, once these fields of its form are `changed`.
    #[track_caller]
    fn press(&self, page: &str, button: &str, changed: &[(&str, &str)]) -> Answer {
        let (action, mut fields) = form_with(page, button);
        fields.retain(|(name, _)| changed.iter().all(|(own, _)| own != name));
        let shown = fields.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        self.submit(&action, &Vec::from_iter(shown.chain(changed.iter().copied())))
    }

    /// The page that the link with these words leads to.
    #[track_caller]
    fn follow(&self, page: &str, words: &str) -> String {
        let mut links = page.split("<a ").skip(1).map(|rest| rest.split_once("</a>").unwrap().0);
        let link = links.find(|link| link.split_once('>').unwrap().1.contains(words));
        self.page(
            &attribute(link.unwrap_or_else(|| panic!("no link {words:?} in {page}")), "href")
                .unwrap(),
        )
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

fn unescaped(html: &str) -> String {
    html.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    let (_, rest) = tag.split('>').next()?.split_once(&format!("{name}=\""))?;
    rest.split('"').next().map(unescaped)
}

/// The action of the first form that has this button, and what a browser would send with it.
#[track_caller]
fn form_with(page: &str, button: &str) -> (String, Vec<(String, String)>) {
    let label = format!(">{button}</button>");
    let mut forms = page.split("<form").skip(1).map(|rest| rest.split_once("</form>").unwrap().0);
    let form = forms
        .find(|form| form.contains(&label))
        .unwrap_or_else(|| panic!("no {button:?} in {page}"));
    let mut fields = Vec::new();
    for (at, _) in form.match_indices('<') {
        let (tag, rest) = form[at + 1..].split_once('>').unwrap();
        let inside = rest.split('<').next().unwrap();
        let value = match tag.split(' ').next().unwrap() {
            "input" if tag.contains("checkbox") && !tag.contains("checked") => None,
            "input" => Some(attribute(tag, "value").unwrap_or_default()),
            "button" if inside == button => attribute(tag, "value"),
            "textarea" => Some(unescaped(&inside[1..])),
            "select" => {
                let options = Vec::from_iter(
                    rest.split("</select>").next().unwrap().split("<option").skip(1),
                );
                let chosen = options
                    .iter()
                    .find(|option| option.starts_with(" selected"))
                    .unwrap_or(&options[0]);
                attribute(chosen, "value").or(chosen.split(['>', '<']).nth(1).map(Into::into))
            }
            _ => None,
        };
        fields.extend(attribute(tag, " name").zip(value));
    }
    (attribute(form, "action").unwrap(), fields)
}

#[track_caller]
fn assert_shows(page: &str, words: &[&str]) {
    words.iter().for_each(|words| assert!(page.contains(words), "{words:?} is not in {page}"));
}

#[track_caller]
fn assert_lacks(page: &str, words: &[&str]) {
    words.iter().for_each(|words| assert!(!page.contains(words), "{words:?} is in {page}"));
}
