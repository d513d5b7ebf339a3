//! Finding the file that a link or a number means, among those that became whole notes.

use std::collections::HashMap;

use cairn_note::{Target, fold};

use crate::links::{Link, rewritten};
use crate::number;
use crate::words::{folder, is_in, stem, visible, words};

/// The files that links can lead to.
#[derive(Default)]
pub struct Sources<'a> {
    /// Each under its [`own_name`], spelled [`loosely`].
    by_name: HashMap<String, Vec<&'a str>>,
    /// Each numbered one under what follows its number.
    by_slug: HashMap<String, Vec<&'a str>>,
    by_number: HashMap<(&'a str, u32), Vec<&'a str>>,
}

/// The folder and the name that a file goes by. A `README.md` goes by those of its folder.
pub(crate) fn own_name(file: &str) -> (&str, &str) {
    let file = file.trim_end_matches('/');
    let is_folders = is_in("readme index", &stem(file).to_lowercase()) && file.contains('/');
    let path = if is_folders { folder(file) } else { file };
    (folder(path), stem(path))
}

impl<'a> Sources<'a> {
    /// Knows these files.
    pub fn new(files: impl IntoIterator<Item = &'a str>) -> Self {
        let mut sources = Self::default();
        for file in std::collections::BTreeSet::from_iter(files) {
            let (folder, name) = own_name(file);
            sources.by_name.entry(loosely(name)).or_default().push(file);
            if let Some((digits, slug)) = number::split(name) {
                sources.by_slug.entry(loosely(slug)).or_default().push(file);
                sources.by_number.entry((folder, number::value(digits))).or_default().push(file);
            }
        }
        sources
    }

    /// `body`, which came from the file `from`, with each link leading to where `address_of` says that
    /// its file's note is. A link to any other file becomes that file's path, as text.
    pub fn linked(
        &self,
        from: &str,
        body: &str,
        address_of: impl Fn(&str) -> Option<String>,
    ) -> String {
        rewritten(body, &|Link { is_picture, label, address, target, .. }| {
            let target = target?;
            let note = self.meant(from, &target).filter(|_| !is_picture).and_then(&address_of);
            let fragment =
                address.find('#').map_or("", |at| &address[at..]).replace([' ', '(', ')'], "-");
            match (note, target) {
                (Some(note), _) => Some(format!("[{label}]({note}{fragment})")),
                (None, Target::Wiki { .. }) => None,
                (None, Target::Relative(path)) => {
                    let within = path.strip_prefix('/').map(|path| {
                        path.split_once('/')
                            .filter(|_| from.contains('/'))
                            .map_or(path, |(_, rest)| rest)
                    });
                    let path = within.unwrap_or(&path).replace('`', "'");
                    let is_its_own_label = path.ends_with(visible(label).trim_matches(['.', '/']));
                    Some(if is_its_own_label {
                        format!("`{path}`")
                    } else {
                        format!("{label} (`{path}`)")
                    })
                }
            }
        })
    }

    /// The file that a link in `from` means. Records are often renamed or renumbered without a look at
    /// the links to them, and sites link to them as `.html`.
    pub(crate) fn meant(&self, from: &str, target: &Target) -> Option<&'a str> {
        let (place, name) = match target {
            Target::Relative(path) => own_name(path.trim_start_matches('/')),
            Target::Wiki { name, .. } => (own_name(from).0, stem(name)),
        };
        let numbered = number::split(name);
        let is_near = |file: &&str| own_name(file).0 == place;
        let named = || self.by_name.get(&loosely(name)).into_iter().flatten().copied();
        let renumbered = || {
            let (_, slug) = numbered.filter(|(_, slug)| !slug.is_empty())?;
            only(self.by_slug.get(&loosely(slug))?.iter().copied().filter(is_near))
        };
        let renamed = || {
            let (digits, slug) = numbered?;
            let has_a_word = |file: &&str| {
                slug.is_empty()
                    || words(slug).any(|word| word.len() > 3 && fold(file).contains(&word))
            };
            only(
                self.by_number
                    .get(&(place, number::value(digits)))?
                    .iter()
                    .copied()
                    .filter(has_a_word),
            )
        };
        // Many folders have a file called `setup.md`, so only a number or a wikilink reaches further.
        let is_telling = numbered.is_some() || matches!(target, Target::Wiki { .. });
        only(named().filter(is_near))
            .or_else(|| only(named()).filter(|_| is_telling))
            .or_else(renumbered)
            .or_else(renamed)
    }

    /// The file whose folder and name a web address ends in.
    pub(crate) fn at_address(&self, address: &str) -> Option<&'a str> {
        let (place, name) = own_name(address.split(['#', '?']).next()?);
        only(
            self.by_name
                .get(&loosely(name))?
                .iter()
                .copied()
                .filter(|file| stem(own_name(file).0) == stem(place)),
        )
    }

    /// The one record with this number in the folder of `from`.
    pub(crate) fn numbered(&self, from: &str, number: u32) -> Option<&'a str> {
        only(self.by_number.get(&(own_name(from).0, number))?.iter().copied())
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn loosely(name: &str) -> String {
    fold(name).replace(['_', ' '], "-")
}
