//! Telling a code repository from a collection of notes.
//!
//! A notebook's daemon commits and pushes by itself, which must not happen to someone's code.

use std::path::Path;

use bstr::{BString, ByteSlice};
use cairn_catalog::{Catalog, Entry, Version};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Id, Repository};
use cairn_note::{NotePath, limits};
use cairn_rules::{CONFIG_PATH, note_path};

/// The way on for someone who asked for a notebook in their code.
pub const KEEP_APART: &str = "link the code to a notebook of its own with `cairn link URL`, or to a \
    branch of its remote with `cairn link --branch notes`; if these files are notes after all, add --force";
/// The way on for someone who ran any other command there.
pub const NAME_A_NOTEBOOK: &str = "link the code to a notebook with `cairn link URL`, or to a branch \
    of its own remote with `cairn link --branch notes`; or name a notebook with -C DIR";

/// The way on for someone who cloned it.
pub const ON_A_BRANCH: &str =
    "give the notes a branch of their own there, with `cairn clone URL DIR --branch notes`";
/// The way on for someone who made it the remote of a notebook.
const ANOTHER_REMOTE: &str = "give the notebook a remote of its own, with `git remote set-url origin URL`; \
    to share the code's, start one with `cairn clone URL DIR --branch notes`; if those files are notes \
    after all, adopt them with --force and --remote";

/// Present once someone has forced the adoption.
const PERMIT: &str = "code-permitted";

/// Enough to tell, and a bound on the look at a folder such as a home.
const FILES_SAMPLED: usize = 20_000;

/// Data, web clippings and pictures are missing on purpose: vaults are full of those.
const SOURCE_EXTENSIONS: &str = "ada adb asm astro bash bat bzl c cc cjs clj cljs cmake cob cpp cr cs csproj cu \
    cxx d dart el elm erl ex exs f f90 fish fs gd gemspec glsl go gradle groovy h hcl hh hpp hs ipynb java jl js \
    jsx kt kts less lisp lua m mjs mk ml mli mm nim nix pas php pl pm proto ps1 py pyi pyx r rb rkt rs s sass \
    scala scm scss sh sol sql sv svelte swift tcl tf ts tsx v vb vhd vim vue zig zsh";
const BUILD_FILES: &str = "build cargo.toml chart.yaml cmakelists.txt composer.json dockerfile gemfile go.mod \
    justfile makefile package.json pom.xml pubspec.yaml pyproject.toml requirements.txt tsconfig.json";
/// The pages that any project has, which say nothing of its being a collection of notes.
const PROJECT_PAGES: &str = "agents.md authors.md changelog.md claude.md code_of_conduct.md contributing.md \
    gemini.md history.md license.md readme.md security.md";

/// The error for making a notebook of `what`, which is a program's source.
pub fn refusal(what: impl std::fmt::Display, next: &str) -> Error {
    let message = format!(
        "{what} is mostly source code, and a notebook's daemon commits and pushes by itself"
    );
    Error::new(ErrorCode::Unsupported, message, next)
}

/// Refuses the remote's branch, which ends at `tip`, if it is code and no notebook.
pub fn check_remote(repo: &Repository, branch: &str, tip: Id, next: &str) -> Result<()> {
    if !is_notebook(repo, tip)? && fills_tree(repo, repo.objects.tree_of(tip)?)? {
        return Err(refusal(format!("the remote's branch {branch}"), next));
    }
    Ok(())
}

/// As [`check_remote`], before a notebook merges with a remote that may have been set with plain git.
pub fn check_merge(repo: &Repository, branch: &str, [head, tip]: [Id; 2]) -> Result<()> {
    if is_notebook(repo, tip)?
        || repo.dirs.private_dir().join("state").join(PERMIT).exists()
        || !repo.history.merge_bases(head, tip)?.is_empty()
    {
        return Ok(());
    }
    check_remote(repo, branch, tip, ANOTHER_REMOTE)
}

fn is_notebook(repo: &Repository, commit: Id) -> Result<bool> {
    Ok(repo.objects.file(repo.objects.tree_of(commit)?, CONFIG_PATH.into())?.is_some())
}

/// Records a `--force`, since the remote may not answer until later.
pub fn permit(repo: &Repository) -> Result<()> {
    Ok(cairn_git::write_durably(&repo.dirs.private_folder("state")?.join(PERMIT), b"")?)
}

/// Whether `init` would be bad advice in `folder`: its repository, or else the folder itself, is
/// mostly source code. A repository with a build file at its top counts, however many pages it has.
pub fn surrounds(folder: &Path) -> bool {
    let folder = std::path::absolute(folder).unwrap_or_default();
    match folder.ancestors().find(|path| path.exists()).map(Repository::discover) {
        Some(Ok(repo)) => {
            let mut top = std::fs::read_dir(repo.dirs.location()).into_iter().flatten().flatten();
            top.any(|file| {
                file.path().is_file() && is_in(BUILD_FILES, &file.file_name().to_string_lossy())
            }) || fills_repository(&repo).unwrap_or(false)
        }
        _ => fills_folder(&folder),
    }
}

/// By what is checked out, and what lies in the folder without being ignored.
pub fn fills_repository(repo: &Repository) -> Result<bool> {
    let tree = repo.objects.tree_of(repo.refs.get("HEAD").unwrap_or_default())?;
    let Some(root) = repo.dirs.root() else { return fills_tree(repo, tree) };
    let tracked = repo.objects.files(tree, "".into())?.into_iter().map(|(path, _)| path);
    let on_disk = cairn_git::walk(repo, "".into())?.into_iter().map(|(path, _)| path);
    Ok(is_mostly_code(tracked.chain(on_disk), |note| read_note(&root.join(note.as_str()))))
}

fn fills_tree(repo: &Repository, tree: Id) -> Result<bool> {
    let paths = repo.objects.files(tree, "".into())?.into_iter().map(|(path, _)| path);
    let read = |note: &NotePath| {
        repo.objects.read(repo.objects.file(tree, note.as_str().into()).ok()??.id).ok()
    };
    Ok(is_mostly_code(paths, read))
}

/// For a folder that is not a repository yet. Repositories inside it would be no part of it.
pub fn fills_folder(folder: &Path) -> bool {
    let is_part = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !(is_hidden || entry.path().join(".git").exists())
    };
    let files = walkdir::WalkDir::new(folder).into_iter().filter_entry(is_part).flatten();
    let files = files.take(FILES_SAMPLED).filter(|file| file.file_type().is_file());
    let paths = files.filter_map(|file| {
        let names = file.path().strip_prefix(folder).ok()?.iter();
        Some(bstr::join("/", names.map(|name| name.as_encoded_bytes())).into())
    });
    is_mostly_code(paths, |note| read_note(&folder.join(note.as_str())))
}

/// The bytes of a regular file that is small enough to be a note.
pub(crate) fn read_note(file: &Path) -> Option<Vec<u8>> {
    let stat = cairn_git::Stat::of(file)?;
    (stat.is_file && stat.size <= limits::NOTE_BYTES as u64).then(|| std::fs::read(file).ok())?
}

/// Whether source files outnumber notes. A script that a note links to is an attachment, and counts
/// for neither, as dotfiles and all other files do not.
fn is_mostly_code(
    paths: impl Iterator<Item = BString>,
    read: impl Fn(&NotePath) -> Option<Vec<u8>>,
) -> bool {
    let paths: std::collections::BTreeSet<_> =
        paths.filter_map(|path| note_path(path.as_bstr())).collect();
    let notes: Vec<_> = paths.iter().filter(|path| path.is_markdown()).collect();
    let sources: Vec<_> = paths.iter().filter(|path| is_source(path)).collect();
    let is_project = sources.iter().any(|path| is_in(BUILD_FILES, path.as_str()));
    let is_own = |note: &&&NotePath| !(is_project && is_in(PROJECT_PAGES, note.name()));
    let weight = notes.iter().filter(is_own).count().max(notes.len().min(1));
    if sources.len() <= weight {
        return false;
    }
    let version = Version([0; 32]);
    let entries = notes
        .iter()
        .map(|note| Entry::read((*note).clone(), version, &read(note).unwrap_or_default()));
    let entries = entries
        .chain(sources.iter().map(|source| Entry::attachment((*source).clone(), version, 0)));
    let catalog: Catalog = entries.map(Into::into).collect();
    let is_unlinked = |source: &&&NotePath| catalog.some_backlinks(source, &|_| true, 1).is_empty();
    sources.iter().filter(is_unlinked).count() > weight
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

fn is_source(path: &NotePath) -> bool {
    let extension = path.name().rsplit_once('.').map(|(_, extension)| extension);
    is_in(BUILD_FILES, path.name())
        || extension.is_some_and(|extension| is_in(SOURCE_EXTENSIONS, extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every note says `text`.
    fn is_code(paths: &str, text: &str) -> bool {
        is_mostly_code(paths.split(' ').map(Into::into), |_| Some(text.into()))
    }

    #[test]
    fn a_project_with_a_readme_is_code() {
        assert!(is_code("README.md go.mod main.go", ""));
        assert!(is_code("README.md docs/a.md a.PY b.py c.py logo.png", ""));
        assert!(is_code("README.md CHANGELOG.md AGENTS.md docs/a.md Cargo.toml src/main.rs", ""));
        assert!(is_code("README.md a.ipynb b.ipynb", ""));
    }

    #[test]
    fn attachments_and_dotfiles_never_count() {
        assert!(!is_code("a.md 1.png 2.pdf 3.csv 4.json 5.html 6.canvas", ""));
        assert!(!is_code(
            "a.md .obsidian/plugins/a/main.js .obsidian/plugins/b/main.js .hook.sh",
            ""
        ));
        assert!(!is_code("a.md x/one.py x/two.py", "[[one.py]] and [two](x/two.py)"));
        assert!(is_code("a.md one.py two.py 1.png 2.png .github/a.md .github/b.md", ""));
    }

    #[test]
    fn a_vault_may_keep_a_few_scripts() {
        assert!(!is_code("a.md b.md build.sh Makefile", ""));
        assert!(!is_code("README.md package.json", ""));
        assert!(!is_code("a/README.md b/README.md c/README.md a/one.py b/two.py", ""));
    }
}
