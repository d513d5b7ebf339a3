//! The parts that the writer's process holds, and how they start and stop.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_api::Publishing;
use cairn_error::Result;
use cairn_evidence::Checkouts;
use cairn_forge::PullRequests;
use cairn_git::{Patience, Repository, Until};
use cairn_rules::Caller;
use cairn_store::keys::Keys;
use cairn_store::{Job, Next, Place, Shown, Store};
use cairn_sync::{Background, Queue, Syncer};
use cairn_worktree::{Folder, Monitor, Worktree, observer};
use parking_lot::Mutex;

use crate::metrics::Metrics;
use crate::options::{Options, Role};
use crate::pull_request::OnTheForge;
use crate::search::embeddings::Embeddings;
use crate::search::index::SearchIndex;
use crate::search::saved::SavedIndex;
use crate::view::View;
use crate::view::activity::Activity;
use crate::write::queued::QueuedEdit;

/// So that a page of history seldom has to wait while commits are read.
const READ_HISTORY_EVERY: Duration = Duration::from_secs(60);

/// An open notebook, in the process that is its writer.
pub struct Notebook {
    /// Its commits and its folder.
    pub worktree: Arc<Worktree>,
    /// Its remote.
    pub syncer: Arc<Syncer<Worktree>>,
    pub(crate) options: Options,
    pub(crate) queue: Queue<QueuedEdit>,
    pub(crate) keys: Arc<Keys>,
    pub(crate) pull_requests: Arc<PullRequests>,
    pub(crate) search: Arc<SearchIndex>,
    pub(crate) embeddings: Arc<Embeddings>,
    /// Of the linked code that callers work in.
    pub(crate) checkouts: Checkouts,
    pub(crate) activity: Activity,
    pub(crate) metrics: Metrics,
    /// When each background job last failed.
    pub(crate) failed_jobs: Mutex<BTreeMap<&'static str, Instant>>,
}

impl Notebook {
    /// Recovers from whatever the last run left. Only the holder of the writer's lock may call it.
    pub fn open(place: Place, options: Options) -> Result<Self> {
        if let Some(version) =
            cairn_git::git_version().ok().filter(|version| cairn_git::is_too_old(version))
        {
            tracing::warn!(
                "git {version} is too old to make its writes outlast a power cut; install git {} or later",
                cairn_git::OLDEST_GIT
            );
        }
        let open = |place| Worktree::open(place, &options.clock, &options.progress);
        let worktree = match place.first_head.filter(|_| options.role == Role::Daemon) {
            Some(tip) => {
                let reader = place.repo.reopen()?;
                reader.history.read_beside(Some(tip), Until::AllIsRead, || open(place))
            }
            None => open(place),
        };
        Self::around(worktree?, options)
    }

    /// Shows any repository, and never writes to it.
    pub fn observe(repo: Repository, options: Options) -> Result<Self> {
        let head = observer::load_head(&repo.into(), &options.progress)?;
        Self::around(Worktree::observing(head, &options.clock, &options.progress)?, options)
    }

    fn around(worktree: Worktree, options: Options) -> Result<Self> {
        let (store, worktree) = (worktree.store.clone(), Arc::new(worktree));
        let pull_requests =
            PullRequests::load(store.repo.clone(), &store.branch, options.forge_token.clone())?;
        let (pull_requests, patience) =
            (Arc::new(pull_requests), Patience::new(Duration::ZERO, options.interactive));
        let stopping = patience.cancelled.clone();
        let reviewers =
            Box::new(OnTheForge { store: store.clone(), requests: pull_requests.clone() });
        let syncer = Syncer::new(worktree.clone(), options.transport.clone(), reviewers, patience)?;
        let saved = SavedIndex::new(store.repo.clone(), &options, stopping.clone());
        Ok(Self {
            syncer: syncer.into(),
            search: SearchIndex::new(saved).into(),
            embeddings: Embeddings::new(store.repo.clone(), options.clone(), stopping).into(),
            keys: Keys::new(options.clock.clone()).into(),
            queue: Queue::default(),
            checkouts: Checkouts::default(),
            activity: Activity::default(),
            metrics: Metrics::default(),
            failed_jobs: Mutex::default(),
            worktree,
            pull_requests,
            options,
        })
    }

    /// The background work of this kind of process. Ask once: it starts to watch the folder.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        let (store, role) = (&self.worktree.store, self.options.role);
        let indexing = || self.search.clone().job(store.feed.clone());
        match role {
            Role::Command => return Ok(Vec::new()),
            Role::Observer => return Ok(vec![observer::observe(store.clone())?, indexing()]),
            Role::Resident | Role::Daemon => {}
        }
        let mut jobs = vec![
            self.start_monitor()?.job(),
            Background::new(self.syncer.clone(), self.options.sync_every).job(),
            cairn_store::saving_job(store.clone()),
            indexing(),
            self.embeddings.clone().job(store.feed.clone()),
        ];
        jobs.extend((role == Role::Daemon).then(|| self.history_job()));
        Ok(jobs)
    }

    /// While it looks at every file, a daemon loads what it knows of history, for the first page to ask.
    fn start_monitor(&self) -> Result<Monitor> {
        let store = &self.worktree.store;
        let tip = (self.options.role == Role::Daemon).then(|| store.snapshot().commit);
        let start = || Monitor::start(self.worktree.clone());
        store.repo.history.read_beside(tip, Until::WorkIsDone, start)
    }

    fn history_job(&self) -> Job {
        let (store, syncer) = (self.worktree.store.clone(), self.syncer.clone());
        let step = move || {
            let _a_reader_would_be_told =
                store.repo.history.read_ahead(store.snapshot().commit, || !syncer.is_stopping());
            Next::After(READ_HISTORY_EVERY)
        };
        let wake = Arc::default();
        Job { name: "history", wake, gather: READ_HISTORY_EVERY, step: Box::new(step) }
    }

    /// Has `status` say that a job met a bug.
    pub fn report_failure(&self, job: &'static str) {
        self.failed_jobs.lock().insert(job, self.options.clock.now());
    }

    /// Its commits.
    pub fn store(&self) -> &Store<Folder> {
        &self.worktree.store
    }

    /// Leaves the repository as plain git expects it. No request or job may be under way.
    pub fn close(&self) -> Result<()> {
        let (repo, checkpoints) = (&self.store().repo, &self.worktree.checkpoints);
        repo.dirs.check_in_place()?;
        if self.options.role == Role::Observer {
            return Ok(());
        }
        // A process that stays has a job for the packs, so that no request waits for them.
        let may_have_added_a_pack = !self.options.role.stays() && !checkpoints.is_current();
        self.worktree.clear_the_way()?;
        checkpoints.make_last()?;
        if may_have_added_a_pack {
            repo.objects.keep_packed()?;
        }
        Ok(())
    }

    /// What readers see, after a look at the folder in a process that does not keep up with it.
    pub(crate) fn look(&self) -> Result<Arc<Shown>> {
        if self.options.role == Role::Command {
            self.worktree.scanner.scan_if_stale()?;
        }
        Ok(self.store().feed.shown())
    }

    /// Reads the notebook as `caller` may see it.
    pub(crate) fn read<T>(
        &self,
        caller: &Caller,
        read: impl FnOnce(&View) -> Result<T>,
    ) -> Result<T> {
        read(&View::new(&self.look()?.snapshot, caller))
    }

    pub(crate) fn publishing(&self) -> Publishing {
        match (self.store().repo.remote.url(), self.options.sync_every) {
            (None, _) => Publishing::NoRemote,
            (_, Some(_)) if self.options.role.stays() => Publishing::InBackground,
            _ => Publishing::OnRequest,
        }
    }
}
