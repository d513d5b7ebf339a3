//! What the two kinds of rule report.

use std::ops::Range;

/// Where a rule found a credential in the plain text.
pub(super) struct Spot {
    pub(super) rule: &'static str,
    pub(super) span: Range<usize>,
    /// The part that is fingerprinted.
    pub(super) value: Range<usize>,
}
