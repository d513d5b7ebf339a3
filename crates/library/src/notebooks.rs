//! The notebooks that can be reached from one folder, as one.

use std::path::Path;
use std::sync::Arc;

use cairn_api::{
    Conflicts, ContextQuery, Error, ErrorCode, Hits, ListQuery, NewNote, NoteList, Operations,
    Recall, Recalled, Reply, Request, SearchQuery, Undo, Undone,
};
use cairn_git::CodeRepository;
use cairn_host::Handle;
use cairn_note::{FilePattern, nfc};
use cairn_notebook::{HITS, Order};
use cairn_rules::Scope;

use crate::hosts::Hosts;
use crate::library::{Library, PERSONAL};
use crate::location::{Location, Member};
use crate::{label, merge};

type Result<T> = std::result::Result<T, Error>;

/// Which notebook a caller has asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    /// The folder's own. Reads take in the personal one too.
    Usual,
    /// This one of the user's, alone.
    Named(String),
}

/// Reads come from all of them, ranked as one. A write about a note goes to the notebook that has
/// the note, and any other operation to the main one.
pub struct Notebooks {
    hosts: Arc<Hosts>,
    /// Or why there is none.
    main: Result<Member>,
    personal: Option<Member>,
    /// The linked repository, and its folder in the notebooks.
    link: Option<(CodeRepository, String)>,
}

/// One of them, whose answers carry its name.
struct One<'a>(&'a Notebooks, &'a Member);

impl Notebooks {
    /// Those of a location. Fails if `choice` names none, or the user has yet to accept its link.
    pub fn at(
        location: Location,
        choice: &Choice,
        library: &Library,
        hosts: Arc<Hosts>,
    ) -> Result<Self> {
        // An agent that is kept to some folders of one notebook has no business in another.
        let is_confined = Scope::NAMED.iter().all(|scope| !hosts.grant().allows_everywhere(*scope));
        let mut personal = library.personal().filter(|_| !is_confined).map(Member::personal);
        let (main, link) = match location {
            Location::Linked { code, notebook, project } => (Ok(notebook), Some((code, project))),
            Location::Notebook(notebook) => (Ok(notebook), None),
            Location::Unusable(error) => {
                personal = None;
                (Err(error.into()), None)
            }
            Location::Outside(error) => (Err(error.into()), None),
        };
        let main = match choice {
            Choice::Usual => main,
            Choice::Named(name)
                if main.as_ref().is_ok_and(|main| main.name.as_ref() == Some(name)) =>
            {
                main
            }
            Choice::Named(_) if is_confined => {
                let message = "your grant is for some folders of one notebook, and no other";
                return Err(Error::new(
                    ErrorCode::Forbidden,
                    message,
                    "ask the user for a wider grant",
                ));
            }
            Choice::Named(name) => {
                Ok(Member { name: Some(name.clone()), folder: library.named(name)? })
            }
        };
        let is_apart =
            |personal: &Member| main.as_ref().ok().is_none_or(|main| main.name != personal.name);
        let personal = personal.filter(|personal| *choice == Choice::Usual && is_apart(personal));
        Ok(Self { hosts, main, personal, link })
    }

    /// The same, without the personal notebook beside the main one.
    #[must_use]
    pub fn alone(self) -> Self {
        Self { personal: None, ..self }
    }

    /// The one that new notes go to.
    pub fn main(&self) -> Result<&Member> {
        self.main.as_ref().map_err(Clone::clone)
    }

    /// The main one, if there is one, and then the personal one.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.main.iter().chain(&self.personal)
    }

    /// The one that an answer names, or else the main one.
    pub fn handle(&self, name: Option<&str>) -> Result<Handle> {
        let named = self.members().find(|member| name.is_some() && member.name.as_deref() == name);
        Ok(self
            .hosts
            .handle(&named.map_or_else(|| self.main(), Ok)?.folder)?
            .in_code(self.top_of_code()))
    }

    /// The linked repository.
    pub fn code(&self) -> Option<&CodeRepository> {
        self.link.as_ref().map(|(code, _)| code)
    }

    fn top_of_code(&self) -> Option<&Path> {
        self.code().map(|code| &*code.top)
    }

    /// The linked repository's folder in the notebooks.
    pub fn project(&self) -> Option<&str> {
        self.link.as_ref().map(|(_, project)| project.as_str())
    }

    /// Joins the notebooks' answers to `query`. `about` adds what the reader knows of each.
    pub fn recall_each(
        &self,
        query: Option<ContextQuery>,
        about: impl Fn(&Member) -> Recall + Sync,
    ) -> Result<Recalled> {
        let query = query.map(|mut query| {
            query.project = query.project.or(self.project().map(Into::into));
            query.file.iter_mut().for_each(|file| self.shorten(file));
            query
        });
        let answers = self.ask_each(|one| one.recall(about(one.1).query(query.clone())))?;
        Ok(merge::recalled(answers, &query.unwrap_or_default())?)
    }

    /// Asks all at once. The personal notebook is an extra: while it fails, the main one answers alone.
    fn ask_each<T: Send>(&self, ask: impl Fn(One) -> Result<T> + Sync) -> Result<Vec<T>> {
        let ask = |member| ask(One(self, member));
        let (main, personal) = match (&self.main, &self.personal) {
            (Ok(main), Some(personal)) => (main, personal),
            (Err(_), Some(only)) => return Ok(vec![ask(only)?]),
            (_, None) => return Ok(vec![ask(self.main()?)?]),
        };
        let (first, second) = std::thread::scope(|scope| {
            let second = scope.spawn(|| ask(personal));
            (ask(main), second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let first = first?;
        let second = second
            .inspect_err(|error| tracing::warn!("the personal notebook is left out: {error}"));
        Ok([first].into_iter().chain(second).collect())
    }

    /// The notebook that has the note which `reference` names.
    fn holder(&self, reference: &str) -> Result<One<'_>> {
        let Some(personal) = &self.personal else { return Ok(One(self, self.main()?)) };
        let has_it = |member| match One(self, member).links(reference.into()) {
            Ok(_) => true,
            Err(error) => error.code == ErrorCode::Ambiguous,
        };
        let member = match &self.main {
            Ok(main) if !has_it(personal) => main,
            Ok(main) if has_it(main) => {
                let shown = cairn_note::one_line(reference);
                let message = format!(
                    "{:?} fits a note of the personal notebook too",
                    format!("{shown:.200}")
                );
                let next = "name the note by its id, or say which `notebook`";
                return Err(Error::new(ErrorCode::Ambiguous, message, next));
            }
            _ => personal,
        };
        Ok(One(self, member))
    }

    fn create(&self, mut note: NewNote) -> Result<Reply> {
        note.applies_to.iter_mut().for_each(|pattern| self.shorten(pattern));
        let one = match note.supersedes.first() {
            Some(old) => self.holder(old)?,
            None => One(self, self.main().map_err(or_private)?),
        };
        // A successor stays with the note that it replaces, and a confined agent in its own folder.
        if note.supersedes.is_empty() && self.hosts.grant().home().is_empty() {
            note.folder = note.folder.or(self.project().map(Into::into));
        }
        let unmatched = self.unmatched(&note.applies_to);
        let mut receipt = one.create_note(note).map_err(|mut error| {
            if error.code == ErrorCode::NotFound && one.1.name.as_deref() == Some(PERSONAL) {
                error.message += " in the personal notebook, and a private note replaces no other";
            }
            error
        })?;
        receipt.warnings.extend(unmatched);
        Ok(Reply::create_note(receipt))
    }

    /// A warning for each pattern that may be mistyped.
    fn unmatched(&self, patterns: &[String]) -> Vec<String> {
        let mut patterns = FilePattern::list(patterns).unwrap_or_default();
        let Some(files) =
            self.code().filter(|_| !patterns.is_empty()).and_then(CodeRepository::files)
        else {
            return Vec::new();
        };
        patterns.retain(|pattern| !files.iter().any(|file| pattern.matches(&nfc(file))));
        patterns
            .iter()
            .map(|pattern| format!("no file of the code matches {} yet", pattern.as_str()))
            .collect()
    }

    /// Agents give a file's whole path, which holds on no teammate's machine.
    fn shorten(&self, file: &mut String) {
        let code = self.code().filter(|_| Path::new(file).is_absolute());
        if let Some(path) = code.and_then(|code| code.path_of(Path::new(file))) {
            *file = path;
        }
    }

    fn search_all(&self, mut query: SearchQuery) -> Result<Hits> {
        query.project = query.project.or(self.project().map(Into::into));
        let answers = self.ask_each(|one| one.weighed_search(query.clone()))?;
        Ok(merge::hits(answers, query.limit.unwrap_or(HITS)))
    }

    /// By path, the main notebook's notes come first. The personal one's cursors start with its name.
    fn list_all(&self, query: ListQuery) -> Result<NoteList> {
        let Some(personal) = &self.personal else {
            return One(self, self.main()?).list_notes(query);
        };
        let (order, limit) = (Order::of(&query)?, cairn_notebook::page_size(query.limit)?);
        if order != Order::Path {
            return Ok(merge::lists(
                self.ask_each(|one| one.list_notes(query.clone()))?,
                order,
                limit,
            ));
        }
        let mark = format!("{PERSONAL}.");
        let within = query.cursor.as_ref().and_then(|cursor| cursor.strip_prefix(&mark));
        let mut page = match (&self.main, within) {
            (Ok(main), None) => One(self, main).list_notes(query.clone())?,
            _ => NoteList::default(),
        };
        if page.next.is_some() {
            return Ok(page);
        }
        let room = limit - page.notes.len();
        let cursor = within.filter(|cursor| !cursor.is_empty()).map(String::from);
        let rest = One(self, personal).list_notes(query.cursor(cursor).limit(room.max(1)))?;
        if !rest.notes.is_empty() {
            page.warnings.clear();
        }
        if room == 0 {
            return Ok(page.next((!rest.notes.is_empty()).then_some(mark)));
        }
        page.notes.extend(rest.notes);
        Ok(page.next(rest.next.map(|cursor| mark + &cursor)))
    }

    /// An undo is one commit, in one notebook. It never takes the team's write for a later private one.
    fn take_back(&self, undo: Undo) -> Result<Undone> {
        let (Ok(main), Some(personal)) = (&self.main, &self.personal) else {
            return One(self, self.personal.as_ref().map_or_else(|| self.main(), Ok)?).undo(undo);
        };
        let latest = |member| {
            let found = One(self, member).undo(undo.clone().dry_run(true)).ok()?;
            found.writes.first().map(|write| write.time.clone())
        };
        let Some(private) = latest(personal) else { return One(self, main).undo(undo) };
        let is_range = undo.author.is_some() || undo.since.is_some();
        match latest(main) {
            Some(_) if is_range => {
                let mut undone = One(self, main).undo(undo)?;
                undone.warnings.push(
                    "such writes to the notebook `personal` are left; name it to undo those".into(),
                );
                Ok(undone)
            }
            Some(shared) if undo.reference.is_some() || shared == private => {
                let message = match undo.reference {
                    Some(_) => "that name fits a write to the personal notebook too",
                    None => "your last write here and your last private one are of the same second",
                };
                let next = "name the note to undo by its id, or say which `notebook`";
                Err(Error::new(ErrorCode::Ambiguous, message, next))
            }
            Some(shared) if shared > private => One(self, main).undo(undo),
            _ => One(self, personal).undo(undo),
        }
    }

    /// The notebook that has this open conflict, or else the main one.
    fn contested(&self, id: &str) -> Result<One<'_>> {
        let has_it = |member: &&Member| {
            let open = One(self, member).conflicts().map(|open| open.conflicts).unwrap_or_default();
            open.iter().any(|open| {
                open.id == id || open.path == id || open.id.rsplit('-').next() == Some(id)
            })
        };
        let found = self.personal.as_ref().and_then(|_| self.members().find(has_it));
        Ok(One(self, found.map_or_else(|| self.main(), Ok)?))
    }
}

impl Operations for Notebooks {
    fn call(&self, request: Request) -> Result<Reply> {
        let one = match request {
            // One that is not in the user's list answers as it does at every other door.
            _ if self.personal.is_none()
                && self.main.as_ref().is_ok_and(|main| main.name.is_none()) =>
            {
                One(self, self.main()?)
            }
            Request::create_note { note } => return self.create(note),
            Request::search { query } => return self.search_all(query).map(Reply::search),
            Request::list_notes { query } => return self.list_all(query).map(Reply::list_notes),
            Request::tags { query } => {
                return Ok(Reply::tags(merge::tags(self.ask_each(|one| one.tags(query.clone()))?)));
            }
            Request::context { query } => {
                return Ok(Reply::context(
                    self.recall_each(Some(query), |_| Recall::default())?.context,
                ));
            }
            Request::conflicts {} => {
                let all = self
                    .ask_each(|one| one.conflicts())?
                    .into_iter()
                    .flat_map(|open| open.conflicts);
                return Ok(Reply::conflicts(Conflicts::default().conflicts(Vec::from_iter(all))));
            }
            Request::audit { query } => {
                return Ok(Reply::audit(merge::audits(
                    self.ask_each(|one| one.audit(query.clone()))?,
                )));
            }
            Request::read_note { ref reference }
            | Request::supersede_by { ref reference, .. }
            | Request::confirm_note { ref reference, .. }
            | Request::claim_task { ref reference, .. }
            | Request::finish_task { ref reference, .. }
            | Request::links { ref reference }
            | Request::diff { ref reference, .. }
            | Request::edit_note { ref reference, .. }
            | Request::delete_note { ref reference, .. }
            | Request::retract_note { ref reference, .. } => self.holder(reference)?,
            Request::log { ref query } if let Some(reference) = &query.reference => {
                self.holder(reference)?
            }
            Request::undo { undo } => return self.take_back(undo).map(Reply::undo),
            Request::resolve { ref id, .. } => self.contested(id)?,
            _ => One(self, self.main()?),
        };
        one.call(request)
    }
}

impl Operations for One<'_> {
    fn call(&self, request: Request) -> Result<Reply> {
        let Self(all, Member { name, folder }) = self;
        let mut reply = all.hosts.call(folder, all.top_of_code(), request)?;
        label::reply(&mut reply, name);
        Ok(reply)
    }
}

fn or_private(mut error: Error) -> Error {
    error.next += "; a `private` note goes to the personal notebook";
    error
}
