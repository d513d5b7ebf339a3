//! The pull requests of the proposals that this machine pushed: where each is, or why it is not.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use cairn_git::{PROPOSAL_BRANCHES, Patience, Repository};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::forge::{Forge, Kind, last_address_in, open_on_github};
use super::{gitea, mirror_ref};
use crate::engine::Engine;
use crate::error::{Error, Result};

pub(crate) struct Requests {
    file: PathBuf,
    by_proposal: Mutex<BTreeMap<String, Request>>,
    /// A forge that has said no is not asked again every few seconds.
    failed: Mutex<HashSet<String>>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Request {
    link: Option<String>,
    /// What the remote's answer to the push showed it to be.
    heard: Option<Kind>,
    /// The forge has yet to be told of the last push.
    is_due: bool,
    problem: Option<String>,
}

impl Requests {
    /// Without the file, links are only less exact, so a damaged one is passed over.
    pub(super) fn load(repo: &Repository) -> Result<Self> {
        let file = repo.private_folder("state")?.join("pull-requests.json");
        let stored = serde_json::from_slice(&std::fs::read(&file).unwrap_or_default());
        Ok(Self {
            file,
            by_proposal: Mutex::new(stored.unwrap_or_default()),
            failed: Mutex::default(),
        })
    }

    /// `was_described` says whether the push itself opened the request, if that is known.
    pub(super) fn note_push(
        &self,
        id: &str,
        was_described: Option<bool>,
        words: &str,
    ) -> Result<()> {
        self.failed.lock().remove(id);
        self.change(|all| {
            let request = all.entry(id.into()).or_default();
            request.is_due = was_described != Some(true);
            request.heard = Kind::heard_in(words).or(request.heard);
            let said = words.split("; ").filter(|line| line.starts_with("remote:"));
            let about_it = said.skip_while(|line| !line.contains(" request")).take(2);
            request.link = last_address_in(&about_it.collect::<Vec<_>>().join(" "));
        })
    }

    pub(super) fn retain(&self, is_open: impl Fn(&str) -> bool) -> Result<()> {
        self.change(|all| all.retain(|id, _| is_open(id)))
    }

    pub(super) fn try_again(&self) {
        self.failed.lock().clear();
    }

    /// Why a proposal, or with `None` any proposal, has no pull request.
    pub(crate) fn problem(&self, id: Option<&str>) -> Option<String> {
        let all = self.by_proposal.lock();
        let mut asked = all.iter().filter(|(known, _)| id.is_none_or(|id| id == *known));
        asked.find_map(|(id, request)| {
            Some(format!(
                "no pull request was opened for proposal {id}: {}",
                request.problem.as_ref()?
            ))
        })
    }

    fn change(&self, change: impl FnOnce(&mut BTreeMap<String, Request>)) -> Result<()> {
        let mut all = self.by_proposal.lock();
        let before = all.clone();
        change(&mut all);
        if *all != before {
            let json = serde_json::to_vec(&*all).map_err(Error::internal)?;
            cairn_git::write_durably(&self.file, &json)?;
        }
        Ok(())
    }
}

impl Engine {
    /// A forge's failure is recorded, and fails nothing: the branch is there to be reviewed.
    pub(super) fn open_pull_requests(&self, patience: &Patience) -> Result<()> {
        let (repo, requests) = (&self.repo, &self.shelf.requests);
        let mut due = requests.by_proposal.lock().clone();
        due.retain(|id, request| request.is_due && !requests.failed.lock().contains(id));
        let mut refusal = None;
        for (id, mut request) in due {
            let Some(tip) = repo.get_ref(&mirror_ref(&id))? else { continue };
            let Forge { kind, site } = Forge::of(repo);
            let describe = || self.describe(&*self.proposal_at(&id, tip)?);
            let branches = (self.branch.as_str(), &*format!("{PROPOSAL_BRANCHES}{id}"));
            let opened = match (kind.or(request.heard), site, refusal.take()) {
                _ if self.shelf.accepted.lock().contains(&tip) => None,
                // What kept one from being opened would most likely keep the next, as slowly.
                (.., Some(why)) => Some(Err(why)),
                (Some(Kind::GitHub), Some(site), _) => {
                    Some(open_on_github(&site, branches, &describe()?, patience))
                }
                (Some(Kind::Gitea), Some(site), _) => {
                    Some(gitea::open(repo, &site, branches, &describe()?, patience))
                }
                _ => None,
            };
            (request.is_due, request.problem) = (false, None);
            match opened {
                Some(Ok(link)) => request.link = Some(link),
                Some(Err(why)) => {
                    requests.failed.lock().insert(id.clone());
                    (request.is_due, request.problem) = (true, Some(why.clone()));
                    refusal = Some(why);
                }
                None => {}
            }
            requests.change(|all| _ = all.insert(id, request))?;
        }
        Ok(())
    }

    /// A proposal's pull request, or else the page that opens one.
    pub(crate) fn link_to(&self, id: &str) -> Option<String> {
        let all = self.shelf.requests.by_proposal.lock();
        let mut forge = Forge::of(&self.repo);
        forge.kind = forge.kind.or_else(|| all.values().find_map(|request| request.heard));
        all.get(id).and_then(|it| it.link.clone()).or_else(|| forge.link(&self.branch, id))
    }

    /// What is wrong with git's `cairn.forge`, if anything.
    pub(crate) fn forge_problem(&self) -> Option<String> {
        let name = self.repo.config("cairn.forge").filter(|name| Kind::named(name).is_none())?;
        Some(format!("git's cairn.forge is {name:?}, not github, gitlab, gitea, forgejo or none"))
    }
}
