//! What one conversation has been told, and how much work it has done. It holds ids and counts only.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cairn_error::{Error, Result};
use cairn_note::ETag;
use serde::{Deserialize, Serialize};

use crate::event::Start;
use crate::tool::Work;

/// Each event sends these ids to the notebook. A model has long forgotten the ones before.
const MOST_IDS: usize = 500;

/// Work is substantial after five edits, or twenty other steps, or a mix.
const SUBSTANTIAL: u32 = 20;
const PER_EDIT: u32 = 4;

/// After a note or a reminder, there is no reminder for this long.
const QUIET_FOR: Duration = Duration::from_secs(3600);

/// A hook that is installed twice, such as by a plugin and by `setup`, hears of each event twice.
const SAME_EVENT_WITHIN: Duration = Duration::from_secs(2);

/// A conversation that is resumed later than this is told some notes again.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Conversation {
    /// By the name of their notebook.
    known: BTreeMap<String, Known>,
    /// The name of the team's notebook that it was first told of.
    team: Option<String>,
    /// The next answer is to begin as a conversation does.
    pub(crate) needs_overview: bool,
    /// When the model last lost what it was shown, if nothing has happened since.
    forgot_at: Option<SystemTime>,
    /// Since the last note or reminder.
    work: u32,
    work_began: Option<SystemTime>,
    quiet_since: Option<SystemTime>,
    pub(crate) synced_at: Option<SystemTime>,
}

/// Ids, the oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Known {
    /// The model has their text.
    pub(crate) shown: Vec<String>,
    /// An overview has named them, perhaps with only the start of their text.
    pub(crate) listed: Vec<String>,
    /// The model may act on them, even if only a summary of them is left.
    pub(crate) believed: Vec<String>,
    /// The model has been told that their evidence has changed.
    pub(crate) doubted: Vec<String>,
}

/// A conversation's file, locked: an agent's tools run side by side, and each calls the hook.
pub(crate) struct ConversationFile {
    file: File,
    path: PathBuf,
}

impl Conversation {
    pub(crate) fn known_of(&self, notebook: Option<&str>) -> Known {
        self.known.get(notebook.unwrap_or_default()).cloned().unwrap_or_default()
    }

    pub(crate) fn has_listed(&self, notebook: Option<&str>, id: &String) -> bool {
        self.known.get(notebook.unwrap_or_default()).is_some_and(|known| known.listed.contains(id))
    }

    pub(crate) fn show(&mut self, notebook: Option<&str>, id: &str) {
        add(&mut self.of(notebook).shown, id);
    }

    pub(crate) fn list(&mut self, notebook: Option<&str>, id: &str) {
        add(&mut self.of(notebook).listed, id);
    }

    /// One that is in doubt is believed too: the model is still to be told if it is superseded or retracted.
    pub(crate) fn believe(&mut self, notebook: Option<&str>, id: &str, is_in_doubt: bool) {
        let Known { believed, doubted, .. } = self.of(notebook);
        add(believed, id);
        match is_in_doubt {
            true => add(doubted, id),
            false => doubted.retain(|known| known != id),
        }
    }

    /// If the note comes to hold again, it is news again.
    pub(crate) fn correct(&mut self, notebook: Option<&str>, id: &str) {
        let Known { shown, listed, believed, doubted } = self.of(notebook);
        [shown, listed, believed, doubted]
            .into_iter()
            .for_each(|ids| ids.retain(|known| known != id));
    }

    fn of(&mut self, notebook: Option<&str>) -> &mut Known {
        self.known.entry(notebook.unwrap_or_default().into()).or_default()
    }

    pub(crate) fn start(&mut self, start: Start, now: SystemTime) {
        let is_repeat = is_within(self.forgot_at, SAME_EVENT_WITHIN, now);
        match start {
            Start::Compacted if !is_repeat => self
                .known
                .values_mut()
                .for_each(|known| (known.shown, known.listed) = Default::default()),
            Start::Cleared if !is_repeat => {
                *self = Self { team: self.team.take(), ..Self::default() }
            }
            // The client has started its server anew.
            Start::Whole => self.team = None,
            _ => {}
        }
        (self.needs_overview, self.forgot_at) = (true, (start != Start::Whole).then_some(now));
    }

    /// The agent writes to the notebook that it started with, wherever it goes. If it was told another
    /// team's notes, it could carry them there.
    pub(crate) fn may_hear_from(&mut self, team: Option<&str>) -> bool {
        team.is_none_or(|name| self.team.get_or_insert_with(|| name.into()) == name)
    }

    /// For any event but a start.
    pub(crate) fn go_on(&mut self, work: Option<Work>, now: SystemTime) {
        self.forgot_at = None;
        self.work_began.get_or_insert(now);
        match work {
            Some(Work::Looked) => self.work = self.work.saturating_add(1),
            Some(Work::Edited) => self.work = self.work.saturating_add(PER_EDIT),
            Some(Work::Remembered) => self.keep_quiet(now),
            None => {}
        }
    }

    /// When the work began that a reminder is now due for, if one is.
    pub(crate) fn unrecorded_work(&self, now: SystemTime) -> Option<SystemTime> {
        let is_due = self.work >= SUBSTANTIAL && !is_within(self.quiet_since, QUIET_FOR, now);
        if is_due { self.work_began } else { None }
    }

    pub(crate) fn keep_quiet(&mut self, now: SystemTime) {
        (self.work, self.work_began, self.quiet_since) = (0, None, Some(now));
    }
}

fn add(ids: &mut Vec<String>, id: &str) {
    if ids.iter().all(|known| known != id) {
        ids.drain(..(ids.len() + 1).saturating_sub(MOST_IDS));
        ids.push(id.into());
    }
}

/// A time that lies far ahead, after a clock was set back, is not.
pub(crate) fn is_within(then: Option<SystemTime>, span: Duration, now: SystemTime) -> bool {
    then.is_some_and(|then| {
        now.duration_since(then).unwrap_or_else(|ahead| ahead.duration()) < span
    })
}

impl ConversationFile {
    /// A file that is new or cannot be read gives a conversation that knows nothing.
    pub(crate) fn open(folder: &Path, conversation: &str) -> Result<(Self, Conversation)> {
        cairn_git::create_private_folder(folder)?;
        let path = folder.join(&ETag::of(conversation.as_bytes()).hex()[..32]);
        let (mut options, mut bytes) = (File::options(), Vec::new());
        let mut file =
            options.read(true).write(true).create(true).open(&path).map_err(Error::at(&path))?;
        file.lock().and_then(|()| file.read_to_end(&mut bytes)).map_err(Error::at(&path))?;
        Ok((Self { file, path }, serde_json::from_slice(&bytes).unwrap_or_default()))
    }

    /// In place and without a sync: losing it costs a repeated note, and it is written at every step.
    pub(crate) fn save(&mut self, conversation: &Conversation) -> Result<()> {
        let (bytes, file) = (serde_json::to_vec(conversation).map_err(Error::bug)?, &mut self.file);
        let written = file.rewind().and_then(|()| file.write_all(&bytes));
        written.and_then(|()| file.set_len(bytes.len() as u64)).map_err(Error::at(&self.path))
    }
}

/// Deletes the files of conversations that ended long ago.
pub(crate) fn tidy(folder: &Path, now: SystemTime) {
    for file in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if !is_within(file.metadata().and_then(|found| found.modified()).ok(), KEPT_FOR, now) {
            let _the_next_start_tries_again = std::fs::remove_file(file.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
    }

    fn work(conversation: &mut Conversation, steps: usize, work: Work, seconds: u64) {
        (0..steps).for_each(|_| conversation.go_on(Some(work), at(seconds)));
    }

    #[test]
    fn a_reminder_is_due_after_five_edits_or_twenty_looks() {
        for (steps, kind) in [(5, Work::Edited), (20, Work::Looked)] {
            let mut conversation = Conversation::default();
            work(&mut conversation, steps - 1, kind, 10);
            assert_eq!(conversation.unrecorded_work(at(20)), None);

            work(&mut conversation, 1, kind, 20);
            assert_eq!(conversation.unrecorded_work(at(20)), Some(at(10)));
        }
    }

    #[test]
    fn after_a_note_no_reminder_is_due_for_an_hour_and_then_only_for_new_work() {
        let mut conversation = Conversation::default();
        work(&mut conversation, 50, Work::Edited, 0);
        work(&mut conversation, 1, Work::Remembered, 100);
        assert_eq!(conversation.unrecorded_work(at(4000)), None);

        work(&mut conversation, 50, Work::Edited, 200);
        assert_eq!(conversation.unrecorded_work(at(3699)), None);
        assert_eq!(conversation.unrecorded_work(at(3700)), Some(at(200)));
    }

    #[test]
    fn compaction_forgets_what_was_shown_once_and_keeps_what_is_believed() {
        let mut conversation = Conversation::default();
        conversation.show(None, "before");
        conversation.believe(None, "before", false);

        conversation.start(Start::Compacted, at(0));
        conversation.show(None, "after");
        conversation.start(Start::Compacted, at(1));

        assert_eq!(conversation.known_of(None).shown, ["after"]);
        assert_eq!(conversation.known_of(None).believed, ["before"]);
    }

    #[test]
    fn a_long_conversation_keeps_only_the_latest_ids() {
        let mut conversation = Conversation::default();
        (0..MOST_IDS + 2).for_each(|id| conversation.show(None, &id.to_string()));

        let shown = conversation.known_of(None).shown;
        assert_eq!((shown.len(), &*shown[0]), (MOST_IDS, "2"));
    }

    #[test]
    fn only_old_conversations_are_tidied_away() {
        let folder = tempfile::tempdir().unwrap();
        drop(ConversationFile::open(folder.path(), "../one").unwrap());
        let left_after = |wait| {
            tidy(folder.path(), SystemTime::now() + wait);
            folder.path().read_dir().unwrap().count()
        };

        assert_eq!(left_after(KEPT_FOR / 2), 1);
        assert_eq!(left_after(KEPT_FOR * 2), 0);
    }
}
