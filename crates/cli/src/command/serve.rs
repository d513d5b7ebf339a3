//! The daemon.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use cairn_api::{Error, ErrorCode};
use cairn_host::{Host, Options, Role};
use cairn_library::Location;
use cairn_server::{HostName, Limits};
use cairn_setup::InitOptions;
use cairn_web::Site;
use futures_util::future::join_all;
use serde_json::json;
use tokio::net::TcpListener;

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
    /// Serve this notebook too, on the next port: a folder, or a name from `cairn notebooks`; may be repeated
    #[arg(long, value_name = "NOTEBOOK")]
    also: Vec<PathBuf>,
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
            also: Vec::new(),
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
        let notebooks = self.open_all(context, &folder, options)?;
        let served = runtime.block_on(self.serve(context, &notebooks, greet));
        notebooks.iter().for_each(|notebook| notebook.host.interrupt());
        // Dropping the runtime waits for the requests that are still at work on a notebook.
        drop(runtime);
        let close = |Served { host, .. }: &Served| {
            let closed = host.close();
            host.check_in_place().and(closed)
        };
        notebooks.iter().map(close).fold(Ok(()), Result::and)?;
        served.map(|()| ExitCode::SUCCESS)
    }

    fn open_all(
        &self,
        context: &Context,
        first: &Path,
        options: Options,
    ) -> Result<Vec<Served>, Error> {
        let code = match context.location() {
            Location::Linked { code, .. } => Some(code.top),
            _ => None,
        };
        let mut notebooks = vec![Served {
            host: Host::open(first, options.clone())?,
            options: options.clone(),
            code,
        }];
        for other in &self.also {
            let folder = match other.to_str() {
                Some(name) if !other.exists() && other.components().count() == 1 => {
                    context.library().named(name)?
                }
                _ => other.clone(),
            };
            let options = Options { sign_in: Arc::default(), ..options.clone() };
            notebooks.push(Served {
                host: Host::open(&folder, options.clone())?,
                options,
                code: None,
            });
        }
        Ok(notebooks)
    }

    async fn serve(
        &self,
        context: &Context,
        notebooks: &[Served],
        greet: impl FnOnce(&Context, &str),
    ) -> Result<(), Error> {
        let limits = Limits::new(notebooks.len());
        let (mut servers, mut addresses) = (Vec::new(), Vec::new());
        for (notebook, listener) in notebooks.iter().zip(self.listen(notebooks.len()).await?) {
            let address = listener.local_addr().map_err(failed)?;
            let (site, sign_in) = notebook.site(address)?;
            // Signals are caught before the daemon says that it is ready, so that any is a clean shutdown.
            let shutdown = notebook.shutdown().map_err(failed)?;
            servers.push(cairn_server::serve(listener, site, &self.allow_host, &limits, shutdown));
            addresses.push((format!("http://{address}"), sign_in));
        }
        greet(context, &addresses[0].1);
        for (number, (notebook, (url, sign_in))) in notebooks.iter().zip(addresses).enumerate() {
            let (path, mut message) =
                (notebook.host.location().display(), format!("listening on {url}"));
            if number > 0 {
                message += &format!(" for {path}");
                context
                    .output
                    .remark(|page| page.line(format!("sign in to {path}, once, at {sign_in}")));
            }
            let ready = json!({"url": url, "sign_in": sign_in, "message": message, "path": path.to_string()});
            context.output.print(&ready, |_, page| page.line(&message));
        }
        join_all(servers).await;
        Ok(())
    }

    /// Listens on `count` ports in a row, or with port 0 on so many free ones.
    async fn listen(&self, count: usize) -> Result<Vec<TcpListener>, Error> {
        let refuse = |address: &dyn std::fmt::Display, error| {
            let next = "choose another address with --listen, such as 127.0.0.1:0";
            invalid(format!("cannot listen on {address}: {error}"), next)
        };
        let first =
            TcpListener::bind(&self.listen).await.map_err(|error| refuse(&self.listen, error))?;
        let (mut address, mut listeners) = (first.local_addr().map_err(failed)?, vec![first]);
        if !address.ip().is_loopback() {
            tracing::warn!(
                "tokens and notes cross the network in the clear, unless a proxy adds TLS"
            );
        }
        while listeners.len() < count {
            address.set_port(if self.listen.ends_with(":0") {
                0
            } else {
                address.port().saturating_add(1)
            });
            listeners
                .push(TcpListener::bind(address).await.map_err(|error| refuse(&address, error))?);
        }
        Ok(listeners)
    }
}

/// One of a daemon's notebooks.
struct Served {
    host: Host,
    options: Options,
    /// The linked repository that the daemon was started in.
    code: Option<PathBuf>,
}

impl Served {
    /// Its pages and tokens, and a link that signs the owner in.
    fn site(&self, address: SocketAddr) -> Result<(Site, String), Error> {
        let tokens =
            self.host.tokens(std::env::var("CAIRN_TOKEN").ok())?.in_code(self.code.clone());
        if let Some(file) = tokens.owners_file() {
            tracing::info!("the owner's token is in {}", file.display());
        }
        let site = Site::new(tokens)?;
        let links = site.links.clone();
        let link = move || format!("{}{}", browsable(address), links.one_time_path());
        Ok((site, self.options.sign_in.get_or_init(|| Box::new(link))()))
    }

    /// Completes when the daemon is told to stop, or this notebook is gone. The others go on then.
    fn shutdown(&self) -> std::io::Result<impl Future<Output = ()> + use<>> {
        let (signal, host) = (stop_signal()?, self.host.clone());
        Ok(async move {
            tokio::select! {
                () = signal => tracing::info!("shutting down"),
                error = displaced(&host) => tracing::error!(folder = %host.location().display(), "{error}"),
            }
            host.interrupt();
        })
    }
}

/// Completes when the notebook was deleted, moved or replaced.
async fn displaced(host: &Host) -> Error {
    loop {
        if let Err(error) = host.check_in_place() {
            return error.into();
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
        memory::give_back();
    }
}

/// A browser refuses the address that stands for all of them.
fn browsable(address: SocketAddr) -> String {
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
