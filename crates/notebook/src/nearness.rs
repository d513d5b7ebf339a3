//! How near a note is to the project that its reader works on.

use cairn_note::is_under;

/// In the order in which notes are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nearness {
    /// It is the project's, or the reader has none.
    Own,
    /// It is in a folder around the project's, such as the top of the notebook.
    Shared,
    /// It is another project's.
    Other,
}

impl Nearness {
    /// Of a note that was written in `folder`. Either may be empty, for the top of the notebook.
    pub fn of(folder: &str, project: &str) -> Self {
        if is_under(folder, project) {
            Self::Own
        } else if is_under(project, folder) {
            Self::Shared
        } else {
            Self::Other
        }
    }

    /// What a match's score is multiplied by: enough to decide between notes that match alike, and
    /// too little to put a poor match before a good one.
    pub(crate) fn weight(self) -> f32 {
        match self {
            Self::Own => 1.0,
            Self::Shared => 0.85,
            Self::Other => 0.7,
        }
    }

    /// The same, as what is taken off its evidence.
    pub(crate) fn handicap(self) -> f32 {
        match self {
            Self::Own => 0.0,
            Self::Shared => 1.0,
            Self::Other => 2.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Nearness::{self, Other, Own, Shared};

    #[test]
    fn a_folder_is_the_projects_only_by_whole_names() {
        let folders = ["apps/shop", "apps/shop/api", "apps", "", "apps/shop-2", "web"];

        let nearness = folders.map(|folder| Nearness::of(folder, "apps/shop"));

        assert_eq!(nearness, [Own, Own, Shared, Shared, Other, Other]);
    }
}
