//! The tools that work on whole files.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cairn_api::{ErrorCode, FileContent, FileMeta, FileWrite, FileWritten};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::definition::{Effect, Run, Tool};
use super::grep;
use super::note::{CURSOR, LIMIT, OFFSET, UNDER};
use crate::argument::Type::{Choice, Flag, Name, Text};
use crate::argument::{Arguments, Parameter, optional, required};
use crate::error::{Result, invalid};
use crate::store::Store;
use crate::{bound, outline};

const PATH: Parameter = required("path", Name, "");
const ETAG: Parameter = optional("etag", Name, "From read_file");

/// Of files in one reply.
const MORE_THAN_FIT: usize = 2000;

pub(super) const TOOLS: &[Tool] = &[
    Tool {
        name: "list_files",
        effect: Effect::Reads,
        about: "List pages and attachments. A file's `name` is its path.",
        parameters: &[UNDER, LIMIT, CURSOR],
        output: || outline::of::<FileList>(0),
        run: Run::Files(list),
    },
    Tool {
        name: "read_file",
        effect: Effect::Reads,
        about: "Read a file: text as UTF-8, else base64.",
        parameters: &[PATH, OFFSET],
        output: || outline::of::<FilePage>(0),
        run: Run::Files(read),
    },
    Tool {
        name: "search_files",
        effect: Effect::Reads,
        about: "Find a literal substring, in any case, in paths and text files.",
        parameters: &[required("query", Name, ""), UNDER, LIMIT, CURSOR],
        output: || outline::of::<grep::Matches>(0),
        run: Run::Files(grep::search),
    },
    Tool {
        name: "write_file",
        effect: Effect::Changes,
        about: "Write a whole file. Replacing one needs its `etag`, or `overwrite`.",
        parameters: &[
            PATH,
            required("content", Text, ""),
            optional("encoding", Choice(&["utf-8", "base64"]), ""),
            ETAG,
            optional("overwrite", Flag, ""),
        ],
        output: || outline::of::<FileWritten>(0),
        run: Run::Files(write),
    },
    Tool {
        name: "delete_file",
        effect: Effect::Deletes,
        about: "Delete a file.",
        parameters: &[PATH, ETAG],
        output: || outline::of::<FileWritten>(0),
        run: Run::Files(delete),
    },
];

#[derive(Serialize, ToSchema)]
struct FileList {
    files: Vec<FileMeta>,
    next: Option<String>,
}

/// A file whose `content` may be only a part.
#[derive(Serialize, ToSchema)]
struct FilePage {
    meta: FileMeta,
    etag: String,
    encoding: &'static str,
    content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    next_offset: Option<usize>,
}

fn list(store: &Store, mut arguments: Arguments) -> Result<Value> {
    let limit = arguments.limit(usize::MAX)?;
    let files = store.files.list(arguments.take("under")?, arguments.take("cursor")?)?;
    let mut files = files.take(MORE_THAN_FIT).collect::<Result<Vec<_>>>()?;
    let count = bound::fitting(files.iter().take(limit));
    let next = (count < files.len()).then(|| files[count - 1].name.clone());
    files.truncate(count);
    let hint = bound::by_cursor(next.as_deref());
    Ok(bound::hinted(FileList { files, next }, hint))
}

fn read(store: &Store, mut arguments: Arguments) -> Result<Value> {
    let offset = arguments.take("offset")?;
    let FileContent { meta, etag, bytes, .. } = store.files.read(arguments.take("path")?)?;
    let (encoding, content, end) = match bound::as_text(&bytes) {
        Some(text) => {
            let part = bound::passage(text, offset)?;
            ("utf-8", text[part.clone()].to_owned(), part.end)
        }
        None => {
            // Whole groups of three bytes need no padding, so the parts can be joined as text.
            let start = bound::within(offset, bytes.len())?;
            let end = bytes.len().min(start + bound::PAGE_BYTES / 4 * 3);
            ("base64", STANDARD.encode(&bytes[start..end]), end)
        }
    };
    let next_offset = Some(end).filter(|end| *end < bytes.len());
    let hint = bound::by_offset(end, bytes.len(), "bytes");
    let hint = hint.map(|hint| hint + " Writing back only this part would lose the rest.");
    Ok(bound::hinted(FilePage { meta, etag, encoding, content, next_offset }, hint))
}

fn write(store: &Store, mut arguments: Arguments) -> Result<Value> {
    let content: String = arguments.take("content")?;
    let bytes = if arguments.take::<String>("encoding")? == "base64" {
        let unwrapped: String = content.split_ascii_whitespace().collect();
        let next = "encode it again, or leave out `encoding` for text";
        let decoded = STANDARD.decode(unwrapped);
        decoded.map_err(|error| invalid(format!("`content` is not base64: {error}"), next))?
    } else {
        content.into_bytes()
    };
    let etag: Option<String> = arguments.take("etag")?;
    let must_be_new = etag.is_none() && !arguments.take::<bool>("overwrite")?;
    let how = FileWrite::default().if_match(etag).if_none_match(must_be_new.then(|| "*".into()));
    let written = store.files.write(arguments.take("path")?, bytes, how).map_err(|mut error| {
        if error.code == ErrorCode::PreconditionFailed {
            error.step = None;
            error.next = "read it with `read_file`, and write your change to that text with its \
                `etag`; or discard what is there with `overwrite` and no `etag`"
                .into();
        }
        error
    });
    Ok(json!(written?))
}

fn delete(store: &Store, mut arguments: Arguments) -> Result<Value> {
    let how = FileWrite::default().if_match(arguments.take::<Option<String>>("etag")?);
    Ok(json!(store.files.delete(arguments.take("path")?, how)?))
}
