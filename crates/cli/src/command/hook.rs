//! `cairn hook`: a client's event in, and an answer out.
//!
//! A client takes an exit status of 2 to mean "block the prompt", and shows its user any other but 0.
//! So whatever happens, a hook exits with 0 within two seconds, and says why only to its log.

use std::io::{Read, Write};
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};

use cairn_api::{Error, ErrorCode};
use cairn_hook::{Answer, Client, Event, Happening, Hook, Start};
use cairn_library::{Actor, Hosts, Location, Notebooks, Trust};

use super::catch_up::{self, log, unattended};
use crate::context::{Context, release};
use crate::error::invalid;
use crate::folders;

const USUAL_LIMIT: Duration = Duration::from_secs(2);

/// An event holds a tool's whole result, which may be a picture.
const EVENT_BYTES: u64 = 32 << 20;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// claude-code, codex, cursor, gemini or opencode
    #[arg(value_parser = client)]
    client: Client,
    /// Never remind the agent to write down what it has learned
    #[arg(long)]
    no_capture: bool,
}

/// What the thread that does the work tells the one that watches the time.
enum Step {
    /// The event is in a folder that has notebooks.
    Located(PathBuf),
    Answered(Box<Event>, Option<Box<Answer>>),
    /// The event is of a kind that gets no answer.
    Ignored,
    /// This is for the user alone.
    Remarked(serde_json::Value),
    Failed(Error),
}

fn client(name: &str) -> Result<Client, &'static str> {
    Client::named(name).ok_or("that client has no hooks")
}

/// How long a hook may take.
fn limit() -> Duration {
    let seconds =
        std::env::var("CAIRN_HOOK_SECONDS").ok().and_then(|text| text.trim().parse::<u16>().ok());
    seconds
        .filter(|seconds| *seconds > 0)
        .map_or(USUAL_LIMIT, |seconds| Duration::from_secs(seconds.into()))
}

/// Ends a hook whose command line is wrong.
pub(crate) fn give_up(message: &str) -> ExitCode {
    log().failed(&invalid(message, "run `cairn setup` for the client again").into());
    ExitCode::SUCCESS
}

impl Arguments {
    pub(crate) fn run(self, context: Context) -> ExitCode {
        let context = context.without_variable();
        // The rest is for the process to start and to end.
        let (deadline, client) = (Instant::now() + limit() * 9 / 10, self.client);
        let trust =
            if context.named_folder.is_some() { Trust::AnyNotebook } else { Trust::OnlyListed };
        let (steps, progress) = mpsc::channel();
        std::panic::set_hook(Box::new(|panic| log().failed(&cairn_error::Error::bug(panic))));
        let work = move || {
            let hosts = Arc::new(Hosts::new(unattended(&context.options), Actor::owner()));
            let outcome = self.answer(&context, trust, &hosts, &steps);
            let _the_time_may_be_up = steps.send(outcome.unwrap_or_else(Step::Failed));
            release(&hosts);
        };
        let _a_panic_is_logged = std::panic::catch_unwind(AssertUnwindSafe(|| {
            std::thread::spawn(work);
            wait(client, trust, &progress, deadline);
        }));
        ExitCode::SUCCESS
    }

    fn answer(
        &self,
        context: &Context,
        trust: Trust,
        hosts: &Arc<Hosts>,
        steps: &mpsc::Sender<Step>,
    ) -> Result<Step, Error> {
        let Some(event) = Event::read(self.client, &read_event()?)? else {
            return Ok(Step::Ignored);
        };
        if !matches!(event.happening, Happening::Tool(_)) {
            log().called(self.client);
        }
        let folder =
            context.named_folder.clone().unwrap_or_else(|| Path::new(".").join(&event.folder));
        let (folder, library) = (std::path::absolute(&folder).unwrap_or(folder), context.library());
        let location = Location::of(&folder, &library, trust);
        if let (Location::Unusable(why), Happening::Start(Start::Whole)) =
            (&location, &event.happening)
        {
            return Ok(self
                .client
                .remark(&format!("{why}; {}", why.next))
                .map_or(Step::Ignored, Step::Remarked));
        }
        let notebooks = Notebooks::at(location, &context.choice, &library, hosts.clone())?;
        if notebooks.members().next().is_none() {
            return Ok(Step::Answered(event.into(), None));
        }
        let _the_time_may_be_up = steps.send(Step::Located(folder.clone()));

        let has_remote = || {
            notebooks.members().any(|member| {
                notebooks.handle(member.name.as_deref()).is_ok_and(|handle| handle.has_remote())
            })
        };
        let fetch = || {
            if has_remote() {
                // A slower fetch goes on, and counts from the next event.
                catch_up::start(&folder, trust, limit() / 2);
            }
        };
        let conversations = &folders::state().join("conversations");
        let hook = Hook {
            notebooks: &notebooks,
            conversations,
            reminds: !self.no_capture,
            fetch: &fetch,
            now: SystemTime::now(),
        };
        let mut answer = hook.answer(&event)?;
        answer.wants_sync = answer.wants_sync && has_remote();
        Ok(Step::Answered(event.into(), Some(answer.into())))
    }
}

/// Prints the answer if it comes in time, and waits until the notebooks are closed.
fn wait(client: Client, trust: Trust, progress: &mpsc::Receiver<Step>, deadline: Instant) {
    let (mut folder, mut wants_sync, mut is_answered) = (None, false, false);
    loop {
        match progress.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(Step::Located(found)) => folder = Some(found),
            Ok(Step::Answered(event, answer)) => {
                (wants_sync, is_answered) =
                    (answer.as_ref().is_some_and(|answer| answer.wants_sync), true);
                deliver(client, &event, answer);
            }
            Ok(Step::Remarked(remark)) => _ = print(&remark),
            Ok(Step::Ignored) => {}
            Ok(Step::Failed(error)) => log().failed(&error.into()),
            Err(mpsc::RecvTimeoutError::Timeout) if !is_answered => {
                log().failed(&too_slow(folder.as_deref()).into());
                // If it was building the index, that has to be finished once.
                wants_sync = true;
                break;
            }
            Err(_) => break,
        }
    }
    if let Some(folder) = folder.filter(|_| wants_sync) {
        catch_up::start(&folder, trust, Duration::ZERO);
    }
}

fn deliver(client: Client, event: &Event, answer: Option<Box<Answer>>) {
    let reply = event.reply(client, answer.as_ref().and_then(|answer| answer.text.as_deref()));
    let is_printed = reply.as_ref().is_none_or(print);
    if let Some(Err(error)) = answer.filter(|_| is_printed).map(|answer| answer.delivered()) {
        log().failed(&error);
    }
}

/// Returns whether the client took it.
fn print(reply: &serde_json::Value) -> bool {
    std::io::stdout().write_all(format!("{reply}\n").as_bytes()).is_ok()
}

fn read_event() -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let unreadable =
        |why: String| invalid(format!("the event cannot be read: {why}"), "nothing; it is skipped");
    std::io::stdin()
        .take(EVENT_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(error.to_string()))?;
    if bytes.len() as u64 > EVENT_BYTES {
        return Err(unreadable(format!("it is over {} MiB", EVENT_BYTES >> 20)));
    }
    Ok(bytes)
}

fn too_slow(folder: Option<&Path>) -> Error {
    let message = match folder {
        Some(folder) => format!("{}: the notebook gave no answer in time", folder.display()),
        None => "the event did not arrive in time".into(),
    };
    Error::new(
        ErrorCode::Busy,
        message,
        "if it goes on, run `cairn doctor` there, or keep `cairn serve` running",
    )
}
