//! Writers with editors: beside a daemon, in a plain clone, and in a checkout.

use std::fs::{self, File};
use std::io::Write as _;
use std::path::Path;

use fastrand::Rng;

use super::run::{PAGES, Run, pause};
use crate::Result;
use crate::lab::wait_until;
use crate::trial::record::{Mark, Outcome, Write};
use crate::trial::request::{line, with_json};

impl Run<'_> {
    /// Saves files in a daemon's folder, and commits some of them by hand.
    pub(super) fn save_files(&self, mut rng: Rng) -> Result<()> {
        let ana = &self.clones[0];
        while self.is_on() {
            let mark = self.record.mark();
            let path = format!("diary-{}.md", mark.number() / 500);
            append(&ana.folder.join(&path), mark)?;
            let is_committed = rng.u8(..5) == 0;
            if is_committed {
                // Cairn may hold git's locks for a moment, or commit the file first.
                wait_until("a person's commit is made", || {
                    let _tried_again =
                        ana.git(&["add", &path]).and_then(|_| ana.git(&["commit", "-m", "Diary"]));
                    Ok(ana.git(&["status", "--porcelain", &path])?.is_empty())
                })?;
            }
            let what = if is_committed { "git-commit by ana" } else { "save by ana" };
            self.record.add(Write::adding(what, &[mark], Outcome::Acknowledged));
            pause(&mut rng, 100..2500);
        }
        Ok(())
    }

    pub(super) fn use_plain_git(&self, mut rng: Rng) -> Result<()> {
        let git = |arguments: &[&str]| self.person.git(arguments);
        while self.is_on() {
            self.pause_between_pushes(&mut rng);
            if git(&["fetch", "--quiet"]).is_err() {
                continue;
            }
            git(&["reset", "--quiet", "--hard", "origin/main"])?;
            let marks = self.edit_in(&self.person.folder, &mut rng)?;
            git(&["add", "--all"])?;
            git(&["commit", "--quiet", "--message", "By hand"])?;
            let merge = || git(&["pull", "--quiet", "--no-rebase", "--no-edit"]);
            let pushed = git(&["push"]).or_else(|_| merge().and_then(|_| git(&["push"])));
            let outcome = pushed.map_or(Outcome::Unknown, |_| Outcome::Acknowledged);
            self.record.add(Write::adding("git-push by person", &marks, outcome));
        }
        Ok(())
    }

    pub(super) fn use_a_checkout(&self, mut rng: Rng) -> Result<()> {
        let cairn = |words: &[&str]| {
            self.worker.ask(&with_json(words)).is_ok_and(|answer| answer["code"] == "OK")
        };
        while self.is_on() {
            self.pause_between_pushes(&mut rng);
            let marks = self.edit_in(&self.worker.folder, &mut rng)?;
            let mut outcome = Outcome::Unknown;
            while outcome == Outcome::Unknown && self.is_on() {
                if cairn(&["commit", ".", "-m", "From a checkout"]) {
                    outcome = Outcome::Acknowledged;
                } else {
                    pause(&mut rng, 20..200);
                    cairn(&["pull", "."]);
                }
            }
            self.record.add(Write::adding("checkout by worker", &marks, outcome));
        }
        Ok(())
    }

    /// A daemon with many editors takes longer over a push, and needs gaps that it fits into.
    fn pause_between_pushes(&self, rng: &mut Rng) {
        pause(rng, 100..1000 * self.plan.editors.clamp(1, 10) as u64);
    }

    /// Makes one new page, and adds to one that everyone edits.
    fn edit_in(&self, folder: &Path, rng: &mut Rng) -> Result<[Mark; 2]> {
        let marks = [self.record.mark(), self.record.mark()];
        fs::write(folder.join(format!("page-{}.md", marks[0].number())), line(marks[0]))?;
        append(&folder.join(PAGES[rng.usize(..PAGES.len())]), marks[1])?;
        Ok(marks)
    }

    /// Writes, in a daemon's folder, to a page that agents edit too.
    ///
    /// Each page has one such writer, as two would lose each other's lines with no help from Cairn.
    pub(super) fn save_page(&self, page: usize, mut rng: Rng) -> Result<()> {
        let path = self.clones[0].folder.join(PAGES[page]);
        while self.is_on() {
            match rng.u8(..3) {
                0 => self.write_through_a_descriptor(&path, &mut rng)?,
                way => self.save_a_buffer(&path, way == 1, &mut rng)?,
            }
            // Now within the quiet period, and now as Cairn brings the file up to date after it.
            pause(&mut rng, 0..1500);
        }
        Ok(())
    }

    fn write_through_a_descriptor(&self, path: &Path, rng: &mut Rng) -> Result<()> {
        let mut file = File::options().append(true).open(path)?;
        for _ in 0..rng.u8(1..6) {
            pause(rng, 0..500);
            let mark = self.record.mark();
            file.write_all(line(mark).as_bytes())?;
            self.record.add(Write::adding("descriptor by ana", &[mark], Outcome::Acknowledged));
        }
        Ok(())
    }

    /// Reads the page, and a while later writes it back with one line more, or another first line.
    fn save_a_buffer(&self, path: &Path, is_in_place: bool, rng: &mut Rng) -> Result<()> {
        let (mark, read) = (self.record.mark(), fs::read_to_string(path)?);
        let replaced = Mark::all_in(&read).first().copied().filter(|_| rng.u8(..5) == 0);
        let text = match replaced {
            Some(old) => read.replacen(&old.to_string(), &mark.to_string(), 1),
            None => read + &line(mark),
        };
        pause(rng, 0..100);
        if is_in_place {
            let (mut file, (start, end)) =
                (File::create(path)?, text.split_at(rng.usize(..text.len())));
            file.write_all(start.as_bytes())?;
            pause(rng, 0..500);
            file.write_all(end.as_bytes())?;
        } else {
            let temporary = path.with_added_extension("tmp");
            fs::write(&temporary, text)?;
            fs::rename(temporary, path)?;
        }
        let what = if is_in_place { "in-place by ana" } else { "rename by ana" };
        let write = Write::adding(what, &[mark], Outcome::Acknowledged);
        self.record.add(Write { removes: Vec::from_iter(replaced), ..write });
        Ok(())
    }
}

fn append(path: &Path, mark: Mark) -> Result<()> {
    Ok(File::options().create(true).append(true).open(path)?.write_all(line(mark).as_bytes())?)
}
