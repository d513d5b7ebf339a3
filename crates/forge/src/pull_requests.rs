//! The pull requests of the proposals that this machine pushed: where each is, or why it is not.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use cairn_error::{Error, Result};
use cairn_git::{PROPOSAL_BRANCHES, Patience, Repository};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::site::{Description, Forge, Kind, last_address_in};
use crate::{gitea, github};

/// The pull requests into one branch.
pub struct PullRequests {
    repo: Arc<Repository>,
    base: String,
    /// For Gitea's API, in place of git's own credentials.
    token: Option<String>,
    file: PathBuf,
    by_proposal: Mutex<BTreeMap<String, Request>>,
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
    /// The forge has said no to this process, and is not asked again every few seconds.
    #[serde(skip)]
    was_refused: bool,
}

impl PullRequests {
    /// Without its file links are only less exact, so a damaged one is passed over.
    pub fn load(repo: Arc<Repository>, base: &str, token: Option<String>) -> Result<Self> {
        let file = repo.dirs.private_folder("state")?.join("pull-requests.json");
        let stored = serde_json::from_slice(&std::fs::read(&file).unwrap_or_default());
        let by_proposal = Mutex::new(stored.unwrap_or_default());
        Ok(Self { repo, base: base.into(), token, file, by_proposal })
    }

    /// The options with which a push makes GitLab open a merge request, or update the open one.
    pub fn push_options(
        &self,
        describe: impl FnOnce() -> Result<Description>,
    ) -> Result<Vec<String>> {
        if Forge::of(&self.repo).kind != Some(Kind::GitLab) {
            return Ok(Vec::new());
        }
        let Description { title, body } = describe()?;
        // An option is one line, and GitLab takes every `\n` in it for a line's end, a note's too.
        let body = body.replace("\\n", "\\\u{2060}n").replace('\n', "\\n");
        Ok(vec![
            "merge_request.create".into(),
            "merge_request.remove_source_branch".into(),
            format!("merge_request.target={}", self.base),
            format!("merge_request.title={title}"),
            format!("merge_request.description={body}"),
        ])
    }

    /// Takes note that a proposal was pushed with these `options`, and what the remote said to that.
    pub fn note_push(&self, id: &str, options: &[String], words: &str) -> Result<()> {
        self.change(|all| {
            let request = all.entry(id.into()).or_default();
            (request.is_due, request.was_refused) = (options.is_empty(), false);
            request.heard = Kind::heard_in(words).or(request.heard);
            let said = Vec::from_iter(
                words.split("; ").filter_map(|line| line.strip_prefix("remote:")).map(str::trim),
            );
            // A warning quotes the request's own text, so the link is looked for after it.
            let (warning, rest) =
                said.split_at(said.iter().rposition(|line| line.starts_with("====")).unwrap_or(0));
            let about_it = rest.iter().skip_while(|line| !line.contains(" request")).take(2);
            request.link = last_address_in(&about_it.copied().collect::<Vec<_>>().join(" "));
            if !options.is_empty() {
                request.problem =
                    refused_option(&warning.join(" ")).or_else(|| refused_option(&said.join(" ")));
            }
        })
    }

    /// Forgets the proposals that have no branch any more.
    pub fn retain(&self, has_branch: impl Fn(&str) -> bool) -> Result<()> {
        self.change(|all| all.retain(|id, _| has_branch(id)))
    }

    /// Has the forge asked again for whatever it turned down.
    pub fn try_again(&self) {
        self.by_proposal.lock().values_mut().for_each(|request| request.was_refused = false);
    }

    /// Opens or updates the requests that are due. `describe` gives `None` for a proposal that needs
    /// none any more. A forge's failure is recorded, and fails nothing: the branch is there to review.
    pub fn open_due(
        &self,
        describe: impl Fn(&str) -> Result<Option<Description>>,
        patience: &Patience,
    ) -> Result<()> {
        let mut due = self.by_proposal.lock().clone();
        due.retain(|_, request| request.is_due && !request.was_refused);
        let mut silence = None;
        for (id, mut request) in due {
            let Forge { kind, site } = Forge::of(&self.repo);
            let (base, branch) = (&self.base, &format!("{PROPOSAL_BRANCHES}{id}"));
            request.problem = None;
            match (kind.or(request.heard), site) {
                (Some(kind @ (Kind::GitHub | Kind::Gitea)), Some(site))
                    if let Some(text) = describe(&id)? =>
                {
                    let opened = match (silence.clone(), kind) {
                        (Some(why), _) => Err(why),
                        (_, Kind::GitHub) => github::open(&site, (base, branch), &text, patience),
                        _ => gitea::Api::at(&self.repo, self.token.as_deref(), &site, patience)
                            .and_then(|api| api.open(base, branch, &text)),
                    };
                    request.problem = opened.map(|link| request.link = Some(link)).err();
                    // Each is asked for on its own, unless the forge would keep each waiting as long.
                    silence = request
                        .problem
                        .clone()
                        .filter(|why| why.contains("timed out") || why.contains("timeout"));
                }
                (None, Some(site)) if request.link.is_none() && describe(&id)?.is_some() => {
                    request.problem = Some(format!(
                        "Cairn cannot tell what sort of forge {site} is; set git's cairn.forge to github, gitlab, gitea or none"
                    ));
                }
                _ => {}
            }
            request.is_due = request.problem.is_some();
            request.was_refused = request.is_due;
            self.change(|all| _ = all.insert(id, request))?;
        }
        Ok(())
    }

    /// A proposal's pull request, or else the page that opens one.
    pub fn link_to(&self, id: &str) -> Option<String> {
        let all = self.by_proposal.lock();
        let mut forge = Forge::of(&self.repo);
        forge.kind = forge.kind.or_else(|| all.values().find_map(|request| request.heard));
        all.get(id).and_then(|request| request.link.clone()).or_else(|| forge.link(&self.base, id))
    }

    /// What is wrong with git's `cairn.forge`, if anything.
    pub fn setting_problem(&self) -> Option<String> {
        let name =
            self.repo.config.get("cairn.forge").filter(|name| Kind::named(name).is_none())?;
        Some(format!("git's cairn.forge is {name:?}, not github, gitlab, gitea, forgejo or none"))
    }

    /// Why a proposal, or with `None` any proposal, has no pull request.
    pub fn problem(&self, id: Option<&str>) -> Option<String> {
        let all = self.by_proposal.lock();
        let mut asked = all.iter().filter(|(known, _)| id.is_none_or(|id| id == *known));
        asked.find_map(|(id, request)| {
            let problem = request.problem.as_ref()?;
            Some(format!("no pull request was opened for proposal {id}: {problem}"))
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

/// GitLab takes a push whose options it cannot follow, and says why only in a warning. That quotes the
/// options first.
fn refused_option(said: &str) -> Option<String> {
    let (_, reason) =
        said.split_once("Error encountered with push options")?.1.rsplit_once("': ")?;
    Some(format!("GitLab says: {reason:.500}"))
}
