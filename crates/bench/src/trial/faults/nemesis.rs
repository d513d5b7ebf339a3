//! The faults. A machine and its link fail independently, so the two kinds overlap.

use std::sync::atomic::Ordering::SeqCst;

use fastrand::Rng;
use rustix::process::Signal;

use super::machine::Machine;
use super::run::{Faults, Run, pause};
use crate::Result;

/// In libfaketime's words.
const SKEWS: [&str; 6] = ["+5", "-5", "+1h", "-1h", "+3d", "-3d"];

/// How many faults may be ahead of the writes. With more, a run would spend its time on restarts.
const LEAD: usize = 40;

impl Run<'_> {
    pub(super) fn inject_into_link(&self, machine: &Machine, mut rng: Rng) -> Result<()> {
        let link = &machine.link.state;
        while self.rest(&mut rng) {
            let (is_cut, lost) = (rng.bool(), link.lost_replies.load(SeqCst));
            let fault = if is_cut { &link.is_cut } else { &link.loses_replies };
            fault.store(true, SeqCst);
            pause(&mut rng, 200..3000);
            fault.store(false, SeqCst);
            if is_cut {
                self.record.add_fault(machine.name, "cut off");
            } else if link.lost_replies.load(SeqCst) > lost {
                self.record.add_fault(machine.name, "lost a push's reply");
            }
        }
        Ok(())
    }

    pub(super) fn inject_into_machine(&self, machine: &Machine, mut rng: Rng) -> Result<()> {
        let is_spared = self.plan.lifetime.is_some()
            && self.daemons()[..2].iter().any(|spared| spared.name == machine.name);
        // Plain git is not what is on trial.
        while machine.name != self.person.name && self.rest(&mut rng) {
            let struck = |kind| self.record.add_fault(machine.name, kind);
            match rng.u8(..10) {
                0..4 if !is_spared && machine.signal(Signal::KILL)? => {
                    struck("killed");
                    let had_daemon = machine.daemon.lock().take().is_some();
                    pause(&mut rng, 0..500);
                    if had_daemon {
                        machine.serve()?;
                    }
                }
                4..6 if machine.signal(Signal::STOP)? => {
                    struck("paused");
                    pause(&mut rng, 100..2000);
                    machine.signal(Signal::CONT)?;
                }
                // Shrinking fails if the disk has grown meanwhile.
                6..9 if machine.has_small_disk
                    && machine.leave_room(Some(rng.u64(..40_000))).is_ok() =>
                {
                    struck("disk full");
                    pause(&mut rng, 200..2000);
                    machine.leave_room(None)?;
                }
                9 => {
                    machine.skew_clock(SKEWS[rng.usize(..SKEWS.len())])?;
                    struck("clock skewed");
                    pause(&mut rng, 1000..4000);
                    machine.skew_clock("+0")?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Lets things work for a while, and returns whether the run goes on.
    fn rest(&self, rng: &mut Rng) -> bool {
        let Faults { writes, faults, .. } = self.plan;
        let is_enough = || {
            self.record.faults().len() >= LEAD + faults * self.record.acknowledged() / writes.max(1)
        };
        pause(rng, 200..5000);
        while self.is_on() && is_enough() {
            pause(rng, 200..5000);
        }
        self.is_on()
    }
}
