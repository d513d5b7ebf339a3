use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cairn_error::Result;
use cairn_notebook::{Notebook, Options, Role};
use cairn_rules::{Caller, Grant};

use crate::dispatcher::Dispatcher;
use crate::handle::Handle;

/// An open notebook, whichever process is its writer. Clones share it.
#[derive(Clone)]
pub struct Host {
    pub(crate) dispatcher: Arc<Dispatcher>,
}

impl Host {
    /// Opens the notebook that `folder` is in. A daemon becomes the writer at once; any other
    /// process does when it first needs one and finds none.
    pub fn open(folder: &Path, options: Options) -> Result<Self> {
        Ok(Self { dispatcher: Dispatcher::new(folder, options)? })
    }

    /// The top of the notebook.
    pub fn location(&self) -> &Path {
        self.dispatcher.repo.dirs.location()
    }

    /// The person at this machine, who could as well change the files by hand.
    pub fn owner(&self) -> Caller {
        let (name, email) = self.dispatcher.repo.config.user();
        Caller::new(name, email, Grant::everything())
    }

    /// Whether it was opened by an observer, whose every handle can only read.
    pub fn is_read_only(&self) -> bool {
        self.dispatcher.options.role == Role::Observer
    }

    /// Access on behalf of `caller`.
    pub fn handle(&self, mut caller: Caller) -> Handle {
        if self.is_read_only() {
            caller.grant = caller.grant.within(&Grant::reading());
        }
        Handle { dispatcher: self.dispatcher.clone(), caller }
    }

    /// Fails once the notebook was deleted, moved or replaced, as every call does from then on.
    /// A process that stays asks often, since this is also what frees a moved notebook's lock.
    pub fn check_in_place(&self) -> Result<()> {
        self.dispatcher.check_in_place()
    }

    /// Lets `work` use the notebook's parts, if this process is its writer or can become that.
    pub fn if_writer(&self, work: impl FnOnce(&Notebook) -> Result<()>) -> Result<()> {
        self.dispatcher.reach()?.map_or(Ok(()), |notebook| work(&notebook))
    }

    /// Stops waiting for the remote, so that the requests under way finish soon.
    pub fn interrupt(&self) {
        self.dispatcher.interrupt();
    }

    /// Stops the background tasks, lets plain git catch up, and gives up the lock. Dropping the last
    /// clone and handle does the same, but cannot say whether it went well.
    pub fn close(&self) -> Result<()> {
        self.dispatcher.leaving.store(true, Ordering::SeqCst);
        self.dispatcher.close()
    }
}
