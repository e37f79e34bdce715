//! An input is a line of `seeds.txt`: a letter for the parser, one for the zone, five bytes for an instant, and a text.

#![no_main]

use std::fmt::Display;

use jiff::Timestamp;
use tierce_fuzz::{
    crontab::{self, Kind, Machine},
    model::Signature,
    schedule::{
        Calendar, Cron, Dialect, Rate, Schedule, SlotTemplate, Tiers, Zone, format_duration, parse_duration, parse_time,
    },
};

/// They change their clocks by half an hour, two hours or a whole day, at midnight, or backwards in summer.
const ZONES: [&str; 10] = [
    "UTC",
    "Europe/Berlin",
    "Europe/Dublin",
    "America/Sao_Paulo",
    "America/Havana",
    "Africa/Casablanca",
    "Antarctica/Troll",
    "Australia/Lord_Howe",
    "Pacific/Apia",
    "Pacific/Kwajalein",
];
const LONGEST_REFUSAL: usize = 2000;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[parser, zone, a, b, c, d, e], text)) = input.split_first_chunk() else { return };
    let Ok(text) = str::from_utf8(text) else { return };
    let zone: Zone = ZONES[usize::from(zone) % ZONES.len()].parse().unwrap();
    // Half of the instants are before 2107, where the zones' history is.
    let second = i64::from(u32::from_be_bytes([b, c, d, e])) * if a % 2 == 0 { 1 } else { i64::from(a) - 64 };
    let at = Timestamp::from_second(second).unwrap_or(Timestamp::MAX);
    match parser {
        b'c' => cron(text, None, zone, at),
        b'u' => cron(text, Some(Dialect::Unix), zone, at),
        b's' => cron(text, Some(Dialect::Spring), zone, at),
        b'q' => cron(text, Some(Dialect::Quartz), zone, at),
        b'r' => reads_back(text, str::parse::<Tiers>, Tiers::to_string),
        b'd' => reads_back(text, parse_duration, |&duration| format_duration(duration)),
        b't' => reads_back(text, |text| parse_time(text, &zone), Timestamp::to_string),
        b'l' => reads_back(text, str::parse::<Rate>, Rate::to_string),
        b'k' => calendar(text, &zone, at),
        b'h' => signature(text),
        b'p' => template(text, &zone, at),
        b'x' => crontab(text, Kind::Unstated, &zone),
        b'y' => crontab(text, Kind::System, &zone),
        _ => {}
    }
});

fn accepted<T>(result: Result<T, impl Display>) -> Option<T> {
    result.map_err(|refusal| assert!(refusal.to_string().len() <= LONGEST_REFUSAL, "{refusal}")).ok()
}

/// The center stores what it writes of a text, and parses that at each load.
fn reads_back<T: PartialEq, E: Display>(text: &str, parse: impl Fn(&str) -> Result<T, E>, write: fn(&T) -> String) {
    let Some(value) = accepted(parse(text)) else { return };
    let written = write(&value);
    assert!(parse(&written).is_ok_and(|again| again == value), "{text:?} is written as {written:?}");
}

fn cron(text: &str, dialect: Option<Dialect>, zone: Zone, after: Timestamp) {
    let Some(cron) = accepted(Cron::parse(text, dialect)) else { return };
    let stored = Cron::parse(&text.split_whitespace().collect::<Vec<_>>().join(" "), Some(cron.dialect())).unwrap();
    assert_eq!(stored.next_after(after, &zone), cron.next_after(after, &zone));

    let (schedule, mut last) = (Schedule::Cron { cron, zone }, after);
    for count in 1..=3 {
        let Some(slot) = schedule.next_after(last) else { return };
        assert!(slot > last, "{slot} follows {last}");
        assert_eq!(schedule.count(after, slot), count, "from {after} to {slot}");
        last = slot;
    }
    assert_eq!(schedule.nth_last(after, last, 3), schedule.next_after(after));
}

/// What it excludes, includes and has for windows, with `|` between them.
fn calendar(text: &str, zone: &Zone, at: Timestamp) {
    let mut parts = text.split('|').map(String::from);
    let [exclude, include, windows] = &mut [(); 3].map(|()| Vec::from_iter(parts.next()));
    let Some(calendar) = accepted(Calendar::parse(exclude, include, windows)) else { return };
    // Parsing tidies the lists, and the center stores those.
    let stored = Calendar::parse(exclude, include, windows).unwrap();
    assert_eq!(stored.excludes(at, zone), calendar.excludes(at, zone));
    assert!(calendar.next_change(at, zone).is_none_or(|change| change > at));
}

/// `¶` ends a line too, so that a seed can have several.
fn crontab(text: &str, kind: Kind, zone: &Zone) {
    let machine = Machine { has_user: |name| name == "root", has_program: |name| name == "tar" };
    let (text, read) = (text.replace('¶', "\n"), |text: &str| crontab::read(text, kind, zone, &machine));
    let Some(crontab) = accepted(read(&text)) else { return };
    assert_eq!(read(&(text.replace('\n', "\r\n") + "\r\n")).as_ref(), Ok(&crontab));
    assert!(crontab.omissions.iter().all(|omission| omission.text.len() <= LONGEST_REFUSAL));
    for entry in &crontab.entries {
        Cron::parse(&entry.cron, Some(Dialect::Unix)).unwrap();
        Signature::parse(&format!("exec.{}()", crontab::program_name(&entry.command)), &[]).unwrap();
        assert!(!entry.command.is_empty() && !entry.command.contains(['\0', '\n']), "{entry:?}");
        assert!(entry.variables.keys().all(|name| !name.is_empty() && !name.contains('=')), "{entry:?}");
        assert!(crontab.omissions.iter().all(|omission| omission.line != entry.line), "{entry:?}");
    }
}

fn signature(text: &str) {
    reads_back(text, |text| Signature::parse(text, &[]), Signature::to_string);
    let Ok(signature) = Signature::parse(text, &[]) else { return };
    // An invocation carries these parts, and the worker joins them.
    let (name, types) = (format!("{}.{}", signature.bean(), signature.method()), Vec::from_iter(signature.types()));
    let joined = if signature.is_exact() { format!("{name}({})", types.join(",")) } else { name };
    assert_eq!(joined, signature.as_str());
    if let Some(neutral) = accepted(signature.neutral()) {
        assert_eq!((neutral.name(), neutral.types().count()), (signature.name(), types.len()), "{neutral}");
    }
}

fn template(text: &str, zone: &Zone, slot: Timestamp) {
    let Some(template) = accepted(SlotTemplate::parse(text)) else { return };
    let rendered = template.render(slot, zone);
    assert_eq!(SlotTemplate::parse(&template.to_string()).unwrap().render(slot, zone), rendered);
    assert!(rendered.len() <= 16 * text.len(), "{rendered}");
    assert!(template.names_slot() || rendered == text);
    let escapes = |text: &str| text.matches(|c: char| c.is_control() || "\"\\".contains(c)).count();
    assert!(escapes(&rendered) <= escapes(text), "{rendered}");
}
