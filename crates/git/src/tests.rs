//! Durability and safety, checked against real git.

use std::sync::Arc;

use crate::{BranchMove, Commit, Id, Index, Journal, Repository, Signature, command};

const HEAD: &str = "refs/cairn/head";

struct Scratch {
    folder: tempfile::TempDir,
    repo: Arc<Repository>,
}

impl Scratch {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Repository::create(folder.path(), "main").unwrap();
        Self { repo: Repository::discover(folder.path()).unwrap().into(), folder }
    }

    /// The repository as the next process would find it.
    fn restarted(&self) -> Repository {
        Repository::discover(self.folder.path()).unwrap()
    }

    fn git(&self, arguments: &[&str]) -> String {
        String::from_utf8(command::run(self.repo.dirs.git().args(arguments), b"").unwrap()).unwrap()
    }

    fn commit(&self, parent: Option<Id>, path: &str, text: &str) -> Id {
        let edits =
            [(path.into(), Some(self.repo.objects.put_file(text.as_bytes()).unwrap()))].into();
        let tree = self
            .repo
            .objects
            .edit_tree(self.repo.objects.tree_of(parent).unwrap(), &edits)
            .unwrap();
        let (parents, message) = (Vec::from_iter(parent), "Write\n".into());
        self.repo
            .objects
            .put_commit(&Commit { tree, parents, author: ana(), committer: ana(), message })
            .unwrap()
    }

    fn path(&self, relative: &str) -> std::path::PathBuf {
        self.repo.dirs.location().join(relative)
    }
}

fn ana() -> Signature {
    Signature::new("Ana", "ana@example.com", 1)
}

#[test]
fn a_journal_cut_at_any_byte_gives_back_exactly_its_whole_records() {
    let scratch = Scratch::new();
    let segment = scratch.path(".git/cairn/state/journal/0000000000.v1");
    let (mut journal, mut head) = Journal::replay(&scratch.repo, None).unwrap();
    let mut ends = Vec::new();
    for n in 0..4 {
        let next = scratch.commit(head, &format!("notes/a long name {n}.md"), "text");
        journal.append(&scratch.repo, head.replace(next), next).unwrap();
        ends.push((segment.metadata().unwrap().len() as usize, next));
    }
    let (whole, restarted) = (std::fs::read(&segment).unwrap(), scratch.restarted());

    for length in 0..=whole.len() {
        // A power cut can leave a file short, or its full length with zeros at the end.
        for padded in [length, whole.len()] {
            let mut torn = whole[..length].to_vec();
            torn.resize(padded, 0);
            let intact = |end: usize| torn.get(..end) == Some(&whole[..end]);
            let expected = ends.iter().rev().find(|(end, _)| intact(*end)).map(|(_, head)| *head);
            std::fs::write(&segment, &torn).unwrap();
            assert_eq!(Journal::replay(&restarted, None).unwrap().1, expected, "cut at {length}");
        }
    }
    assert_eq!(
        restarted.objects.files(restarted.objects.tree_of(head).unwrap(), "".into()).unwrap().len(),
        4
    );
}

#[test]
fn replay_passes_over_what_was_flushed_and_what_was_never_acknowledged() {
    let scratch = Scratch::new();
    let (mut journal, _) = Journal::replay(&scratch.repo, None).unwrap();
    let first = scratch.commit(None, "a.md", "1");
    journal.append(&scratch.repo, None, first).unwrap();
    scratch.repo.flush(&[(HEAD, first)]).unwrap();
    let [failed, second] = ["failed", "2"].map(|text| scratch.commit(Some(first), "a.md", text));
    journal.append(&scratch.repo, Some(first), failed).unwrap();
    journal.append(&scratch.repo, Some(first), second).unwrap();

    assert_eq!(Journal::replay(&scratch.restarted(), Some(first)).unwrap().1, Some(second));
}

#[test]
fn git_reads_our_packs_and_a_write_stores_about_its_own_size() {
    let scratch = Scratch::new();
    let mut head = None;
    for n in 0..200u32 {
        let name =
            format!("month/{:08x}-a-name-as-long-as-a-real-one.md", n.wrapping_mul(0x9e37_79b9));
        head = Some(scratch.commit(head, &name, &name));
    }
    let unpacked = scratch.repo.objects.unflushed_bytes() as u64;
    scratch.repo.flush(&[(HEAD, head.unwrap())]).unwrap();

    scratch.git(&["fsck", "--strict"]);
    assert_eq!(scratch.git(&["ls-tree", "-r", HEAD]).lines().count(), 200);
    let packs = std::fs::read_dir(scratch.path(".git/objects/pack")).unwrap();
    let packed: u64 = packs.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(packed * 10 < unpacked, "{packed} of {unpacked}");
}

#[test]
fn an_object_is_never_taken_for_one_of_a_pack_that_has_gone() {
    let scratch = Scratch::new();
    let repo = &scratch.repo;
    // Packs of one shape, so that different trees lie at the same offsets.
    for round in 0..12 {
        let (mut head, mut trees) = (None, Vec::new());
        for n in 0..30 {
            head = Some(scratch.commit(head, &format!("round {round:02}, note {n:02}.md"), "text"));
            let tree = repo.objects.tree_of(head).unwrap();
            trees.push((tree, repo.objects.read(tree).unwrap()));
        }
        repo.flush(&[]).unwrap();
        for (tree, bytes) in &trees {
            assert!(repo.objects.read(*tree).unwrap() == *bytes, "round {round} misread {tree}");
        }

        scratch.git(&["gc", "--quiet", "--prune=now"]);
        let never_stored = repo.objects.blob_id(b"never stored").unwrap();
        assert!(matches!(repo.objects.read(never_stored), Err(crate::Error::Missing(_))));
    }
}

/// gix's own refresh drops a new pack when the last place in its table is held by one that stays,
/// and the first by one that has gone. It gives out places by size, the largest pack first.
#[test]
fn a_new_pack_is_found_however_many_went_before_it() {
    for places in [32, 2048] {
        let scratch = Scratch::new();
        let (repo, folder) = (&scratch.repo, scratch.path(".git/objects/pack"));
        let packed = |text: &str| {
            let file = repo.objects.put_file(text.as_bytes()).unwrap();
            repo.flush(&[]).unwrap();
            file.id
        };
        let files = || {
            Vec::from_iter(std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()))
        };
        repo.objects.put_file(b"makes its pack the larger").unwrap();
        packed("goes");
        for file in files() {
            for n in 2..places {
                let copy = folder.join(format!("pack-{n:040}"));
                std::fs::hard_link(&file, copy.with_extension(file.extension().unwrap())).unwrap();
            }
        }
        let going = files();
        assert_eq!(repo.objects.read(packed("stays")).unwrap(), b"stays");

        going.iter().for_each(|file| std::fs::remove_file(file).unwrap());

        assert_eq!(repo.objects.read(packed("new")).unwrap(), b"new", "after {places} packs");
    }
}

#[test]
fn a_pack_that_a_borrowed_repository_gains_is_found() {
    let (lender, borrower) = (Scratch::new(), Scratch::new());
    let objects = lender.path(".git/objects").display().to_string();
    std::fs::write(borrower.path(".git/objects/info/alternates"), objects).unwrap();
    let blob = lender.repo.objects.put_file(b"lent").unwrap().id;
    assert!(matches!(borrower.repo.objects.size(blob), Err(crate::Error::Missing(_))));

    lender.repo.flush(&[]).unwrap();

    assert_eq!(borrower.repo.objects.size(blob).unwrap(), 4);
}

#[test]
fn a_file_and_a_folder_can_take_each_others_place() {
    let scratch = Scratch::new();
    let repo = &scratch.repo;
    let file = Some(repo.objects.put_file(b"x").unwrap());
    let tree = |base, edits: &[(&str, _)]| {
        repo.objects
            .edit_tree(base, &edits.iter().map(|(path, file)| ((*path).into(), *file)).collect())
    };
    let before =
        tree(repo.objects.empty_tree(), &[("a", file), ("a.md", file), ("b/c", file)]).unwrap();
    let after = tree(before, &[("a", None), ("a/b", file), ("b/c", None), ("b", file)]).unwrap();

    let changed: Vec<_> =
        repo.objects.diff(before, after).unwrap().into_iter().map(|change| change.path).collect();
    assert_eq!(changed, ["a", "a/b", "b", "b/c"]);
    assert_eq!(
        ["a/b", "a.md", "b", "a"].map(|path| repo.objects.file(after, path.into()).unwrap()),
        [file, file, file, None]
    );
    assert!(tree(after, &[("b/c", file)]).is_err());
}

#[test]
fn edited_trees_are_those_that_git_makes() {
    const NAMES: [&str; 10] = ["a", "a/b", "a/c/d", "a.md", "a-", "a0", "b/a", "b.", "b", "é"];
    let (scratch, mut rng) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let repo = &scratch.repo;
    let (mut tree, mut files) = (repo.objects.empty_tree(), crate::Edits::new());
    for round in 0..60 {
        let file = repo.objects.put_file(&[round]).unwrap();
        let mut edit = |_| (NAMES[rng.usize(..NAMES.len())].into(), rng.bool().then_some(file));
        let edits: crate::Edits = (0..3).map(&mut edit).collect();
        let Ok(edited) = repo.objects.edit_tree(tree, &edits) else { continue };
        files.extend(edits);
        files.retain(|_, file| file.is_some());
        tree = edited;

        repo.flush(&[]).unwrap();
        scratch.git(&["read-tree", "--empty"]);
        let line = |(path, file): (_, &Option<crate::File>)| {
            format!("100644 {}\t{path}\n", file.unwrap().id)
        };
        let lines: String = files.iter().map(line).collect();
        command::run(repo.dirs.git().args(["update-index", "--index-info"]), lines.as_bytes())
            .unwrap();
        assert_eq!(scratch.git(&["write-tree"]).trim(), tree.to_string(), "{files:?}");
    }
}

#[test]
fn a_tree_that_is_out_of_order_is_edited_into_a_sound_one() {
    let scratch = Scratch::new();
    let (repo, name) = (&scratch.repo, |n: u8| format!("a-name-as-long-as-a-real-one-{n}.md"));
    let file = repo.objects.put_file(b"x").unwrap();
    let entry = |n| [b"100644 ", name(n).as_bytes(), b"\0", file.id.as_bytes()].concat();
    let tree =
        repo.objects.put(gix::objs::Kind::Tree, &[3, 2, 1].map(entry).concat(), None).unwrap();

    let edited = repo.objects.edit_tree(tree, &[(name(3).into(), None)].into()).unwrap();
    repo.flush(&[]).unwrap();

    let listed = scratch.git(&["ls-tree", "--name-only", &edited.to_string()]);
    assert_eq!(Vec::from_iter(listed.lines()), [name(1), name(2)]);
}

#[test]
fn after_a_crash_our_own_locks_go_and_a_persons_stay() {
    let scratch = Scratch::new();
    let head = scratch.commit(None, "a.md", "1");
    std::mem::forget(scratch.repo.refs.lock("refs/heads/main", head).unwrap());
    std::fs::write(scratch.path(".git/index.lock"), "").unwrap();

    crate::clean_up_after_crash(&scratch.restarted(), "main", None).unwrap();

    assert!(!scratch.path(".git/refs/heads/main.lock").exists());
    assert!(scratch.path(".git/index.lock").exists());
}

#[test]
fn a_crash_between_the_branch_and_the_index_is_finished() {
    let scratch = Scratch::new();
    let (repo, head) = (&scratch.repo, scratch.commit(None, "a.md", "1"));
    repo.flush(&[(HEAD, head)]).unwrap();
    let file =
        repo.objects.file(repo.objects.tree_of(head).unwrap(), "a.md".into()).unwrap().unwrap();
    let (mut index, updates) =
        (Arc::new(Index::read(repo).unwrap()), [("a.md".into(), Some((file, None)))]);
    let prepared = BranchMove::prepare(repo, "main", (None, head), Some(&index), &updates.into());
    assert!(prepared.unwrap().apply(repo, Some(&mut index), &ana(), || {}).unwrap());
    // Undoing the last rename gives the state that the crash leaves.
    std::fs::rename(scratch.path(".git/index"), scratch.path(".git/index.lock")).unwrap();

    crate::clean_up_after_crash(&scratch.restarted(), "main", None).unwrap();

    assert_eq!(scratch.git(&["diff", "--cached", "--name-only"]), "");
    assert!(!scratch.path(".git/index.lock").exists());
}

#[test]
fn a_name_cannot_forge_a_commit_header() {
    let who = Signature::new("Eve <e@x> 1 +0000\ncommitter Ana", "a>\nb", 1);
    assert_eq!((&*who.name, &*who.email), ("Eve e@x 1 +0000 committer Ana", "a b"));
}

#[test]
fn an_index_in_any_of_gits_forms_is_read_and_updated_as_git_would() {
    let forms: [&[&str]; 5] = [
        &["update-index", "--index-version", "2"],
        &["update-index", "--skip-worktree", "b/c.md"],
        &["add", "--intent-to-add", "later.md"],
        &["update-index", "--index-version", "4"],
        &["update-index", "--split-index"],
    ];
    for form in forms {
        let scratch = Scratch::new();
        std::fs::create_dir(scratch.path("b")).unwrap();
        // A path of each length up to eight, since entries are filled up to a multiple of that.
        let paths =
            Vec::from_iter((1..=8).map(|length| "a".repeat(length)).chain(["b/c.md".into()]));
        paths.iter().for_each(|path| std::fs::write(scratch.path(path), path).unwrap());
        scratch.git(&["add", "."]);
        scratch.git(&["write-tree"]);
        std::fs::write(scratch.path("later.md"), "Later").unwrap();
        scratch.git(form);

        let (index, new) =
            (Index::read(&scratch.repo).unwrap(), scratch.repo.objects.put_file(b"New").unwrap());
        for path in &paths {
            let id = scratch.git(&["rev-parse", &format!(":{path}")]);
            assert_eq!(
                index.staged(path.as_str().into()).unwrap().to_string(),
                id.trim(),
                "{form:?}"
            );
        }
        let updates = [
            ("aa".into(), None),
            ("ab".into(), Some((new, None))),
            ("aaa".into(), Some((new, None))),
        ];
        let ours = tempfile::NamedTempFile::new_in(scratch.path(".git")).unwrap();
        index.write_updated(scratch.folder.path(), &updates.into(), &ours).unwrap();

        scratch.git(&["update-index", "--force-remove", "aa"]);
        for path in ["ab", "aaa"] {
            scratch.git(&[
                "update-index",
                "--add",
                "--cacheinfo",
                &format!("100644,{},{path}", new.id),
            ]);
        }
        let listing = || {
            scratch.git(&["ls-files", "--stage", "-v"])
                + &scratch.git(&["diff-files", "--name-status", "later.md"])
        };
        let gits = listing();
        ours.persist(scratch.path(".git/index")).unwrap();
        assert_eq!(listing(), gits, "{form:?}");
    }
}

#[test]
fn an_index_that_is_cut_short_anywhere_is_not_taken_for_whole() {
    let scratch = Scratch::new();
    std::fs::write(scratch.path("plan.md"), "Plan").unwrap();
    scratch.git(&["add", "."]);
    let whole = std::fs::read(scratch.path(".git/index")).unwrap();

    assert_eq!(crate::staged_in_index(&whole).unwrap()[0].0, "plan.md");
    assert!((0..whole.len()).all(|length| crate::staged_in_index(&whole[..length]).is_none()));
}
