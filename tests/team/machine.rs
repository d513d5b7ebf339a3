//! One person's computer: a home, a notebook folder, and the `cairn` command.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;

use super::site::{Site, run, write_script};
use super::{Answer, Receipt, column, eventually, text, warning};

#[derive(Clone)]
pub(crate) struct Machine {
    pub(super) site: Arc<Site>,
    pub(crate) home: PathBuf,
    pub(crate) dir: PathBuf,
}

impl Machine {
    pub(super) fn new(site: &Arc<Site>, name: &str) -> Self {
        let home = site.folder(&format!("homes/{name}"));
        let identity = format!("[user]\nname = {name}\nemail = {name}@example.invalid\n");
        fs::write(home.join(".gitconfig"), identity).unwrap();
        Self { site: Arc::clone(site), home, dir: site.folder(name) }
    }

    /// Ana, in an empty folder.
    pub(crate) fn before_init() -> Self {
        Self::new(&Site::new(), "Ana")
    }

    /// Ana, in a new notebook with no remote.
    pub(crate) fn alone() -> Self {
        let machine = Self::before_init();
        machine.cairn(&["init"]).ok();
        machine
    }

    pub(crate) fn with_note(path: &str, text: &str) -> Self {
        let machine = Self::alone();
        machine.save(path, text).sync();
        machine
    }

    /// The same person in another folder, relative to this one.
    pub(crate) fn cd(&self, folder: &str) -> Self {
        let dir = self.dir.join(folder);
        fs::create_dir_all(&dir).unwrap();
        Self { dir, ..self.clone() }
    }

    pub(crate) fn location(&self) -> String {
        self.dir.display().to_string()
    }

    /// Writes a shell script into the home folder and returns its path.
    pub(crate) fn script(&self, name: &str, body: &str) -> String {
        let path = self.home.join(name);
        write_script(&path, body);
        path.display().to_string()
    }

    /// Makes a throwaway SSH key in the home folder and returns the path of its private half.
    pub(crate) fn ssh_key(&self, name: &str) -> String {
        let key = self.home.join(name).display().to_string();
        assert!(self.run("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f", &key]).succeeded());
        key
    }

    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = self.site.command(program, &self.home);
        command.current_dir(&self.dir);
        command
    }

    pub(super) fn cairn_command(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_cairn"))
    }

    pub(crate) fn run(&self, program: &str, arguments: &[&str]) -> Answer {
        run(self.command(program).args(arguments))
    }

    /// Runs `cairn … --json`.
    pub(crate) fn cairn(&self, arguments: &[&str]) -> Answer {
        self.cairn_with_env(&[], arguments)
    }

    pub(crate) fn cairn_with_env(&self, env: &[(&str, &str)], arguments: &[&str]) -> Answer {
        run(self.cairn_command().envs(env.iter().copied()).args(arguments).arg("--json"))
    }

    pub(crate) fn cairn_with_stdin(&self, input: &str, arguments: &[&str]) -> Answer {
        let file = self.home.join("stdin");
        fs::write(&file, input).unwrap();
        run(self.cairn_command().args(arguments).arg("--json").stdin(File::open(file).unwrap()))
    }

    /// Runs `cairn` for the output that a person sees.
    pub(crate) fn cairn_plain(&self, arguments: &[&str]) -> Answer {
        run(self.cairn_command().args(arguments))
    }

    #[track_caller]
    pub(crate) fn add(&self, title: &str) -> Receipt {
        self.cairn(&["add", title, "--body", "Worth knowing.\n"]).receipt()
    }

    #[track_caller]
    pub(crate) fn supersede(&self, old: &Receipt, title: &str) -> Receipt {
        self.cairn(&["supersede", &old.id, title, "--body", "Corrected.\n"]).receipt()
    }

    #[track_caller]
    pub(crate) fn show(&self, reference: &str) -> Value {
        self.cairn(&["show", reference]).ok()
    }

    /// One field of every current note, sorted.
    #[track_caller]
    pub(crate) fn list(&self, field: &str) -> Vec<String> {
        let mut values = column(&self.cairn(&["list"]).ok()["notes"], field);
        values.sort();
        values
    }

    #[track_caller]
    pub(crate) fn sync(&self) -> Value {
        self.cairn(&["sync"]).ok()
    }

    #[track_caller]
    pub(crate) fn status(&self) -> Value {
        self.cairn(&["status"]).ok()
    }

    #[track_caller]
    pub(crate) fn warning(&self, code: &str) -> Option<String> {
        warning(&self.status(), code)
    }

    #[track_caller]
    pub(crate) fn conflicts(&self) -> Vec<Value> {
        self.cairn(&["conflicts"]).ok()["conflicts"].as_array().unwrap().clone()
    }

    /// The only open conflict.
    #[track_caller]
    pub(crate) fn conflict(&self) -> Value {
        let mut conflicts = self.conflicts();
        assert_eq!(conflicts.len(), 1, "{conflicts:?}");
        conflicts.remove(0)
    }

    /// The text of each side of the only open conflict, which must be about `path`.
    #[track_caller]
    pub(crate) fn conflict_sides(&self, path: &str) -> Vec<String> {
        let conflict = self.conflict();
        assert_eq!(conflict["path"], path);
        conflict["sides"].as_array().unwrap().iter().map(|side| self.read(text(side))).collect()
    }

    /// Makes this person's folder a checkout of `remote`, or brings it up to date.
    pub(crate) fn pull_from(&self, remote: &str) -> Answer {
        self.cairn(&["pull", ".", "--remote", remote])
    }

    pub(crate) fn pull(&self) -> Answer {
        self.cairn(&["pull", "."])
    }

    /// Runs `cairn commit`, where [`Self::commit`] runs git's.
    pub(crate) fn publish(&self, message: &str) -> Answer {
        self.cairn(&["commit", ".", "-m", message])
    }

    /// Starts `cairn` and does not wait for it.
    pub(crate) fn start(&self, arguments: &[&str]) -> std::process::Child {
        self.cairn_command().args(arguments).stdout(std::process::Stdio::null()).spawn().unwrap()
    }

    /// Starts any program, with an input that stays open until it is dropped.
    pub(crate) fn start_program(&self, program: &str) -> std::process::Child {
        self.command(program).stdin(std::process::Stdio::piped()).spawn().unwrap()
    }

    #[track_caller]
    pub(crate) fn token(&self, name: &str, options: &[&str]) -> String {
        text(&self.cairn(&[&["token", "create", name], options].concat()).ok()["token"]).into()
    }

    #[track_caller]
    pub(crate) fn propose(&self, title: &str) -> Receipt {
        self.cairn(&["add", title, "--body", "Worth knowing.\n", "--propose"]).receipt()
    }

    /// The ids of the open proposals.
    #[track_caller]
    pub(crate) fn proposals(&self) -> Vec<String> {
        column(&self.cairn(&["proposals"]).ok()["proposals"], "id")
    }

    /// Has each fetch from a remote on this disk leave a mark, for [`Self::wait_for_a_pass`].
    pub(crate) fn count_fetches(&self) -> &Self {
        let script = format!("echo >>{:?}; git-upload-pack", self.home.join("fetches"));
        self.git(&["config", "remote.origin.uploadpack", &script]);
        self
    }

    /// Waits until the daemon begins another sync pass, which shows that the one before is over.
    #[track_caller]
    pub(crate) fn wait_for_a_pass(&self) {
        let fetches = || fs::read(self.home.join("fetches")).map_or(0, |marks| marks.len());
        let before = fetches();
        eventually("the daemon fetches again", || fetches() > before);
    }

    pub(crate) fn has_program(&self, name: &str) -> bool {
        self.run("sh", &["-c", "command -v $0", name]).succeeded()
    }

    /// Changes a setting of the whole team, as a person would: edit, commit, sync.
    pub(crate) fn share_setting(&self, key: &str, value: &str) {
        let path = ".cairn/config.toml";
        let old = self.read(path);
        let others: String =
            old.split_inclusive('\n').filter(|line| !line.starts_with(key)).collect();
        self.commit(path, &format!("{key} = {value}\n{others}")).sync();
    }
}
