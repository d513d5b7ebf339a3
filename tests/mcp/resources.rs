//! Files as resources, and notifications of their changes.

use serde_json::json;

use super::each_way;
use crate::team::{Machine, column};

#[test]
fn files_are_listed_and_read_as_resources() {
    each_way(|_, agent| {
        agent.call("write_file", json!({"path": "a b/#1 é.md", "content": "Text\n"}));
        agent.call("write_file", json!({"path": "a.png", "content": "/wAB", "encoding": "base64"}));
        let uri = "cairn:///a%20b/%231%20%C3%A9.md";

        let listed = agent.result("resources/list", json!({}));
        assert!(column(&listed["resources"], "uri").contains(&uri.into()), "{listed}");
        let page = agent.result("resources/read", json!({"uri": uri}));
        let wanted = json!([{"uri": uri, "mimeType": "text/markdown", "text": "Text\n"}]);
        assert_eq!(page["contents"], wanted);
        let image = agent.result("resources/read", json!({"uri": "cairn://a.png"}));
        assert_eq!(image["contents"][0]["blob"], "/wAB");

        for (uri, code) in
            [("cairn://none.md", -32002), ("file:///a.png", -32002), ("cairn://.git/HEAD", -32602)]
        {
            assert_eq!(agent.request("resources/read", json!({"uri": uri}))["error"]["code"], code);
        }
    });
}

#[test]
fn a_subscriber_hears_of_changes_until_it_unsubscribes() {
    each_way(|ana, agent| {
        agent.result("resources/list", json!({}));
        for uri in ["cairn://a.md", "cairn://b.md"] {
            agent.result("resources/subscribe", json!({"uri": uri}));
        }
        agent.result("resources/unsubscribe", json!({"uri": "cairn://a.md"}));

        ana.save("a.md", "Saved in an editor\n").save("b.md", "This too\n");

        agent.hears_of(Some("cairn://b.md"));
        agent.hears_of(None);
        assert!(!json!(agent.heard).to_string().contains("a.md"));
    });
}

#[test]
fn a_subscriber_hears_nothing_from_outside_its_prefix() {
    let ana = Machine::alone();
    let _daemon = ana.serve();
    let mut agent = ana.agent(&["--prefix", "work"]);
    for uri in ["cairn://private.md", "cairn://work/plan.md"] {
        agent.result("resources/subscribe", json!({"uri": uri}));
    }

    ana.save("private.md", "Mine\n").sync();
    ana.save("work/plan.md", "Ours\n");

    agent.hears_of(Some("cairn://work/plan.md"));
    assert!(!json!(agent.heard).to_string().contains("private"));
    assert_eq!(
        column(&agent.result("resources/list", json!({}))["resources"], "name"),
        ["work/plan.md"]
    );
}
