//! The allocator.

/// Indexing one note for search takes and frees megabytes. The system's allocator hands them back
/// to the kernel each time, and faulting them in again costs more than the indexing.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Gives free memory back. The allocator does that only while it is in use, and would keep an idle
/// process at its peak.
pub(crate) fn give_back() {
    mimalloc::collect(true);
}
