//! The bare repository that a team shares.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use super::Machine;
use super::site::{Site, write_script};

pub(crate) struct Remote {
    pub(super) host: Machine,
}

impl Remote {
    pub(super) fn new(site: &Arc<Site>) -> Self {
        let host = Machine::new(site, "remote.git");
        host.git(&["init", "--quiet", "--bare", "--initial-branch=main"]);
        // As on the large forges, malformed objects are refused.
        host.git(&["config", "receive.fsckObjects", "true"]);
        Self { host }
    }

    pub(crate) fn url(&self) -> String {
        self.host.location()
    }

    #[track_caller]
    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        self.host.git(arguments)
    }

    pub(crate) fn tip(&self) -> String {
        self.host.tip()
    }

    pub(crate) fn tree(&self) -> String {
        self.host.tree()
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.host.has_committed(path)
    }

    #[track_caller]
    pub(crate) fn read(&self, path: &str) -> String {
        self.host.try_git(&["cat-file", "blob", &format!("HEAD:{path}")]).is(0).output
    }

    pub(crate) fn authors(&self, path: &str) -> Vec<String> {
        self.host.authors(path)
    }

    /// The author of each write after `commit`, newest first. Cairn's own upkeep is no write.
    pub(crate) fn writers_since(&self, commit: &str) -> Vec<String> {
        let log = self.git(&["log", "--no-merges", "--format=%an", &format!("{commit}..HEAD")]);
        log.lines().filter(|author| *author != "Cairn").map(Into::into).collect()
    }

    /// The ids of the proposals that have a branch here.
    pub(crate) fn proposals(&self) -> Vec<String> {
        let list = ["for-each-ref", "--format=%(refname:lstrip=4)", "refs/heads/cairn/proposals/"];
        self.git(&list).lines().map(Into::into).collect()
    }

    /// Refuses pushes to `main` outside [`Self::as_forge`].
    pub(crate) fn protect(&self) {
        self.guard(r#"test "$ref" != refs/heads/main -o -e ../forge-is-merging || ! echo "main is protected""#);
    }

    /// Runs `work` with the rights of the forge itself.
    pub(crate) fn as_forge(&self, work: impl FnOnce()) {
        let sign = self.host.dir.with_file_name("forge-is-merging");
        fs::write(&sign, "").unwrap();
        work();
        fs::remove_file(sign).unwrap();
    }

    pub(crate) fn has_commit(&self, commit: &str) -> bool {
        self.host.try_git(&["merge-base", "--is-ancestor", commit, "HEAD"]).succeeded()
    }

    /// Whether any version of any file on any branch holds these words.
    pub(crate) fn ever_held(&self, words: &str) -> bool {
        self.git(&["log", "--all", "-m", "--patch", "--format="]).contains(words)
    }

    /// Whether any object here holds these words, in any letter case: a file, a name or a message.
    pub(crate) fn stores(&self, words: &str) -> bool {
        self.host.stores(words)
    }

    /// Runs `work` while the remote cannot be reached.
    pub(crate) fn offline<T>(&self, work: impl FnOnce() -> T) -> T {
        let away = self.host.dir.with_extension("away");
        fs::rename(&self.host.dir, &away).unwrap();
        let result = work();
        fs::rename(&away, &self.host.dir).unwrap();
        result
    }

    /// Judges each push with a `pre-receive` hook. `$old`, `$new` and `$ref` are set.
    pub(crate) fn guard(&self, script: &str) {
        write_script(&self.hook(), &format!("read old new ref\necho >>guarded\n{script}"));
    }

    pub(crate) fn guarded_pushes(&self) -> usize {
        fs::read(self.host.dir.join("guarded")).map_or(0, |lines| lines.len())
    }

    pub(crate) fn drop_guard(&self) {
        fs::remove_file(self.hook()).unwrap();
    }

    fn hook(&self) -> PathBuf {
        self.host.dir.join("hooks/pre-receive")
    }
}
