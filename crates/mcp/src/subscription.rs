//! Telling a client that resources or tools have changed.
//!
//! Until the protocol's revision of 2026-07-28 a session subscribes to one resource at a time. From
//! then on, one request stays open and names all that it wants to hear of.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_api::{Error, ErrorCode};
use parking_lot::Mutex;
use rmcp::model::{ProtocolVersion, ResourceUpdatedNotificationParam};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{Peer, RoleServer};
use tokio::sync::OnceCell;
use tokio::task::JoinSet;

use crate::error::Result;
use crate::list_watch::{ListWatch, Names};
use crate::resource;
use crate::store::{Changes, Position, Source, Store};

/// The rest between looks for changes, which doubles while there are none. Waiting for them instead
/// would tie up a thread for each session, and have a client list the resources for every write.
const SHORTEST_REST: Duration = Duration::from_millis(250);
const LONGEST_REST: Duration = Duration::from_secs(1);
const REST_AFTER_FAILURE: Duration = Duration::from_secs(2);

/// More than any client shows at once, and too few to fill a daemon's memory.
const MOST_SUBSCRIPTIONS: usize = 10_000;

pub(crate) type Context = RequestContext<RoleServer>;

#[derive(Default)]
struct Interest {
    list: ListWatch,
    /// The path of each URI, as the client spelled it.
    resources: BTreeMap<String, String>,
}

/// What a client is to be told.
struct News {
    list: bool,
    uris: Vec<String>,
}

struct Feed {
    source: Source,
    position: Position,
}

impl Feed {
    /// Every change after this returns will be reported.
    async fn open(source: &Source) -> Result<Self> {
        let mut feed = Self { source: source.clone(), position: Position::Now };
        feed.poll().await.map(|_| feed)
    }

    async fn poll(&mut self) -> Result<Changes> {
        let mut position = self.position.clone();
        let poll = move |store: &Store| Ok((store.files.changes(&mut position)?, position));
        let (changes, position) = self.source.run(poll).await?;
        self.position = position;
        Ok(changes)
    }

    /// Outlasts any failure but the loss of access.
    async fn next(&mut self, interest: &Mutex<Interest>) -> Result<News> {
        let mut rest = SHORTEST_REST;
        loop {
            tokio::time::sleep(rest).await;
            rest = LONGEST_REST.min(rest * 2);
            let paths = match self.poll().await {
                Ok(Changes::Paths(paths)) => Some(HashSet::<String>::from_iter(paths)),
                Ok(Changes::Everything) => None,
                Err(error) if error.code == ErrorCode::Unauthorized => return Err(error),
                Err(error) => {
                    tracing::debug!(%error, "cannot follow changes just now");
                    tokio::time::sleep(REST_AFTER_FAILURE).await;
                    continue;
                }
            };
            let uris = interest.lock().take_in(paths.as_ref());
            let is_due = interest.lock().list.is_due(Instant::now());
            let names = if is_due { self.source.run(Names::of).await.ok() } else { None };
            let list =
                names.is_some_and(|names| interest.lock().list.has_news(names, Instant::now()));
            if list || !uris.is_empty() {
                return Ok(News { list, uris });
            }
        }
    }
}

impl Interest {
    /// The URIs among the `changed` paths, where `None` is all.
    fn take_in(&mut self, changed: Option<&HashSet<String>>) -> Vec<String> {
        if changed.is_none_or(|paths| !paths.is_empty()) {
            self.list.files_changed();
        }
        let has_changed = |path| changed.is_none_or(|paths| paths.contains(path));
        let changed = self.resources.iter().filter(|(_, path)| has_changed(*path));
        changed.map(|(uri, _)| uri.clone()).collect()
    }
}

/// A session's subscriptions. Dropping them ends the task that serves them.
#[derive(Default)]
pub(crate) struct Subscriptions {
    interest: Arc<Mutex<Interest>>,
    task: OnceCell<JoinSet<()>>,
    /// Waits for a server that could not be reached when its tools were listed.
    tools_task: OnceCell<JoinSet<()>>,
}

impl Subscriptions {
    pub(crate) async fn add(&self, source: &Source, context: &Context, uri: String) -> Result<()> {
        if self.interest.lock().resources.len() >= MOST_SUBSCRIPTIONS {
            let message = format!("a session can follow {MOST_SUBSCRIPTIONS} resources at most");
            return Err(Error::new(ErrorCode::TooLarge, message, "unsubscribe from some"));
        }
        let (path, uri) = source.run(|store| Ok((resource::path_of(store, &uri)?, uri))).await?;
        self.start(source, &context.peer).await?;
        self.interest.lock().resources.insert(uri, path);
        Ok(())
    }

    pub(crate) fn remove(&self, uri: &str) {
        self.interest.lock().resources.remove(uri);
    }

    /// A session cannot ask to hear of the list, so it does once it has read it.
    pub(crate) async fn follow_list(&self, source: &Source, context: &Context) -> Result<()> {
        if has_session(context) && !self.interest.lock().list.is_following() {
            self.start(source, &context.peer).await?;
            let names = source.run(Names::of).await?;
            self.interest.lock().list.follow(names);
        }
        Ok(())
    }

    /// For a client that has been given the tools of a server which has not been reached yet.
    pub(crate) fn follow_tools(&self, source: &Source, context: &Context) {
        let (source, peer) = (source.clone(), has_session(context).then(|| context.peer.clone()));
        let announce = async move {
            if let Some(peer) = peer {
                until_reached(&source).await;
                _ = peer.notify_tool_list_changed().await;
            }
        };
        let _an_earlier_list_may_have_started_it =
            self.tools_task.set(JoinSet::from_iter([announce]));
    }

    /// Serves one request that stays open.
    pub(crate) async fn listen(&self, source: &Source, context: SubscriptionContext) -> Result<()> {
        let wants_tools = context.accepted().tools_list_changed == Some(true);
        let is_provisional = || source.run(|store| Ok(store.is_provisional));
        if wants_tools && (self.tools_task.initialized() || is_provisional().await?) {
            tokio::select! {
                () = until_reached(source) => drop(context.sink().notify_tool_list_changed().await),
                () = context.cancelled() => return Ok(()),
            }
        }
        listen_to_resources(source, context).await
    }

    async fn start(&self, source: &Source, peer: &Peer<RoleServer>) -> Result<()> {
        let start = async || {
            let mut feed = Feed::open(source).await?;
            let (interest, peer) = (self.interest.clone(), peer.clone());
            Ok(JoinSet::from_iter([async move {
                // Sending fails only when the session is over, and then this task is ended.
                while let Ok(news) = feed.next(&interest).await {
                    for uri in news.uris {
                        let update = ResourceUpdatedNotificationParam::new(uri);
                        _ = peer.notify_resource_updated(update).await;
                    }
                    if news.list {
                        _ = peer.notify_resource_list_changed().await;
                    }
                }
            }]))
        };
        self.task.get_or_try_init(start).await.map(drop)
    }
}

fn has_session(context: &Context) -> bool {
    context.protocol_version().is_none_or(|version| version < ProtocolVersion::V_2026_07_28)
}

async fn until_reached(source: &Source) {
    while source.run(|store| Ok(store.is_provisional)).await.unwrap_or(true) {
        tokio::time::sleep(REST_AFTER_FAILURE).await;
    }
}

async fn listen_to_resources(source: &Source, context: SubscriptionContext) -> Result<()> {
    let mut feed = Feed::open(source).await?;
    let wanted = context.accepted().clone();
    let interest = source.run(move |store| {
        let uris = wanted.resource_subscriptions.into_iter().flatten();
        let resources =
            uris.filter_map(|uri| resource::path_of(store, &uri).ok().map(|p| (uri, p)));
        let mut list = ListWatch::default();
        if wanted.resources_list_changed == Some(true) {
            list.follow(Names::of(store)?);
        }
        Ok(Mutex::new(Interest { list, resources: resources.collect() }))
    });
    let interest = interest.await?;
    loop {
        let news = tokio::select! {
            news = feed.next(&interest) => news?,
            () = context.cancelled() => return Ok(()),
        };
        // Sending fails only when the request is cancelled, which the next turn sees.
        for uri in news.uris {
            _ = context.sink().notify_resource_updated(uri).await;
        }
        if news.list {
            _ = context.sink().notify_resource_list_changed().await;
        }
    }
}
