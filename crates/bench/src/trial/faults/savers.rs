//! People and programs that write, in a daemon's folder, to the very pages that agents edit.

use std::fs::{self, File};
use std::io::Write as _;
use std::path::Path;

use fastrand::Rng;

use super::{PAGES, Run, pause};
use crate::Result;
use crate::trial::record::{Mark, Outcome, Write};
use crate::trial::request::line;

impl Run<'_> {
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
