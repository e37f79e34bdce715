//! `tierce run logs`.

use clap::Args;
use jiff::tz::TimeZone;
use tierce_proto::{ListLogLinesRequest, LogField, LogLine, log_line::Level};

use crate::{
    api::Api,
    error::Result,
    output::{self, Format, Json, Line, Tone, time},
};

/// Print what a run's handler wrote to its log
#[derive(Args)]
#[command(before_help = "
    tierce run logs ID
    tierce run logs ID --follow
    tierce run logs ID --attempt 2 --json")]
#[command(after_help = "With --json it prints one line of the log on each line.")]
pub struct Logs {
    /// The run's id
    id: String,
    /// Go on until the run has ended, and its lines have come
    #[arg(long, short)]
    follow: bool,
    /// Only this attempt's, counted from 1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    attempt: Option<u32>,
}

impl Logs {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let mut request = ListLogLinesRequest { id: self.id, attempt: self.attempt.unwrap_or(0), ..Default::default() };
        let mut page = api.in_bulk(async || api.logs().list_log_lines(request.clone()).await).await?;
        let (zone, mut attempt) = (TimeZone::system(), None);
        loop {
            let mut lines = Vec::new();
            for line in &page.lines {
                let is_first = attempt.replace(line.attempt) != Some(line.attempt);
                if format == Format::Json {
                    lines.push(line.json_line()?.into());
                    continue;
                }
                if is_first && self.attempt.is_none() {
                    lines.push(Line::toned(Tone::Strong, format!("attempt {}", line.attempt)));
                }
                lines.extend(view(line, &zone));
            }
            output::print(lines)?;
            if page.ended || !(page.more || self.follow) {
                break;
            }
            request.cursor = page.cursor;
            page = api.poll(async || api.logs().list_log_lines(request.clone()).await).await?;
        }
        if attempt.is_none() {
            output::say(match page.ended {
                true => "No lines. A handler's `tracing` events come here if its app has `tierce_sdk::log_layer()`.",
                false => "No lines yet. --follow waits for them.",
            });
        }
        Ok(())
    }
}

/// The further lines of a message are indented, so that none can pass for a line of its own.
fn view(line: &LogLine, zone: &TimeZone) -> Vec<Line> {
    if line.missing > 0 {
        return vec![Line::toned(Tone::Warning, format!("… {}", line.message))];
    }
    let (tone, level) = match line.level() {
        Level::Error => (Tone::Bad, "ERROR"),
        Level::Warn => (Tone::Warning, " WARN"),
        Level::Info | Level::Unspecified => (Tone::Good, " INFO"),
        Level::Debug => (Tone::Quiet, "DEBUG"),
        Level::Trace => (Tone::Quiet, "TRACE"),
    };
    let time = time::instant(line.time).map(|time| zone.to_datetime(time).strftime("%F %T%.3f ").to_string());
    let mut texts = line.message.lines();
    let first =
        Line::toned(Tone::Quiet, time.unwrap_or_default()).and(tone, level).quiet(format!(" {}: ", line.target));
    let first = line.fields.iter().fold(first.plain(texts.next().unwrap_or_default()), with_field);
    std::iter::once(first).chain(texts.map(|text| Line::from(text).indent(4))).collect()
}

fn with_field(line: Line, LogField { name, value }: &LogField) -> Line {
    let is_plain = !value.is_empty() && !value.contains(char::is_whitespace);
    line.quiet(format!(" {name}=")).plain(if is_plain { value.clone() } else { format!("{value:?}") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_shows_its_parts_and_cannot_steer_the_terminal() {
        let field = |name: &str, value: &str| LogField { name: name.into(), value: value.into() };
        let line = LogLine {
            time: Some(prost_types::Timestamp { seconds: 86_400, nanos: 5_000_000 }),
            level: Level::Warn.into(),
            target: "shop\x07".into(),
            message: "\x1b[2Jlate\nagain".into(),
            fields: vec![field("order", "7"), field("why", "no\rstock")],
            ..Default::default()
        };
        assert_eq!(
            Vec::from_iter(view(&line, &TimeZone::UTC).iter().map(|line| line.render(false))),
            [r#"1970-01-02 00:00:00.005  WARN shop\u0007: \u001b[2Jlate order=7 why="no\rstock""#, "    again"]
        );
    }
}
