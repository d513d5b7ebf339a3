//! Running git in another process's environment, which may hold credentials that this one lacks.

use std::ffi::OsString;
use std::fmt;
use std::process::Command;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// The names and values of a process's variables.
pub type Environment = Vec<(String, String)>;

/// The environments that are lent just now. Clones share them.
#[derive(Clone, Default)]
pub struct Loans(Arc<Mutex<Vec<Weak<Environment>>>>);

/// Nothing of the environment is kept once this is dropped.
pub struct Loan {
    _environment: Arc<Environment>,
}

impl Loans {
    /// Has the commands that talk to a remote run in `environment`, for as long as the loan lasts.
    #[must_use]
    pub fn lend(&self, environment: Environment) -> Loan {
        let (environment, mut loans) = (Arc::new(environment), self.0.lock());
        loans.retain(|loan| loan.strong_count() > 0);
        loans.push(Arc::downgrade(&environment));
        Loan { _environment: environment }
    }

    /// Gives `command` the latest of them in place of this process's. What Cairn has set or removed
    /// for the command still holds.
    pub(crate) fn apply(&self, command: &mut Command) {
        let Some(environment) = self.0.lock().iter().rev().find_map(Weak::upgrade) else { return };
        let own = command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into)));
        let own: Vec<(OsString, Option<OsString>)> = own.collect();
        // Cairn reads git's messages.
        command.env_clear().envs(environment.iter().cloned()).env("LANGUAGE", "en");
        for (name, value) in own {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

impl fmt::Debug for Loans {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Loans").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(loans: &Loans) -> Vec<String> {
        let mut git = Command::new("git");
        git.env_remove("GIT_DIR").env("GIT_TERMINAL_PROMPT", "0");
        loans.apply(&mut git);
        let set = git.get_envs().filter_map(|(name, value)| Some((name, value?)));
        set.map(|(name, value)| format!("{}={}", name.display(), value.display())).collect()
    }

    #[test]
    fn a_loan_counts_while_it_lasts_and_never_overrides_cairn() {
        let loans = Loans::default();
        let lent = [("GIT_DIR", "elsewhere"), ("GIT_TERMINAL_PROMPT", "1"), ("SSH_AUTH_SOCK", "s")];

        let loan = loans.lend(lent.map(|(name, value)| (name.into(), value.into())).into());
        assert_eq!(variables(&loans), ["GIT_TERMINAL_PROMPT=0", "LANGUAGE=en", "SSH_AUTH_SOCK=s"]);

        drop(loan);
        assert_eq!(variables(&loans), ["GIT_TERMINAL_PROMPT=0"]);
    }
}
