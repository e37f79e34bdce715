//! Schedules against tables: cases computed by Quartz, Spring and cronsim, and the examples in the manual.

use std::path::Path;

use jiff::Timestamp;
use tierce_center::schedule::{Cron, SlotTemplate, Tiers, Zone, format_duration, parse_duration, parse_time};

fn read(path_in_workspace: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path_in_workspace);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn slots(cron: &Cron, zone: &Zone, after: Timestamp) -> impl Iterator<Item = Timestamp> {
    std::iter::successors(cron.next_after(after, zone), |&slot| cron.next_after(slot, zone))
}

/// A row's answer in the table's own terms: up to five slots, `never` or `invalid`.
fn answer(expression: &str, dialect: Option<&str>, zone: &str, after: &str) -> String {
    match Cron::parse(&expression.replace("\\t", "\t"), dialect.map(|name| name.parse().unwrap())) {
        Ok(cron) => {
            let zone = zone.parse().unwrap();
            let slots: Vec<_> = slots(&cron, &zone, after.parse().unwrap()).take(5).map(|s| s.to_string()).collect();
            if slots.is_empty() { "never".into() } else { slots.join(",") }
        }
        Err(refusal) if refusal.0.contains("can never fire") => "never".into(),
        Err(refusal) if refusal.0.contains("add --dialect") => "ambiguous".into(),
        Err(_) => "invalid".into(),
    }
}

#[test]
#[cfg_attr(not(cron_cases), ignore = "needs ../shared/cron/cases.tsv beside the workspace")]
fn every_case_agrees_with_its_oracle() {
    let table = read("../shared/cron/cases.tsv");
    let rows: Vec<_> = table.lines().skip(1).collect();
    assert!(!rows.is_empty());
    let mut wrong = Vec::new();
    for row in rows {
        let [dialect, expression, zone, after, expected, _tag] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("not six columns: {row}");
        };
        let told = answer(expression, Some(dialect), zone, after);
        let inferred = answer(expression, None, zone, after);
        // Inference may ask, but must never choose another meaning.
        if told != expected || (inferred != expected && inferred != "ambiguous") {
            wrong.push(format!("{row}\n  with the dialect: {told}\n  without: {inferred}"));
        }
    }
    assert!(wrong.is_empty(), "{} cases differ:\n{}", wrong.len(), wrong.join("\n"));
}

/// For each row of the manual's table with this first heading, the code spans in it.
fn examples<const N: usize>(heading: &str) -> Vec<[String; N]> {
    let manual = read("docs/schedules.md");
    let table = manual.lines().skip_while(|line| !line.starts_with(&format!("| {heading} |")));
    let spans = |row: &str| row.split('`').skip(1).step_by(2).take(N).map(String::from).collect::<Vec<_>>();
    let rows: Vec<_> =
        table.skip(2).take_while(|line| line.starts_with('|')).map(|row| spans(row).try_into().unwrap()).collect();
    assert!(!rows.is_empty(), "no table is headed `{heading}`");
    rows
}

#[test]
fn the_manuals_cron_examples_hold() {
    let utc = Zone::utc();
    for [expression, next] in examples("expression") {
        let slot = Cron::parse(&expression, None).unwrap().next_after(parse_time("2027-05-01", &utc).unwrap(), &utc);
        assert_eq!(slot, parse_time(&next, &utc).ok(), "{expression}");
    }
    let berlin: Zone = "Europe/Berlin".parse().unwrap();
    for [expression, day, expected] in examples("in Berlin") {
        let midnight = parse_time(&day, &berlin).unwrap();
        let times: Vec<_> = slots(&Cron::parse(&expression, None).unwrap(), &berlin, midnight)
            .map(|slot| slot.to_zoned_datetime(berlin.time_zone().clone()))
            .take_while(|slot| slot.date().to_string() == day)
            .map(|slot| slot.strftime("%R%:::z").to_string())
            .collect();
        assert_eq!(if times.is_empty() { "none".into() } else { times.join(" ") }, expected, "{expression} on {day}");
    }
}

#[test]
fn the_manuals_other_examples_hold() {
    let shanghai: Zone = "Asia/Shanghai".parse().unwrap();
    for [text, shown] in examples("duration") {
        assert_eq!(format_duration(parse_duration(&text).unwrap()), shown);
    }
    for [text, instant] in examples("time") {
        assert_eq!(parse_time(&text, &shanghai).unwrap().to_string(), instant);
    }
    for [text, stored] in examples("tiers") {
        assert_eq!(text.parse::<Tiers>().unwrap().to_string(), stored);
    }
    let slot = parse_time("2027-03-01 02:00", &shanghai).unwrap();
    for [text, rendered] in examples("argument") {
        assert_eq!(SlotTemplate::parse(&text).unwrap().render(slot, &shanghai), rendered);
    }
}
