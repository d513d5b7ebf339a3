//! Files as resources.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cairn_api::{Error, ErrorCode, FileContent, FileMeta};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::model::{
    ListResourceTemplatesResult, ListResourcesResult, ReadResourceResult, Resource,
    ResourceContents, ResourceTemplate,
};

use crate::bound;
use crate::error::Result;
use crate::store::Store;

/// Resources go to the application, which chooses what the model sees, so they may be larger than
/// a tool's reply. The protocol has no way to read one in parts.
const RESOURCE_BYTES: usize = 1 << 20;
const LISTED: usize = 1000;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) fn escape(path: &str) -> impl std::fmt::Display {
    utf8_percent_encode(path, ESCAPED)
}

pub(crate) fn path_of(store: &Store, uri: &str) -> Result<String> {
    let path = uri
        .strip_prefix(store.uri_start.trim_end_matches('/'))
        .map(|rest| rest.trim_start_matches('/'));
    let path = path.and_then(|path| percent_decode_str(path).decode_utf8().ok());
    path.map(Into::into).ok_or_else(|| {
        let next = format!("a resource is named {}PATH", store.uri_start);
        Error::new(ErrorCode::NotFound, format!("there is no resource {uri}"), next)
    })
}

pub(crate) fn templates(store: &Store) -> ListResourceTemplatesResult {
    let template = ResourceTemplate::new(format!("{}{{+path}}", store.uri_start), "file");
    let template = template.with_description("A page or an attachment, by its path");
    ListResourceTemplatesResult::with_all_items(vec![template])
}

pub(crate) fn list(store: &Store, cursor: Option<String>) -> Result<ListResourcesResult> {
    let files = store.files.list(None, cursor)?.take(LISTED + 1).collect::<Result<Vec<_>>>()?;
    let describe = |file: &FileMeta| {
        Resource::new(format!("{}{}", store.uri_start, escape(&file.name)), &file.name)
            .with_mime_type(&file.content_type)
            .with_size(file.size)
    };
    let resources = files.iter().take(LISTED).map(describe).collect();
    let mut page = ListResourcesResult::with_all_items(resources);
    page.next_cursor = (files.len() > LISTED).then(|| files[LISTED - 1].name.clone());
    Ok(page)
}

pub(crate) fn read(store: &Store, uri: &str) -> Result<ReadResourceResult> {
    let FileContent { meta, bytes, .. } = store.files.read(path_of(store, uri)?)?;
    if bytes.len() > RESOURCE_BYTES {
        let message = format!("{uri} is over the limit of {} MiB", RESOURCE_BYTES >> 20);
        return Err(Error::new(ErrorCode::TooLarge, message, "read it in parts with `read_file`"));
    }
    let contents = match bound::as_text(&bytes) {
        Some(text) => ResourceContents::text(text, uri),
        None => ResourceContents::blob(STANDARD.encode(&bytes), uri),
    };
    Ok(ReadResourceResult::new(vec![contents.with_mime_type(meta.content_type)]))
}
