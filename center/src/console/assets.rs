//! The stylesheet, the script and the icon, which are built into the binary.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::LazyLock,
};

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};

macro_rules! asset {
    ($name:literal, $kind:expr) => {
        ($name, $kind, include_str!(concat!("assets/", $name)))
    };
}

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLES: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/layout.css"),
    include_str!("assets/controls.css"),
    include_str!("assets/lists.css"),
    include_str!("assets/charts.css"),
    include_str!("assets/run.css"),
);
const FILES: [(&str, &str, &str); 8] = [
    ("console.css", "text/css; charset=utf-8", STYLES),
    asset!("icon.svg", "image/svg+xml"),
    asset!("console.js", SCRIPT),
    asset!("dom.js", SCRIPT),
    asset!("form.js", SCRIPT),
    asset!("keys.js", SCRIPT),
    asset!("live.js", SCRIPT),
    asset!("log.js", SCRIPT),
];

/// Part of their addresses, so that a browser can keep them for good.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    format!("{:x}", hasher.finish())
});

pub fn link(name: &str) -> String {
    format!("assets/{}/{name}", *VERSION)
}

pub fn serve(version: &str, name: &str) -> Response {
    // During an upgrade, a page from one node may ask another.
    let caching = if version == *VERSION { "max-age=31536000, immutable" } else { "no-store" };
    match FILES.into_iter().find(|(own, ..)| *own == name) {
        Some((_, kind, text)) => {
            ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, caching)], text).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
