//! The keys that a file is posted under: the names that it answers to, and those that it mentions.

use std::collections::BTreeSet;

use cairn_note::{FilePattern, NotePath, Target, has_derived_name};

use crate::derived_file::File;
use crate::name::{Facet, Key, Name};
use crate::{Entry, twin};

/// How many segments of a path's end are indexed. Two tell thousands of `index.md` apart; a longer
/// suffix is rare, and is checked against the few files that share its last two.
pub(crate) const INDEXED_SEGMENTS: usize = 2;

/// The keys by which `entry` can be found.
pub(crate) fn own_keys(entry: &Entry) -> Vec<Key> {
    let path = Name::of(&entry.path);
    let mut keys = Vec::with_capacity(8);
    if entry.is_derived() {
        keys.push(Key::list(Facet::Derived));
    } else if File::at(&entry.path).is_some() {
        keys.push(Key::list(Facet::Namesake));
    }
    if !entry.is_in_graph() {
        keys.push(path.key(Facet::Outside));
        keys.extend(entry.is_sibling().then(|| path.tail_key(Facet::Sibling, 1)));
        return keys;
    }
    keys.push(path.key(Facet::Path));
    let suffixes = 1..path.segments().min(INDEXED_SEGMENTS + 1);
    keys.extend(suffixes.map(|segments| path.tail_key(Facet::Suffix, segments)));

    let Some(meta) = entry.meta() else { return keys };
    keys.extend(entry.path.id().shortid().map(|id| Name::new(id).key(Facet::Shortid)));
    keys.extend(meta.aliases.iter().map(|alias| Name::new(alias).key(Facet::Alias)));
    keys.push(Name::new(&meta.title).key(Facet::Title));
    keys.extend(twin::key(entry));
    keys.extend(meta.markers.as_ref().map(|_| Key::list(Facet::Marked)));
    if let Some(reach) = &meta.reach {
        keys.extend(reach.is_pinned.then(|| Key::list(Facet::Pinned)));
        let folders = reach.applies_to.iter().map(FilePattern::folder);
        let places = reach.cited.iter().map(String::as_str).chain(folders);
        keys.extend(places.map(code_key).collect::<BTreeSet<_>>());
    }
    if let Some(record) = entry.unresolved_record() {
        keys.push(Key::list(Facet::ConflictTask));
        keys.extend(record.paths().map(dispute_key).collect::<BTreeSet<_>>());
    }
    keys
}

/// The keys of the names that `entry` links to, each with the link's position, or makes claims about.
pub(crate) fn mentioned_keys(entry: &Entry) -> impl Iterator<Item = (Key, Option<usize>)> {
    let links = entry.links().iter().enumerate().flat_map(|(position, target)| {
        mentioned_names(&entry.path, target)
            .map(move |name| (name.key(Facet::Link), Some(position)))
    });
    links.chain(entry.claims().map(|(_, reference)| (claim_key(reference), None)))
}

/// The key that a reference shares with the path of every note it could mean.
pub(crate) fn claim_key(reference: &str) -> Key {
    Name::new(reference).tail_key(Facet::Claim, 1)
}

/// The key of the conflict tasks that name a file called like `path`, in any folder.
pub(crate) fn dispute_key(path: &NotePath) -> Key {
    Key::new(Facet::Dispute, path.name())
}

/// The key of the notes that may be about this file or folder of the code.
pub(crate) fn code_key(place: &str) -> Key {
    Key::new(Facet::Code, place)
}

/// The names that a link is posted under: every file it could lead to answers to one of them.
fn mentioned_names(from: &NotePath, target: &Target) -> impl Iterator<Item = Name> {
    let path = |text: &str| Target::resolve_relative(from, text).as_ref().map(Name::of);
    let wiki = |text: &str| if is_anchored(text) { path(text) } else { Some(Name::new(text)) };
    let names = match target {
        Target::Relative(destination) => {
            [path(destination), may_be_short(destination).then(|| Name::new(destination))]
        }
        Target::Wiki { name, alternative } => [wiki(name), alternative.as_deref().and_then(wiki)],
    };
    names.into_iter().flatten()
}

/// Whether a Markdown link that fits no file from its note's folder is looked for elsewhere. One to a
/// derived file is not, since nothing in the graph may depend on whether that file is there.
pub(crate) fn may_be_short(destination: &str) -> bool {
    !is_anchored(destination) && !has_derived_name(destination)
}

/// Whether a link says where its path starts, and so can mean nothing else.
pub(crate) fn is_anchored(text: &str) -> bool {
    ["/", "./", "../"].iter().any(|start| text.starts_with(start))
}
