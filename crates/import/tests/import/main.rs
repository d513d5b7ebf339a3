//! What `cairn-import` promises, checked through its public API.
#![cfg(test)]

mod facts;
mod records;
mod rules;

use cairn_import::{File, Item, Reading};

/// Reads the files of a folder `r`. They must read the same however they are saved.
#[track_caller]
fn read(files: &[(&str, &str)]) -> Reading {
    let [clean, windows, old_mac] = ["\n", "\r\n", "\r"].map(|ending| {
        let saved = Vec::from_iter(
            files.iter().map(|(name, text)| (format!("r/{name}"), text.replace('\n', ending))),
        );
        cairn_import::read(
            &Vec::from_iter(saved.iter().map(|(name, text)| File { name, text, is_named: false })),
            &[],
        )
    });
    assert_eq!(windows, clean);
    assert_eq!(old_mac, clean);
    clean
}

fn titles(items: &[Item]) -> Vec<&str> {
    items.iter().map(|item| &*item.title).collect()
}
