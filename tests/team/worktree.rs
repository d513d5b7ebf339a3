//! What a person does in a notebook's folder without Cairn: edit files and run git.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::site::{CALL_DEADLINE, run};
use super::{Answer, Machine, eventually, eventually_within};

/// All that a person would notice if a program meddled with their repository.
#[derive(Debug, PartialEq)]
pub(crate) struct Work {
    /// The worktree, `HEAD`, and git's record of any rebase or merge under way.
    files: BTreeMap<String, String>,
    index: String,
    refs: String,
}

impl Machine {
    pub(crate) fn save(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        let file = self.dir.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, contents).unwrap();
        self
    }

    pub(crate) fn remove(&self, path: &str) -> &Self {
        fs::remove_file(self.dir.join(path)).unwrap();
        self
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> &Self {
        fs::rename(self.dir.join(from), self.dir.join(to)).unwrap();
        self
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.dir.join(path).exists()
    }

    #[track_caller]
    pub(crate) fn bytes(&self, path: &str) -> Vec<u8> {
        assert!(self.has(path), "{path} is not in {}", self.location());
        fs::read(self.dir.join(path)).unwrap()
    }

    #[track_caller]
    pub(crate) fn read(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    pub(crate) fn files(&self) -> BTreeMap<String, Vec<u8>> {
        files_under(&self.dir)
    }

    /// Whether some file, under whatever name, has exactly these contents.
    pub(crate) fn keeps(&self, contents: impl AsRef<[u8]>) -> bool {
        self.files().values().any(|bytes| bytes == contents.as_ref())
    }

    /// Runs git, again if it met a lock: a daemon takes git's locks briefly, as any git tool does.
    pub(crate) fn try_git(&self, arguments: &[&str]) -> Answer {
        let mut git = self.command("git");
        // A test's own `git status` must not refresh the index and look like a person at work.
        git.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_EDITOR", "true").args(arguments);
        // Plain git finds the bucket's helper as it would once Cairn is installed.
        let helpers = Path::new(env!("CARGO_BIN_EXE_git-remote-cairn")).parent().unwrap().display();
        git.env("PATH", format!("{helpers}:{}", std::env::var("PATH").unwrap()));
        let mut answer = None;
        eventually("git's locks are free", || {
            let answer = answer.insert(run(&mut git));
            answer.succeeded() || !answer.says(".lock': File exists")
        });
        answer.unwrap()
    }

    #[track_caller]
    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        self.try_git(arguments).is(0).output.trim_end().to_owned()
    }

    /// Sets a key in this person's own git config.
    pub(crate) fn configure(&self, key: &str, value: &str) -> &Self {
        self.git(&["config", "--global", key, value]);
        self
    }

    /// Saves one file and commits it alone.
    pub(crate) fn commit(&self, path: &str, text: &str) -> &Self {
        self.save(path, text);
        self.git(&["add", "--", path]);
        self.git(&["commit", "-m", &format!("Write {path} by hand"), "--", path]);
        self
    }

    /// Pulls and pushes with plain git, again for as long as someone else gets in between.
    #[track_caller]
    pub(crate) fn push_by_hand(&self) {
        // Busy daemons can win the race for as long as they have work.
        eventually_within(CALL_DEADLINE, "a push by hand wins the race", || {
            self.git(&["pull", "--rebase"]);
            self.try_git(&["push"]).succeeded()
        });
    }

    pub(crate) fn tip(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    pub(crate) fn tree(&self) -> String {
        self.git(&["rev-parse", "HEAD^{tree}"])
    }

    /// The commit that holds all that Cairn has accepted.
    pub(crate) fn accepted(&self) -> String {
        self.git(&["rev-parse", "refs/cairn/head"])
    }

    pub(crate) fn has_committed(&self, path: &str) -> bool {
        self.try_git(&["cat-file", "-e", &format!("HEAD:{path}")]).succeeded()
    }

    /// The author of each commit that changed `path`, newest first.
    pub(crate) fn authors(&self, path: &str) -> Vec<String> {
        self.git(&["log", "--format=%an", "--", path]).lines().map(str::to_owned).collect()
    }

    /// Whether any object in the repository holds these words, in any letter case, reachable or not.
    pub(crate) fn stores(&self, words: &str) -> bool {
        let search = r#"git cat-file --batch-all-objects --batch | grep -c -a -i -F -e "$0""#;
        let counted = self.run("sh", &["-c", search, words]);
        assert_eq!(counted.stderr, "");
        counted.succeeded()
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.git(&["status", "--porcelain"]).is_empty()
    }

    pub(crate) fn work(&self) -> Work {
        let mut files = self.files();
        for path in [".git/HEAD", ".git/MERGE_HEAD", ".git/MERGE_MSG", ".git/rebase-merge"] {
            if self.has(path) {
                let state = files_under(&self.dir.join(path)).into_iter();
                files.extend(state.map(|(file, bytes)| (format!("{path}/{file}"), bytes)));
            }
        }
        let escape = |(path, bytes): (String, Vec<u8>)| (path, bytes.escape_ascii().to_string());
        Work {
            files: files.into_iter().map(escape).collect(),
            index: self.git(&["ls-files", "--stage"]),
            refs: self.git(&["for-each-ref", "refs/heads", "refs/stash"]),
        }
    }
}

/// Every file outside `.git`, by its relative path.
pub(crate) fn files_under(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    WalkDir::new(folder)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git")
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| {
            let path = entry.path().strip_prefix(folder).unwrap();
            (path.display().to_string(), fs::read(entry.path()).unwrap())
        })
        .collect()
}
