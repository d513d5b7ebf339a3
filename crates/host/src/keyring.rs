//! Named tokens, at rest.
//!
//! Each is a file named after its token's digest. A request reads that one file, so no process has
//! anything cached, and making or revoking a token holds everywhere at once.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use cairn_error::{Error, ErrorCode, Result};
use cairn_note::{ETag, fold};
use cairn_rules::{Caller, Grant};
use cairn_store::author::cairn;
use chrono::{DateTime, NaiveDate, NaiveTime, SubsecRound, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use crate::host::Host;

/// The version of a token's file that this Cairn reads and writes.
const FORMAT: u32 = 1;

/// A name is the author of every commit made with its token.
const NAME_CHARS: usize = 64;

/// The named tokens of one clone. It needs neither the writer nor a daemon.
pub struct Keyring {
    folder: PathBuf,
}

/// All that is kept of a token.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TokenRecord {
    format: u32,
    /// Who it acts for, and what it allows.
    pub caller: Caller,
    /// When it was made.
    pub created: DateTime<Utc>,
    /// When it stops working.
    pub expires: Option<DateTime<Utc>>,
}

impl TokenRecord {
    /// Whether its time is up.
    pub fn is_expired(&self) -> bool {
        self.expires.is_some_and(|end| end <= Utc::now())
    }
}

impl Host {
    /// The named tokens.
    pub fn keyring(&self) -> Result<Keyring> {
        let folder = self.dispatcher.repo.dirs.private_folder("state/tokens")?;
        Ok(Keyring { folder })
    }
}

impl Keyring {
    /// Makes a token, which cannot be had again. `expires` is a span such as `30d`, or a date.
    pub fn create(
        &self,
        name: &str,
        email: Option<&str>,
        grant: Grant,
        expires: Option<&str>,
    ) -> Result<(String, TokenRecord)> {
        let (caller, created) = (caller(name, email, grant)?, Utc::now().trunc_subsecs(3));
        let expires = expires.map(|text| parse_expiry(text, created)).transpose()?;
        let record = TokenRecord { format: FORMAT, caller, created, expires };
        let _lock = self.lock()?;
        if self.named(name)?.is_some() {
            let next = "choose another name, or revoke that token first";
            let message = format!("there is a token called {name:?} already");
            return Err(Error::new(ErrorCode::Exists, message, next));
        }
        let (token, json) = (new_token(), serde_json::to_vec(&record).map_err(Error::internal)?);
        cairn_git::write_durably(&self.file_of(ETag::of(token.as_bytes())), &json)?;
        Ok((token, record))
    }

    /// Every token, expired ones too, by name.
    pub fn list(&self) -> Result<Vec<TokenRecord>> {
        let mut records: Vec<_> = self.all()?.into_iter().map(|(_, record)| record).collect();
        records.sort_by_cached_key(|record| fold(&record.caller.name));
        Ok(records)
    }

    /// Ends a token for good.
    pub fn revoke(&self, name: &str) -> Result<TokenRecord> {
        let _lock = self.lock()?;
        let (file, record) = self.named(name)?.ok_or_else(|| {
            let message = format!("no token is called {name:?}");
            Error::new(ErrorCode::NotFound, message, "`cairn token list` shows them")
        })?;
        fs::remove_file(&file).map_err(Error::at(&file))?;
        cairn_git::sync_folder(&self.folder)?;
        Ok(record)
    }

    /// Who the token with this `digest` acts for. A file that cannot be read opens nothing.
    pub(crate) fn caller_of(&self, digest: ETag) -> Option<Caller> {
        let record = read(&self.file_of(digest)).inspect_err(|error| tracing::warn!("{error}"));
        record.ok()?.filter(|record| !record.is_expired()).map(|record| record.caller)
    }

    fn file_of(&self, digest: ETag) -> PathBuf {
        self.folder.join(format!("{}.json", digest.hex()))
    }

    /// Keeps names unique. Readers need none.
    fn lock(&self) -> Result<File> {
        let path = self.folder.join("lock");
        File::create(&path).and_then(|file| file.lock().map(|()| file)).map_err(Error::at(&path))
    }

    fn named(&self, name: &str) -> Result<Option<(PathBuf, TokenRecord)>> {
        let name = fold(name.trim());
        Ok(self.all()?.into_iter().find(|(_, record)| fold(&record.caller.name) == name))
    }

    /// One damaged file must not stand in the way of revoking another token.
    fn all(&self) -> Result<Vec<(PathBuf, TokenRecord)>> {
        let mut all = Vec::new();
        for entry in fs::read_dir(&self.folder).map_err(Error::at(&self.folder))? {
            let file = entry.map_err(Error::at(&self.folder))?.path();
            if file.extension().is_some_and(|extension| extension == "json") {
                match read(&file) {
                    Ok(record) => all.extend(record.map(|record| (file, record))),
                    Err(error) => tracing::warn!("{error}; {}", error.next),
                }
            }
        }
        Ok(all)
    }
}

/// 244 random bits from the system, behind a prefix that scanners can know.
pub(crate) fn new_token() -> String {
    format!("cairn_{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple())
}

fn read(file: &Path) -> Result<Option<TokenRecord>> {
    let bytes = match fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes.map_err(Error::at(file))?,
    };
    let record = serde_json::from_slice::<TokenRecord>(&bytes).ok();
    record.filter(|record| record.format == FORMAT).map(Some).ok_or_else(|| {
        let message = format!("{} is not a token of format {FORMAT}", file.display());
        Error::new(ErrorCode::Unsupported, message, "upgrade Cairn, or delete that file")
    })
}

fn caller(name: &str, email: Option<&str>, grant: Grant) -> Result<Caller> {
    let name = cairn_note::nfc(name.trim()).into_owned();
    let is_plain = |c: char| c.is_alphanumeric() || " ._-@".contains(c);
    let is_name = name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain);
    if !is_name || name.chars().count() > NAME_CHARS {
        let next = format!("use up to {NAME_CHARS} letters, digits, spaces and . _ - @");
        return Err(Error::invalid("this name cannot be the author of a commit", next));
    }
    let made_up = || format!("{}@token.invalid", name.replace([' ', '@'], "-"));
    let email = email.map_or_else(made_up, |email| email.trim().into());
    let is_foreign = |c: char| c.is_whitespace() || c.is_control() || "<>".contains(c);
    // History tells Cairn's own commits by their address.
    if !email.contains('@') || email.contains(is_foreign) || email == cairn().email {
        let message = format!("{email:?} cannot be an author's address");
        return Err(Error::invalid(message, "give one such as ana@example.org"));
    }
    Ok(Caller::new(name, email, grant))
}

fn parse_expiry(text: &str, now: DateTime<Utc>) -> Result<DateTime<Utc>> {
    let text = text.trim();
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let span = units.into_iter().find_map(|(unit, seconds)| {
        let count = text.strip_suffix(unit)?.parse::<u32>().ok()?;
        now.checked_add_signed(TimeDelta::try_seconds(i64::from(count) * seconds)?)
    });
    let day = || Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_utc());
    let next = "give a span such as 12h or 30d, or a date to come as YYYY-MM-DD";
    match span.or_else(day).or_else(|| text.parse().ok()) {
        Some(end) if end > now => Ok(end),
        Some(_) => {
            Err(Error::invalid(format!("a token that expires {text:?} is dead already"), next))
        }
        None => Err(Error::invalid(format!("{text:?} is not an expiry"), next)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expiry_is_a_span_a_day_or_a_time_to_come() {
        let now = "2030-01-01T12:00:00Z".parse().unwrap();
        let end = |text| parse_expiry(text, now).ok().map(|end| format!("{end:?}"));
        assert_eq!(end("36h").unwrap(), "2030-01-03T00:00:00Z");
        assert_eq!(end("2030-01-03").unwrap(), "2030-01-03T00:00:00Z");
        assert_eq!(end("2030-01-03T02:00:00+02:00").unwrap(), "2030-01-03T00:00:00Z");
        for bad in ["", "0d", "-1d", "30", "2029-12-31", "03/01/2030", "4000000000w"] {
            assert_eq!(end(bad), None, "{bad}");
        }
    }
}
