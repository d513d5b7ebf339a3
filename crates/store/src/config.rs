//! Finding the shared configuration that is in force at a commit.

use cairn_error::Result;
use cairn_git::{Id, Repository};
use cairn_rules::{CONFIG_PATH, Config};

use crate::refs;

/// The file that names the branch which this clone shares.
pub(crate) const BRANCH_RECORD: &str = "state/branch";

/// The branch that this clone's last writer shared.
pub(crate) fn recorded_branch(repo: &Repository) -> Option<String> {
    let name = std::fs::read_to_string(repo.dirs.private_dir().join(BRANCH_RECORD)).ok()?;
    cairn_git::is_branch_name(&name).then_some(name)
}

/// The configuration in a tree, if the tree is a notebook.
pub fn in_tree(repo: &Repository, tree: Id) -> Result<Option<Config>> {
    Ok(text_in(repo, tree)?.map(|text| Config::read(&text)).transpose()?)
}

/// The configuration at `commit`, as this clone follows it.
pub fn in_force(repo: &Repository, commit: Id) -> Result<Config> {
    let config = with_earlier_restrictions(repo, commit)?;
    Ok(match recorded_branch(repo) {
        Some(branch) => config.on_branch(branch),
        None => config,
    })
}

/// While the file is missing or has a problem, the restrictions of the versions before it hold,
/// back to a sound one. They come from history, so every clone finds the same.
fn with_earlier_restrictions(repo: &Repository, commit: Id) -> Result<Config> {
    let mut config = match in_tree(repo, repo.objects.tree_of(commit)?)? {
        Some(config) if config.problem.is_none() => return Ok(config),
        Some(config) => config,
        // An observer can be shown any repository, whose long history is not worth reading.
        None if repo.refs.get(refs::HEAD)?.is_none() => return Ok(Config::missing()),
        None => Config::missing(),
    };
    for text in earlier_versions(repo, commit) {
        let Ok(earlier) = Config::read(&text?) else { break };
        config = config.no_looser_than(&earlier);
        if earlier.problem.is_none() {
            break;
        }
    }
    Ok(config)
}

/// The texts that the file had before the one at `commit`, or before it went, newest first.
pub fn earlier_versions(repo: &Repository, commit: Id) -> impl Iterator<Item = Result<Vec<u8>>> {
    let mut at = commit;
    let mut step = move || loop {
        let change = repo.history.last_change(at, CONFIG_PATH.into())?;
        let Some(parent) = change.parents.first() else { return Ok(None) };
        let Some(before) = repo.objects.commit_if_present(*parent)? else { return Ok(None) };
        at = *parent;
        if let Some(text) = text_in(repo, before.tree)? {
            return Ok(Some(text));
        }
    };
    std::iter::from_fn(move || step().transpose())
}

fn text_in(repo: &Repository, tree: Id) -> Result<Option<Vec<u8>>> {
    let file = repo.objects.file(tree, CONFIG_PATH.into())?;
    Ok(file.map(|file| repo.objects.read(file.id)).transpose()?)
}
