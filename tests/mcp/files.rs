//! The tools that work on whole files.

use serde_json::json;

use super::each_way;
use crate::team::{column, text};

#[test]
fn a_file_is_replaced_only_given_its_etag_or_overwrite() {
    each_way(|ana, agent| {
        let path = "My plans/50% + café.md";
        let first = agent.call("write_file", json!({"path": path, "content": "one\n"}));
        let blind = json!({"path": path, "content": "two\n"});
        let refusal = agent.refusal("write_file", blind, "precondition_failed");
        assert!(text(&refusal["next"]).contains("`overwrite`"));

        let read = agent.call("read_file", json!({"path": path}));
        assert_eq!((&read["content"], &read["etag"]), (&json!("one\n"), &first["etag"]));
        agent.call("write_file", json!({"path": path, "content": "two\n", "etag": read["etag"]}));
        let stale = json!({"path": path, "content": "", "etag": read["etag"], "overwrite": true});
        agent.refusal("write_file", stale, "precondition_failed");
        assert_eq!(ana.read(path), "two\n");
        agent.call("write_file", json!({"path": path, "content": "three\n", "overwrite": true}));
        assert_eq!(ana.read(path), "three\n");

        let stale = json!({"path": path, "etag": read["etag"]});
        agent.refusal("delete_file", stale, "precondition_failed");
        agent.call("delete_file", json!({"path": path}));
        assert!(!ana.has(path));
        agent.refusal("read_file", json!({"path": path}), "not_found");
    });
}

#[test]
fn a_binary_travels_as_base64() {
    each_way(|ana, agent| {
        let content = "/wAB".repeat(10_000);
        let image = json!({"path": "a.png", "content": content, "encoding": "base64"});
        agent.call("write_file", image);
        assert_eq!(ana.bytes("a.png"), [255, 0, 1].repeat(10_000));

        let first = agent.call("read_file", json!({"path": "a.png"}));
        assert_eq!(first["encoding"], "base64");
        let rest =
            agent.call("read_file", json!({"path": "a.png", "offset": first["next_offset"]}));
        assert_eq!([text(&first["content"]), text(&rest["content"])].concat(), content);

        let broken = json!({"path": "b.png", "content": "?", "encoding": "base64"});
        agent.refusal("write_file", broken, "invalid_request");
    });
}

#[test]
fn a_substring_is_found_in_text_and_paths_but_not_in_huge_or_derived_files() {
    each_way(|ana, agent| {
        let huge = format!("{}a.b(c\n", "filler\n".repeat(150_000));
        for (path, content) in [
            ("p/text.md", "# A.B(C\n"),
            ("p/near.md", "axb(c\n"),
            ("p/a.b(c).md", "named so\n"),
            ("p/huge.md", &huge),
        ] {
            agent.call("write_file", json!({"path": path, "content": content}));
        }
        ana.sync();
        assert!(ana.read("p/INDEX.md").contains("(C"));

        let found = agent.call("search_files", json!({"query": "a.b(c"}));

        assert_eq!(column(&found["matches"], "path"), ["p/a.b(c).md", "p/text.md"]);
        assert_eq!(
            found["matches"][1],
            json!({"path": "p/text.md", "line": 1, "snippet": "# A.B(C"})
        );
        assert_eq!(found["skipped"], 1);
    });
}
