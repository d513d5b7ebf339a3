//! After the faults: the machines must converge by themselves, hold everything, and fall quiet.

use std::time::Duration;
use std::{fs, thread};

use super::machine::Machine;
use super::run::{PAGES, Run, Sabotage};
use crate::Result;
use crate::lab::{output, wait_until};
use crate::trial::checker::check_folder;
use crate::trial::record::Outcome;
use crate::trial::request::Request;

/// Three of the daemons' periods.
const QUIET: Duration = Duration::from_secs(3);

impl Run<'_> {
    /// Returns how many conflicts were filed.
    pub(super) fn end(&self) -> Result<usize> {
        self.converge()?;
        if let Some(sabotage) = self.plan.sabotage {
            self.sabotage(sabotage)?;
        }
        let tip = self.converge()?;
        thread::sleep(QUIET);
        if self.converge()? != tip {
            return Err("the machines go on making commits, though nobody writes".into());
        }

        // A new clone has no cache, so Cairn compares its derived files with a full rebuild.
        let (judge, folder) = (&self.person, self.lab.path("fresh"));
        judge.git(&["clone", "--quiet", &judge.url, &folder.to_string_lossy()])?;
        check_folder(&self.record.writes(), &folder)?;
        output(self.lab.cairn("fresh").args(["index", "--check"]))?;
        self.lab.git("fresh", &["fsck", "--strict"])?;
        for machine in &self.clones {
            machine.git(&["fsck", "--strict", "--no-dangling"])?;
        }
        if let Some(machine) = self.machines().find(|machine| machine.log().contains("panicked at"))
        {
            return Err(format!("Cairn panicked on {}", machine.name).into());
        }
        let tasks = self.lab.git("fresh", &["grep", "-l", "^conflict_path:"]);
        Ok(tasks.map_or(0, |tasks| tasks.lines().count()))
    }

    /// Waits until each clone has the remote's tip checked out, and returns that.
    fn converge(&self) -> Result<String> {
        let (mut tip, mut laggard) = (String::new(), None);
        let level = wait_until("all clones are equal", || {
            // Only the machine without a daemon has to be told.
            let _shown_if_it_lasts = self.clones[3].ask(&Request::Sync.arguments(""));
            tip = self.person.git(&["ls-remote", "origin", "refs/heads/main"])?;
            let has_converged = |machine: &&Machine| {
                machine.git(&["rev-parse", "HEAD"]).is_ok_and(|head| tip.starts_with(head.trim()))
                    && machine.git(&["status", "--porcelain"]).is_ok_and(|text| text.is_empty())
                    && status(machine)["unpublished"] == 0
            };
            laggard = self.clones.iter().find(|machine| !has_converged(machine));
            Ok(laggard.is_none())
        });
        match (level, laggard) {
            (Err(error), Some(machine)) => {
                let (name, files) =
                    (machine.name, machine.git(&["status", "--short", "--branch"])?);
                Err(format!("{error}; {name} has {files:.1000}and says {}", status(machine)).into())
            }
            (level, _) => level.map(|()| tip),
        }
    }

    fn sabotage(&self, sabotage: Sabotage) -> Result<()> {
        let append = Request::Append { note: PAGES[0].into(), mark: self.record.mark() };
        let git = |arguments: &[&str]| self.person.git(arguments);
        git(&["fetch", "--quiet"])?;
        git(&["reset", "--quiet", "--hard", "origin/main"])?;
        self.clones[3].ask(&append.arguments("first"))?;
        self.record.add(append.as_write(self.clones[3].name, Outcome::Acknowledged));
        match sabotage {
            Sabotage::DoubledRetry => self.clones[3].ask(&append.arguments("second")).map(drop),
            Sabotage::DroppedSide => {
                self.converge()?;
                fs::write(self.person.folder.join("mine.md"), "Mine\n")?;
                git(&["add", "mine.md"])?;
                git(&["commit", "--quiet", "--message", "Mine"])?;
                git(&["pull", "--quiet", "--no-rebase", "--no-edit", "--strategy=ours"])?;
                git(&["push", "--quiet"]).map(drop)
            }
        }
    }
}

fn status(machine: &Machine) -> serde_json::Value {
    machine.ask(&["status".into(), "--json".into()]).unwrap_or_default()
}
