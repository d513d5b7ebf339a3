//! A repository of code, and notes that cite it.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use cairn_evidence::{Change, Checkouts, Evidence, Statement, Verdict, cite};
use cairn_note::{Draft, Kind, Meta, Note, NotePath};

pub(crate) const POOL: &str = r#"use crate::settings::Settings;

const RETRIES: u32 = 3;

/// Opens the pool.
pub fn open(settings: &Settings) -> Pool {
    let mut builder = Builder::new(&settings.url);
    builder.max_connections(10);
    builder.idle_timeout(minutes(5));
    builder.require_tls(true);
    log::debug!("opening the database");
    builder.build()
}

pub fn close(pool: Pool) {
    pool.drain();
}
"#;

/// Of the function `open`.
pub(crate) const OPEN: &str = "src/db.rs:6-13";
pub(crate) const TEN: &str = "The pool has at most 10 connections, which require TLS";

pub(crate) struct Code {
    pub(crate) top: PathBuf,
    /// As a process that stays keeps them.
    checkouts: Checkouts,
    site: Arc<tempfile::TempDir>,
}

impl Code {
    pub(crate) fn new() -> Self {
        Self::made_by(&[])
    }

    /// With `src/db.rs` in its one commit.
    pub(crate) fn made_by(options: &[&str]) -> Self {
        let code = Self::in_site(tempfile::tempdir().unwrap().into(), "code");
        code.git(&[&["init", "--quiet", "--initial-branch=main"], options].concat());
        code.commit("src/db.rs", POOL);
        code
    }

    fn in_site(site: Arc<tempfile::TempDir>, name: &str) -> Self {
        let top = dunce::canonicalize(site.path()).unwrap().join(name);
        std::fs::create_dir_all(&top).unwrap();
        Self { top, checkouts: Checkouts::default(), site }
    }

    /// Has only what the branch `main` leads to.
    pub(crate) fn clone_main(&self, options: &[&str]) -> Self {
        let (clone, url) =
            (Self::in_site(self.site.clone(), "clone"), format!("file://{}", self.top.display()));
        clone.git(
            &[&["clone", "--quiet", "--single-branch", "--branch=main", &url, "."], options]
                .concat(),
        );
        clone
    }

    #[track_caller]
    pub(crate) fn git(&self, arguments: &[&str]) -> &Self {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", self.site.path().join("none")).env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]);
        let output = git.current_dir(&self.top).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        self
    }

    pub(crate) fn save(&self, path: &str, bytes: impl AsRef<[u8]>) -> &Self {
        let file = self.top.join(path);
        std::fs::create_dir_all(file.parent().unwrap())
            .and_then(|()| std::fs::write(file, bytes))
            .unwrap();
        self
    }

    pub(crate) fn commit(&self, path: &str, text: &str) -> &Self {
        self.save(path, text).git(&["add", "--all"]).git(&["commit", "--quiet", "--message", path])
    }

    pub(crate) fn try_cite(&self, title: &str, place: &str) -> cairn_error::Result<Meta> {
        let mut draft = Draft::new(Kind::Memory, title, "Ana", std::time::SystemTime::now().into());
        draft.cites =
            cite(&self.checkouts.judge(&self.top), &[place.into()], Statement { title, body: "" })?;
        Ok(Note::parse(&NotePath::new("note.md").unwrap(), &draft.compose().unwrap().bytes).meta)
    }

    #[track_caller]
    pub(crate) fn cite(&self, title: &str, place: &str) -> Meta {
        self.try_cite(title, place).unwrap()
    }

    pub(crate) fn verdict(&self, note: &Meta) -> Verdict {
        self.checkouts.judge(&self.top).verdicts(note).remove(0)
    }

    pub(crate) fn evidence(&self, note: &Meta) -> Evidence {
        self.verdict(note).evidence
    }

    /// As `PATH:LINES`.
    pub(crate) fn place(&self, note: &Meta) -> String {
        let Verdict { path, lines, .. } = self.verdict(note);
        format!("{path}:{}", lines.unwrap())
    }

    pub(crate) fn doubts_since(&self, base: &str, note: &Meta) -> Vec<Evidence> {
        let judge = self.checkouts.judge(&self.top);
        Change::since(&judge, base)
            .unwrap()
            .doubts(note)
            .iter()
            .map(|verdict| verdict.evidence)
            .collect()
    }
}
