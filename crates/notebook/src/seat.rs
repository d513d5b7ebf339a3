//! Who the writer is. Whoever holds the lock is; everyone else forwards to them.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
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
use crate::socket::{self, Listener};
use crate::{Caller, Options, Role};

/// Between looks at a lock whose holder is starting or leaving.
const PAUSE: Duration = Duration::from_millis(5);

/// A holder that cannot be reached for this long is stuck, or on another machine.
const PATIENCE: Duration = Duration::from_secs(60);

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
    this: Weak<Self>,
}

/// Dropped in the order of its fields: the lock goes last.
struct Holder {
    engine: Arc<Engine>,
    /// An observer has neither.
    _listener_and_lock: Option<(Listener, File)>,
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
            this: this.clone(),
        });
        if matches!(seat.options.role, Role::Daemon | Role::Observer) {
            seat.take_over()?;
        }
        Ok(seat)
    }

    /// The writer, if it is this process or the lock is free.
    pub(crate) fn reach(&self) -> Result<Reached<'_>> {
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
            *held = Some(Holder { engine, _listener_and_lock: None });
            return Ok(true);
        }
        let Some(lock) = try_lock(&self.repo)? else { return Ok(false) };
        // Listening first lets others queue up during a slow start, instead of timing out.
        let seat = self.this.clone();
        let listener = Listener::start(&self.repo, move |message, reply| {
            seat.upgrade().map_or_else(|| reply(None), |seat| answer(&seat, message, reply));
        })?;
        let engine = Engine::start(Place::find(self.repo.location())?, self.options.clone())?;
        *self.running.lock() = Arc::downgrade(&engine);
        *held = Some(Holder { engine, _listener_and_lock: Some((listener, lock)) });
        Ok(true)
    }

    /// Has the request run by whoever the writer is, which may come to be this process.
    pub(crate) fn forward(&self, caller: &Caller, request: Request) -> Result<Value> {
        let mut deadline = Instant::now() + PATIENCE;
        loop {
            match socket::ask::<Reply>(&self.repo, &Message::Call(caller.clone(), &request)) {
                Ok(Some(reply)) => return Ok(reply?),
                Ok(None) => deadline = Instant::now() + PATIENCE,
                Err(error) => tracing::debug!(%error, "no answer from the writer"),
            }
            if let Reached::Here(engine) = self.reach()? {
                return request.run(&Session { engine: &engine, caller });
            }
            self.pause_until(deadline)?;
        }
    }

    fn take_over(&self) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !self.try_take()? {
            if let Ok(Some(Err(refusal))) =
                socket::ask::<Reply>(&self.repo, &Message::<()>::GiveWay)
            {
                return Err(refusal.into());
            }
            self.pause_until(deadline)?;
        }
        Ok(())
    }

    fn pause_until(&self, deadline: Instant) -> Result<()> {
        if Instant::now() > deadline {
            let lock = self.repo.private_dir().join("lock");
            return Err(Error::busy(format!(
                "another process holds {} and does not answer",
                lock.display()
            )));
        }
        std::thread::sleep(PAUSE);
        Ok(())
    }

    pub(crate) fn interrupt(&self) {
        self.leaving.store(true, Ordering::SeqCst);
        self.running.lock().upgrade().inspect(|engine| engine.interrupt());
    }

    pub(crate) fn close(&self) -> Result<()> {
        let mut held = self.held.write();
        held.take().map_or(Ok(()), |holder| holder.engine.stop())
    }
}

/// The notebook's lock, unless another process has it. The system frees it when its holder dies.
pub(crate) fn try_lock(repo: &Repository) -> Result<Option<File>> {
    repo.private_folder("state")?;
    let path = repo.private_dir().join("lock");
    let file = File::options().create(true).append(true).open(&path).map_err(Error::at(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(Error::at(&path)(error)),
    }
}

fn answer(seat: &Seat, message: serde_json::Result<Message<Request>>, reply: &dyn Fn(Reply)) {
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
            return reply(session.map(|session| {
                let output = request.run(&session)?;
                // A command leaves git up to date, whoever carries it out.
                if is_standby
                    && !session.engine.is_settled()
                    && let Err(error) = session.engine.catch_git_up()
                {
                    tracing::warn!(%error, "git will catch up later");
                }
                Ok(output)
            }));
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
