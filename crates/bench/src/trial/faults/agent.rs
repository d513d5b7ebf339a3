//! Writers that go through Cairn, by HTTP or by commands.

use fastrand::Rng;
use serde_json::Value;

use super::machine::Machine;
use super::run::{PAGES, Run, pause};
use crate::Result;
use crate::trial::record::{Mark, Outcome};
use crate::trial::request::{Reply, Request, outcome_of, text};

/// Few enough that two machines often pick the same note.
const RECENT_NOTES: usize = 300;

pub(super) struct Agent<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) machine: &'a Machine<'a>,
    pub(super) by_command: bool,
    pub(super) rng: Rng,
}

impl Agent<'_> {
    pub(super) fn add_notes(mut self) -> Result<()> {
        while self.run.is_on() {
            self.add_note();
            pause(&mut self.rng, 0..16);
        }
        Ok(())
    }

    pub(super) fn edit_notes(mut self) -> Result<()> {
        while self.run.is_on() {
            let editors = self.run.plan.editors.max(1) as u64;
            if self.rng.u64(..20 * editors) == 0 {
                self.read(Request::Sync);
            } else if self.rng.u8(..5) == 0 {
                self.add_note();
            } else if let Some(receipt) = self.choose_edit().and_then(|edit| self.write(&edit))
                && receipt["published"] == false
            {
                // Or a crowd would pile up edits faster than a push can ever carry them off.
                pause(&mut self.rng, 0..200 * editors);
            }
            pause(&mut self.rng, 0..200);
        }
        Ok(())
    }

    fn add_note(&mut self) {
        let (mark, other) = (self.run.record.mark(), self.recent_note());
        let link = other.as_ref().map(|id| format!("See [[{id}]].\n")).unwrap_or_default();
        let supersedes = other.filter(|_| self.rng.u8(..20) == 0);
        let add =
            Request::Add { mark, kind: "memory", body: format!("{mark}\n{link}"), supersedes };
        if let Some(receipt) = self.write(&add) {
            self.run.notes.lock().push(text(&receipt["id"]));
        }
    }

    fn recent_note(&mut self) -> Option<String> {
        self.rng.choice(self.run.notes.lock().iter().rev().take(RECENT_NOTES)).cloned()
    }

    fn choose_edit(&mut self) -> Option<Request> {
        let contended = self.rng.choice(&self.run.contended)?.clone();
        let (mark, folder) = (self.run.record.mark(), format!("moved/{}/", self.rng.u8(..4)));
        Some(match self.rng.u8(..20) {
            0..6 => Request::Append { note: contended, mark },
            6..8 => Request::Append { note: self.recent_note()?, mark },
            8..12 => {
                let marks =
                    Mark::all_in(self.read(Request::Show(contended.clone()))?["body"].as_str()?);
                let old = *self.rng.choice(marks.iter().take(2))?;
                Request::Replace { note: contended, old, new: mark }
            }
            12 if !PAGES.contains(&&*contended) => Request::Move { note: contended, folder },
            12..14 => Request::Move { note: self.recent_note()?, folder },
            14..16 => {
                let note = self.recent_note()?;
                let read = self.read(Request::Show(note.clone()))?;
                let (etag, seen) = (text(&read["etag"]), Mark::all_in(read["body"].as_str()?));
                Request::Delete { note, etag, seen }
            }
            _ => return self.choose_resolution(mark),
        })
    }

    fn choose_resolution(&mut self, mark: Mark) -> Option<Request> {
        let open = self.read(Request::Conflicts)?;
        let (forks, others): (Vec<_>, Vec<_>) =
            open["conflicts"].as_array()?.iter().partition(|conflict| conflict["type"] == "fork");
        let Some(conflict) = self.rng.choice(others) else {
            // Keeping an end of a fork would copy its mark, so a newer note takes its place.
            return Some(Request::fact(mark, Some(text(&self.rng.choice(forks)?["sides"][0]))));
        };
        Request::resolution(conflict, self.rng.usize(..2), |side| self.read(Request::Show(side)))
    }

    fn ask(&self, request: &Request, key: &str) -> Reply {
        if self.by_command {
            return self.machine.ask(&request.arguments(key));
        }
        let client = self.machine.daemon.lock().as_ref().map(|daemon| daemon.client.clone());
        request.send(&client.ok_or("the daemon is down")?, key)
    }

    fn read(&self, request: Request) -> Option<Value> {
        self.ask(&request, "unused").ok().filter(|answer| answer["error"].is_null())
    }

    /// Repeats the request, as a careful client does, until it has an answer. Returns the receipt.
    fn write(&mut self, request: &Request) -> Option<Value> {
        let key = format!("key-{}", self.run.record.mark().number());
        let mut reply = self.ask(request, &key);
        let first = outcome_of(&reply);
        while outcome_of(&reply) == Outcome::Unknown && self.run.is_on() {
            pause(&mut self.rng, 20..200);
            reply = self.ask(request, &key);
        }
        let outcome = match outcome_of(&reply) {
            // A refusal says nothing of the attempts before it.
            Outcome::Refused => first,
            outcome => outcome,
        };
        self.run.record.add(request.as_write(self.machine.name, outcome));
        reply.ok().filter(|_| outcome == Outcome::Acknowledged)
    }
}
