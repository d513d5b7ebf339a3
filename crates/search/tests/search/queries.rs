//! Which notes a query matches.

use cairn_search::Query;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{check, notes};

#[test]
fn punctuation_is_never_syntax() {
    check(
        &[
            "The mount is read-only",
            "INC-42 hit the db",
            "it's late",
            "an a/b test",
            "only read",
            "INC-43",
        ],
        &[
            ("read-only", "n0 n4"),
            ("INC-42 AND db", "n1"),
            ("it's", "n2"),
            ("it’s", "n2"),
            ("a/b", "n3"),
            ("\"", ""),
            ("\"late", "n2"),
            ("title:(late^2 OR [* TO", "n2"),
            ("", ""),
        ],
    );
}

#[test]
fn unspaced_scripts_match_in_order() {
    check(
        &[
            "我们更新了数据库配置",
            "库存数据",
            "東京タワーのガイド",
            "서버는 느리다",
            "数据。据库",
            "ฐานข้อมูลใหม่",
        ],
        &[
            ("数据库", "n0"),
            ("配置", "n0"),
            ("存", "n1"),
            ("谁更新了配置？", "n0"),
            ("\"库存数据\"", "n1"),
            ("カ\u{3099}イト\u{3099}", "n2"),
            ("カイト", ""),
            ("서버가", "n3"),
            ("ข้อมูล", "n5"),
        ],
    );
}

#[test]
fn spelling_is_forgiven() {
    check(
        &[
            "Le cafe\u{301} de Zoë",
            "Straße in Łódź",
            "We bought servers",
            "Новые заметки",
            "ＡＰＩ 🚀",
        ],
        &[
            ("CAFÉ", "n0"),
            ("zoe's", "n0"),
            ("strasse lodz", "n1"),
            ("buying", "n2"),
            ("заметка", "n3"),
            ("api", "n4"),
            ("🚀", "n4"),
        ],
    );
}

#[test]
fn identifiers_and_symbols_are_kept_whole() {
    check(
        &[
            "set max_retries",
            "retries at max",
            "C++ rules",
            "C# rules",
            "C rules",
            "on .NET",
            "a net",
            "poolSize",
        ],
        &[
            ("max_retries", "n0"),
            ("retries_left", "n0 n1"),
            ("c++", "n2"),
            ("C#", "n3"),
            ("c", "n4"),
            (".NET", "n5 n6"),
            ("poolsize", "n7"),
            ("pool_size", "n7"),
        ],
    );
}

#[test]
fn quotes_require_a_phrase_and_a_star_completes_a_word() {
    check(
        &["blue green deployment", "green and blue deployment", "running late"],
        &[
            ("\"blue green\"", "n0"),
            ("“blue green” deployment", "n0"),
            ("\"green blue\"", ""),
            ("\"very tardy\" running", "n2"),
            ("de*", "n0 n1"),
            ("runn*", "n2"),
        ],
    );
}

#[test]
fn a_typo_is_corrected_only_when_no_note_has_the_word() {
    check(
        &["the deployment", "a house", "a horse", "build 12345", "Kubernetes"],
        &[
            ("deploymnet", "n0"),
            ("house", "n1"),
            ("hoise", "n1 n2"),
            ("12346", ""),
            ("kuber", "n4"),
        ],
    );
}

#[test]
fn stop_words_count_only_when_they_are_all_there_is() {
    check(&["The Who", "the vault"], &[("where is the vault", "n1"), ("the who", "n0 n1")]);
}

#[test]
fn a_quotation_in_a_long_prompt_is_not_required() {
    let prompt = "The kiln says \"door open\" whenever Ana fires glazed stoneware bowls overnight \
        during winter storms";
    check(&["Leave the door open", "Ana fires the kiln overnight"], &[(prompt, "n1 n0")]);
}

#[test]
fn compounds_are_found_by_their_parts_and_the_parts_by_their_compound() {
    check(
        &[
            "Die Datenbankverbindung bricht ab",
            "Der Urlaubsantrag geht an Bo",
            "Jede Sicherung hat eine Kopie",
            "Some information",
            "Der Zeitplan für Überstundenzuschläge",
        ],
        &[
            ("Verbindung", "n0"),
            ("Verbindungen", "n0"),
            ("Datenbank", "n0"),
            ("Antrag", "n1"),
            ("Urlaub", "n1"),
            ("Sicherungskopie", "n2"),
            ("Zuschläge", "n4"),
            ("Plan", "n4"),
            ("form", ""),
        ],
    );
}

#[test]
fn a_soft_hyphen_does_not_cut_a_word() {
    let texts = ["Die Ver\u{ad}bin\u{ad}dung", "Die Ver&shy;bindung", "Die Verbindung"];
    let all = "n0 n1 n2";
    check(
        &texts,
        &[("verbindung", all), ("Verbin\u{ad}dung", all), ("\"die verbindung\"", all), ("bin", "")],
    );
}

#[test]
fn encoded_data_is_not_words_but_a_path_a_hash_and_a_long_id_are() {
    let (hash, id) = (
        "9b9a954e0c1d2f3a4b5c6d7e8f9a0b1c2d3e4f5a",
        "1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms",
    );
    let texts = [
        "```\nN4KAkARALgngDgUwgLgAQQQDwMYEMA2AlgCYBOuA7hADTgQB+vpn/uCpAzoQPYB2KqATL\n```",
        "![](data:image/svg+xml,%3Csvg%20xmlns=vpn%20fill=none%20width=12%3E)",
        "See src/main/java/com/Example/Network/VpnConnectionFactory2.java",
        &format!("https://forge.example/team/notes/commit/{hash}"),
        &format!("The sheet {id}"),
    ];
    check(&texts, &[("vpn", "n2"), (hash, "n3"), (id, "n4")]);
}

#[test]
fn a_header_is_searched_and_filtered_by_its_values() {
    let texts = [
        "---\nOwner: Ana\nenv: [prod, 7]\nsla: {tier: gold}\n---\n",
        "---\nowner: Bo\nsupersedes: old-gold\n---\n",
    ];
    check(&texts, &[("gold", "n0"), ("owner", "")]);
    let having = |key, value| notes(&texts).having(key, value).unwrap().len();
    assert_eq!(
        [having("owner", None), having("owner", Some("ANA")), having("env", Some("7"))],
        [2, 1, 1]
    );
    assert_eq!([having("sla.tier", Some("gold")), having("owner", Some("An"))], [1, 0]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_can_be_a_note_and_a_query(text in "([a-cA-C\"*.+#_ '数据é\u{301}서🚀-]|\\PC){0,300}", cut in 0..300usize) {
        let query: String = text.chars().skip(cut).take(12).collect();
        let found = notes(&[&text]).search(&Query::parse(&query), 5, |_| true).unwrap();
        let snippet = found.highlighter.snippet(&text, 200);
        prop_assert!(snippet.highlights.iter().all(|bytes| snippet.text.get(bytes.clone()).is_some()));
        prop_assert!(snippet.highlights.is_sorted_by(|a, b| a.end < b.start));
    }
}
