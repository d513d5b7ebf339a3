//! A file's bytes as text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::document::BOM;
use crate::{Problem, line};

/// A file's text, and how it was saved.
pub struct Text<'a> {
    /// Without the byte order mark. What could not be decoded shows as `�`.
    pub text: Cow<'a, str>,
    /// The encoding that the file's byte order mark names, if it has one.
    marked: Option<&'static Encoding>,
    is_malformed: bool,
}

impl<'a> Text<'a> {
    /// Reads UTF-8, or what a byte order mark names.
    pub fn decode(bytes: &'a [u8]) -> Self {
        let (text, _, is_malformed) = UTF_8.decode(bytes);
        Self { text, marked: Encoding::for_bom(bytes).map(|(encoding, _)| encoding), is_malformed }
    }

    /// Why some of the file is not text.
    pub fn problem(&self) -> Option<Problem> {
        // A note may quote a NUL, but in these encodings at least every other character is one.
        let is_wide =
            self.text.contains('\0') && 4 * self.text.matches('\0').count() >= self.text.len();
        let (mark, cause) = match self.marked {
            _ if is_wide => {
                ('\0', "is UTF-16 without a byte order mark, UTF-32, or no text at all")
            }
            _ if !self.is_malformed => return None,
            Some(encoding) if encoding != UTF_8 => ('\u{fffd}', "is UTF-16 with a part cut off"),
            _ => ('\u{fffd}', "is not UTF-8, but perhaps Windows-1252 or another old encoding"),
        };
        let line = line::number(self.text.as_bytes(), self.text.find(mark).unwrap_or(0));
        Some(Problem::new(line, format!("the file {cause}; save it as UTF-8")))
    }

    /// The text, if a person can be shown all of it and send it back unharmed.
    pub fn exact(self) -> Option<String> {
        (self.problem().is_none() && !self.text.contains('\0')).then(|| self.text.into())
    }

    /// The bytes of `edited`, saved as this text was.
    pub fn encode(&self, edited: String) -> Vec<u8> {
        let units = || BOM.encode_utf16().chain(edited.encode_utf16());
        match self.marked {
            None => edited.into(),
            Some(encoding) if encoding == UTF_16LE => units().flat_map(u16::to_le_bytes).collect(),
            Some(encoding) if encoding == UTF_16BE => units().flat_map(u16::to_be_bytes).collect(),
            Some(_) => [BOM, &edited].concat().into(),
        }
    }
}
