//! Who the writer is. Whoever holds the lock is; everyone else forwards to them.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use cairn_api::ErrorCode;
use cairn_git::Repository;
use parking_lot::{MappedRwLockReadGuard, Mutex, RwLock, RwLockReadGuard};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::handle::Request;
use crate::operation::Session;
use crate::place::Place;
use crate::socket::{self, Listener, NoReply};
use crate::writer_lock::{self, no_answer, try_lock};
use crate::{Caller, Options, Role};

/// Between looks at a lock whose holder is starting or leaving.
const PAUSE: Duration = Duration::from_millis(5);

/// How long a process that gave way leaves the lock to the daemon that asked.
const DEFERENCE: Duration = Duration::from_secs(1);

pub(crate) struct Seat {
    /// For looking around. The writer opens its own each time, with nothing stale in memory.
    pub(crate) repo: Repository,
    pub(crate) options: Options,
    /// Requests hold this for reading, so giving up the seat waits for them.
    held: RwLock<Option<Holder>>,
    /// The holder's engine, for reaching it while it is being waited for.
    running: Mutex<Weak<Engine>>,
    not_before: Mutex<Instant>,
    /// When another process last sent a request.
    pub(crate) last_asked: Mutex<Instant>,
    /// Set once this process is on its way out, which ends its long polls.
    pub(crate) leaving: AtomicBool,
    /// Runs when the notebook turns out to be no longer where it was.
    let_go: Once,
    this: Weak<Self>,
}

/// Dropped in the order of its fields: the lock goes last.
struct Holder {
    engine: Arc<Engine>,
    /// An observer has neither.
    listener_and_lock: Option<(Listener, File)>,
}

pub(crate) enum Reached<'a> {
    Here(MappedRwLockReadGuard<'a, Engine>),
    Elsewhere,
}

#[derive(Serialize, Deserialize)]
enum Message<R> {
    Call(Caller, R),
    /// A daemon wants to be the writer.
    GiveWay,
    /// A process that publishes wants to be, if the holder is only a standby.
    Dismiss,
}

/// `None` when the holder is leaving, and has not run the request.
type Reply = Option<std::result::Result<Value, cairn_api::Error>>;

impl Seat {
    pub(crate) fn new(folder: &Path, options: Options) -> Result<Arc<Self>> {
        let repo = match options.role {
            Role::Observer => crate::observer::find_repository(folder)?,
            _ => Place::find(folder)?.repo,
        };
        let seat = Arc::new_cyclic(|this| Self {
            repo,
            options,
            held: RwLock::default(),
            running: Mutex::default(),
            not_before: Mutex::new(Instant::now()),
            last_asked: Mutex::new(Instant::now()),
            leaving: AtomicBool::default(),
            let_go: Once::new(),
            this: this.clone(),
        });
        if matches!(seat.options.role, Role::Daemon | Role::Observer) {
            seat.take_over()?;
        }
        Ok(seat)
    }

    /// Fails once the notebook was deleted, moved or replaced. The lock is then given up as in a
    /// crash, with nothing more written, so the next writer finds all that was acknowledged.
    pub(crate) fn check_in_place(&self) -> Result<()> {
        let Err(error) = self.repo.check_in_place() else { return Ok(()) };
        self.let_go.call_once(|| {
            self.interrupt();
            // Closing waits for the requests under way, and the caller may be one.
            let seat = self.this.upgrade();
            std::thread::spawn(move || seat.map(|seat| seat.close()));
        });
        Err(error.into())
    }

    /// Whatever fails in a notebook that is no longer in place fails for that reason.
    pub(crate) fn explain(&self, error: Error) -> Error {
        self.check_in_place().err().unwrap_or(error)
    }

    /// The writer, if it is this process or the lock is free.
    pub(crate) fn reach(&self) -> Result<Reached<'_>> {
        self.check_in_place()?;
        loop {
            let held = RwLockReadGuard::try_map(self.held.read(), |it| Some(&*it.as_ref()?.engine));
            match held {
                Ok(engine) => return Ok(Reached::Here(engine)),
                Err(guard) => drop(guard),
            }
            if !self.try_take()? {
                return Ok(Reached::Elsewhere);
            }
        }
    }

    pub(crate) fn is_held(&self) -> bool {
        self.held.read().is_some()
    }

    pub(crate) fn dismiss_standby(&self) {
        let _there_may_be_none = socket::ask::<Reply>(&self.repo, &Message::<()>::Dismiss);
    }

    pub(crate) fn try_take(&self) -> Result<bool> {
        let mut held = self.held.write();
        if held.is_some() || Instant::now() < *self.not_before.lock() {
            return Ok(held.is_some());
        }
        if self.options.role == Role::Observer {
            let engine = Engine::start_observing(self.repo.location(), self.options.clone())?;
            *held = Some(Holder { engine, listener_and_lock: None });
            return Ok(true);
        }
        let Some(lock) = try_lock(&self.repo)? else { return Ok(false) };
        // Listening first lets others queue up during a slow start, instead of timing out.
        let seat = self.this.clone();
        let listener = Listener::start(&self.repo, move |message, reply| {
            seat.upgrade().map_or_else(|| reply(None), |seat| answer(&seat, message, reply));
        })?;
        let mut place = Place::find(self.repo.location())?;
        place.repo.share_pins(&self.repo)?;
        let engine = Engine::start(place, self.options.clone())?;
        *self.running.lock() = Arc::downgrade(&engine);
        *held = Some(Holder { engine, listener_and_lock: Some((listener, lock)) });
        Ok(true)
    }

    /// Has the request run by whoever the writer is, which may come to be this process.
    pub(crate) fn forward(&self, caller: &Caller, mut request: Request) -> Result<Value> {
        let key = request.ensure_key();
        let mut wait = Wait::new(&self.repo);
        let is_write = request.is_write();
        let unanswered = |error| if is_write { may_yet_be_made(error, key.clone()) } else { error };
        loop {
            match socket::ask::<Reply>(&self.repo, &Message::Call(caller.clone(), &request)) {
                Ok(Some(reply)) => return Ok(reply?),
                Ok(None) => wait = Wait::new(&self.repo),
                Err(NoReply::Silent) => return Err(unanswered(no_answer(&self.repo))),
                Err(error) => tracing::debug!(%error, "no answer from the writer"),
            }
            if let Reached::Here(engine) = self.reach()? {
                let session = Session { engine: &engine, caller };
                return request.run(&session).map_err(|error| self.explain(error));
            }
            wait.pause().map_err(unanswered)?;
        }
    }

    fn take_over(&self) -> Result<()> {
        let mut wait = Wait::new(&self.repo);
        while !self.try_take()? {
            match socket::ask::<Reply>(&self.repo, &Message::<()>::GiveWay) {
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
        self.running.lock().upgrade().inspect(|engine| engine.interrupt());
    }

    pub(crate) fn close(&self) -> Result<()> {
        let mut held = self.held.write();
        let Some(mut holder) = held.take() else { return Ok(()) };
        let stopped = holder.engine.stop();
        if let (Err(_), Some((listener, _))) =
            (self.repo.check_in_place(), &mut holder.listener_and_lock)
        {
            listener.abandon(&self.repo);
        }
        stopped
    }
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

/// The request lies in the writer's socket, which it reads when it runs again.
fn may_yet_be_made(mut error: Error, key: Option<String>) -> Error {
    error.0.message += "; the write may yet be made";
    error.0.next += &match &key {
        Some(key) => format!("; then repeat the call with idempotency key {key}"),
        None => "; then repeat the call unchanged, which writes nothing twice".into(),
    };
    error.0.idempotency_key = key;
    error
}

fn answer(seat: &Seat, message: serde_json::Result<Message<Request>>, reply: &dyn Fn(Reply)) {
    // The asker may have found the notebook at its new place, and can soon be the writer there.
    if seat.check_in_place().is_err() {
        return reply(None);
    }
    *seat.last_asked.lock() = Instant::now();
    let is_standby = seat.options.role == Role::Standby;
    // One from a newer Cairn too, which then does the work itself.
    let is_local = |caller, request: &Request| {
        let head = seat.held.read().as_ref().map(|held| held.engine.desk.snapshot());
        head.is_some_and(|head| request.is_local(caller, &head.config.review))
    };
    if is_standby && !matches!(&message, Ok(Message::Call(caller, it)) if is_local(caller, it)) {
        let _the_next_writer_recovers = seat.close();
        return reply(None);
    }
    let result = match message {
        Ok(Message::Dismiss) => Ok(Value::Null),
        Ok(Message::Call(caller, request)) => {
            // Sent while the seat is held, so that this process cannot exit in between.
            let held = seat.held.read();
            let session =
                held.as_ref().map(|held| Session { engine: &held.engine, caller: &caller });
            let outcome = session.map(|session| {
                let output = request.run(&session)?;
                // A command leaves git up to date, whoever carries it out.
                if is_standby
                    && !session.engine.is_settled()
                    && let Err(error) = session.engine.catch_git_up()
                {
                    tracing::warn!(%error, "git will catch up later");
                }
                Ok(output)
            });
            return reply(outcome.map(|it| it.map_err(|error| seat.explain(error).into())));
        }
        Ok(Message::GiveWay) if seat.options.role == Role::Daemon => Err(Error::new(
            ErrorCode::Exists,
            format!("a daemon (process {}) is already serving this notebook", std::process::id()),
            "use that one, or stop it first",
        )),
        // A command will be gone in a moment anyway.
        Ok(Message::GiveWay) if seat.options.role == Role::Command => return reply(None),
        Ok(Message::GiveWay) => {
            let closed = seat.close();
            *seat.not_before.lock() = Instant::now() + DEFERENCE;
            closed.map(|()| Value::Null)
        }
        Err(error) => Err(Error::new(
            ErrorCode::Unsupported,
            format!("the Cairn that writes this notebook does not understand the request: {error}"),
            "restart it, so that both are the same version",
        )),
    };
    reply(Some(result.map_err(Into::into)));
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::path::Path;
    use std::process::Command;

    use cairn_api::NewNote;

    use crate::{Notebook, Options};

    fn shell(folder: &Path, script: &str) -> String {
        let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn add(notebook: &Notebook, title: &str) -> Result<cairn_api::Receipt, cairn_api::Error> {
        notebook.handle(notebook.owner()).create_note(NewNote::default().title(title))
    }

    #[test]
    fn a_writer_whose_notebook_is_displaced_acknowledges_and_writes_nothing() {
        for (mishap, moved_to) in [
            ("rm -rf up/notes", None),
            ("rm -rf up/notes/.git", None),
            ("rm -rf up/notes/.git/cairn", None),
            ("rm -rf up/notes/.git/cairn/state", None),
            ("rm -rf up/notes; mv backup up/notes", None),
            // A restore in place, which leaves every file the same file.
            ("for it in up/notes/.git/cairn/state/journal/*; do : >$it; done", None),
            ("mv up/notes moved", Some("moved")),
            ("mv up moved", Some("moved/notes")),
            ("mv up/notes moved; mv backup up/notes", Some("moved")),
        ] {
            let top = tempfile::tempdir().unwrap();
            let (top, options) = (top.path(), Options::default);
            crate::init(&top.join("up/notes"), &Default::default(), &options()).unwrap();
            shell(top, "cp -a up/notes backup");
            let notebook = Notebook::open(&top.join("up/notes"), options()).unwrap();
            let before = add(&notebook, "Before").unwrap();
            let everything = || shell(top, "find . | sort; find . -type f -exec cksum {} + | sort");

            shell(top, mishap);
            let found = everything();

            let refusal = add(&notebook, "After").unwrap_err();
            assert!(refusal.message.contains("deleted, moved or replaced"), "{mishap}: {refusal}");
            let _it_may_have_let_go_already = notebook.close();
            assert_eq!(everything(), found, "{mishap}");
            if let Some(folder) = moved_to {
                let moved = Notebook::open(&top.join(folder), options()).unwrap();
                assert!(add(&moved, "Before").is_ok_and(|it| it.duplicate && it.id == before.id));
                moved.close().unwrap();
            }
        }
    }
}
