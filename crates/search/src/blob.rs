//! Telling encoded data, such as an embedded image or drawing, from words.

use cairn_note::plain::LINE_END;

/// The fewest characters in a row that are taken for encoded data, if they look it.
const SHORTEST_BLOB: usize = 40;

/// Of a `data:` address, with its parameters.
const LONGEST_TYPE: usize = 100;

/// Base64 changes between capitals, small letters and digits at six characters in ten, and a path
/// or a name in camel case at two or three.
const BLOB_CHANGES: f32 = 0.42;

/// `text` with `…` in place of each stretch of encoded data.
pub(crate) fn without_blobs(text: &str) -> String {
    let (mut kept, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = rest.find(|c: char| c.is_ascii_alphanumeric()) {
        let (length, is_blob) = encoded(&rest[start..]);
        if !is_blob {
            kept += &rest[..start + length];
        } else if !(kept.ends_with('…')
            && rest[..start].trim_matches([' ', '+', '/', LINE_END]).is_empty())
        {
            kept.extend([&rest[..start], "…"]);
        }
        rest = &rest[start + length..];
    }
    kept + rest
}

/// The length of the run at the start of `text` that could be base64 or a `data:` address, and
/// whether it is.
pub(crate) fn encoded(text: &str) -> (usize, bool) {
    let run = |is_in: fn(&u8) -> bool| text.bytes().take_while(is_in).count();
    // The media type and its comma come first. Looking no further keeps the cost linear.
    if text.starts_with("data:")
        && text.bytes().take(LONGEST_TYPE).take_while(u8::is_ascii_graphic).any(|byte| byte == b',')
    {
        let length = run(|byte| byte.is_ascii_graphic() && !b")\">".contains(byte));
        if length >= SHORTEST_BLOB {
            return (length, true);
        }
    }
    let bytes = &text.as_bytes()[..run(|b| b.is_ascii_alphanumeric() || b"+/=-_".contains(b))];
    if bytes.len() < SHORTEST_BLOB {
        return (bytes.len(), false);
    }
    let class = |b: u8| (b.is_ascii_uppercase(), b.is_ascii_lowercase(), b.is_ascii_digit());
    let is_change = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric) && class(pair[0]) != class(pair[1])
    };
    let changes = bytes.windows(2).filter(is_change).count();
    // Hex and UUIDs have one case, and stay words of their own within a path.
    let has_both_cases = [u8::is_ascii_uppercase, u8::is_ascii_lowercase]
        .iter()
        .all(|is_case| bytes.iter().filter(|byte| is_case(byte)).count() * 5 >= bytes.len());
    (bytes.len(), has_both_cases && changes as f32 >= BLOB_CHANGES * bytes.len() as f32)
}
