use std::time::Duration;

use jiff::Timestamp;
use tierce_proto::TaskSpec;

use super::{CalendarName, Refusal, TaskName, Timing, digest, instant, limits, terms::parse_span};
use crate::schedule::{Zone, format_duration, parse_end, parse_time};

/// What narrows or shifts a task's schedule. Few tasks have any of it.
pub struct Bounds {
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub calendars: Vec<CalendarName>,
    /// How long after its slot each run is due: the task's own share of its jitter.
    pub offset: Duration,
}

impl Bounds {
    /// Parses those fields of `spec`, and writes them back.
    pub fn parse(spec: &mut TaskSpec, zone: &Zone, timing: &Timing) -> Result<Option<Box<Self>>, Refusal> {
        let time = |field: &str, text: &mut String, parse: fn(&str, &Zone) -> _| {
            let at = (!text.is_empty()).then(|| parse(text, zone)).transpose();
            let at: Option<Timestamp> = at.map_err(|invalid| Refusal::from(invalid).at(field))?;
            *text = at.map(|at| at.to_string()).unwrap_or_default();
            Ok::<_, Refusal>(at)
        };
        let (start, end) = (time("start", &mut spec.start, parse_time)?, time("end", &mut spec.end, parse_end)?);
        let (jitter, calendars) = (parse_span("jitter", &spec.jitter)?, parse_calendars(spec)?);
        spec.jitter = jitter.map(format_duration).unwrap_or_default();
        if start.or(end).is_none() && jitter.is_none() && calendars.is_empty() {
            return Ok(None);
        }
        if start.zip(end).is_some_and(|(start, end)| start > end) {
            return Err(Refusal::Invalid("the task would end before it starts; check --start and --end".into()));
        }
        match timing {
            Timing::Manual => Err("a manual task has no slots; leave out --start, --end, --jitter and --calendar"),
            Timing::At(_) | Timing::TiersAlone if start.or(end).is_some() => {
                Err("--start and --end are for a schedule that repeats; leave them out, or use --at")
            }
            _ => Ok(()),
        }
        .map_err(|why| Refusal::Invalid(why.into()))?;
        let millis = jitter.map_or(0, |jitter| jitter.as_millis() as u64);
        let offset = Duration::from_millis(digest([&*spec.name]).checked_rem(millis).unwrap_or(0));
        Ok(Some(Box::new(Self { start, end, calendars, offset })))
    }

    pub(super) fn span(&self) -> (Timestamp, Timestamp) {
        let after = self.start.map_or(Timestamp::MIN, |start| instant::before(start, instant::TICK));
        (after, self.end.unwrap_or(Timestamp::MAX))
    }
}

/// They are stored by their names within the app.
fn parse_calendars(spec: &mut TaskSpec) -> Result<Vec<CalendarName>, Refusal> {
    let (mut calendars, most) = (Vec::<CalendarName>::new(), limits::CALENDARS_PER_TASK);
    for name in spec.calendars.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|name| !name.is_empty()) {
        let app = spec.name.parse::<TaskName>()?.app();
        let name: CalendarName = if name.contains('/') { name.parse()? } else { format!("{app}/{name}").parse()? };
        if name.app() != app {
            return Err(Refusal::Invalid(format!("calendar `{name}` is another app's; create one in `{app}`")));
        }
        if !calendars.contains(&name) {
            calendars.push(name);
        }
        if calendars.len() > most {
            return Err(Refusal::Invalid(format!("the task's calendars are over the limit of {most}; merge some")));
        }
    }
    spec.calendars = calendars.iter().map(|name| name.within_app().to_owned()).collect();
    Ok(calendars)
}
