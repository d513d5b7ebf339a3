//! The daemon.

use std::process::ExitCode;
use std::time::Duration;

use cairn_api::{Error, ErrorCode};
use cairn_notebook::{InitOptions, Notebook, Options, Role};
use cairn_server::{HostName, Sessions};
use serde_json::json;
use tokio::net::TcpListener;

use super::{Context, Outcome};

/// How soon an idle daemon notices that its notebook was deleted, moved or replaced.
const LOOK_EVERY: Duration = Duration::from_millis(250);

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
    let seconds = text.parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    let seconds = seconds.filter(|seconds| seconds.as_secs() <= u32::MAX.into());
    seconds.ok_or_else(|| "give a number of seconds, such as 15 or 0.5".into())
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let options = Options {
            role: if self.read_only { Role::Observer } else { Role::Daemon },
            sync_every: Some(self.sync_every).filter(|every| !every.is_zero() && !self.read_only),
            interactive: false,
            ..context.options.clone()
        };
        if self.init && !cairn_notebook::is_notebook(&context.folder) {
            let choices = InitOptions { force: self.force, ..InitOptions::default() };
            let made = cairn_notebook::init(&context.folder, &choices, &options)?;
            tracing::info!("made a notebook in {}", made.path.display());
            made.notices.iter().for_each(|notice| tracing::info!("{notice}"));
        }
        let runtime = cairn_server::runtime().map_err(failed)?;
        let notebook = Notebook::open(&context.folder, options)?;
        let served = runtime.block_on(self.serve(context, &notebook));
        notebook.interrupt();
        // Waits for the requests that are still at work on the notebook.
        drop(runtime);
        let closed = notebook.close();
        notebook.check_in_place().and(closed).and(served).map(|()| ExitCode::SUCCESS)
    }

    async fn serve(&self, context: &Context, notebook: &Notebook) -> Result<(), Error> {
        let tokens = notebook.tokens(std::env::var("CAIRN_TOKEN").ok())?;
        let listener = TcpListener::bind(&self.listen).await.map_err(|error| {
            let next = "choose another address with --listen, such as 127.0.0.1:0";
            Error::new(
                ErrorCode::InvalidRequest,
                format!("cannot listen on {}: {error}", self.listen),
                next,
            )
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

        // Before saying that it is ready, so that a signal sent at once is a clean shutdown too.
        let (signal, notebook) = (stop_signal().map_err(failed)?, notebook.clone());
        let shutdown = async move {
            tokio::select! {
                () = signal => tracing::info!("shutting down"),
                error = displaced(&notebook) => {
                    tracing::error!(folder = %notebook.location().display(), "{error}");
                }
            }
            notebook.interrupt();
        };
        let url = format!("http://{address}");
        let sessions = Sessions::default();
        let sign_in = format!("{}{}", browsable(address), sessions.one_time_path());
        let ready =
            json!({"url": url, "sign_in": sign_in, "message": format!("listening on {url}")});
        context.output.remark(|page| page.line(format!("sign in, once, at {sign_in}")));
        context.output.print(&ready, |_, page| page.line(format!("listening on {url}")));
        cairn_server::serve(listener, tokens, sessions, &self.allow_host, shutdown).await;
        Ok(())
    }
}

async fn displaced(notebook: &Notebook) -> Error {
    loop {
        if let Err(error) = notebook.check_in_place() {
            return error;
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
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
