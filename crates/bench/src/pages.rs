//! Each web page, in notebooks of different sizes that have a commit for every note.

use serde_json::json;

use crate::Result;
use crate::daemon::Daemon;
use crate::lab::Lab;
use crate::samples::Samples;
use crate::search::notes_and_queries;

pub(crate) const SIZES: &[usize] = &[1_000, 100_000];

const ROUNDS: usize = 200;

struct Page {
    name: &'static str,
    /// One for each round, over again if there are fewer.
    addresses: Vec<String>,
    times: Samples,
}

pub(crate) fn run(lab: &Lab, sizes: &[usize]) -> Result<String> {
    let mut sites = sizes.iter().map(|&size| prepare(lab, size)).collect::<Result<Vec<_>>>()?;
    lab.flush()?;
    for round in 0..ROUNDS {
        for (daemon, pages, _) in &mut sites {
            for Page { addresses, times, .. } in pages {
                times.time(|| daemon.page(&addresses[round % addresses.len()], &[]))?;
            }
        }
    }

    let ((_, small, first_small), (_, large, first_large)) = (&sites[0], &sites[sites.len() - 1]);
    let (fewest, most) = (sizes[0], sizes[sizes.len() - 1]);
    let mut table =
        format!("| Page | At {fewest} notes (ms) | At {most} (ms) | Ratio |\n|---|--:|--:|--:|\n");
    let rows =
        small.iter().zip(large).map(|(small, large)| (small.name, &small.times, &large.times));
    for (name, small, large) in
        rows.chain([("History, as a new clone's daemon starts", first_small, first_large)])
    {
        let (small, large) = (small.median(), large.median());
        table += &format!("| {name} | {small:.2} | {large:.2} | {:.2} |\n", large / small);
    }
    Ok(table)
}

/// Also returns how long the first request for history took.
fn prepare(lab: &Lab, size: usize) -> Result<(Daemon, Vec<Page>, Samples)> {
    eprintln!("pages: loading {size} notes");
    let (seed, folder) = (format!("seed-{size}.git"), format!("notes-{size}"));
    let corpus = lab.import_split(&seed, size, 1)?;
    lab.git("", &["clone", "--quiet", &seed, &folder])?;
    lab.adopt(&folder)?;
    let daemon = Daemon::start(lab, &folder)?;
    let (paths, mut first) = (corpus.paths(), Samples::default());
    first.time(|| daemon.page(&format!("/history/{}", paths[0]), &[]))?;

    let add = |note| daemon.post("/v1/notes", &note, 201);
    let task = add(json!({"title": "A task", "kind": "task"}))?;
    add(json!({"title": "One way", "supersedes": paths[size / 2].as_str()}))?;
    add(json!({"title": "Another way", "supersedes": paths[size / 2].as_str()}))?;
    let proposed =
        add(json!({"title": "Better", "supersedes": paths[1].as_str(), "propose": true}))?;
    let conflict = daemon.get("/v1/conflicts", &[])?["conflicts"][0]["id"].take();
    daemon.post("/v1/sync", &json!({}), 200)?;
    daemon.search("warm", 1)?;

    let of = |page: &str, name: &serde_json::Value| {
        vec![format!("/{page}/{}", name.as_str().unwrap_or_default())]
    };
    let spread = || paths.iter().step_by(size.div_ceil(ROUNDS));
    let each = |page: &str| spread().map(|path| format!("/{page}/{path}")).collect();
    let (_, queries) = notes_and_queries(size)?;
    let searches = |rest: &str| {
        queries.iter().map(|query| format!("/search?q={}{rest}", query.replace(' ', "+"))).collect()
    };
    let pages = [
        ("Overview", vec!["/".into()]),
        ("A note", each("notes")),
        ("The note with the most backlinks", vec![format!("/notes/{}", paths[0])]),
        ("History", each("history")),
        ("A folder of months", vec!["/browse?in=memory".into()]),
        (
            "A folder of notes",
            spread().map(|path| format!("/browse?in={}", path.folder())).collect(),
        ),
        ("Search", searches("")),
        ("Search, while typing", searches("&typing=yes")),
        ("Search, without words", vec!["/search?kind=memory".into()]),
        ("Work", vec!["/work".into()]),
        ("New note", vec!["/new".into()]),
        ("Supersede", each("supersede")),
        ("Edit", of("edit", &task["path"])),
        ("Conflicts", vec!["/conflicts".into()]),
        ("A conflict", of("conflicts", &conflict)),
        ("Proposals", vec!["/proposals".into()]),
        ("A proposal", of("proposals", &proposed["proposal"])),
    ];
    let pages = pages.map(|(name, addresses)| Page { name, addresses, times: Samples::default() });
    Ok((daemon, pages.into(), first))
}
