//! From an event to a line of bounded size.

use std::{
    fmt::{self, Debug, Display, Write},
    time::SystemTime,
};

use tierce_proto::{LogField, LogLine, log_line};
use tracing::{
    Level,
    field::{Field, Visit},
};

use crate::error::describe;

/// For the message and the fields together.
const TEXT_BYTES: usize = 8 << 10;
const TARGET_BYTES: usize = 255;
/// With the marks of their cuts, these keep a line under 32 KiB.
const FIELDS: usize = 64;

pub(super) struct Line {
    line: LogLine,
    room: usize,
}

impl Line {
    pub fn new(level: Level, target: &str) -> Self {
        let level = match level {
            Level::TRACE => log_line::Level::Trace,
            Level::DEBUG => log_line::Level::Debug,
            Level::INFO => log_line::Level::Info,
            Level::WARN => log_line::Level::Warn,
            Level::ERROR => log_line::Level::Error,
        };
        let (time, target) = (Some(SystemTime::now().into()), start(target, TARGET_BYTES).to_owned());
        Self { line: LogLine { time, level: level.into(), target, ..Default::default() }, room: TEXT_BYTES }
    }

    pub fn add(&mut self, name: &str, value: impl Display) {
        match name {
            "message" => self.line.message = self.text(value),
            // Records of the `log` crate come with these.
            "log.target" => self.line.target = start(&value.to_string(), TARGET_BYTES).to_owned(),
            "log.module_path" | "log.file" | "log.line" => {}
            _ if self.line.fields.len() >= FIELDS => {}
            _ => {
                self.room = self.room.saturating_sub(name.len());
                let field = LogField { name: start(name, TARGET_BYTES).to_owned(), value: self.text(value) };
                self.line.fields.push(field);
            }
        }
    }

    fn text(&mut self, value: impl Display) -> String {
        let mut text = Bounded { kept: String::with_capacity(self.room.min(64)), room: self.room, whole: 0 };
        let _ = write!(text, "{value}");
        self.room = text.room;
        if text.kept.len() == text.whole {
            text.kept
        } else {
            format!("{}… [cut: {} bytes in all]", text.kept, text.whole)
        }
    }
}

impl From<Line> for LogLine {
    fn from(line: Line) -> Self {
        line.line
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field.name(), value);
    }

    fn record_error(&mut self, field: &Field, value: &(dyn std::error::Error + 'static)) {
        self.add(field.name(), describe(value));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.add(field.name(), format_args!("{value:?}"));
    }
}

/// Keeps the start of what it is given, and counts the rest.
struct Bounded {
    kept: String,
    room: usize,
    whole: usize,
}

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let kept = start(text, self.room);
        self.room = if kept.len() == text.len() { self.room - kept.len() } else { 0 };
        self.whole += text.len();
        self.kept.write_str(kept)
    }
}

fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
