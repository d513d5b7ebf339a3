//! What a model's cosines mean.
//!
//! One model gives unrelated texts 0.1 and another 0.8, so no bar on a cosine suits both. Each model
//! is therefore measured once, on the examples here. That depends on no notebook, so closeness
//! means the same among three notes as among many, and tells nothing of notes that are hidden.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Embedding, Model, Result};

/// Raise the number whenever the examples change.
const FORMAT: u32 = 1;

/// A question, the fact that answers it, and that fact in other words. No two share a subject.
const EXAMPLES: [[&str; 3]; 12] = [
    [
        "how long do we keep database backups?",
        "Nightly dumps of the database are deleted after thirty days.\nOlder data can only be restored from the quarterly archive.",
        "We retain a month of database snapshots.\nFor anything earlier, ask for the archive that is made each quarter.",
    ],
    [
        "Please add a column to the orders table and write the migration.",
        "A migration must not lock a large table.\nAdd the column as nullable first, and fill it in batches.",
        "Schema changes on big tables are done in steps.\nNew columns start out optional and are backfilled gradually.",
    ],
    [
        "login test flaky",
        "The sign-in test fails when it runs just before midnight.\nIt compares two dates that it reads at different moments.",
        "Around the change of day the authentication spec goes red.\nThe clock is read twice, and the dates then differ.",
    ],
    [
        "who has to approve a refund?",
        "Refunds above 500 euros need the consent of the finance lead.\nSupport can grant smaller ones by itself.",
        "Support may pay back small amounts without asking.\nLarge repayments are signed off by finance.",
    ],
    [
        "Images look blurry on my phone, can you fix the gallery?",
        "Thumbnails are rendered at one size only.\nScreens with a high density scale them up, because no srcset is given.",
        "We make a single resolution of each preview picture.\nRetina displays have to stretch it.",
    ],
    [
        "why did we not pick GraphQL?",
        "The public API stays REST.\nIts responses can be cached at the edge, and our customers already have clients for it.",
        "We decided to keep plain HTTP resources for outside callers.\nCaching and existing integrations were the reasons.",
    ],
    [
        "the compiler runs out of memory on my laptop",
        "Limit the build to four jobs on machines with 8 GB.\nEach linker process takes about two gigabytes.",
        "Linking is what exhausts the RAM of small computers.\nBuild with less parallelism there.",
    ],
    [
        "Translate the new settings screen into French.",
        "Never edit the locale files by hand.\nThey are overwritten by the weekly export from the translation agency.",
        "Translations come from an outside vendor every week.\nManual changes to those files get lost.",
    ],
    [
        "certificate renewal",
        "The TLS certificate of the gateway expires every March.\nIt is replaced by hand, since the appliance has no ACME client.",
        "Someone must install a new cert on the gateway each spring.\nThe device cannot do that automatically.",
    ],
    [
        "can the same message be delivered twice?",
        "Queue consumers have to be idempotent.\nThe broker sends a job again if it is not acknowledged within a minute.",
        "Workers may see a job more than once.\nUnconfirmed jobs are redelivered after sixty seconds.",
    ],
    [
        "I want to ship this today, what are the steps?",
        "A release is made by pushing a signed tag.\nThe pipeline then builds the packages and publishes them.",
        "To put out a version, tag the commit and sign it.\nEverything after that is automatic.",
    ],
    [
        "sensor readings drift in the cold",
        "The pressure probe needs recalibrating below five degrees.\nIts offset grows by about one percent for each degree.",
        "At low temperatures the barometer is off.\nCalibrate it again when it is nearly freezing.",
    ],
];

/// The mean cosine of texts that have nothing to do with each other, and of those that do.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Scale {
    unrelated: f32,
    related: f32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Scales {
    /// Between a query and a passage.
    pub(crate) answers: Scale,
    /// Between two passages.
    pub(crate) restatements: Scale,
}

impl Scales {
    /// Measuring takes most of a second, so the result is kept in `folder`.
    pub(crate) fn of(model: &Model, folder: &Path) -> Result<Self> {
        let file = folder.join(format!("{:08x}-scales-{FORMAT}.json", model.checksum));
        if let Ok(known) = serde_json::from_slice(&fs::read(&file).unwrap_or_default()) {
            return Ok(known);
        }
        let questions = EXAMPLES.iter().map(|[question, ..]| model.embed_query(question));
        let questions = questions.collect::<Result<Vec<_>>>()?;
        let facts = model.embed_in_background(&EXAMPLES.map(|[_, fact, _]| fact))?;
        let restated = model.embed_in_background(&EXAMPLES.map(|[.., restated]| restated))?;
        let scales = Self {
            answers: Scale::between(&questions, &facts),
            restatements: Scale::between(&restated, &facts),
        };
        let _usually_there = fs::create_dir(folder);
        let _only_a_cache = serde_json::to_vec(&scales).map(|json| fs::write(file, json));
        Ok(scales)
    }
}

impl Scale {
    /// Each of `ones` is related to the one of `others` in its place, and to no other.
    fn between(ones: &[Embedding], others: &[Embedding]) -> Self {
        let count = ones.len() as f32;
        let related: f32 = ones.iter().zip(others).map(|(one, other)| one.cosine(other)).sum();
        let all = ones.iter().flat_map(|one| others.iter().map(|other| one.cosine(other)));
        let unrelated = (all.sum::<f32>() - related) / (count * (count - 1.0));
        Self { unrelated, related: related / count }
    }

    pub(crate) fn closeness(self, cosine: f32) -> f32 {
        // A model that cannot tell the examples apart still ranks by its cosines.
        (cosine - self.unrelated) / (self.related - self.unrelated).max(0.01)
    }
}
