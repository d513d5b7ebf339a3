//! A progress bar on stderr, for work that is long enough to wonder about.

use std::sync::{Arc, Mutex};

use cairn_host::Progress;
use indicatif::{ProgressBar, ProgressStyle};

/// Fewer steps are over before a bar could be read.
const WORTH_A_BAR: u64 = 2000;

/// Draws nothing unless stderr is a terminal.
pub(crate) fn bar() -> Progress {
    let shown = Mutex::new(None::<ProgressBar>);
    Arc::new(move |what, done, total| {
        let Ok(mut shown) = shown.lock() else { return };
        if done >= total {
            shown.take().inspect(ProgressBar::finish_and_clear);
        } else if total >= WORTH_A_BAR {
            let bar = shown.get_or_insert_with(|| {
                let style =
                    ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}");
                let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
                ProgressBar::new(total).with_style(style).with_message(what.to_owned())
            });
            bar.set_length(total);
            bar.set_position(done);
        }
    })
}
