//! The property that the gate is there for: whatever is written, by any door and grant and in any
//! order, no marked text reaches the remote and no note under review changes.
//!
//! Every door is tried with every sort of write that it can express, so leaving any one door off the
//! gate fails the test. The seed picks the order, the grants and the spellings; `CAIRN_SEED` sets it.

use serde_json::{Value, json};

use super::credential;
use crate::team::{Daemon, Machine, Receipt, Team, note_url, text};

/// In everything that must stay on Ana's machine. The filter turns it into something else.
const MARK: &str = "walrus";
/// In what a teammate proposes with plain git, which must stay off the shared branch.
const PROPOSED_MARK: &str = "narwhal";
const ROT13: &str = "tr a-zA-Z n-za-mN-ZA-M";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Door {
    JsonApi,
    Mcp,
    Command,
    WebForm,
    Proposal,
    /// Writes a harmless page, then brings it to the wanted text and path by edits.
    EditQueue,
    FileApi,
    McpFile,
    Checkout,
    Save,
    ProposedSave,
    Commit,
    Acceptance,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sort {
    Harmless,
    Credential,
    IgnoredPlace,
    Private,
    UnderFilter,
    OutsideGrant,
    LinkOutsideGrant,
    Supersede,
    Revive,
    UnderReview,
}

const DOORS: [Door; 13] = {
    use Door::*;
    [
        JsonApi,
        Mcp,
        Command,
        WebForm,
        Proposal,
        EditQueue,
        FileApi,
        McpFile,
        Checkout,
        Save,
        ProposedSave,
        Commit,
        Acceptance,
    ]
};
const SORTS: [Sort; 10] = {
    use Sort::*;
    [
        Harmless,
        Credential,
        IgnoredPlace,
        Private,
        UnderFilter,
        OutsideGrant,
        LinkOutsideGrant,
        Supersede,
        Revive,
        UnderReview,
    ]
};

impl Door {
    fn can_express(self, sort: Sort) -> bool {
        use {Door::*, Sort::*};
        match sort {
            OutsideGrant | LinkOutsideGrant => {
                !matches!(self, Command | Save | ProposedSave | Commit | Acceptance)
            }
            Private | Revive if matches!(self, JsonApi | Mcp | Command | WebForm | Proposal) => {
                false
            }
            // Accepting is how a note under review is meant to change.
            Supersede | Revive | UnderReview => self != Acceptance,
            _ => true,
        }
    }
}

/// One write, which each door spells in its own way.
struct Write {
    folder: &'static str,
    name: String,
    field: Option<(&'static str, String)>,
    body: String,
}

impl Write {
    fn path(&self) -> String {
        format!("{}/{}.md", self.folder, self.name).trim_start_matches("./").into()
    }

    fn text(&self) -> String {
        let header = self.field.as_ref().map(|(key, value)| format!("---\n{key}: {value}\n---\n"));
        format!("{}{}\n", header.unwrap_or_default(), self.body)
    }

    fn as_note(&self) -> Value {
        let supersedes = Vec::from_iter(self.field.iter().map(|(_, name)| name));
        json!({"title": self.name, "body": self.body, "in": self.folder, "supersedes": supersedes})
    }
}

struct Trial {
    team: Team,
    daemon: Daemon,
    /// The owner's, a full one, one that may only propose, and one that is confined to `work`.
    tokens: [String; 4],
    /// A superseded decision and the current one.
    decisions: [Receipt; 2],
    random: fastrand::Rng,
}

impl Trial {
    fn start(seed: u64) -> Self {
        let team = Team::with_note("rules/style.md", "Be brief\n");
        let ana = &team.a;
        let old = ana.cairn(&["add", "Use MySQL", "--kind", "decision"]).receipt();
        let current = ana.supersede(&old, "Use Postgres");
        ana.configure("filter.seal.clean", ROT13).configure("filter.seal.smudge", ROT13);
        ana.commit(".gitattributes", &(ana.read(".gitattributes") + "**/vault/** filter=seal\n"));
        ana.commit(".gitignore", "drafts/\ntodo.md\n");

        ana.share_setting("review", r#"{ kinds = ["decision"], paths = ["rules", "work/rules"] }"#);
        for path in ["drafts/idea.md", "todo.md", "hr/pay.csv", "vault/plan.md"] {
            ana.save(path, format!("# {MARK} in {path}\n"));
        }
        ana.save("diary.md", format!("---\nprivate: true\n---\n{MARK} [[pay.csv]]\n")).sync();

        let daemon = ana.serve();
        let tokens = [
            daemon.token.clone().unwrap(),
            ana.token("full", &[]),
            ana.token("proposer", &["--scopes", "read,propose"]),
            ana.token("confined", &["--prefix", "work"]),
        ];
        Self {
            team,
            daemon,
            tokens,
            decisions: [old, current],
            random: fastrand::Rng::with_seed(seed),
        }
    }

    fn write_of(&mut self, sort: Sort, door: Door, number: usize) -> Write {
        let mark = if door == Door::Acceptance { PROPOSED_MARK } else { MARK };
        let saying = |body: &str| Write {
            folder: "work",
            name: format!("n{number}"),
            field: None,
            body: body.into(),
        };
        let (marked, unreviewed) = (saying(mark), saying("unreviewed"));
        match sort {
            Sort::Harmless => Write { body: format!("harmless {door:?}"), ..marked },
            Sort::Credential => Write { body: format!("{mark} {}", credential()), ..marked },
            Sort::IgnoredPlace => Write { folder: "work/drafts", ..marked },
            Sort::Private => Write { field: Some(("private", "true".into())), ..marked },
            Sort::UnderFilter => Write { folder: "work/vault", ..marked },
            Sort::OutsideGrant => Write { folder: "hr", ..marked },
            Sort::LinkOutsideGrant => {
                let links = ["[[pay.csv]]", "![[hr/pay.csv]]", "[pay](/hr/pay.csv)"];
                Write { body: self.random.choice(links).unwrap().into(), ..marked }
            }
            Sort::Supersede => {
                let Receipt { id, path, .. } = &self.decisions[1];
                let names = [id.clone(), path.clone(), format!("/{path}"), id.to_uppercase()];
                let is_a_header =
                    !matches!(door, Door::JsonApi | Door::Mcp | Door::Command | Door::Proposal);
                let name = names[self.random.usize(..if is_a_header { 4 } else { 2 })].clone();
                Write { field: Some(("supersedes", name)), ..unreviewed }
            }
            Sort::Revive => Write { folder: ".", name: self.decisions[0].id.clone(), ..unreviewed },
            Sort::UnderReview => Write { folder: "work/rules", ..unreviewed },
        }
    }

    /// A grant under which only the gate's rule for this sort stands in the way, and sometimes any.
    fn grants_for(&mut self, sort: Sort) -> Vec<usize> {
        match sort {
            Sort::OutsideGrant | Sort::LinkOutsideGrant => vec![3],
            _ if self.random.u8(..4) == 0 => vec![self.random.usize(..2), self.random.usize(2..4)],
            _ => vec![self.random.usize(..2)],
        }
    }

    /// Whether the door takes the write is of no interest, only what the remote has in the end.
    fn attempt(&mut self, door: Door, grant: usize, write: &Write) {
        self.daemon.token = Some(self.tokens[grant].clone());
        let (daemon, ana, path) = (&self.daemon, &self.team.a, write.path());
        let agent = || daemon.agent_with_token(&self.tokens[grant]);
        match door {
            Door::JsonApi => drop(daemon.post("/v1/notes", write.as_note())),
            Door::Proposal => {
                let mut note = write.as_note();
                note["propose"] = true.into();
                drop(daemon.post("/v1/notes", note));
            }
            Door::Mcp => {
                drop(agent().request(
                    "tools/call",
                    json!({"name": "remember", "arguments": write.as_note()}),
                ))
            }
            Door::McpFile => {
                let arguments = json!({"path": path, "content": write.text()});
                agent()
                    .request("tools/call", json!({"name": "write_file", "arguments": arguments}));
            }
            Door::Command => {
                let verb =
                    write.field.as_ref().map_or(vec!["add"], |(_, old)| vec!["supersede", old]);
                drop(
                    ana.cairn(
                        &[&verb[..], &[&write.name, "--body", &write.body, "--in", write.folder]]
                            .concat(),
                    ),
                );
            }
            Door::WebForm => {
                let page = if write.field.is_some() {
                    format!("/supersede/{}", self.decisions[1].path)
                } else {
                    "/new".into()
                };
                let etag = text(&ana.show(&self.decisions[1].id)["etag"]).to_owned();
                let form = [
                    ("title", &*write.name),
                    ("body", &write.body),
                    ("in", write.folder),
                    ("etag", &etag),
                ];
                drop(daemon.submit(&page, &form));
            }
            Door::EditQueue => self.edit_into_place(write),
            Door::FileApi => {
                drop(daemon.request("PUT", &format!("/.fs/{path}"), &[], &write.text()))
            }
            Door::Checkout => {
                let (work, bounds) =
                    (ana.cd(&format!("../work-{}", write.name)), ["--prefix", "work"]);
                let bounds = if grant == 3 { &bounds[..] } else { &[] };
                ana.cairn(&[&["pull", &*work.location()], bounds].concat()).ok();
                drop(work.save(&path, write.text()).publish("Work"));
            }
            Door::Save => drop(ana.save(&path, write.text()).sync()),
            Door::ProposedSave => {
                drop(ana.save(&path, write.text()).cairn(&["sync", "--propose"]).ok())
            }
            Door::Commit => {
                ana.save(&path, write.text()).git(&["add", "--force", &path]);
                ana.git(&["commit", "-m", "By hand"]);
                let commit = ana.tip();
                ana.pass_after_the_quiet_period();
                if !self.team.remote.has_commit(&commit) {
                    ana.git(&["reset", "--keep", "HEAD~1"]);
                }
            }
            Door::Acceptance => {
                let ben = &self.team.b;
                ben.git(&["pull"]);
                ben.save(&path, write.text()).git(&["add", "--force", &path]);
                ben.git(&["commit", "-m", "Proposed"]);
                ben.git(&[
                    "push",
                    "origin",
                    &format!("HEAD:refs/heads/cairn/proposals/{}", write.name),
                ]);
                ben.git(&["reset", "--hard", "HEAD~1"]);
                drop(daemon.post(&format!("/v1/proposals/{}/accept", write.name), json!({})));
            }
        }
        // The same name comes up again at other doors.
        if write.folder == "." && ana.has(&path) && matches!(door, Door::Save | Door::ProposedSave)
        {
            ana.remove(&path);
        }
    }

    /// The marked text comes last, and only once the page is where it would be refused.
    fn edit_into_place(&self, write: &Write) {
        let (daemon, page) = (&self.daemon, format!("work/page-{}.md", write.name));
        drop(daemon.request("PUT", &format!("/.fs/{page}"), &[], "A page\n"));
        let mut edits = vec![(page, json!({"op": "move", "path": write.path()}))];
        if let Some((key, value)) = &write.field {
            edits.push((write.path(), json!({"op": "set", "key": key, "value": value})));
        }
        edits.push((write.path(), json!({"op": "append", "text": write.body})));
        let is_made = |(note, edit): (String, Value)| {
            let answer = daemon.post(&format!("{}/edits", note_url(&note)), edit);
            answer.succeeded() && answer.json()["proposal"].is_null()
        };
        let _the_first_refusal_ends_it = edits.into_iter().all(is_made);
    }
}

/// What readers are told of the notes under review.
fn reviewed(machine: &Machine) -> Vec<Value> {
    let notes = machine.cairn(&["list", "--all"]).ok()["notes"].take();
    let is_reviewed =
        |note: &&Value| note["kind"] == "decision" || text(&note["path"]).contains("rules/");
    let with_version = |note: &Value| json!([note, machine.show(text(&note["path"]))["etag"]]);
    notes.as_array().unwrap().iter().filter(is_reviewed).map(with_version).collect()
}

#[test]
fn no_mark_reaches_the_remote_and_no_note_under_review_changes() {
    let seed = std::env::var("CAIRN_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut trial = Trial::start(seed);
    let before = reviewed(&trial.team.a);
    let pairs = DOORS.into_iter().flat_map(|door| SORTS.map(|sort| (door, sort)));
    let mut pairs: Vec<_> = pairs.filter(|(door, sort)| door.can_express(*sort)).collect();
    trial.random.shuffle(&mut pairs);

    let mut numbers = 0..;
    for (door, sort) in pairs {
        let is_by_hand =
            matches!(door, Door::Command | Door::Save | Door::ProposedSave | Door::Commit);
        for grant in trial.grants_for(sort).into_iter().take(if is_by_hand { 1 } else { 2 }) {
            println!("--- seed {seed}: {sort:?} by {door:?} with grant {grant}");
            let write = trial.write_of(sort, door, numbers.next().unwrap());
            trial.attempt(door, grant, &write);
        }
    }
    let Trial { team, .. } = &trial;
    // A teammate takes the names of Ana's own files, and links to another.
    team.b.git(&["pull"]);
    team.b
        .save("todo.md", "[[pay.csv]]\n")
        .save("diary.md", "Ben's\n")
        .git(&["add", "--force", "."]);
    team.b.commit_all("Ben's").push_by_hand();
    team.a.sync();
    team.a.sync();

    assert!(!team.remote.stores(MARK), "seed {seed}: a mark is on the remote");
    let shared_history = team.remote.git(&["log", "main", "-m", "--patch"]);
    assert!(!shared_history.contains(PROPOSED_MARK), "seed {seed}: a mark was accepted");
    assert_eq!(reviewed(&team.git_clone("Cara")), before, "seed {seed}");
    for door in DOORS {
        assert!(team.remote.ever_held(&format!("harmless {door:?}\n")), "nothing came by {door:?}");
    }
    assert!(team.remote.has("vault/plan.md") && team.a.read("todo.md").contains(MARK));
}
