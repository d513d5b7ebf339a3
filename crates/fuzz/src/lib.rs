//! What must hold of the parsers that Cairn wrote itself, whatever bytes they are given.
//!
//! An input is a letter that picks the parser, then up to three texts, each after a `¦`, or for git's
//! index its bytes.
//! `crates/fuzz/run` searches for one that panics. Those in `corpus/` are where it starts, and are
//! run as a test, so whatever it finds goes there.
//!
//! ```
//! cairn_fuzz::check("n¦---\ntitle: Plan\n---\nSee [[a|b]].".as_bytes());
//! ```

use cairn_import::{File, Sources};
use cairn_note::edit::{self, Retarget};
use cairn_note::plain::Addresses;
use cairn_note::{Document, Draft, ETag, Kind, Note, NotePath, Target, canvas, markers, sibling};
use cairn_search::text::{passages, plain_text};
use cairn_search::{Query, Record, Searcher};

/// Panics if the parser that `input` picks misbehaves on it.
pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut texts = text.splitn(4, '¦').skip(1);
    let [a, b, c] = [(); 3].map(|()| texts.next().unwrap_or_default());
    match input.first() {
        Some(b'n') => notes(a, input),
        Some(b'd') => drafts(a, b, c),
        Some(b'f') => fields(a, b, c),
        Some(b'e') => edits(a, b, c),
        Some(b'l') => links(a, b),
        Some(b'p') => paths(a, b),
        Some(b'm') => merges(a, b, c),
        Some(b'k') => conflict_markers(a, b, c),
        Some(b'q') => queries(a, b),
        Some(b'i') => imports(a, b),
        Some(b'c') => canvases(a),
        Some(b'b') => manifests(a),
        Some(b'x') => git_indexes(&input[1..]),
        _ => {}
    }
}

fn page() -> NotePath {
    NotePath::new("a/page.md").expect("it is a path")
}

fn parse(text: &str) -> Note {
    Note::parse(&page(), text.as_bytes())
}

fn notes(text: &str, bytes: &[u8]) {
    let document = Document::split(text);
    let Document { bom, open, header, close, body } = document;
    assert_eq!([bom, open, header, close, body].concat(), text);
    for entry in document.entries().unwrap_or_default() {
        assert!(header.get(entry.span).is_some());
    }
    assert_eq!(parse(text).body, body);
    assert!(!Note::parse(&page(), bytes).meta.title.is_empty());
}

fn drafts(title: &str, body: &str, source: &str) {
    let mut draft = Draft::new(Kind::Memory, title, source, Default::default());
    (draft.body, draft.sources) = (body.into(), vec![source.into()]);
    let Ok(composed) = draft.compose() else { return };
    let path = composed.place("", |_| 0).expect("every note has a place");
    let note = Note::parse(&path, &composed.bytes);
    assert_eq!((&*note.body, &*note.meta.problems), (body, &[][..]));
    assert!(path.check_portable().is_ok() && path.id().shortid().is_some());
    assert_eq!(sibling::original(&path), None);
}

fn fields(text: &str, key: &str, value: &str) {
    let value = serde_json::from_str(value).unwrap_or_else(|_| value.into());
    let Ok(edited) = edit::set(text, key, &value) else { return };
    let [mut before, mut after] = [text, &edited].map(parse);
    for note in [&mut before, &mut after] {
        note.fields.retain(|name, _| cairn_note::fold(name.trim()) != cairn_note::fold(key.trim()));
    }
    assert_eq!((after.body, after.fields), (before.body, before.fields));
    assert_eq!(edit::set(&edited, key, &value).as_ref(), Ok(&edited));
}

fn edits(text: &str, one: &str, other: &str) {
    let added = [
        edit::append(text, one, None),
        edit::append(text, one, Some(other)),
        edit::insert(text, one, other),
    ];
    for edited in added.into_iter().flatten() {
        let mut kept = edited.chars();
        assert!(
            text.chars().all(|old| kept.any(|new| new == old)),
            "{edited:?} lacks some of the text"
        );
    }
    let _it_may_be_refused = edit::replace(text, one, other).map_err(|error| error.to_string());
}

fn links(text: &str, name: &str) {
    assert_eq!(edit::retarget(text, |_| None), text);
    let Ok(path) = NotePath::new(name) else { return };
    let moved = edit::retarget(text, |target| {
        matches!(target, Target::Relative(_)).then(|| Retarget::Destination(path.link_from("a")))
    });
    for link in parse(&moved).meta.links {
        if let Target::Relative(destination) = link {
            assert_eq!(
                Target::resolve_relative(&page(), &destination).as_ref(),
                Some(&path),
                "{moved:?}"
            );
        }
    }
}

fn paths(name: &str, destination: &str) {
    let Ok(path) = NotePath::new(name) else { return };
    for path in Target::resolve_relative(&path, destination).iter().chain([&path]) {
        let is_forbidden =
            |part: &str| ["", ".", "..", ".git", ".cairn"].contains(&&*part.to_lowercase());
        assert!(
            !path.as_str().split('/').any(is_forbidden) && !path.as_str().contains(['\\', '\0'])
        );
        assert!(path.is_under(path.folder()) && path.name().starts_with(path.stem()));
        let _any_answer_will_do = (path.id(), path.check_portable(), sibling::original(path));
    }
}

fn merges(base: &str, one: &str, other: &str) {
    let merge = |one: &str, other: &str| {
        cairn_merge::merge_file("a.md".into(), base.as_bytes(), one.as_bytes(), other.as_bytes())
    };
    for (one, other, expected) in [(base, other, other), (one, base, one), (one, one, one)] {
        assert_eq!(merge(one, other).as_deref(), Some(expected.as_bytes()));
    }
    // A letter that one side brought and the base lacks cannot have been removed by the other.
    if let Some(merged) = merge(one, other) {
        let merged = String::from_utf8(merged).expect("three texts merge to a text");
        let is_new = |letter: &char| ['§', '¶'].contains(letter) && !base.contains(*letter);
        assert!(
            one.chars().chain(other.chars()).filter(is_new).all(|new| merged.contains(new)),
            "{merged:?}"
        );
    }
    cairn_merge::undoes(base.as_bytes(), one.as_bytes(), other.as_bytes());
    cairn_merge::only_takes_back(base.as_bytes(), one.as_bytes(), other.as_bytes());
}

fn conflict_markers(base: &str, one: &str, other: &str) {
    let reconciled = cairn_merge::reconcile("a.md".into(), base, one, other).text;
    for text in [base, &reconciled] {
        for side in markers::sides(text).into_iter().flatten().chain([ETag::of(b"")]) {
            assert!(markers::keep(text, side).is_none_or(|kept| kept.len() <= text.len()));
        }
    }
    let marked = cairn_merge::marked(base, one, other);
    for block in cairn_merge::marked_blocks(marked.as_bytes()) {
        assert!(*block.start() >= 1 && *block.end() <= marked.lines().count());
    }
}

fn queries(query: &str, text: &str) {
    let note = parse(text);
    let notes =
        Searcher::default().with([(page(), Some(note.clone()))]).expect("any note is indexed");
    let found = notes.search(&Query::parse(query), 1, |_| true).expect("any text is a query");
    assert!(found.hits.iter().all(|hit| hit.score.is_finite()));
    let snippet = found.highlighter.snippet(&plain_text(&note, Addresses::Kept), 200);
    assert!(
        snippet
            .highlights
            .iter()
            .all(|span| span.start < span.end && span.end <= snippet.text.len())
    );
    notes.alike(query, |_| true).expect("any text can be compared");
    assert!(!passages(&note).is_empty());
    assert!(Record::of(&note).decision().is_none_or(|decided| !decided.is_empty()));
}

fn imports(text: &str, other: &str) {
    let files =
        [("r/CLAUDE.md", text), ("r/a.mdc", text), ("r/adr/7-a.md", text), ("r/adr/8-b.md", other)];
    let items =
        cairn_import::read(&files.map(|(name, text)| File { name, text, is_named: true }), &[])
            .items;
    let sources = Sources::new(items.iter().map(|item| &*item.file));
    for item in &items {
        assert!(item.title.chars().count() <= cairn_note::limits::TITLE_CHARS);
        assert!(item.is_whole || !sources.linked(&item.file, &item.body, |_| None).is_empty());
    }
}

fn canvases(text: &str) {
    let moved = canvas::retarget(&page(), text, |_| Some(Retarget::Destination("b.md".into())));
    assert!(canvas::links(moved.as_bytes()).len() <= canvas::links(text.as_bytes()).len());
}

fn manifests(text: &str) {
    let _it_may_be_refused = text.parse::<cairn_bucket::Location>();
    // Without a right checksum, nothing past the envelope would be reached.
    let manifest = serde_json::from_str::<serde_json::Value>(text).unwrap_or_default();
    let sha256 = ETag::of(manifest.to_string().as_bytes()).hex();
    let sealed =
        serde_json::json!({"format": 1, "sha256": sha256, "manifest": manifest}).to_string();
    for names in [text, &sealed]
        .map(|json| cairn_bucket::names_in_manifest(json.as_bytes()))
        .iter()
        .flatten()
    {
        // They go into git's line protocol, or into an object's key.
        let is_safe = |name: &String| match name.strip_prefix("packs/") {
            Some(pack) => !pack.contains(['/', '\n']),
            None => name.starts_with("refs/") && !name.contains([' ', '\n', '\0']),
        };
        assert!(names.iter().all(is_safe), "{names:?}");
    }
}

fn git_indexes(bytes: &[u8]) {
    let has = |part: &[u8]| part.is_empty() || bytes.windows(part.len()).any(|found| found == part);
    for (path, id) in cairn_git::staged_in_index(bytes).unwrap_or_default() {
        assert!(has(&path) && has(id.as_bytes()));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_corpus_passes() -> std::io::Result<()> {
        let corpus = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus"))?;
        let corpus = corpus.collect::<Result<Vec<_>, _>>()?;
        assert!(!corpus.is_empty());
        for file in corpus {
            println!("{}", file.path().display());
            super::check(&std::fs::read(file.path())?);
        }
        Ok(())
    }
}
