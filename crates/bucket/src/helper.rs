//! The conversation with git, as gitremote-helpers(7) lays it down.

use std::io::{BufRead, Write};
use std::path::Path;

use cairn_git::{Id, Transfer};
use tokio::runtime::Runtime;

use crate::Location;
use crate::error::{Error, Result};
use crate::manifest::Current;
use crate::push::Update;
use crate::store::Store;

/// Answers git's commands about the bucket at `location`. `git_dir` is absent for `git ls-remote`.
pub fn converse(
    location: &Location,
    git_dir: Option<&Path>,
    commands: impl BufRead,
    mut answers: impl Write,
) -> Result<()> {
    let runtime = runtime()?;
    let mut helper = Helper {
        store: Store::open(location)?,
        repo: git_dir.map(Transfer::new).transpose()?,
        listed: Current::default(),
        is_dry_run: false,
        leases: Vec::new(),
    };
    let mut lines = commands.lines().map_while(|line| line.ok().filter(|line| !line.is_empty()));
    while let Some(line) = lines.next() {
        let (verb, argument) = line.split_once(' ').unwrap_or((&line, ""));
        // These two come in batches, each ended by an empty line.
        let mut batch = || {
            let rest = lines.by_ref().filter_map(|line| Some(line.split_once(' ')?.1.to_owned()));
            [argument.to_owned()].into_iter().chain(rest).collect::<Vec<_>>()
        };
        let answer = match verb {
            "capabilities" => "fetch\npush\noption\nobject-format\n".into(),
            "option" => helper.option(argument).into(),
            "list" => runtime.block_on(helper.list(argument == "for-push"))?,
            "fetch" => runtime.block_on(helper.fetch(&batch()))?,
            "push" => runtime.block_on(helper.push(&batch()))?,
            _ => return Err(Error::bad_setting(format!("git asked for {verb:?}"))),
        };
        writeln!(answers, "{answer}").and_then(|()| answers.flush())?;
    }
    Ok(())
}

pub(crate) fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

struct Helper {
    store: Store,
    repo: Option<Transfer>,
    /// What git was told. A push is conditional on each ref still being so.
    listed: Current,
    is_dry_run: bool,
    /// `REF:ID` for each `--force-with-lease`, which git has compared with the list already.
    leases: Vec<String>,
}

impl Helper {
    fn repo(&self) -> Result<&Transfer> {
        self.repo.as_ref().ok_or_else(|| Error::bad_setting("git named no repository"))
    }

    fn option(&mut self, option: &str) -> &'static str {
        match option.split_once(' ').unwrap_or((option, "")) {
            ("dry-run", value) => self.is_dry_run = value == "true",
            ("cas", lease) => self.leases.push(lease.into()),
            ("object-format" | "progress" | "verbosity" | "followtags", _) => {}
            _ => return "unsupported",
        }
        "ok"
    }

    async fn list(&mut self, for_push: bool) -> Result<String> {
        self.listed = self.store.current().await?;
        let manifest = &self.listed.manifest;
        let format =
            manifest.refs.values().next().map(|tip| format!(":object-format {}\n", tip.0.kind()));
        let head = manifest.head.iter().filter(|_| !for_push).map(|name| format!("@{name} HEAD\n"));
        let refs = manifest.refs.iter().map(|(name, tip)| format!("{} {name}\n", tip.0));
        Ok(format.into_iter().chain(head).chain(refs).collect())
    }

    /// Each of `wanted` is an id and a name.
    async fn fetch(&self, wanted: &[String]) -> Result<String> {
        let ids = wanted.iter().filter_map(|line| line.split(' ').next()?.parse().ok());
        self.store.fetch(self.repo()?, &self.listed, &ids.collect::<Vec<Id>>()).await?;
        Ok(String::new())
    }

    /// Each refspec is `[+]SOURCE:REF`, with no source for a deletion.
    async fn push(&mut self, refspecs: &[String]) -> Result<String> {
        let repo = self.repo()?;
        let specs: Vec<_> = refspecs.iter().filter_map(|spec| spec.rsplit_once(':')).collect();
        let sources =
            repo.look_up(specs.iter().map(|(source, _)| source.trim_start_matches('+')))?;
        let mut updates = Vec::new();
        for ((source, name), new) in specs.into_iter().zip(sources) {
            if new.is_none() && !source.trim_start_matches('+').is_empty() {
                return Err(Error::bad_setting(format!("{source} names nothing here")));
            }
            let has_lease = self.leases.iter().any(|lease| lease.starts_with(&format!("{name}:")));
            let is_forced = source.starts_with('+') || has_lease;
            updates.push(Update { name: name.into(), new, is_forced });
        }
        let mut verdicts = vec![Ok(()); updates.len()];
        if !self.is_dry_run {
            let now;
            (verdicts, now) = self.store.push(repo, &self.listed, &updates).await?;
            if verdicts.iter().any(Result::is_ok) {
                self.store.checkpoint_if_due(repo, &now.manifest).await;
            }
            self.listed = now;
        }
        let report = updates.iter().zip(verdicts).map(|(update, verdict)| match verdict {
            Ok(()) => format!("ok {}\n", update.name),
            Err(why) => format!("error {} {why}\n", update.name),
        });
        Ok(report.collect())
    }
}
