//! How many wrong facts evidence flags, and how many true ones, in the history of a real project.

use std::collections::HashSet;
use std::path::Path;

use cairn_note::Citation;
use serde_json::{Value, json};

use crate::Result;
use crate::lab::{Lab, output};
use crate::linked::Linked;

/// `set` has facts that were written at the commit `old` of `repository`, and labelled at `new`.
pub(crate) fn run(lab: &Lab, set: &Path, repository: &Path) -> Result<String> {
    let set: Value = serde_json::from_slice(&std::fs::read(set)?)?;
    let text = |value: &Value| value.as_str().map(String::from).ok_or("the set lacks a field");
    let (old, new) = (text(&set["old"])?, text(&set["new"])?);
    let facts = set["facts"].as_array().ok_or("the set has no facts")?;
    lab.git(
        "",
        &["clone", "--quiet", "--shared", "--no-checkout", &repository.to_string_lossy(), "code"],
    )?;
    lab.git("code", &["checkout", "--quiet", &old])?;
    let linked = Linked::new(lab, "code", "notes")?;

    let (mut agent, mut ids) = (linked.agent()?, Vec::new());
    for fact in facts {
        let note = json!({"title": fact["title"], "body": fact["body"], "cites": fact["cites"], "similar": false});
        ids.push(agent.call("remember", &note)?["id"].take());
    }
    agent.leave()?;
    lab.git("code", &["checkout", "--quiet", &new])?;
    let audit: Value = serde_json::from_str(&output(linked.cairn().args(["audit", "--json"]))?)?;
    let listed: Value = serde_json::from_str(&output(linked.cairn().args(["list", "--json"]))?)?;
    if listed["notes"].as_array().map(Vec::len) != Some(facts.len()) || !audit["warnings"].is_null()
    {
        return Err("some facts were taken for unmerged, or their evidence is unknown".into());
    }
    let findings = audit["findings"].as_array().into_iter().flatten();
    let flagged: HashSet<_> =
        findings.filter(|found| found["type"] != "alike").map(|found| &found["notes"][0]).collect();

    // For each rule, how many true facts it flags and how many wrong ones.
    let (mut counts, mut all) = ([[0; 2]; 3], [0; 2]);
    for (fact, id) in facts.iter().zip(&ids) {
        let cites = fact["cites"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let simple =
            cites.map(|cite| simple_rules(lab, [&old, &new], cite)).collect::<Result<Vec<_>>>()?;
        let flags = [
            simple.iter().any(|[file, _]| *file),
            simple.iter().any(|[_, lines]| *lines),
            flagged.contains(id),
        ];
        let label = usize::from(fact["holds"] != true);
        all[label] += 1;
        counts.iter_mut().zip(flags).for_each(|(count, flag)| count[label] += usize::from(flag));
    }
    let rules = [
        "The file changed",
        "The lines no longer stand together, white space aside",
        "`cairn audit`",
    ];
    let rows = rules
        .iter()
        .zip(counts)
        .map(|(rule, [right, wrong])| format!("| {rule} | {wrong} | {right} |\n"));
    let [right, wrong] = all;
    Ok(format!(
        "| Flagged by | Of {wrong} wrong facts | Of {right} true |\n|---|--:|--:|\n{}",
        String::from_iter(rows)
    ))
}

/// Whether the cited file has changed, and whether the cited lines have.
fn simple_rules(lab: &Lab, commits: [&str; 2], cite: &str) -> Result<[bool; 2]> {
    let (path, lines) = Citation::split(cite);
    let [old, new] = commits.map(|commit| lab.git("code", &["show", &format!("{commit}:{path}")]));
    let (old, new) = (old?, new.unwrap_or_default());
    let lines: Option<cairn_note::Lines> = lines.and_then(|lines| lines.parse().ok());
    let is_cited = |(at, _): &(usize, &str)| {
        lines.is_none_or(|lines| (lines.start..=lines.end).contains(&(at + 1)))
    };
    let cited =
        old.lines().enumerate().filter(is_cited).flat_map(|(_, line)| line.split_whitespace());
    Ok([old != new, !String::from_iter(new.split_whitespace()).contains(&String::from_iter(cited))])
}
