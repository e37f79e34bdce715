use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tierce_proto::TaskSpec;

use super::{
    After, Bounds, CalendarName, CatchUp, Overlap, Refusal, Target, TaskTarget, Terms, USUAL_TERMS, instant, limits,
    optional, parse_exchange_timeout, parse_timeout, terms_of,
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
    pub terms: Option<Arc<Terms>>,
    pub bounds: Option<Box<Bounds>>,
}

/// The kinds of schedule.
pub enum Timing {
    Cron(Cron),
    Every(Duration),
    Delay(Duration),
    At(Timestamp),
    TiersAlone,
    Manual,
    After(Arc<After>),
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
        let (terms, bounds) = (parse_terms(spec)?, Bounds::parse(spec, &zone, &timing)?);

        spec.zone = zone.name().to_owned();
        spec.tiers = tiers.as_str().to_owned();
        spec.timeout = timeout.map(format_duration).unwrap_or_default();
        spec.overlap = overlap.map(|policy| policy.to_string()).unwrap_or_default();
        spec.catch_up = catch_up.map(|policy| policy.to_string()).unwrap_or_default();

        // Arguments that name the slot, or parents' results, make each slot different work, so by default none is dropped.
        let each_slot_matters = target.names_slot() || matches!(timing, Timing::After(_));
        let overlap = overlap.unwrap_or(if each_slot_matters { Overlap::Queue } else { Overlap::Skip });
        let catch_up = catch_up.unwrap_or(if each_slot_matters { CatchUp::All } else { CatchUp::Latest });
        Ok(Self { target, zone, timing, tiers, timeout, overlap, catch_up, terms, bounds })
    }

    /// What the run for `slot` calls.
    pub fn target(&self, slot: Timestamp) -> Target {
        self.target.for_slot(slot, &self.zone)
    }

    pub fn schedule(&self, anchor: Timestamp) -> Schedule {
        let Some(bounds) = &self.bounds else { return self.timing.schedule(&self.zone, anchor, None) };
        Schedule::Within {
            schedule: self.timing.schedule(&self.zone, anchor, bounds.start).into(),
            span: bounds.span(),
        }
    }

    pub fn after(&self) -> Option<&Arc<After>> {
        if let Timing::After(after) = &self.timing { Some(after) } else { None }
    }

    /// The span `(after, through]` that holds its slots.
    pub fn span(&self) -> (Timestamp, Timestamp) {
        self.bounds.as_ref().map_or((Timestamp::MIN, Timestamp::MAX), |bounds| bounds.span())
    }

    pub fn calendars(&self) -> &[CalendarName] {
        self.bounds.as_ref().map_or(&[], |bounds| &bounds.calendars)
    }

    /// How long after its slot a run is due.
    pub fn offset(&self) -> Duration {
        self.bounds.as_ref().map_or(Duration::ZERO, |bounds| bounds.offset)
    }
}

/// Writes them back too.
fn parse_terms(spec: &mut TaskSpec) -> Result<Option<Arc<Terms>>, Refusal> {
    let parse = if spec.http.is_empty() { Terms::parse } else { Terms::parse_for_http };
    let terms = parse(&terms_of!(spec))?;
    let tidy = terms.as_deref().unwrap_or(&USUAL_TERMS).record();
    (spec.route, spec.labels, spec.priority, spec.expire) = (tidy.route, tidy.labels, tidy.priority, tidy.expire);
    (spec.on_lost, spec.reduce) = (tidy.on_lost, tidy.reduce);
    Ok(terms)
}

impl Timing {
    /// The slots. A fixed delay has one at a time, since its anchor moves whenever a run ends.
    pub fn schedule(&self, zone: &Zone, anchor: Timestamp, start: Option<Timestamp>) -> Schedule {
        match *self {
            Self::Cron(ref cron) => Schedule::Cron { cron: cron.clone(), zone: zone.clone() },
            Self::Every(period) => {
                Schedule::Every { anchor: start.map_or(anchor, |start| instant::before(start, period)), period }
            }
            Self::Delay(delay) => Schedule::Once(start.into_iter().fold(instant::after(anchor, delay), Ord::max)),
            Self::At(at) => Schedule::Once(at),
            Self::TiersAlone => Schedule::Once(anchor),
            Self::Manual | Self::After(_) => Schedule::Manual,
        }
    }

    pub(super) fn parse(spec: &mut TaskSpec, zone: &Zone, tiers: &Tiers) -> Result<Self, Refusal> {
        let texts = [("cron", &spec.cron), ("every", &spec.every), ("delay", &spec.delay), ("at", &spec.at)];
        let mut given: Vec<_> = texts.iter().filter(|(_, text)| !text.is_empty()).map(|(kind, _)| *kind).collect();
        given.extend(spec.manual.then_some("manual"));
        given.extend((!spec.after.is_empty()).then_some("after"));
        if spec.after.is_empty() && !(spec.on.is_empty() && spec.per.is_empty()) {
            return Err(Refusal::Invalid("--on and --per say how a task follows others; give --after too".into()));
        }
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
            ["after"] => Ok(Self::After(After::parse(spec, zone)?.into())),
            [] if !tiers.is_none() => Ok(Self::TiersAlone),
            [] => Err(Refusal::Invalid(
                "the task has no schedule; give --cron, --every, --delay, --at, --after or --manual, \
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
