//! A task's schedule in English, with its times in its zone.

use jiff::Timestamp;

use super::{After, On, Task, Timing};
use crate::schedule::{Period, format_duration, listed};

impl Task {
    /// `cron` is its expression, which stands for itself where it has no plain reading.
    pub fn schedule_words(&self, cron: &str) -> String {
        let local = |at: Timestamp| {
            let local = self.zone.time_zone().to_datetime(at);
            local.strftime(if local.second() == 0 { "%F %H:%M" } else { "%F %T" }).to_string()
        };
        let mut parts = vec![match &self.timing {
            Timing::Cron(read) => read.words().unwrap_or_else(|| format!("Cron {cron}")),
            Timing::Every(period) => format!("Every {}", format_duration(*period)),
            Timing::Delay(delay) => format!("{} after each run ends", format_duration(*delay)),
            Timing::At(at) => format!("Once, at {}", local(*at)),
            Timing::TiersAlone => "Once, following its tiers until it succeeds".into(),
            Timing::Manual => "Only when triggered".into(),
            Timing::After(after) => following(after),
        }];
        if let Some(bounds) = &self.bounds {
            parts.extend(bounds.start.map(|start| format!("starting {}", local(start))));
            parts.extend(bounds.end.map(|end| format!("until {}", local(end))));
        }
        if !self.calendars().is_empty() {
            let calendars = listed(self.calendars().iter().map(|name| name.within_app()), "or");
            parts.push(format!("unless calendar {calendars} excludes it"));
        }
        parts.join(", ")
    }
}

fn following(After { parents, on, per, .. }: &After) -> String {
    let (conjunction, verb) = match (on, parents.len()) {
        (On::Success, 1) => ("and", "succeeds"),
        (On::Success, _) => ("and", "succeed"),
        (On::Failure, _) => ("or", "fails"),
        (On::Either, 1) => ("and", "succeeds or fails"),
        (On::Either, _) => ("and", "succeed or fail"),
    };
    let lead = match per {
        None => "After",
        Some(Period::Hour) => "Once an hour, after",
        Some(Period::Day) => "Once a day, after",
    };
    format!("{lead} {} {verb}", listed(parents, conjunction))
}

#[cfg(test)]
mod tests {
    use tierce_proto::TaskSpec;

    use super::*;
    use crate::schedule::Zone;

    #[test]
    fn each_kind_of_schedule_has_words() {
        let task = TaskSpec { name: "shop/a".into(), call: "a.b".into(), zone: "Asia/Tokyo".into(), ..<_>::default() };
        let (task, parents) = (|| task.clone(), || vec!["b,crm/c".into()]);
        for (mut spec, words) in [
            (TaskSpec { cron: "*/7 * * * *".into(), ..task() }, "Cron */7 * * * *"),
            (TaskSpec { every: "90s".into(), ..task() }, "Every 1m30s"),
            (TaskSpec { delay: "5m".into(), ..task() }, "5m after each run ends"),
            (TaskSpec { at: "2030-01-01T00:00:00Z".into(), ..task() }, "Once, at 2030-01-01 09:00"),
            (TaskSpec { tiers: "default".into(), ..task() }, "Once, following its tiers until it succeeds"),
            (TaskSpec { manual: true, ..task() }, "Only when triggered"),
            (TaskSpec { after: parents(), per: "day".into(), ..task() }, "Once a day, after crm/c and shop/b succeed"),
            (TaskSpec { after: parents(), on: "failure".into(), ..task() }, "After crm/c or shop/b fails"),
            (
                TaskSpec { cron: "@hourly".into(), end: "2030-01-01".into(), calendars: vec!["off".into()], ..task() },
                "Every hour, until 2030-01-01 23:59:59, unless calendar off excludes it",
            ),
        ] {
            assert_eq!(Task::parse(&mut spec, &Zone::utc()).unwrap().schedule_words(&spec.cron), words);
        }
    }
}
