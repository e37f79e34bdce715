//! Headless Chromium, driven through ChromeDriver.

use std::process::Command;
use std::thread;

use reqwest::Method;
use serde_json::{Value, json};
use tierce_rig::{Folder, Port, Process, installed, wait_for};

use super::reader::Http;

/// The key under which WebDriver names an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
/// Over a pipe, the browser ends when its driver does.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-pipe --window-size=1280,800";
pub const ZONE: &str = "Australia/Adelaide";

pub struct Browser {
    http: Http,
    /// The session's, once there is one.
    url: String,
    _driver: (Process, Port, Folder),
}

impl Browser {
    pub fn start() -> Self {
        let (port, home) = (Port::reserve(), Folder::create());
        let mut command = Command::new(installed("chromedriver"));
        command
            .arg(format!("--port={}", port.address().port()))
            .env("HOME", &*home)
            .env("TMPDIR", &*home)
            .env("TZ", ZONE);
        let mut driver = Process::spawn("chromedriver", &mut command);
        driver.until_it_prints("started successfully");
        // It does not start as root with its sandbox.
        let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let options =
            json!({ "binary": installed("chromium"), "args": Vec::from_iter(FLAGS.split_whitespace().chain(as_root)) });
        let wanted = json!({ "goog:chromeOptions": options, "goog:loggingPrefs": { "browser": "WARNING" } });
        let url = format!("http://{}/session", port.address());
        let mut browser = Self { http: Http::trusting(None), url, _driver: (driver, port, home) };
        let session = browser.send("", json!({ "capabilities": { "alwaysMatch": wanted } })).unwrap();
        browser.url += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    pub fn open(&self, url: &str) {
        self.send("/url", json!({ "url": url })).unwrap();
    }

    /// Waits until a person could click what `selector` finds.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    /// Clicks the button or link that shows this text, in the dialog if one is open.
    #[track_caller]
    pub fn press(&self, label: &str) {
        let script = "const within = document.querySelector(':popover-open') ?? document;
            const controls = [...within.querySelectorAll('a, button')];
            return controls.find(it => it.checkVisibility() && it.innerText === arguments[0])";
        wait_for(&format!("`{label}` to be there"), || self.on(&self.run(script, label), "click", json!({})));
    }

    /// Replaces a field's text.
    #[track_caller]
    pub fn fill(&self, name: &str, text: &str) {
        let field = format!("[name='{name}']");
        self.act(&field, "clear", json!({}));
        self.keys(&field, text);
    }

    #[track_caller]
    pub fn keys(&self, selector: &str, text: &str) {
        self.act(selector, "value", json!({ "text": text }));
    }

    /// Waits until what `selector` finds shows `text`, or has it as its value.
    #[track_caller]
    pub fn until(&self, selector: &str, text: &str) {
        let script =
            "const it = document.querySelector(arguments[0]); return it?.matches('input') ? it.value : it?.innerText";
        let shows = || self.run(script, selector).as_str().is_some_and(|shown| shown.contains(text)).then_some(());
        wait_for(&format!("`{text}` in `{selector}`"), shows);
    }

    /// `null` if it fails, as it may between two pages.
    pub fn run(&self, script: &str, argument: &str) -> Value {
        self.send("/execute/sync", json!({ "script": script, "args": [argument] })).unwrap_or_default()
    }

    /// What the pages have logged: errors of their script, and what their security policy blocked.
    pub fn complaints(&self) -> Vec<String> {
        let log = self.send("/se/log", json!({ "type": "browser" })).unwrap();
        let messages = log.as_array().unwrap().iter().map(|entry| entry["message"].as_str().unwrap().to_owned());
        messages.filter(|message| !message.contains("the server responded with a status of 40")).collect()
    }

    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: Value) {
        let find = || self.run("return document.querySelector(arguments[0])", selector);
        wait_for(&format!("`{selector}` to be there"), || self.on(&find(), action, body.clone()));
    }

    fn on(&self, element: &Value, action: &str, body: Value) -> Option<Value> {
        self.send(&format!("/element/{}/{action}", element[ELEMENT].as_str()?), body).ok()
    }

    fn send(&self, path: &str, body: Value) -> Result<Value, String> {
        let answer = self.http.ask(Method::POST, format!("{}{path}", self.url).parse().unwrap(), &[], body.to_string());
        let answer = answer.map_err(|error| error.to_string())?;
        if answer.status == 200 { Ok(answer.body.parse::<Value>().unwrap()["value"].take()) } else { Err(answer.body) }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if thread::panicking() {
            let page = self.run("return location.href + '\\n' + document.body.innerText", "");
            eprintln!("---- the page ----\n{}", page.as_str().unwrap_or_default());
        }
        let _ = self.http.ask(Method::DELETE, self.url.parse().unwrap(), &[], String::new());
    }
}
