//! Headless Chromium, driven over WebDriver. It can reach nothing but loopback.

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::site::{call, free_port};
use super::{Machine, eventually, skip, text};

/// How WebDriver marks an element's id.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub(crate) struct Browser {
    driver: Child,
    session: String,
}

impl Browser {
    pub(crate) fn on(machine: &Machine) -> Option<Self> {
        if !machine.has_program("chromedriver") {
            skip("chromedriver is not installed");
            return None;
        }
        let (port, mut driver) = (free_port(), machine.command("chromedriver"));
        driver.arg(format!("--port={port}")).stdout(Stdio::null()).stderr(Stdio::null());
        let mut browser =
            Self { driver: driver.spawn().unwrap(), session: format!("http://127.0.0.1:{port}") };
        let status = format!("{}/status", browser.session);
        eventually("chromedriver answers", || call("GET", &status, &[], &Value::Null).is_some());

        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP notes.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1200,900",
        ];
        // Chromium does not start as root with its sandbox.
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({"acceptInsecureCerts": true, "goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let made = browser.send("/session", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/session/{}", text(&made["sessionId"]));
        Some(browser)
    }

    #[track_caller]
    fn send(&self, route: &str, body: Value) -> Value {
        call("POST", &format!("{}{route}", self.session), &[], &body).unwrap().ok()["value"].take()
    }

    #[track_caller]
    fn act_on(&self, xpath: &str, action: &str, body: Value) -> &Self {
        let found = self.send("/element", json!({"using": "xpath", "value": xpath}));
        self.send(&format!("/element/{}/{action}", text(&found[ELEMENT])), body);
        self
    }

    #[track_caller]
    pub(crate) fn open(&self, url: &str) -> &Self {
        self.send("/url", json!({"url": url}));
        self
    }

    #[track_caller]
    pub(crate) fn back(&self) -> &Self {
        self.send("/back", json!({}));
        self
    }

    /// Has Back load each page anew, as it does once a browser has dropped it from its caches.
    pub(crate) fn forget_pages(&self) -> &Self {
        // A page that holds a lock is not kept whole.
        self.evaluate("navigator.locks.request('held', () => new Promise(() => {})), null");
        self.devtools("Network.clearBrowserCache", json!({}));
        self
    }

    pub(crate) fn cookies(&self) -> Value {
        call("GET", &format!("{}/cookie", self.session), &[], &Value::Null).unwrap().ok()["value"]
            .take()
    }

    fn devtools(&self, command: &str, params: Value) {
        self.send("/goog/cdp/execute", json!({"cmd": command, "params": params}));
    }

    /// Clicks the link or button that holds these words, within what `section` heads if given.
    #[track_caller]
    pub(crate) fn click(&self, section: Option<&str>, words: &str) -> &Self {
        let within =
            section.map_or(String::new(), |title| format!("//section[h2[contains(., '{title}')]]"));
        let target = format!("{within}//*[self::a or self::button][contains(., '{words}')]");
        self.act_on(&target, "click", json!({}))
    }

    /// Replaces what the field of this name holds.
    #[track_caller]
    pub(crate) fn fill(&self, name: &str, words: &str) -> &Self {
        let field = format!("//*[@name='{name}']");
        self.act_on(&field, "clear", json!({})).act_on(&field, "value", json!({"text": words}))
    }

    /// Presses keys, wherever the focus is.
    #[track_caller]
    pub(crate) fn press(&self, keys: &str) -> &Self {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard =
            json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.send("/actions", json!({"actions": [keyboard]}));
        self
    }

    /// Types into the search box by keyboard alone, and waits for the hits of the last key.
    #[track_caller]
    pub(crate) fn search_for(&self, letters: &str) -> &Self {
        self.shows("").press(&format!("/{letters}"));
        let is_there = format!("location.search.includes('q={letters}&')");
        eventually("the hits are there", || self.evaluate(&is_there) == true);
        self
    }

    #[track_caller]
    pub(crate) fn evaluate(&self, expression: &str) -> Value {
        self.send("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Waits until the page shows these words.
    #[track_caller]
    pub(crate) fn shows(&self, words: &str) -> &Self {
        let script = json!({"script": "return document.readyState == 'complete' && !document.body.hidden && document.body.innerText", "args": []});
        eventually(&format!("the page shows {words:?}"), || {
            // It fails while one page gives way to the next.
            let answer =
                call("POST", &format!("{}/execute/sync", self.session), &[], &script).unwrap();
            answer.succeeded()
                && answer.json()["value"].as_str().is_some_and(|value| value.contains(words))
        });
        self
    }

    /// Makes it a phone of this width, with a dark or a light theme.
    pub(crate) fn emulate(&self, width: u32, theme: &str) {
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": true});
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": theme}]});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
        self.devtools("Emulation.setEmulatedMedia", media);
    }

    /// What the console has said of scripts and of the content security policy.
    pub(crate) fn complaints(&self) -> Vec<Value> {
        let log = self.send("/se/log", json!({"type": "browser"})).as_array().unwrap().clone();
        log.into_iter()
            .filter(|line| line["source"] != "network" && line["level"] == "SEVERE")
            .collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // These fail only if the processes have already gone.
        let _ = call("DELETE", &self.session, &[], &Value::Null);
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
