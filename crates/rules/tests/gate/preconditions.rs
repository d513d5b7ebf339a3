//! `If-Match` and `If-None-Match`, against everything that can be at a path.

use cairn_error::ErrorCode;
use cairn_note::ETag;
use cairn_rules::{Found, Precondition};

/// Whether it holds of nothing, an unreadable file, the version that was read, and a later one.
fn holds(if_match: Option<&str>, if_none_match: Option<&str>) -> [bool; 4] {
    let precondition = Precondition::parse(if_match, if_none_match).unwrap();
    [Found::Nothing, Found::Unreadable, Found::of(Some(b"read")), Found::of(Some(b"later"))]
        .map(|found| precondition.check(&"plan.md".parse().unwrap(), found).is_ok())
}

#[test]
fn each_precondition_holds_of_what_http_says() {
    let read = ETag::of(b"read").to_string();
    assert_eq!(holds(None, None), [true, true, true, true]);
    assert_eq!(holds(None, Some("*")), [true, false, false, false]);
    assert_eq!(holds(Some("*"), None), [false, true, true, true]);
    assert_eq!(holds(Some(&read), None), [false, false, true, false]);
    assert_eq!(holds(Some(&read), Some("*")), [false, false, false, false]);
}

#[test]
fn a_precondition_that_is_not_understood_fails() {
    let read = ETag::of(b"read").to_string();
    for (if_match, if_none_match) in
        [(Some("no tag"), None), (Some(""), None), (None, Some(&*read))]
    {
        let error = Precondition::parse(if_match, if_none_match).unwrap_err();
        assert_eq!(error.code, ErrorCode::PreconditionFailed);
    }
}
