use cairn_git::Fault;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a bucket could not be read or written. It never holds a credential.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{message} [{fault}]; {}", Fault::SPEAKER, fault.next())]
pub struct Error {
    pub(crate) fault: Fault,
    message: String,
}

impl Error {
    pub(crate) fn new(fault: Fault, message: impl ToString) -> Self {
        Self { fault, message: message.to_string() }
    }

    pub(crate) fn bad_setting(message: impl ToString) -> Self {
        Self::new(Fault::BadSetting, message)
    }

    pub(crate) fn denied(message: impl ToString) -> Self {
        Self::new(Fault::AccessDenied, message)
    }
}

impl From<cairn_git::Error> for Error {
    fn from(error: cairn_git::Error) -> Self {
        Self::bad_setting(error)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::bad_setting(error)
    }
}
