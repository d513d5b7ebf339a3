//! What to tell an agent at each event.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use cairn_api::{
    Context, ContextItem, ContextQuery, Correction, ListQuery, Operations, Recall, Recalled, State,
};
use cairn_error::Result;
use cairn_library::Notebooks;
use chrono::{DateTime, Utc};

use crate::conversation::{self, Conversation, ConversationFile, Known, is_within};
use crate::event::{Event, Happening, Start};
use crate::message::{Item, Message};
use crate::tool::{ToolUse, Work};

/// Tokens. Far more than a message holds, so that no item that reaches one has been cut.
const BUDGET: usize = 5000;

/// The most notes that come with a file. The next touch of it brings the next.
const PER_FILE: usize = 5;

/// The most work in progress that a start is told of, and the most decisions.
const PER_LIST: usize = 8;

/// How often to fetch where no process keeps up with the remote by itself.
const SYNC_EVERY: Duration = Duration::from_secs(10);

/// What an event is answered from.
pub struct Hook<'a> {
    /// Those of the folder that the agent works in.
    pub notebooks: &'a Notebooks,
    /// The folder for the conversations' files.
    pub conversations: &'a Path,
    /// Whether an agent that has saved no note is reminded to.
    pub reminds: bool,
    /// Starts a sync, and waits a moment for it.
    pub fetch: &'a dyn Fn(),
    /// The time.
    pub now: SystemTime,
}

/// What to tell the model. The conversation stays locked for as long as this lasts.
pub struct Answer {
    /// Usually nothing.
    pub text: Option<String>,
    /// A sync should be started, and not waited for.
    pub wants_sync: bool,
    conversation: Conversation,
    file: ConversationFile,
}

impl Answer {
    /// Records that the model has the text. An answer that came too late is told at a later event.
    pub fn delivered(mut self) -> Result<()> {
        self.file.save(&self.conversation)
    }
}

impl Hook<'_> {
    /// Works out the answer to `event`.
    pub fn answer(&self, event: &Event) -> Result<Answer> {
        let (mut file, mut conversation) =
            ConversationFile::open(self.conversations, &event.conversation)?;
        let happening = &event.happening;
        self.take_in(happening, &mut conversation);
        if matches!(happening, Happening::Start(_) | Happening::Compacting) {
            // If the rest takes too long, the next event makes up for it.
            file.save(&conversation)?;
        }
        let team = self.notebooks.main().ok().and_then(|main| main.name.as_deref());
        match happening {
            _ if *happening == Happening::Compacting || !conversation.may_hear_from(team) => {
                return Ok(Answer { text: None, wants_sync: false, conversation, file });
            }
            Happening::Start(_) => {
                conversation::tidy(self.conversations, self.now);
                (self.fetch)();
                conversation.synced_at = Some(self.now);
            }
            _ => {}
        }

        let mut news = self.recall(self.query(happening), &conversation)?;
        let is_stop = *happening == Happening::Stop;
        // At a stop, any text makes the agent go on, which an overview is not worth.
        let overview = match happening {
            Happening::Delegation => {
                Context::default().pinned(self.overview(&conversation)?.pinned)
            }
            _ if !is_stop && std::mem::take(&mut conversation.needs_overview) => {
                self.overview(&conversation)?
            }
            _ => Context::default(),
        };
        let written = own_notes(happening);
        news.corrections.retain(|Correction { note, by, .. }| {
            let is_own = written.is_some_and(|tool| {
                by.iter().any(|new| tool.notes.iter().any(|own| own.id == new.id))
            });
            if is_own {
                conversation.correct(note.notebook.as_deref(), &note.id);
            }
            !is_own
        });
        let is_due = is_stop || !is_within(conversation.synced_at, SYNC_EVERY, self.now);
        let wants_sync = written.is_some() || (news.needs_sync && is_due);
        if wants_sync {
            conversation.synced_at = Some(self.now);
        }

        let reminds = is_stop && self.is_reminder_due(&mut conversation)?;
        let (text, told) = Message { reminds, ..self.message(happening, news, overview) }.write();
        told.iter().for_each(|item| record(item, &mut conversation));
        Ok(Answer { text, wants_sync, conversation, file })
    }

    fn take_in(&self, happening: &Happening, conversation: &mut Conversation) {
        match happening {
            Happening::Start(start) => conversation.start(*start, self.now),
            Happening::Compacting => conversation.start(Start::Compacted, self.now),
            Happening::Delegation | Happening::Prompt(_) | Happening::Stop => {
                conversation.go_on(None, self.now)
            }
            Happening::Tool(tool) => {
                conversation.go_on(Some(tool.work), self.now);
                for note in &tool.notes {
                    conversation.believe(Some(&note.notebook), &note.id, note.is_in_doubt);
                    if note.is_whole {
                        conversation.show(Some(&note.notebook), &note.id);
                    }
                }
            }
        }
    }

    /// `None` if the event is about nothing that a note could be about.
    fn query(&self, happening: &Happening) -> Option<ContextQuery> {
        match happening {
            Happening::Prompt(words) if !words.is_empty() => {
                Some(ContextQuery::default().q(words.clone()))
            }
            Happening::Tool(tool) => {
                let code = self.notebooks.code()?;
                let files: Vec<_> =
                    tool.files.iter().filter_map(|file| code.path_of(file)).collect();
                (!files.is_empty()).then(|| ContextQuery::default().file(files))
            }
            _ => None,
        }
    }

    fn recall(&self, query: Option<ContextQuery>, conversation: &Conversation) -> Result<Recalled> {
        Ok(self.notebooks.recall_each(query.map(|query| query.budget(BUDGET)), |notebook| {
            let known = conversation.known_of(notebook.name.as_deref());
            Recall::default()
                .is_unasked(true)
                .shown(known.shown)
                .believed(known.believed)
                .doubted(known.doubted)
        })?)
    }

    /// The lists are cut to the latest before what is known is left out, or each resumed start would
    /// bring older and older decisions.
    fn overview(&self, conversation: &Conversation) -> Result<Context> {
        let query = Some(ContextQuery::default().budget(BUDGET));
        let recalled = self.notebooks.recall_each(query, |notebook| {
            let Known { mut shown, listed, .. } = conversation.known_of(notebook.name.as_deref());
            shown.retain(|id| !listed.contains(id));
            Recall::default().is_unasked(true).shown(shown)
        });
        let mut overview = recalled?.context;
        overview.more |= overview.work.len().max(overview.decisions.len()) > PER_LIST;
        overview.work.truncate(PER_LIST);
        overview.decisions.truncate(PER_LIST);
        for list in overview.sections_mut() {
            list.retain(|note| !conversation.has_listed(note.notebook.as_deref(), &note.id));
        }
        Ok(overview)
    }

    fn message(&self, happening: &Happening, news: Recalled, overview: Context) -> Message<'_> {
        let Recalled { context: mut news, corrections, .. } = news;
        let (heading, most) = match happening {
            Happening::Tool(_) => ("About the files that were just touched:", PER_FILE),
            _ => ("About this prompt:", usize::MAX),
        };
        let has_more = overview.more || news.notes.len() > most;
        news.notes.truncate(most);
        let name = |note: &ContextItem| (note.notebook.clone(), note.id.clone());
        let mut seen: HashSet<_> =
            corrections.iter().flat_map(|correction| &correction.by).map(name).collect();
        let mut once = |notes: Vec<ContextItem>, item: fn(Box<ContextItem>) -> Item| -> Vec<_> {
            notes
                .into_iter()
                .filter(|note| seen.insert(name(note)))
                .map(|note| item(note.into()))
                .collect()
        };
        let corrections =
            corrections.into_iter().map(|correction| Item::Correction(correction.into()));
        let sections = vec![
            ("Given earlier, and no longer to be relied on:", corrections.collect()),
            (heading, once(news.notes, Item::Note)),
            ("Linked from those:", once(news.linked, Item::Note)),
            ("Pinned:", once(overview.pinned, Item::Note)),
            (
                "Open conflicts:",
                once([news.conflicts, overview.conflicts].concat(), Item::Conflict),
            ),
            ("Active work:", once(overview.work, Item::Listed)),
            ("Recent decisions:", once(overview.decisions, Item::Listed)),
        ];
        let (project, is_stale) = (self.notebooks.project(), overview.fetched.is_some());
        Message { sections, project, has_more, is_stale, reminds: false }
    }

    /// A note may have been written by a way that no event showed, so the notebooks are asked too.
    fn is_reminder_due(&self, conversation: &mut Conversation) -> Result<bool> {
        let has_team = self.reminds && self.notebooks.code().is_some();
        let Some(since) = conversation.unrecorded_work(self.now).filter(|_| has_team) else {
            return Ok(false);
        };
        conversation.keep_quiet(self.now);
        let user = self.notebooks.handle(None)?.caller().name.clone();
        let since = ListQuery::default().since(DateTime::<Utc>::from(since).to_rfc3339());
        let written = self.notebooks.list_notes(since.all(true).limit(usize::MAX))?.notes;
        let is_users = |author: &String| *author == user || author.ends_with(&format!("({user})"));
        Ok(!written.iter().filter_map(|note| note.author.as_ref()).any(is_users))
    }
}

/// The use of a tool, if that wrote a note.
fn own_notes(happening: &Happening) -> Option<&ToolUse> {
    match happening {
        Happening::Tool(tool) if tool.work == Work::Remembered => Some(tool),
        _ => None,
    }
}

fn record(item: &Item, conversation: &mut Conversation) {
    let ContextItem { notebook, id, .. } = item.note();
    let notebook = notebook.as_deref();
    match item {
        Item::Conflict(_) => conversation.show(notebook, id),
        Item::Note(note) => {
            conversation.show(notebook, id);
            rely_on(note, conversation);
        }
        Item::Listed(note) => {
            conversation.list(notebook, id);
            rely_on(note, conversation);
            // The rest of a text that was cut is still to be told, where it matters.
            if !note.text.ends_with('…') {
                conversation.show(notebook, id);
            }
        }
        Item::Correction(correction) => {
            match correction.state {
                State::Current if correction.note.is_in_doubt() => {
                    rely_on(&correction.note, conversation)
                }
                _ => conversation.correct(notebook, id),
            }
            // What withdraws a note is no fact to rely on.
            for new in correction.by.iter().filter(|_| correction.state != State::Retracted) {
                conversation.show(notebook, &new.id);
                rely_on(new, conversation);
            }
        }
    }
}

fn rely_on(note: &ContextItem, conversation: &mut Conversation) {
    conversation.believe(note.notebook.as_deref(), &note.id, note.is_in_doubt());
}
