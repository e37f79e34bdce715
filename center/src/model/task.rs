use std::time::Duration;

use jiff::Timestamp;
use tierce_proto::TaskSpec;

use super::{
    CatchUp, Overlap, Refusal, Target, TaskTarget, instant, limits, optional, parse_exchange_timeout, parse_timeout,
};
use crate::schedule::{Cron, Schedule, Tiers, Zone, format_duration, parse_duration, parse_time};

/// A task's definition, understood.
pub struct Task {
    pub target: TaskTarget,
    pub zone: Zone,
    pub timing: Timing,
    pub tiers: Tiers,
    pub timeout: Option<Duration>,
    pub overlap: Overlap,
    pub catch_up: CatchUp,
}

/// The kinds of schedule.
pub enum Timing {
    Cron(Cron),
    Every(Duration),
    Delay(Duration),
    At(Timestamp),
    TiersAlone,
    Manual,
}

impl Task {
    /// Parses `spec`, and writes back what was inferred (zone, dialect, instant), so that it keeps its meaning.
    pub fn parse(spec: &mut TaskSpec, default_zone: &Zone) -> Result<Self, Refusal> {
        limits::check_size("the description", spec.description.len(), limits::NOTE_BYTES, "shorten it")?;
        let target = TaskTarget::parse(spec)?;
        let zone = optional(&spec.zone)?.unwrap_or_else(|| default_zone.clone());
        let tiers = optional(&spec.tiers)?.unwrap_or_else(Tiers::none);
        let timing = Timing::parse(spec, &zone, &tiers)?;
        let timeout =
            if spec.http.is_empty() { parse_timeout(&spec.timeout) } else { parse_exchange_timeout(&spec.timeout) }?;
        let (overlap, catch_up) = (optional::<Overlap>(&spec.overlap)?, optional::<CatchUp>(&spec.catch_up)?);

        spec.zone = zone.name().to_owned();
        spec.tiers = tiers.as_str().to_owned();
        spec.timeout = timeout.map(format_duration).unwrap_or_default();
        spec.overlap = overlap.map(|policy| policy.to_string()).unwrap_or_default();
        spec.catch_up = catch_up.map(|policy| policy.to_string()).unwrap_or_default();

        // Arguments that name the slot make each slot different work, so by default none is dropped.
        let each_slot_matters = target.names_slot();
        let overlap = overlap.unwrap_or(if each_slot_matters { Overlap::Queue } else { Overlap::Skip });
        let catch_up = catch_up.unwrap_or(if each_slot_matters { CatchUp::All } else { CatchUp::Latest });
        Ok(Self { target, zone, timing, tiers, timeout, overlap, catch_up })
    }

    /// What the run for `slot` calls.
    pub fn target(&self, slot: Timestamp) -> Target {
        self.target.for_slot(slot, &self.zone)
    }

    /// The task's slots. A fixed delay has one at a time, since its anchor moves whenever a run ends.
    pub fn schedule(&self, anchor: Timestamp) -> Schedule {
        match &self.timing {
            Timing::Cron(cron) => Schedule::Cron { cron: cron.clone(), zone: self.zone.clone() },
            Timing::Every(period) => Schedule::Every { anchor, period: *period },
            Timing::Delay(delay) => Schedule::Once(instant::after(anchor, *delay)),
            Timing::At(at) => Schedule::Once(*at),
            Timing::TiersAlone => Schedule::Once(anchor),
            Timing::Manual => Schedule::Manual,
        }
    }
}

impl Timing {
    fn parse(spec: &mut TaskSpec, zone: &Zone, tiers: &Tiers) -> Result<Self, Refusal> {
        let texts = [("cron", &spec.cron), ("every", &spec.every), ("delay", &spec.delay), ("at", &spec.at)];
        let mut given: Vec<_> = texts.iter().filter(|(_, text)| !text.is_empty()).map(|(kind, _)| *kind).collect();
        given.extend(spec.manual.then_some("manual"));
        if spec.cron.is_empty() && !spec.dialect.is_empty() {
            return Err(Refusal::Invalid("--dialect says how --cron is read; give --cron too, or leave it out".into()));
        }
        match given[..] {
            ["cron"] => {
                let cron = Cron::parse(&spec.cron, optional(&spec.dialect)?)?;
                spec.cron = spec.cron.split_whitespace().collect::<Vec<_>>().join(" ");
                spec.dialect = cron.dialect().to_string();
                Ok(Self::Cron(cron))
            }
            ["every"] => period("every", &mut spec.every).map(Self::Every),
            ["delay"] => period("delay", &mut spec.delay).map(Self::Delay),
            ["at"] => {
                let at = parse_time(&spec.at, zone)?;
                spec.at = at.to_string();
                Ok(Self::At(at))
            }
            ["manual"] => Ok(Self::Manual),
            [] if !tiers.is_none() => Ok(Self::TiersAlone),
            [] => Err(Refusal::Invalid(
                "the task has no schedule; give --cron, --every, --delay, --at or --manual, \
                 or --tiers alone to start it now"
                    .into(),
            )),
            _ => Err(Refusal::Invalid(format!("a task has one schedule, not --{}; keep one", given.join(" and --")))),
        }
    }
}

fn period(field: &str, text: &mut String) -> Result<Duration, Refusal> {
    let period = parse_duration(text).map_err(|invalid| Refusal::from(invalid).at(field))?;
    // A slot finer than the stored mark would fire again after a restart.
    let period = Duration::new(period.as_secs(), period.subsec_micros() * 1000);
    *text = format_duration(period);
    if period < Duration::from_secs(1) {
        return Err(Refusal::Invalid(format!("--{field} {text} is too short; use 1s or more")));
    }
    Ok(period)
}
