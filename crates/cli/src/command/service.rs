//! `cairn service`: having the system keep a user's daemon running.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use cairn_api::{Error, ErrorCode};
use cairn_note::ETag;

use crate::context::{Context, Outcome};
use crate::error::{failed_at, invalid};
use crate::folders;

/// How often, and how many times, launchd is asked whether a service has stopped.
const LOOK_EVERY: std::time::Duration = std::time::Duration::from_millis(100);
const STOP_LOOKS: usize = 50;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run this notebook's daemon at login, and again whenever it stops
    Install {
        #[command(flatten)]
        choice: Choice,
        /// Only print the service's file
        #[arg(long)]
        dry_run: bool,
        /// Write the file, but leave starting it to you
        #[arg(long)]
        no_start: bool,
        /// Options for `cairn serve`, such as -- --listen 127.0.0.1:7172
        #[arg(last = true, value_name = "OPTIONS")]
        serve: Vec<String>,
    },
    /// Stop this notebook's service, and remove its file
    Uninstall(Choice),
}

#[derive(clap::Args)]
pub(crate) struct Choice {
    /// Whose service it is [default: the system's own]
    #[arg(long, value_enum)]
    manager: Option<Manager>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Manager {
    Systemd,
    Launchd,
}

struct Service {
    name: String,
    path: PathBuf,
    manager: Manager,
    notebook: String,
}

/// To judge the options before a service fails on them out of sight.
#[derive(clap::Parser)]
#[command(name = "cairn serve", no_binary_name = true)]
struct Serve {
    #[command(flatten)]
    _arguments: super::serve::Arguments,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (service, message, config) = match self {
            Self::Install { choice, dry_run, no_start, serve } => {
                let service = Service::of(context, &choice)?;
                let config = service.config(&serve)?;
                let message =
                    if dry_run { config.clone() } else { service.install(&config, no_start)? };
                (service, message, Some(config))
            }
            Self::Uninstall(choice) => {
                let service = Service::of(context, &choice)?;
                let message = service.uninstall()?;
                (service, message, None)
            }
        };
        if config.is_some() && env::var_os("AWS_ACCESS_KEY_ID").is_some() {
            let note =
                "note: a service gets none of this shell's AWS_ variables; put them in ~/.aws";
            context.output.remark(|page| page.line(note));
        }
        let report =
            serde_json::json!({"name": service.name, "path": service.path, "config": config});
        context.succeed(&report, |_, page| page.text(&message))
    }
}

impl Service {
    fn of(context: &Context, choice: &Choice) -> Result<Self, Error> {
        let native = match env::consts::OS {
            "linux" => Some(Manager::Systemd),
            "macos" => Some(Manager::Launchd),
            _ => None,
        };
        let manager = choice.manager.or(native).ok_or_else(|| {
            let next = "have the system's scheduler run `cairn -C DIR serve` at login";
            Error::new(ErrorCode::Unsupported, "this system has neither systemd nor launchd", next)
        })?;
        let notebook = as_text(context.open()?.location())?;
        // Each notebook has a service of its own, even if two folders share a name.
        let folder = notebook.rsplit('/').next().unwrap_or_default();
        let folder: String = folder.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
        let name = format!("cairn-{folder}-{}", &ETag::of(notebook.as_bytes()).hex()[..8]);
        let path = match manager {
            Manager::Systemd => folders::xdg_config().join(format!("systemd/user/{name}.service")),
            Manager::Launchd => folders::home().join(format!("Library/LaunchAgents/{name}.plist")),
        };
        Ok(Self { path, name, manager, notebook })
    }

    fn config(&self, serve: &[String]) -> Result<String, Error> {
        <Serve as clap::Parser>::try_parse_from(serve).map_err(|error| {
            let message =
                error.to_string().lines().next().unwrap_or_default().replace("error: ", "");
            invalid(message, "see `cairn serve --help`")
        })?;
        let program = as_text(&env::current_exe().map_err(failed("the cairn program".as_ref()))?)?;
        let mut words = vec![program.as_str(), "-C", self.notebook.as_str(), "serve"];
        words.extend(serve.iter().map(String::as_str));
        // A service starts with next to no PATH, and git may need ssh and credential helpers.
        let search_path = env::var("PATH").unwrap_or_default();
        Ok(match self.manager {
            Manager::Systemd => unit(&self.name, &words, &search_path),
            Manager::Launchd => property_list(&self.name, &words, &search_path, &self.log()),
        })
    }

    /// The command that shows the log, or the file that it is in.
    fn log(&self) -> String {
        match self.manager {
            Manager::Systemd => format!("journalctl --user -u {}", self.name),
            Manager::Launchd => {
                let library = self.path.ancestors().nth(2).unwrap_or(&self.path);
                library.join(format!("Logs/{}.log", self.name)).display().to_string()
            }
        }
    }

    fn stop(&self) -> Result<(), String> {
        match self.manager {
            Manager::Systemd => run(&["systemctl", "--user", "disable", "--now", &self.name]),
            Manager::Launchd => {
                let service = format!("{}/{}", login_session(), self.name);
                run(&["launchctl", "bootout", &service])?;
                // It answers before the daemon has gone, and until then takes no other of that name.
                let is_loaded = || run(&["launchctl", "print", &service]).is_ok();
                (0..STOP_LOOKS)
                    .take_while(|_| is_loaded())
                    .for_each(|_| std::thread::sleep(LOOK_EVERY));
                Ok(())
            }
        }
    }

    fn install(&self, config: &str, no_start: bool) -> Result<String, Error> {
        let path = &self.path;
        let folder = fs::create_dir_all(path.parent().unwrap_or(path));
        folder.and_then(|()| fs::write(path, config)).map_err(failed(path))?;
        let (file, session) = (path.to_string_lossy(), login_session());
        let service = format!("{session}/{}", self.name);
        let commands: &[&[&str]] = match self.manager {
            Manager::Systemd => &[
                &["systemctl", "--user", "daemon-reload"],
                &["systemctl", "--user", "enable", "--now", &self.name],
            ],
            // `launchctl load` exits with 0 whatever happens.
            Manager::Launchd => {
                &[&["launchctl", "enable", &service], &["launchctl", "bootstrap", &session, &file]]
            }
        };
        let by_hand = commands.iter().map(|words| words.join(" ")).collect::<Vec<_>>().join(" && ");
        if no_start {
            return Ok(format!("wrote {}\n  to start it: {by_hand}", path.display()));
        }
        let _it_may_not_be_running = self.stop();
        commands.iter().try_for_each(|words| run(words)).map_err(|why| {
            let message = format!("wrote {}, but cannot start it: {why}", path.display());
            let next = format!("in a login session, run: {by_hand}");
            Error::new(ErrorCode::Unsupported, message, next)
        })?;
        Ok(format!("started {}\n  its log, with the link to sign in: {}", self.name, self.log()))
    }

    fn uninstall(&self) -> Result<String, Error> {
        if !self.path.exists() {
            return Ok("this notebook has no service".into());
        }
        let stopped = self.stop();
        fs::remove_file(&self.path).map_err(failed(&self.path))?;
        let note = stopped.err().map(|why| format!("\nnote: it was not stopped: {why}"));
        Ok(format!("removed {}{}", self.path.display(), note.unwrap_or_default()))
    }
}

/// What launchd calls the user's login session.
fn login_session() -> String {
    let id = std::process::Command::new("id")
        .arg("-u")
        .output()
        .map(|said| said.stdout)
        .unwrap_or_default();
    format!("gui/{}", String::from_utf8_lossy(&id).trim())
}

/// The text of a systemd unit that runs `command` with this `PATH`.
fn unit(name: &str, command: &[&str], path: &str) -> String {
    let quoted = |text: &str| {
        let text = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        format!("\"{}\"", text.replace('%', "%%"))
    };
    let command: Vec<_> = command.iter().map(|word| quoted(word).replace('$', "$$")).collect();
    let (command, path) = (command.join(" "), quoted(&format!("PATH={path}")));
    format!(include_str!("service/systemd.service"), name = name, command = command, path = path)
}

/// The same for launchd.
fn property_list(name: &str, command: &[&str], path: &str, log: &str) -> String {
    let string = |text: &str| {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        format!("<string>{text}</string>")
    };
    let command: Vec<_> = command.iter().map(|word| string(word)).collect();
    format!(
        include_str!("service/launchd.plist"),
        name = name,
        command = command.join("\n    "),
        path = string(path),
        log = string(log)
    )
}

fn run(words: &[&str]) -> Result<(), String> {
    match std::process::Command::new(words[0]).args(&words[1..]).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(cairn_note::one_line(&String::from_utf8_lossy(&output.stderr))),
        Err(error) => Err(format!("{}: {error}", words[0])),
    }
}

fn as_text(path: &Path) -> Result<String, Error> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    text.map(Into::into)
        .ok_or_else(|| failed(path)(io::Error::other("a service cannot name this path")))
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> Error {
    failed_at(path, "check that path")
}
