use gix::objs::signature::{Format, sign};
use gix::objs::{CommitRef, Kind, WriteTo};

use crate::error::{Error, Result, from_gix};
use crate::{Id, Objects};

/// A commit, as far as Cairn reads and writes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    /// The files.
    pub tree: Id,
    /// In order; a merge has the published side first.
    pub parents: Vec<Id>,
    /// Who made the change.
    pub author: Signature,
    /// Who recorded it.
    pub committer: Signature,
    /// Subject, body and trailers.
    pub message: String,
}

/// Who, and when.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Never empty, and free of what would end git's header line.
    pub name: String,
    /// Free of the same.
    pub email: String,
    /// Seconds since 1970, UTC.
    pub time: i64,
}

impl Signature {
    /// Makes a signature out of any text.
    pub fn new(name: &str, email: &str, time: i64) -> Self {
        let clean = |text: &str| {
            let words = text.split(|c: char| c.is_control() || matches!(c, '<' | '>' | ' '));
            words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
        };
        let name = Some(clean(name)).filter(|name| !name.is_empty());
        Self { name: name.unwrap_or_else(|| "unknown".into()), email: clean(email), time }
    }

    fn read(signature: gix::actor::SignatureRef<'_>) -> Self {
        Self::new(&signature.name.to_string(), &signature.email.to_string(), signature.seconds())
    }

    fn to_gix(&self) -> gix::actor::Signature {
        let time = gix::date::Time::new(self.time.max(0), 0);
        gix::actor::Signature { name: (*self.name).into(), email: (*self.email).into(), time }
    }
}

impl Objects {
    /// Stores a commit, signed if `cairn.signingKey` is set.
    pub fn put_commit(&self, commit: &Commit) -> Result<Id> {
        let mut object = gix::objs::Commit {
            tree: commit.tree,
            parents: commit.parents.iter().copied().collect(),
            author: commit.author.to_gix(),
            committer: commit.committer.to_gix(),
            encoding: None,
            message: commit.message.replace('\0', " ").into(),
            extra_headers: Vec::new(),
        };
        if let Some(options) = self.signer() {
            object = object.sign(options).map_err(|error| Error::Unsupported {
                what: format!("cannot sign with cairn.signingKey: {}", from_gix(error)),
                next: "mend the key, or run: git config --unset cairn.signingKey".into(),
            })?;
        }
        let mut data = Vec::new();
        object.write_to(&mut data).map_err(from_gix)?;
        self.put(Kind::Commit, &data, None)
    }

    /// `commit.gpgSign` is passed over on purpose: a person's key may wait for their touch.
    fn signer(&self) -> Option<sign::Options> {
        let key = self.config.get("cairn.signingKey")?;
        let (format, setting, default) = match self.config.get("gpg.format").as_deref() {
            Some("ssh") => (Format::Ssh, "gpg.ssh.program", "ssh-keygen"),
            Some("x509") => (Format::X509, "gpg.x509.program", "gpgsm"),
            _ => (Format::OpenPgp, "gpg.program", "gpg"),
        };
        Some(sign::Options {
            format,
            program: self.config.get(setting).unwrap_or_else(|| default.into()).into(),
            program_arguments: Vec::new(),
            signing_key: key.into(),
            environment: Vec::new(),
        })
    }

    /// Reads a commit.
    pub fn commit(&self, id: Id) -> Result<Commit> {
        let data = self.read(id)?;
        let commit = CommitRef::from_bytes(&data, self.hash).map_err(from_gix)?;
        Ok(Commit {
            tree: commit.tree(),
            parents: commit.parents().collect(),
            author: Signature::read(commit.author().map_err(from_gix)?),
            committer: Signature::read(commit.committer().map_err(from_gix)?),
            message: commit.message.to_string(),
        })
    }

    /// The tree of a commit; the empty tree where there is no commit yet.
    pub fn tree_of(&self, commit: impl Into<Option<Id>>) -> Result<Id> {
        commit.into().map_or(Ok(self.empty_tree()), |id| Ok(self.commit(id)?.tree))
    }

    /// Reads a commit that a shallow clone may lack.
    pub fn commit_if_present(&self, id: Id) -> Result<Option<Commit>> {
        match self.commit(id) {
            Err(Error::Missing(_)) => Ok(None),
            result => result.map(Some),
        }
    }

    /// The tree of a commit's first parent; the empty tree if there is none here.
    pub fn tree_before(&self, commit: &Commit) -> Result<Id> {
        let parent = commit.parents.first().map(|id| self.commit_if_present(*id)).transpose()?;
        Ok(parent.flatten().map_or(self.empty_tree(), |parent| parent.tree))
    }
}
