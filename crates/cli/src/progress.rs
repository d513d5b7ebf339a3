//! A bar for long work.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cairn_host::Progress;
use indicatif::{ProgressBar, ProgressStyle};

/// Quicker work is over before a bar could be read.
const WORTH_A_BAR: Duration = Duration::from_millis(200);

/// Draws nothing unless stderr is a terminal.
pub(crate) fn bar() -> Progress {
    let under_way = Mutex::new(None::<(Instant, Option<ProgressBar>)>);
    Arc::new(move |what, done, total| {
        let Ok(mut under_way) = under_way.lock() else { return };
        if done >= total {
            under_way.take().and_then(|(_, bar)| bar).inspect(ProgressBar::finish_and_clear);
            return;
        }
        let (start, bar) = under_way.get_or_insert_with(|| (Instant::now(), None));
        if start.elapsed() >= WORTH_A_BAR {
            let bar = bar.get_or_insert_with(|| {
                let style =
                    ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}");
                ProgressBar::new(total)
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            });
            bar.set_message(what.to_owned());
            bar.set_length(total);
            bar.set_position(done);
        }
    })
}
