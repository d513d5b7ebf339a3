//! Having a request carried out by whoever the writer is: this process if it holds the lock or can
//! take it, and otherwise the one that does.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use cairn_api::{Effect, Reply, Request};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Environment, Repository};
use cairn_notebook::{Notebook, Options, Role};
use cairn_rules::Caller;
use cairn_store::Place;
use cairn_store::keys::fresh_key;
use cairn_worktree::observer;
use parking_lot::{MappedRwLockReadGuard, Mutex, RwLock, RwLockReadGuard};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lending;
use crate::socket::{self, Listener, NoReply};
use crate::tasks::Tasks;
use crate::writer_lock::{self, WriterLock, no_answer, try_lock};

/// Between looks at a lock whose holder is starting or leaving.
const PAUSE: Duration = Duration::from_millis(5);

/// How long a process that gave way leaves the lock to the daemon that asked.
const DEFERENCE: Duration = Duration::from_secs(1);

pub(crate) struct Dispatcher {
    /// For looking around. The writer opens its own each time, with nothing stale in memory.
    pub(crate) repo: Repository,
    pub(crate) options: Options,
    /// Requests hold this for reading, so ceasing to be the writer waits for them.
    writer: RwLock<Option<Running>>,
    /// Its lock is held only for a moment, so it can be used while `writer` is being waited for.
    marks: Mutex<Marks>,
    /// Set once this process is on its way out, which ends its long polls.
    pub(crate) leaving: AtomicBool,
    /// Runs when the notebook turns out to be no longer where it was.
    let_go: Once,
    this: Weak<Self>,
}

struct Marks {
    /// The running notebook, so that it can be interrupted while a request keeps it from closing.
    notebook: Weak<Notebook>,
    /// Until when the lock is left to a daemon that has asked for it.
    deferred_until: Instant,
}

/// Dropped in the order of its fields: the lock goes last.
struct Running {
    tasks: Tasks,
    notebook: Arc<Notebook>,
    /// An observer has neither.
    listener_and_lock: Option<(Listener, WriterLock)>,
}

#[derive(Serialize, Deserialize)]
enum Message<R> {
    Call(Caller, R),
    /// The same, with git to run in the asker's environment.
    CallIn(Environment, Caller, R),
    /// A daemon wants to be the writer.
    GiveWay,
}

/// `None` when the holder is leaving, and has not run the request.
type Answer<T> = Option<Result<T, cairn_api::Error>>;

impl Dispatcher {
    pub(crate) fn new(folder: &Path, options: Options) -> Result<Arc<Self>> {
        let repo = match options.role {
            Role::Observer => observer::find_repository(folder)?,
            _ => Place::find(folder)?.repo,
        };
        let marks = Mutex::new(Marks { notebook: Weak::new(), deferred_until: Instant::now() });
        let dispatcher = Arc::new_cyclic(|this| Self {
            repo,
            options,
            writer: RwLock::default(),
            marks,
            leaving: AtomicBool::default(),
            let_go: Once::new(),
            this: this.clone(),
        });
        if matches!(dispatcher.options.role, Role::Daemon | Role::Observer) {
            dispatcher.take_over()?;
        }
        Ok(dispatcher)
    }

    pub(crate) fn call(
        &self,
        caller: &Caller,
        mut request: Request,
    ) -> Result<Reply, cairn_api::Error> {
        if let Some(notebook) = self.reach()? {
            return self.run_here(&notebook, caller, request);
        }
        // It is sent again if the writer dies, so a change needs a key.
        let effect = request.effect();
        let key = request.key().filter(|_| effect == Effect::Changes);
        let key = key.map(|key| key.get_or_insert_with(fresh_key).clone());
        let unanswered = |error: Error| match effect {
            Effect::Adds | Effect::Changes => may_yet_be_made(error, key.clone()),
            Effect::Reads | Effect::Maintains => error.into(),
        };
        // A command stands for the user, so its environment is the likelier to have their keys.
        let mut lends = self.options.role == Role::Command
            && lending::reaches_remote(&mut request)
            && cairn_sync::last_failure(&self.repo).is_some();
        let mut wait = Wait::new(&self.repo);
        loop {
            let start = Instant::now();
            match self.ask(match lends {
                true => Message::CallIn(lending::environment(), caller.clone(), &request),
                false => Message::Call(caller.clone(), &request),
            }) {
                Ok(Some(Err(error)))
                    if !lends && lending::might_help(effect, &error, start.elapsed()) =>
                {
                    lends = true;
                }
                Ok(Some(reply)) => {
                    return Ok(request.read_reply(reply?).map_err(Error::internal)?);
                }
                Ok(None) => wait = Wait::new(&self.repo),
                Err(NoReply::Silent) => return Err(unanswered(no_answer(&self.repo))),
                Err(error) => tracing::debug!(%error, "no answer from the writer"),
            }
            if let Some(notebook) = self.reach()? {
                return self.run_here(&notebook, caller, request);
            }
            wait.pause().map_err(unanswered)?;
        }
    }

    /// Whatever fails in a notebook that is no longer in place fails for that reason.
    fn run_here(
        &self,
        notebook: &Notebook,
        caller: &Caller,
        request: Request,
    ) -> Result<Reply, cairn_api::Error> {
        let outcome = cairn_notebook::run(notebook, caller, request);
        outcome.map_err(|error| self.check_in_place().err().map_or(error, Into::into))
    }

    /// Fails once the notebook was deleted, moved or replaced. The lock is then given up as in a
    /// crash, with nothing more written, so the next writer finds all that was acknowledged.
    pub(crate) fn check_in_place(&self) -> Result<()> {
        let Err(error) = self.repo.dirs.check_in_place() else { return Ok(()) };
        self.let_go.call_once(|| {
            self.interrupt();
            // Closing waits for the requests under way, and the caller may be one.
            let this = self.this.upgrade();
            std::thread::spawn(move || this.map(|this| this.close()));
        });
        Err(error.into())
    }

    /// The notebook, if this process is its writer or the lock is free.
    pub(crate) fn reach(&self) -> Result<Option<MappedRwLockReadGuard<'_, Notebook>>> {
        self.check_in_place()?;
        loop {
            if let Some(notebook) = self.notebook() {
                return Ok(Some(notebook));
            }
            if !self.try_take()? {
                return Ok(None);
            }
        }
    }

    /// The notebook, if this process is its writer.
    pub(crate) fn notebook(&self) -> Option<MappedRwLockReadGuard<'_, Notebook>> {
        RwLockReadGuard::try_map(self.writer.read(), |running| Some(&*running.as_ref()?.notebook))
            .ok()
    }

    /// Sends a message to the process that holds the lock.
    fn ask(&self, message: Message<&Request>) -> Result<Answer<Value>, NoReply> {
        socket::ask(&self.repo.dirs.private_dir(), &message)
    }

    fn try_take(&self) -> Result<bool> {
        let mut writer = self.writer.write();
        if writer.is_some() || Instant::now() < self.marks.lock().deferred_until {
            return Ok(writer.is_some());
        }
        let (mut listener_and_lock, options) = (None, self.options.clone());
        let notebook = Arc::new(if options.role == Role::Observer {
            Notebook::observe(self.repo.reopen()?, options)?
        } else {
            let Some(lock) = try_lock(&self.repo)? else { return Ok(false) };
            // Listening first lets others queue up during a slow start, instead of timing out.
            let this = self.this.clone();
            let listener = Listener::start(&self.repo, &lock, move |message, reply| {
                this.upgrade().map_or_else(|| reply(None), |this| this.answer(message, reply));
            })?;
            listener_and_lock = Some((listener, lock));
            Notebook::open(Place::again(&self.repo)?, options)?
        });
        let reported = notebook.clone();
        let tasks = Tasks::start(notebook.jobs()?, move |job| reported.report_failure(job))?;
        self.marks.lock().notebook = Arc::downgrade(&notebook);
        *writer = Some(Running { tasks, notebook, listener_and_lock });
        Ok(true)
    }

    fn take_over(&self) -> Result<()> {
        let mut wait = Wait::new(&self.repo);
        while !self.try_take()? {
            match self.ask(Message::GiveWay) {
                Ok(Some(Err(refusal))) => return Err(refusal.into()),
                Ok(_) => wait = Wait::new(&self.repo),
                Err(NoReply::Silent) => return Err(no_answer(&self.repo)),
                Err(NoReply::Absent(_)) => {}
            }
            wait.pause()?;
        }
        Ok(())
    }

    pub(crate) fn interrupt(&self) {
        self.leaving.store(true, Ordering::SeqCst);
        self.marks.lock().notebook.upgrade().inspect(|notebook| notebook.syncer.interrupt());
    }

    /// Ceases to be the writer, once the requests under way have been answered.
    pub(crate) fn close(&self) -> Result<()> {
        self.stop(&mut self.writer.write())
    }

    /// Closes, and leaves the lock to a daemon. No request of this process gets in between the two.
    fn give_way(&self) -> Result<()> {
        let mut writer = self.writer.write();
        let closed = self.stop(&mut writer);
        self.marks.lock().deferred_until = Instant::now() + DEFERENCE;
        closed
    }

    fn stop(&self, writer: &mut Option<Running>) -> Result<()> {
        let Some(mut running) = writer.take() else { return Ok(()) };
        running.notebook.syncer.interrupt();
        drop(std::mem::take(&mut running.tasks));
        let closed = running.notebook.close();
        if let Some((listener, _)) = &mut running.listener_and_lock
            && self.repo.dirs.check_in_place().is_err()
        {
            listener.abandon(&self.repo);
        }
        closed
    }

    /// Deals with another process's message.
    fn answer(
        &self,
        message: serde_json::Result<Message<Request>>,
        reply: &dyn Fn(Answer<Option<Reply>>),
    ) {
        // The asker may have found the notebook at its new place, and can soon be the writer there.
        if self.check_in_place().is_err() {
            return reply(None);
        }
        let outcome = match (message, self.options.role) {
            (Ok(Message::Call(caller, request)), _) => {
                return self.carry_out(None, &caller, request, reply);
            }
            (Ok(Message::CallIn(environment, caller, request)), _) => {
                return self.carry_out(Some(environment), &caller, request, reply);
            }
            (Ok(Message::GiveWay), Role::Daemon) => {
                let id = std::process::id();
                let message = format!("a daemon (process {id}) is already serving this notebook");
                Err(Error::new(ErrorCode::Exists, message, "use that one, or stop it first"))
            }
            // A command will be gone in a moment anyway.
            (Ok(Message::GiveWay), Role::Command) => return reply(None),
            (Ok(Message::GiveWay), _) => self.give_way(),
            (Err(error), _) => Err(Error::new(
                ErrorCode::Unsupported,
                format!(
                    "the Cairn that writes this notebook does not understand the request: {error}"
                ),
                "restart it, so that both are the same version",
            )),
        };
        reply(Some(outcome.map(|()| None).map_err(Into::into)));
    }

    fn carry_out(
        &self,
        environment: Option<Environment>,
        caller: &Caller,
        request: Request,
        reply: &dyn Fn(Answer<Option<Reply>>),
    ) {
        // It is held until the reply is sent, so that this process cannot exit in between.
        let Some(notebook) = self.notebook() else { return reply(None) };
        let loan = environment.map(|environment| notebook.syncer.borrow(environment));
        let outcome = self.run_here(&notebook, caller, request);
        drop(loan);
        reply(Some(outcome.map(Some)));
    }
}

impl Drop for Dispatcher {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            tracing::warn!(%error, "nothing is lost, but git will catch up only later");
        }
    }
}

/// Has the writer of the notebook with this private folder answer a read, without the cost of opening
/// the repository here. `None` if no writer answers there; a [`Host`](crate::Host) then finds or becomes one.
pub fn ask_writer(
    private_dir: &Path,
    reader: Caller,
    request: &Request,
) -> Option<Result<Reply, cairn_api::Error>> {
    if request.effect() != Effect::Reads {
        return None;
    }
    let answer: Answer<Value> = socket::ask(private_dir, &Message::Call(reader, request)).ok()?;
    answer?.map(|reply| request.read_reply(reply).ok()).transpose()
}

/// Waiting for a holder of the lock who does not listen. That lasts only a moment, unless it was
/// suspended just then, or is on another machine.
struct Wait<'a> {
    repo: &'a Repository,
    holder: Option<u32>,
    /// Counted, not read from a clock, since this process may be suspended too.
    waited: Duration,
}

impl<'a> Wait<'a> {
    fn new(repo: &'a Repository) -> Self {
        Self { repo, holder: None, waited: Duration::ZERO }
    }

    fn pause(&mut self) -> Result<()> {
        let holder = writer_lock::holder(self.repo);
        if std::mem::replace(&mut self.holder, holder) != holder {
            self.waited = Duration::ZERO;
        }
        if self.waited > socket::SILENCE {
            return Err(no_answer(self.repo));
        }
        std::thread::sleep(PAUSE);
        self.waited += PAUSE;
        Ok(())
    }
}

/// Adds to the error of a write that got no answer. Its request lies in the writer's socket, which
/// the writer reads when it runs again.
fn may_yet_be_made(error: Error, key: Option<String>) -> cairn_api::Error {
    let mut error = cairn_api::Error::from(error);
    error.message += "; the write may yet be made";
    error.next += &match &key {
        Some(key) => format!("; then repeat the call with idempotency key {key}"),
        None => "; then repeat the call unchanged, which writes nothing twice".into(),
    };
    error.idempotency_key = key;
    error
}
