//! The daemon.

use std::process::ExitCode;
use std::time::Duration;

use cairn_api::{Error, ErrorCode};
use cairn_host::{Host, Options, Role};
use cairn_library::Location;
use cairn_server::HostName;
use cairn_setup::InitOptions;
use cairn_web::Site;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::context::{Context, Outcome};
use crate::error::invalid;
use crate::memory;

#[derive(clap::Args)]
#[command(
    after_help = "CAIRN_TOKEN, if set, is the owner's token. Otherwise the first start makes one."
)]
pub(crate) struct Arguments {
    /// Where to listen; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7171")]
    listen: String,
    /// Also answer to this name, such as a reverse proxy's; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<HostName>,
    /// How often to look at the remote; 0 for only when asked
    #[arg(long, value_name = "SECONDS", default_value = "15", value_parser = seconds)]
    sync_every: Duration,
    /// Make the notebook if there is none
    #[arg(long)]
    init: bool,
    /// With --init: make it even if the repository is mostly source code
    #[arg(long, requires = "init")]
    force: bool,
    /// Refuse every write, and commit nothing; any git repository can be served this way
    #[arg(long, conflicts_with_all = ["init", "sync_every"])]
    read_only: bool,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    let seconds = seconds.filter(|seconds| seconds.as_secs() <= u32::MAX.into());
    seconds.ok_or_else(|| "give a number of seconds, such as 15 or 0.5".into())
}

impl Arguments {
    pub(super) fn on_a_free_port() -> Self {
        let (listen, sync_every) =
            ("127.0.0.1:0".into(), Options::default().sync_every.unwrap_or_default());
        Self {
            listen,
            sync_every,
            allow_host: Vec::new(),
            init: false,
            force: false,
            read_only: false,
        }
    }

    pub(super) fn run(self, context: &Context) -> Outcome {
        self.run_then(context, |context, sign_in| {
            context.output.remark(|page| page.line(format!("sign in, once, at {sign_in}")));
        })
    }

    /// Serves, and gives `greet` a link that signs in as soon as it would be answered.
    pub(super) fn run_then(self, context: &Context, greet: impl FnOnce(&Context, &str)) -> Outcome {
        let options = Options {
            role: if self.read_only { Role::Observer } else { Role::Daemon },
            sync_every: Some(self.sync_every).filter(|every| !every.is_zero() && !self.read_only),
            interactive: false,
            ..context.options.clone()
        };
        let folder = context.notebook_folder()?;
        if self.init && !cairn_setup::is_notebook(&folder) {
            let choices = InitOptions { force: self.force, ..InitOptions::default() };
            let made = cairn_setup::init(&folder, &choices, &options)?;
            tracing::info!("made a notebook in {}", made.path.display());
            made.notices.iter().for_each(|notice| tracing::info!("{notice}"));
        }
        let runtime = cairn_server::runtime().map_err(failed)?;
        let host = Host::open(&folder, options)?;
        let served = runtime.block_on(self.serve(context, &host, greet));
        host.interrupt();
        // Dropping the runtime waits for the requests that are still at work on the notebook.
        drop(runtime);
        let closed = host.close();
        host.check_in_place().and(closed)?;
        served.map(|()| ExitCode::SUCCESS)
    }

    async fn serve(
        &self,
        context: &Context,
        host: &Host,
        greet: impl FnOnce(&Context, &str),
    ) -> Result<(), Error> {
        let code = match context.location() {
            Location::Linked { code, .. } => Some(code.top),
            _ => None,
        };
        let tokens = host.tokens(std::env::var("CAIRN_TOKEN").ok())?.in_code(code);
        let listener = TcpListener::bind(&self.listen).await.map_err(|error| {
            let next = "choose another address with --listen, such as 127.0.0.1:0";
            invalid(format!("cannot listen on {}: {error}", self.listen), next)
        })?;
        let address = listener.local_addr().map_err(failed)?;
        if !address.ip().is_loopback() {
            tracing::warn!(
                "tokens and notes cross the network in the clear, unless a proxy adds TLS"
            );
        }
        if let Some(file) = tokens.owners_file() {
            tracing::info!("the owner's token is in {}", file.display());
        }

        // Signals are caught before the daemon says that it is ready, so that any is a clean shutdown.
        let (signal, host) = (stop_signal().map_err(failed)?, host.clone());
        let shutdown = async move {
            tokio::select! {
                () = signal => tracing::info!("shutting down"),
                Ok(error) = displaced(host.clone()) => {
                    tracing::error!(folder = %host.location().display(), "{error}");
                }
            }
            host.interrupt();
        };
        let url = format!("http://{address}");
        let site = Site::new(tokens)?;
        let links = site.links.clone();
        let link = move || format!("{}{}", browsable(address), links.one_time_path());
        let sign_in = context.options.sign_in.get_or_init(|| Box::new(link))();
        let ready =
            json!({"url": url, "sign_in": sign_in, "message": format!("listening on {url}")});
        greet(context, &sign_in);
        context.output.print(&ready, |_, page| page.line(format!("listening on {url}")));
        cairn_server::serve(listener, site, &self.allow_host, shutdown).await;
        Ok(())
    }
}

/// Says when the notebook was deleted, moved or replaced. Its thread looks once a second.
fn displaced(host: Host) -> oneshot::Receiver<Error> {
    let (sender, receiver) = oneshot::channel::<Error>();
    std::thread::spawn(move || {
        while !sender.is_closed() {
            if let Err(error) = host.check_in_place() {
                let _the_daemon_may_have_stopped = sender.send(error.into());
                return;
            }
            memory::rest();
        }
    });
    receiver
}

/// A browser refuses the address that stands for all of them.
fn browsable(address: std::net::SocketAddr) -> String {
    match address.ip().is_unspecified() {
        true => format!("http://localhost:{}", address.port()),
        false => format!("http://{address}"),
    }
}

pub(super) fn failed(error: std::io::Error) -> Error {
    Error::new(ErrorCode::Internal, format!("cannot serve: {error}"), "check the system's limits")
}

#[cfg(unix)]
pub(super) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
pub(super) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}
