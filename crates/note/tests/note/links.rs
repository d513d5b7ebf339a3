use cairn_note::edit::{Retarget, rename_claims, retarget};
use cairn_note::{Target, escape_text, fold, is_within_tag};

use crate::{note, path};

fn wiki(name: &str, alternative: Option<&str>) -> Target {
    Target::Wiki { name: name.into(), alternative: alternative.map(String::from) }
}

#[test]
fn wikilinks_are_read_in_each_tools_spelling() {
    for (text, name, alternative) in [
        ("[[plan]] and [[ plan ]] and ![[plan]]", "plan", None),
        ("[[plan#Risks|the risks]]", "plan", Some("the risks")),
        ("[[plan#^block]]", "plan", None),
        ("[[plan|]]", "plan", None),
        ("| a |\n|---|\n| [[plan\\|Q3]] |", "plan", Some("Q3")),
        ("| a |\n|---|\n| [[plan|Q3]] |", "plan", Some("Q3")),
        ("[[The plan|work.plan#risks]]", "The plan", Some("work.plan")),
        ("[[The plan|dendron://team/work.plan#risks]]", "work.plan", None),
        ("![[dendron://team/work.plan#a,1:#*]]", "work.plan", None),
        ("[[Plan@12]] [[Plan@L3c4]] [[^Plan]]", "Plan", None),
        ("[[ana@example.com]]", "ana@example.com", None),
        ("[[a_b_ *c*]]", "a_b_ *c*", None),
    ] {
        assert_eq!(note(text).meta.links, [wiki(name, alternative)], "{text}");
    }
}

#[test]
fn code_urls_and_places_on_the_page_are_no_links() {
    for text in [
        "`[[plan]]` `[a](plan.md)`",
        "```sh\nif [[ -f x ]]; then\n```",
        "    [[plan]]",
        "<!-- [[plan]] <img src=a.png> -->",
        "`<img src=a.png>` <img src='https://example.com/a.png' alt=b.png> <a href='#c'>",
        "---\nrun: if [[ -f x ]]; then y\ngrid: [[1, 2], [3, 4]]\nsupersedes: '[[plan]]'\n---\n",
        "\\[[plan]] [[]] [[ ]] [[two\nlines]]",
        "[[#Risks]] [a](#risks) [a]()",
        "[a](https://example.com/a.md) [a](mailto:a@example.com) <a@example.com> [a](//example.com)",
        "[[https://example.com|site]]",
        "Text[^1]\n\n[^1]: plan",
    ] {
        assert_eq!(note(text).meta.links, [], "{text}");
        assert_eq!(retarget(text, |target| panic!("{target:?} in {text}")), text);
    }
}

#[test]
fn markdown_links_are_decoded() {
    let text = "[a](../My%20plan.md#risks) ![b](<img/a b.png> 'B') [c][r]\n\n[r]: /top.md?raw=1";
    let expected = ["../My plan.md", "img/a b.png", "/top.md"].map(|d| Target::Relative(d.into()));
    assert_eq!(note(text).meta.links, expected);
}

#[test]
fn relative_links_stay_in_the_notebook() {
    let resolve = |destination| Target::resolve_relative(&path("a/b/c.md"), destination);
    assert_eq!(resolve("./d.md"), Some(path("a/b/d.md")));
    assert_eq!(resolve("../../d.md"), Some(path("d.md")));
    assert_eq!(resolve("/d.md"), Some(path("d.md")));
    assert_eq!(resolve("../../../d.md"), None);
    assert_eq!(resolve("/.git/config"), None);
}

#[test]
fn names_compare_across_case_and_normal_form() {
    assert_eq!(fold("Cafe\u{301}"), fold("caf\u{e9}"));
    assert_eq!(fold("ΟΔΟΣ"), fold("οδος"));
    assert_ne!(fold("cafe"), fold("café"));
    assert_eq!(path("cafe\u{301}.md").as_str(), "cafe\u{301}.md");
}

#[test]
fn inline_tags_follow_the_headers() {
    let text = "---\ntags: [ops]\n---\n#first, #OPS and **#a_b_c** #x/y. #会议 #v1.2\n- _#item_";
    assert_eq!(note(text).meta.tags, ["ops", "first", "a_b_c", "x/y", "会议", "v1.2", "item"]);
}

#[test]
fn numbers_urls_and_code_are_no_tags() {
    let text = "\\#escaped #123 #1.2 C#x http://x.example/#a <http://x.example/#b> `#c` &#x41;\n\
                [see #d](#e) [[p #f]] http://x.example/_#g\n# Heading\n```\n#include\n```";
    assert_eq!(note(text).meta.tags, [""; 0]);
}

#[test]
fn escaped_text_stays_text() {
    assert_eq!(escape_text("a | [[b]]\n<i> #c"), r"a \| \[\[b\]\] \<i\> \#c");
    assert_eq!(escape_text("1. Ship v1.2 - soon"), r"1\. Ship v1.2 - soon");
}

#[test]
fn retargeting_changes_only_the_target() {
    let rename = |target: &Target| match target {
        Target::Wiki { name, .. } if name == "old" => Some(Retarget::Name("new".into())),
        Target::Wiki { alternative: Some(name), .. } if name == "old" => {
            Some(Retarget::Alternative("new".into()))
        }
        Target::Relative(name) if name.contains("old") => Some(Retarget::Destination("new".into())),
        _ => None,
    };
    for (before, after) in [
        ("[[old]] ![[old#a|old]] `[[old]]`", "[[new]] ![[new#a|old]] `[[old]]`"),
        ("| [[old\\|Q3]] | [[^old@12]] |", "| [[new\\|Q3]] | [[^new@12]] |"),
        ("[[A|old#b]] [[A|dendron://v/old]]", "[[A|new#b]] [[A|dendron://v/new]]"),
        ("[old](old.md#a \"old\") [](old(1).md)", "[old](new#a \"old\") [](new)"),
        ("[`](old)`]( <my old.md> )", "[`](old)`]( <new> )"),
        ("[![a](old.png)](old\\).md)", "[![a](new)](new)"),
        ("> [a](\n> old.md)", "> [a](\n> new)"),
        ("[a][r]\r\n\r\n[r]: old.md#a 'T'\r\n", "[a][r]\r\n\r\n[r]: new#a 'T'\r\n"),
        ("---\na: '[[old]]'\n---\n[[old]]", "---\na: '[[new]]'\n---\n[[new]]"),
        (
            "---\nup: [[old]] # why\nb:\n  - \"[[old|O]]\"\n  - c\n---\n",
            "---\nup: [[new]] # why\nb:\n  - \"[[new|O]]\"\n  - c\n---\n",
        ),
        (
            "---\ntitle: '[[old]]'\nc: '[a](old.md)'\n---\n",
            "---\ntitle: '[[old]]'\nc: '[a](new)'\n---\n",
        ),
        ("a <img alt=old src='old.png?1'> b", "a <img alt=old src='new?1'> b"),
        (
            "<p>\r\n<A\r\n HREF=old.md#x>é</A><img src=\"old&#39;s&amp;.png\">",
            "<p>\r\n<A\r\n HREF=new#x>é</A><img src=\"new\">",
        ),
        ("<img srcset=\"old 1x,  old 2x\">", "<img srcset=\"new 1x,  new 2x\">"),
        (
            "---\ncreated: {{date}}\nup:\n  - \"[[old]]\"\n---\n",
            "---\ncreated: {{date}}\nup:\n  - \"[[new]]\"\n---\n",
        ),
        (
            "---\nm: {v: 1.10, l: '[[old]]', n: 007}\nk:\n- \"[[old]]\" # why\n---\n",
            "---\nm: {v: 1.10, l: '[[new]]', n: 007}\nk:\n- \"[[new]]\" # why\n---\n",
        ),
    ] {
        assert_eq!(retarget(before, rename), after);
    }
}

#[test]
fn links_count_in_properties_and_in_html() {
    let text = "---\nup: \"[[Plan|the plan]]\"\nbare: [[Ana]]\nmore:\n  - '[[Ana]]'\n  - '![c](c.png)'\n---\n\
                <img width=9 src=\"a%20b.png\">\n\nSee <a href='../d.md#e'>it</a>.";
    let relative = |path: &str| Target::Relative(path.into());
    assert_eq!(
        note(text).meta.links,
        [
            relative("a b.png"),
            relative("../d.md"),
            wiki("Plan", Some("the plan")),
            wiki("Ana", None),
            relative("c.png")
        ]
    );
}

#[test]
fn claims_are_renamed_in_the_spelling_that_they_had() {
    let text = |name: &str| {
        format!("---\nSupersedes: [a, {name}]\nsuperseded_by: \"[[{name}|B]]\"\nup: old\n---\n")
    };
    let renamed = rename_claims(&text("old"), |name| (name == "old").then(|| "x/new.md".into()));
    assert_eq!(renamed, text("x/new.md"));
}

#[test]
fn a_tag_covers_those_nested_in_it() {
    let covered = ["project", "project/a/b", "projection", "a/project"]
        .map(|tag| is_within_tag(tag, "project"));
    assert_eq!(covered, [true, true, false, false]);
}
