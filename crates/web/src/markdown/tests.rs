use std::cell::Cell;

use cairn_api::{Followed, State, Summary};
use cairn_note::Target;
use maud::html;

use super::{EMBEDS, Notes, Renderer};

/// Files by path, in one folder. One whose name starts with `old` is superseded.
struct Vault<'a> {
    files: &'a [(&'a str, &'a str)],
    reads: Cell<usize>,
}

impl Notes for Vault<'_> {
    fn follow(&self, _: &str, links: Vec<String>) -> Vec<Option<Followed>> {
        let named = |name: &str, by_alternative| {
            let name = name.trim_start_matches('/');
            let (path, _) = self
                .files
                .iter()
                .find(|(path, _)| [*path, path.trim_end_matches(".md")].contains(&name))?;
            let state = if name.starts_with("old") { State::Superseded } else { State::Current };
            let file =
                Summary::default().id(*path).path(*path).title(format!("<{path}>")).state(state);
            Some(Followed { file, by_alternative })
        };
        let follow = |link: &String| match Target::as_typed(link)? {
            Target::Wiki { name, alternative } => {
                named(&name, false).or_else(|| named(&alternative?, true))
            }
            Target::Relative(path) => named(&path, false),
        };
        links.iter().map(follow).collect()
    }

    fn body(&self, path: &str) -> Option<String> {
        self.reads.set(self.reads.get() + 1);
        self.files.iter().find(|(own, _)| *own == path).map(|(_, body)| (*body).into())
    }
}

const GUIDE: &str = "Opening\n\n## One\n\nFirst[^a] ^first\n\n### Deep\n\nBelow\n\n## Two\n\n- apple\n- pear ^pear\n  - core\n\n\
    > Quoted\n\n^quote\n\n[^a]: A footnote\n";

fn among(files: &[(&str, &str)], body: &str) -> String {
    let files = [files, &[("page.md", body)]].concat();
    let html = Renderer::new(&Vault { files: &files, reads: Cell::new(0) })
        .render("page.md", "Title", body);
    html.into_string().replace(r#" rel="noopener noreferrer""#, "")
}

fn rendered(body: &str) -> String {
    among(&[("a.b.md", GUIDE), ("guide.md", GUIDE), ("old.md", "Old"), ("my map.png", "")], body)
}

#[track_caller]
fn assert_has(body: &str, expected: &str) {
    let html = rendered(body);
    assert!(html.contains(expected), "{body:?} lacks {expected:?}: {html}");
}

/// Those of the guide's words that `body` shows.
fn words_in(body: &str) -> String {
    let html = rendered(body);
    let words = [
        "Opening",
        "One",
        "First",
        "Deep",
        "Below",
        "Two",
        "apple",
        "pear",
        "core",
        "Quoted",
        "A footnote",
    ];
    Vec::from_iter(words.into_iter().filter(|word| html.contains(&format!(">{word}")))).join(" ")
}

#[test]
fn each_spelling_of_a_link_reaches_the_id_of_its_heading() {
    for (heading, fragments) in [
        ("Scope rules", &["Scope rules", "scope-rules", "Top#Scope rules", "scope-rules,1:#*"][..]),
        ("Step 1.2: *set* `up`", &["Step 1.2 set up", "step-12-set-up"]),
        ("A / B 🧪", &["A / B 🧪", "a--b-🧪"]),
        ("host:port", &["host port", "hostport"]),
        ("C# Größe", &["C# Größe", "c-gro\u{308}ße"]),
        ("[[Docs|a.b]] here", &["docs-here"]),
        ("plant(a: List<T>)", &["planta-listt", "plant(a: List<T>)"]),
        ("v1.2 🧪", &["v12-🧪", "v12", "v1.2 🧪"]),
        ("Named {#own}", &["Named", "own"]),
    ] {
        for fragment in fragments {
            let html = rendered(&format!("[[#{fragment}]]\n\n# Top\n## {heading}"));
            let id = html.split_once("href=\"#").unwrap().1.split('"').next().unwrap();
            assert!(html.contains(&format!("id=\"{id}\"")), "{fragment}: {html}");
        }
    }
}

#[test]
fn headings_that_differ_only_in_a_symbol_or_their_parent_are_told_apart() {
    let headings = ["C++", "C", "🚀", "🐛", "1.10", "11.0", "P", "Setup", "Q", "Setup", "Setup-1"];
    let note = String::from_iter(headings.iter().enumerate().map(|(at, text)| {
        format!("{} {text}\nText {at}.\n", if text.starts_with("Setup") { "###" } else { "##" })
    }));

    for (fragment, at) in
        [("C", 1), ("C++", 0), ("🐛", 3), ("11.0", 5), ("Q#Setup", 9), ("setup-1-1", 10)]
    {
        let html = among(&[("n.md", &note)], &format!("![[n#{fragment}]]"));
        assert!(html.contains(&format!("Text {at}.")), "{fragment}: {html}");
    }
}

#[test]
fn repeated_headings_and_the_title_can_be_linked_to() {
    assert_has("## Notes\n## Notes", r#"<h2 id="note-notes">Notes</h2><h2 id="note-notes-1">"#);
    assert_eq!(
        rendered("# Title"),
        r#"<div class="prose" dir="auto"><span id="note-title"></span></div>"#
    );
}

#[test]
fn a_link_keeps_its_place_and_its_label_in_every_dialect() {
    for (body, link) in [
        ("[[guide#One]]", r#"<a href="/notes/guide.md#note-one">guide › One</a>"#),
        ("[[guide#^first|see]]", r#"<a href="/notes/guide.md#note-block_first">see</a>"#),
        ("[see](guide.md#The%20end)", r#"<a href="/notes/guide.md#note-the-end">see</a>"#),
        ("<a href='guide.md#One'>see</a>", r#"<a href="/notes/guide.md#note-one">see</a>"#),
        ("[[see|a.b#one]]", r#"<a href="/notes/a.b.md#note-one">see</a>"#),
        ("[[guide|dendron://vault/a.b#one]]", r#"<a href="/notes/a.b.md#note-one">guide</a>"#),
        ("[[a.b]]", r#"<a href="/notes/a.b.md">&lt;a.b.md&gt;</a>"#),
        ("[[guide|#here]]\n## Here", r##"<a href="#note-here">guide</a>"##),
        ("[[guide|#12]]", r#"<a href="/notes/guide.md">#12</a>"#),
        ("| a |\n|-|\n| [[guide|see]] |", r#"<td><a href="/notes/guide.md">see</a></td>"#),
        ("| a |\n|-|\n| [[guide\\|see]] |", r#"<td><a href="/notes/guide.md">see</a></td>"#),
        ("[[gone]]", r#"<span class="unlinked">gone</span>"#),
        ("[[see|gone.for.good]]", r#"<span class="unlinked">see</span>"#),
        ("[[old]]", r#"old</a> <span class="outdated">outdated</span>"#),
        (
            "See https://example.org/a_b.",
            r#"<a href="https://example.org/a_b">https://example.org/a_b</a>."#,
        ),
    ] {
        assert_has(body, link);
    }
}

#[test]
fn a_block_id_is_an_anchor_and_is_not_shown() {
    for body in [
        "Text ^id",
        "- Text ^id",
        "Text\n^id",
        "- Text\n\n^id",
        "![[my map.png]]^id",
        "## Text ^id",
        "|a|\n|-|\n|Text ^id|",
    ] {
        assert_has(body, r#"id="note-block_id""#);
        assert!(!rendered(body).contains('^'), "{body}");
    }
    assert_has("x^2 and `a ^b` and \\^c", "x^2 and <code>a ^b</code> and ^c");
}

#[test]
fn an_embed_shows_just_the_part_that_it_names() {
    for (fragment, words) in [
        ("", "Opening One First Deep Below Two apple pear core Quoted A footnote"),
        ("#One", "One First Deep Below A footnote"),
        ("#One#Deep", "Deep Below"),
        ("#^first", "First A footnote"),
        ("#^pear", "pear core"),
        ("#^quote", "Quoted"),
        ("#^begin", "Opening"),
        ("#one,1:#*", "First A footnote"),
        ("#deep:#two", "Deep Below"),
        ("#deep:#^pear", "Deep Below Two apple pear core"),
        ("#two:#^end", "Two apple pear core Quoted"),
        ("#missing", ""),
    ] {
        assert_eq!(words_in(&format!("![[guide{fragment}]]")), words, "{fragment}");
    }
    assert_eq!(words_in("![](guide.md#Deep)"), "Deep Below");
    assert_has("![[old]]", r#"<span class="outdated">"#);
}

#[test]
fn an_embedded_text_takes_no_anchor_from_the_page_and_leaves_nothing_open() {
    let html =
        among(&[("open.md", "## One\n\n[[#One]]\n\n<div><!--")], "![[open]]\n\n## One\n\nAfter");

    assert_eq!(html.matches(r#"id="note-one""#).count(), 1);
    assert!(
        html.contains(r#"<h2 id="note-one">One</h2>"#) && html.contains("<p>After</p>"),
        "{html}"
    );
    assert!(html.contains(r#"href="/notes/open.md#note-one""#), "{html}");
}

#[test]
fn an_embed_cannot_be_made_to_land_in_an_attribute() {
    let html = among(
        &[("bait.md", "<b title=' onclick=a() '>x</b>")],
        "<div title='\n\n![[bait]]\n\n<i>'>",
    );

    assert!(!html.contains("onclick"), "{html}");
}

#[test]
fn embeds_end_at_a_cycle_at_a_depth_and_at_a_number() {
    assert_has("![[page]]", "it embeds itself");
    let chain =
        [("1.md", "![[2]]"), ("2.md", "![[3]]"), ("3.md", "Third ![[4]]"), ("4.md", "Fourth")];
    let html = among(&chain, "![[1]]");
    assert!(html.contains("Third") && !html.contains("Fourth"), "{html}");

    let many = ["![[1]]\n\n", "![[2]]\n\n", "![[3]]\n\n"].map(|embed| embed.repeat(100));
    let vault = Vault {
        files: &[("1.md", &many[1]), ("2.md", &many[2]), ("3.md", "x")],
        reads: Cell::new(0),
    };
    Renderer::new(&vault).render("page.md", "", &many[0]);
    assert_eq!(vault.reads.get(), EMBEDS);
}

#[test]
fn obsidians_syntax_is_not_left_raw() {
    for (body, html) in [
        (
            "> [!warning] Mind *this*\n> Text",
            r#"<div class="callout callout-warning"><div class="callout-title">Mind <em>this</em></div>"#,
        ),
        ("> [!tip]\n> Text", r#"<div class="callout-title">Tip</div>"#),
        (
            "> [!faq]- Why\n> Text",
            r#"<details class="callout callout-warning"><summary class="callout-title">Why</summary>"#,
        ),
        ("a %%hidden%% b\n\n%%\nhidden\n\ntoo\n%%\n", "<p>a  b</p>\n</div>"),
        ("==key==", "<mark>key</mark>"),
        ("$x^2$", "<msup><mi>x</mi><mn>2</mn></msup>"),
        ("$$\n\\frac{a}{b}\n$$", r#"<math display="block"><mfrac>"#),
        ("From $5 to $10, in ${a}/${b}", "From $5 to $10, in ${a}/${b}"),
        ("|a|b|\n|:-:|-:|\n|1|2|", r#"<td align="right">2</td>"#),
        ("- [x] done\n- [ ] open", "<li>☑ done</li>\n<li>☐ open</li>"),
        ("```json\n[1]\n```", r#"<span class="code-constant">1</span>"#),
        ("    | [[ a || b ]]", "| [[ a || b ]]"),
        ("One\n${HOME}/bin and ${USER}", "<p>One\n${HOME}/bin and ${USER}</p>"),
        ("$\\operatorname{<plaintext>}$ *after*", "<em>after</em>"),
        ("x==1 or y==2, in $HOME/$USER", "x==1 or y==2, in $HOME/$USER"),
        ("```nonsense\n<b>\n```", "<pre><code>&lt;b&gt;\n</code></pre>"),
        ("```\n| [[a|b]] |\n${a}\n```", "<pre><code>| [[a|b]] |\n${a}\n</code></pre>"),
    ] {
        assert_has(body, html);
    }
    assert!(
        rendered("${query[[\nfrom a\n]]}\nAfter").ends_with("</code></pre>\n<p>After</p>\n</div>")
    );
}

#[test]
fn a_formula_that_is_broken_or_endless_is_shown_as_typed() {
    for formula in
        ["\\frac{a", "\\def\\a{\\a\\a}\\a", "\\newcommand{\\a}{\\a}\\a", &"{".repeat(5000)]
    {
        assert_has(&format!("$${formula}$$"), &format!("<code>{formula}</code>"));
    }
    let commands = ["\\sqrt ", "\\hat ", "\\frac1"].map(|command| command.repeat(500) + "x");
    let groups = ["x^{", "{"].map(|open| open.repeat(990) + "x" + &"}".repeat(990));
    for deep in commands.iter().chain(&groups) {
        assert!(rendered(&format!("$${deep}$$")).contains('x'));
    }
}

#[test]
fn a_picture_has_its_size_and_its_link() {
    for (body, html) in [
        ("![[my map.png|100]]", r#"<img src="/files/my%20map.png" alt="" width="100">"#),
        ("![A map|100x50](my%20map.png)", r#"alt="A map" width="100" height="50">"#),
        ("<img src=\"my map.png\" width=9>", r#"<img src="/files/my%20map.png" width="9">"#),
        (
            "[![a](my%20map.png)](guide.md)",
            r#"<a href="/notes/guide.md"><img src="/files/my%20map.png" alt="a"></a>"#,
        ),
        (
            "[![a](https://x.invalid/a.png)](https://y.invalid)",
            r#"<a href="https://y.invalid">picture: a</a>"#,
        ),
        (
            "[![a](https://x.invalid/a.png)](guide.md)",
            r#"<a href="/notes/guide.md">picture: a</a>"#,
        ),
        (
            "[![[my map.png|9]]](https://y.invalid)",
            r#"<a href="https://y.invalid"><img src="/files/my%20map.png" alt="" width="9"></a>"#,
        ),
        ("[![a](gone.png)](https://y.invalid)", r#"<a href="https://y.invalid">a</a>"#),
    ] {
        assert_has(body, html);
    }
}

#[test]
fn a_reviewer_is_shown_what_a_reader_is_not() {
    let body = "%%one%% <!-- two --> $\\phantom{three}$ ![[secret]]\n\n> [!note]- four\n> five";
    let vault = Vault { files: &[("secret.md", "Embedded")], reads: Cell::new(0) };

    let html = Renderer::for_review(&vault).render("page.md", "", body).into_string();

    for words in ["%%one%%", "&lt;!-- two --&gt;", "\\phantom{three}", "[!note]- four\nfive"] {
        assert!(html.contains(words), "{words}: {html}");
    }
    assert!(!html.contains("Embedded"), "{html}");
}

#[test]
fn a_text_that_is_nested_too_deeply_is_shown_as_typed() {
    let many = |text: &str| text.repeat(3000);
    let attributes = " a/a".repeat(4000);
    let reopened: String = (0..100).map(|n| format!("<b id={n}>")).collect();
    for body in [
        many(">"),
        many("- ") + "x",
        many("*a **a ") + &many(" a** a*"),
        many("<div>"),
        many("<div><!--</div>-->"),
        many("<li><dd>"),
        format!("<table>{}", many("<b>x</b>")),
        format!("<div{attributes}>"),
        "^[a]".repeat(40_000),
        "*a* ".repeat(250_000),
        format!("<p>{reopened}{}", many("<p>x")),
    ] {
        let body = body + "\n\n<script>a()</script>";
        let html = rendered(&body);
        assert!(html.contains(&html! { pre { (body) } }.into_string()), "{body:.30}");
    }
}

#[test]
fn a_long_text_and_a_deep_outline_are_formatted() {
    let outline: String = (0..90).map(|level| "  ".repeat(level) + "- **é**\n").collect();
    let unclosed = format!("<table>{}</table>", "<tr><td>a<br><td><p>b".repeat(2000));
    let picture = format!("<img src='data:,{}'>", "abcd/".repeat(20_000));
    for body in [outline, ">".repeat(100), unclosed, picture, "> *a* [b](#c)\n\n".repeat(2000)] {
        assert!(!rendered(&body).contains("<pre>"), "{body:.30}");
    }
}

#[test]
fn a_note_can_run_nothing_send_nothing_and_load_nothing() {
    let html = rendered(
        "<script>a()</script>\n\n<img src=x onerror=a()> <img src='/files/%2E%2e\\\\undo'> <img src='//elsewhere.invalid/p.png'> \
         ![p](https://elsewhere.invalid/p.png) [a](javascript:a()) <a href='JaVaScRiPt:a()'>b</a> \
         <form action=/new><button>Accept</button></form><iframe src=/></iframe> \
         <p id=main class=alert style='position:fixed'>c</p><svg onload=a()></svg></div></main>",
    );
    for harm in [
        "script", "onerror", "onload", "src=", "<form", "<button", "<iframe", "style=", "alert",
        "\"main\"", "</main",
    ] {
        assert!(!html.to_lowercase().contains(harm), "{harm} in {html}");
    }
    assert!(html.contains(">picture: p</a>"), "{html}");
}
