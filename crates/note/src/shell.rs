//! Names in commands that someone may paste into a shell.

use crate::NotePath;

/// The shortest way to name a note in a command.
pub fn as_argument(path: &NotePath) -> String {
    shell_word(path.id().shortid().unwrap_or(path.as_str()))
}

/// `name`, quoted if a shell would take it for more than a name.
pub fn shell_word(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-".contains(c);
    if name.chars().all(is_plain) {
        name.into()
    } else {
        format!("'{}'", name.replace('\'', r"'\''"))
    }
}
