//! Comparing what the files hold now with what an earlier import made of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::item::Item;
use crate::number;
use crate::sources::own_name;
use crate::words::words;

/// Past this many pairs in one section, a fact renews only a note that has its very text.
const MOST_PAIRS: usize = 250_000;

/// The share of words that two texts have in common, from which one is taken for a rewording.
const REWORDED: f32 = 0.5;

/// The same, for two that stand in one place.
const REWORDED_IN_PLACE: f32 = 0.2;

/// The latest note that an import made of one item. It may have been edited or replaced since.
#[derive(Clone, Debug, Default)]
pub struct Earlier {
    /// The file that it came from, as this import names it.
    pub file: String,
    /// The heading that it stood under.
    pub section: Option<String>,
    /// The item's [digest](Item::digest), if the note has that.
    pub digest: Option<String>,
    /// This import has read its very file, or has found that gone. A namesake does not count.
    pub is_covered: bool,
    /// It is a decision.
    pub is_record: bool,
    /// Its title.
    pub title: String,
    /// Its body.
    pub body: String,
    /// Nothing supersedes or retracts it.
    pub is_current: bool,
    /// A record of this import supersedes it.
    pub is_replaced_by_record: bool,
}

/// What is to be done about an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing: it is this earlier note.
    Same(usize),
    /// Nothing: it is the same as this item before it.
    Repeats(usize),
    /// It takes the place of this earlier note.
    Renews(usize),
    /// It is added.
    New,
}

/// What has changed since the last import.
#[derive(Debug, PartialEq)]
pub struct Comparison {
    /// One for each item.
    pub verdicts: Vec<Verdict>,
    /// The earlier notes that are current, though their files no longer say anything like them.
    pub gone: Vec<usize>,
}

/// Compares the `items` of an import with the `earlier` notes.
pub fn compare(items: &[Item], earlier: &[Earlier]) -> Comparison {
    let mut verdicts = unchanged(items, earlier);
    let mut taken = HashSet::<_>::from_iter(verdicts.iter().filter_map(|verdict| match verdict {
        Verdict::Same(old) | Verdict::Renews(old) => Some(*old),
        Verdict::Repeats(_) | Verdict::New => None,
    }));

    let mut groups = BTreeMap::<Group, [Vec<usize>; 2]>::new();
    for (new, item) in items.iter().enumerate().filter(|(new, _)| verdicts[*new] == Verdict::New) {
        groups.entry(Group::of(&item.file, item.kind == cairn_note::Kind::Decision)).or_default()
            [0]
        .push(new);
    }
    for (old, note) in earlier.iter().enumerate().filter(|(old, _)| !taken.contains(old)) {
        groups.entry(Group::of(&note.file, note.is_record)).or_default()[1].push(old);
    }
    for [news, olds] in groups.into_values().flat_map(|group| in_parts(items, earlier, group)) {
        for (new, old) in pairs(items, earlier, &news, &olds) {
            if verdicts[new] == Verdict::New && taken.insert(old) {
                verdicts[new] = renewal(&items[new], &earlier[old], old);
            }
        }
    }
    let is_gone =
        |old: &usize| !taken.contains(old) && earlier[*old].is_covered && earlier[*old].is_current;
    Comparison { gone: (0..earlier.len()).filter(is_gone).collect(), verdicts }
}

/// The changed items and notes of one file, by section if they are too many to compare all at once.
fn in_parts(
    items: &[Item],
    earlier: &[Earlier],
    [news, olds]: [Vec<usize>; 2],
) -> Vec<[Vec<usize>; 2]> {
    if news.len() * olds.len() <= MOST_PAIRS {
        return vec![[news, olds]];
    }
    let mut sections = BTreeMap::<_, [Vec<usize>; 2]>::new();
    news.into_iter().for_each(|new| sections.entry(&items[new].section).or_default()[0].push(new));
    olds.into_iter()
        .for_each(|old| sections.entry(&earlier[old].section).or_default()[1].push(old));
    sections.into_values().collect()
}

/// What can be a later version of what. A record keeps its number when its file is renamed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Group<'a> {
    File(&'a str),
    Record(&'a str, u32),
}

impl<'a> Group<'a> {
    fn of(file: &'a str, is_record: bool) -> Self {
        let (folder, name) = own_name(file);
        let numbered = number::split(name).filter(|_| is_record);
        numbered.map_or(Self::File(file), |(digits, _)| Self::Record(folder, number::value(digits)))
    }
}

/// The verdicts that digests give. All other items are new, so far.
fn unchanged(items: &[Item], earlier: &[Earlier]) -> Vec<Verdict> {
    let mut known = HashMap::new();
    for (old, note) in earlier.iter().enumerate() {
        if let Some(digest) =
            note.digest.clone().filter(|digest| note.is_current || !known.contains_key(digest))
        {
            known.insert(digest, Verdict::Same(old));
        }
    }
    let verdict = |(new, item): (usize, &Item)| match known
        .insert(item.digest(), Verdict::Repeats(new))
    {
        Some(Verdict::Same(old)) if has_new_standing(item, &earlier[old]) => Verdict::Renews(old),
        Some(Verdict::Repeats(first)) => {
            known.insert(item.digest(), Verdict::Repeats(first));
            Verdict::Repeats(first)
        }
        verdict => verdict.unwrap_or(Verdict::New),
    };
    items.iter().enumerate().map(verdict).collect()
}

/// Whether a record that was replaced by another no longer is.
fn has_new_standing(item: &Item, note: &Earlier) -> bool {
    note.is_replaced_by_record
        && item.replaced_by.is_none()
        && item.status.as_deref() != Some("superseded")
}

/// A note without a digest is taken to be the same if it has the item's text.
fn renewal(item: &Item, note: &Earlier, old: usize) -> Verdict {
    let has_its_text = note.is_record || note.body.contains(&item.text);
    let is_as_good = !note.is_current || (!note.is_record && note.title == item.title);
    let is_same =
        note.digest.is_none() && has_its_text && is_as_good && !has_new_standing(item, note);
    if is_same { Verdict::Same(old) } else { Verdict::Renews(old) }
}

/// Which of the changed items may be later versions of which notes, the likeliest first.
fn pairs(
    items: &[Item],
    earlier: &[Earlier],
    news: &[usize],
    olds: &[usize],
) -> Vec<(usize, usize)> {
    if news.len() * olds.len() > MOST_PAIRS {
        let open = olds.iter().filter(|old| earlier[**old].may_be_renewed());
        let by_text = HashMap::<_, _>::from_iter(open.map(|old| (earlier[*old].body.trim(), *old)));
        return Vec::from_iter(
            news.iter().filter_map(|new| Some((*new, *by_text.get(&*items[*new].text)?))),
        );
    }
    let old_words =
        Vec::from_iter(olds.iter().map(|old| HashSet::<_>::from_iter(words(&earlier[*old].body))));
    let mut scored = Vec::new();
    for &new in news {
        let (item, new_words) = (&items[new], HashSet::from_iter(words(&items[new].body)));
        for (&old, old_words) in olds.iter().zip(&old_words) {
            let note = &earlier[old];
            let shared = new_words.intersection(old_words).count() as f32;
            let likeness = shared / ((new_words.len() + old_words.len()) as f32 - shared).max(1.0);
            let has_its_text = note.body.lines().any(|line| Some(line) == item.text.lines().next())
                && note.body.contains(&item.text);
            if (has_its_text && note.may_be_renewed())
                || least_likeness(item, note).is_some_and(|least| likeness >= least)
            {
                let same_place =
                    usize::from(note.file == item.file) + usize::from(note.section == item.section);
                scored.push((
                    f32::from(u8::from(has_its_text)) + likeness + same_place as f32 / 10.0,
                    new,
                    old,
                ));
            }
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, new, old)| (new, old)).collect()
}

/// How alike the two must be for `item` to renew `note`, if it can.
fn least_likeness(item: &Item, note: &Earlier) -> Option<f32> {
    if !note.is_covered {
        let is_its_record = note.is_record && note.digest.is_none() && note.file == item.file;
        return is_its_record.then_some(REWORDED_IN_PLACE);
    }
    Some(match () {
        () if item.is_whole => 0.0,
        () if note.is_current && note.section == item.section => REWORDED_IN_PLACE,
        () => REWORDED,
    })
}

impl Earlier {
    fn may_be_renewed(&self) -> bool {
        self.is_covered || self.digest.is_none()
    }
}
