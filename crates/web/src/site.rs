//! What the pages share.

use std::sync::Arc;

use axum::http::HeaderMap;
use cairn_host::{Handle, SignIns, Tokens};

use crate::session::{Links, Notices, Session};
use crate::submissions::Submissions;

/// The state of the pages' routes.
#[derive(Clone)]
pub struct Site {
    /// The tokens that open the notebook.
    pub tokens: Arc<Tokens>,
    /// The links that sign the owner in.
    pub links: Arc<Links>,
    pub(crate) sign_ins: Arc<SignIns>,
    pub(crate) notices: Arc<Notices>,
    pub(crate) submissions: Arc<Submissions>,
}

impl Site {
    /// The pages of the notebook that `tokens` open.
    pub fn new(tokens: Tokens) -> cairn_error::Result<Self> {
        let (tokens, (links, notices, submissions)) = (Arc::new(tokens), Default::default());
        Ok(Self {
            sign_ins: SignIns::open(tokens.clone())?.into(),
            tokens,
            links,
            notices,
            submissions,
        })
    }

    /// The sign-in that a request's cookie stands for, if it has not ended.
    pub(crate) fn session_of(&self, request: &HeaderMap) -> Option<(Session, Handle)> {
        Session::all_in(request).find_map(|session| {
            self.sign_ins.authenticate(&session.0).map(|access| (session, access))
        })
    }
}
