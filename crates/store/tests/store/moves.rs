use bstr::BString;
use cairn_git::{Commit, Id, Repository};
use cairn_store::author::cairn;
use cairn_store::merging::{MergeSide, merge};
use cairn_store::message::inert;
use cairn_store::move_log::{destinations, recorded, trailers};

struct Scratch {
    repo: Repository,
    _folder: tempfile::TempDir,
}

impl Scratch {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { repo: Repository::create(folder.path(), "main").unwrap(), _folder: folder }
    }

    fn tree(&self, files: &[(&str, &str)]) -> Id {
        let file = |text: &str| Some(self.repo.objects.put_file(text.as_bytes()).unwrap());
        let edits = files.iter().map(|&(path, text)| (path.into(), file(text))).collect();
        self.repo.objects.edit_tree(self.repo.objects.empty_tree(), &edits).unwrap()
    }

    /// A commit that holds just `files`, and records `moves`.
    fn commit(&self, parent: Option<Id>, files: &[(&str, &str)], moves: &[(&str, &str)]) -> Id {
        let moves: Vec<_> = moves.iter().map(|&(from, to)| (from.into(), to.into())).collect();
        let (tree, parents) = (self.tree(files), Vec::from_iter(parent));
        let message = format!("Write\n\n{}", trailers(&moves));
        let commit = Commit { tree, parents, author: cairn(), committer: cairn(), message };
        self.repo.objects.put_commit(&commit).unwrap()
    }
}

#[test]
fn any_path_survives_a_commit_message() {
    let paths = [&b"fixes 12/@a #1\n%.md"[..], b"caf\xE9", "a\u{2060}\u{202e}/gh-3".as_bytes()];
    let moves = paths.map(|path| (BString::from(path), BString::from([path, b"2"].concat())));
    let message = inert(&format!("Cairn-Moved: a b\n\n{}", trailers(&moves)));
    assert_eq!(Vec::from_iter(recorded(&message)), moves);
}

#[test]
fn a_file_is_followed_through_recorded_and_plain_moves_but_not_past_its_deletion() {
    let git = Scratch::new();
    let mut tip = git.commit(None, &[("a", "1"), ("gone", "x")], &[]);
    tip = git.commit(Some(tip), &[("b", "2"), ("left", "x")], &[("a", "b")]);
    tip = git.commit(Some(tip), &[("c", "2")], &[]);
    // The commit does not bear this record out.
    tip = git.commit(Some(tip), &[("c", "3"), ("left", "y")], &[("gone", "left")]);
    let place =
        |path: &str| destinations(&git.repo, tip, &[path.into()]).unwrap().into_values().next();
    assert_eq!(["a", "b"].map(place), ["c"; 2].map(|path| Some(path.into())));
    assert_eq!(["gone", "never", "c"].map(place), [None, None, None]);
}

#[test]
fn a_merge_carries_an_edit_along_a_chain_of_moves() {
    let git = Scratch::new();
    let start = git.commit(None, &[("a.md", "1\n")], &[]);
    let moved = git.commit(Some(start), &[("b.md", "one\n")], &[("a.md", "b.md")]);
    let moved = git.commit(Some(moved), &[("c.md", "One\n")], &[("b.md", "c.md")]);
    let edited = git.commit(Some(start), &[("a.md", "1\n2\n")], &[]);
    let (base, expected) = (git.tree(&[("a.md", "1\n")]), git.tree(&[("c.md", "One\n2\n")]));
    let [moved, edited] = [moved, edited].map(MergeSide::Commit);
    assert_eq!(merge(&git.repo, base, moved, edited).unwrap(), expected);
    assert_eq!(merge(&git.repo, base, edited, moved).unwrap(), expected);

    // A person's save of the file that the head has moved.
    let [base, saved] =
        ["1\n", "1\n2\n"].map(|text| git.tree(&[("a.md", text), ("c.md", "One\n")]));
    assert_eq!(merge(&git.repo, base, moved, MergeSide::Tree(saved, &cairn())).unwrap(), expected);
}
