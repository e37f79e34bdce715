//! The console: in headless Chromium for what people do there, and over plain HTTP for what must be refused.

mod browser;
mod defences;
mod in_chromium;
mod pages;
mod reader;
mod sessions;

/// Markup, a script, and the ends of the elements and attributes that text might stand in.
const HOSTILE: &str = r#""'></textarea></pre></title><img id=planted src=x onerror=alert(1)><script>alert(2)</script>"#;
