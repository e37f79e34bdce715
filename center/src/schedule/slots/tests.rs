use fastrand::Rng;
use jiff::ToSpan;

use super::*;

/// Each with a day shortly before a change: half an hour, two hours, at midnight, a day lost, seven hours,
/// negative summer time, an offset with seconds, and rules far past the database's listed changes.
const CHANGES: [(&str, &str); 14] = [
    ("America/New_York", "2027-03-01"),
    ("America/New_York", "2027-11-01"),
    ("Australia/Lord_Howe", "2027-04-01"),
    ("Australia/Lord_Howe", "2027-10-01"),
    ("Antarctica/Troll", "2027-03-01"),
    ("Antarctica/Troll", "2027-10-01"),
    ("America/Santiago", "2025-04-01"),
    ("America/Havana", "2025-03-01"),
    ("Pacific/Apia", "2011-12-01"),
    ("Antarctica/Vostok", "1994-01-01"),
    ("Europe/Dublin", "2027-10-01"),
    ("Africa/Monrovia", "1972-01-01"),
    ("Europe/Berlin", "2400-03-01"),
    ("Africa/Casablanca", "2025-02-01"),
];

fn at(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn cron(expression: &str, zone: &str) -> Schedule {
    Schedule::Cron { cron: Cron::parse(expression, None).unwrap(), zone: zone.parse().unwrap() }
}

fn walk(schedule: &Schedule, after: Timestamp, through: Timestamp) -> Vec<Timestamp> {
    std::iter::successors(schedule.next_after(after), |&slot| schedule.next_after(slot))
        .take_while(|&slot| slot <= through)
        .collect()
}

fn change_after(zone: &Zone, date: &str) -> Timestamp {
    zone.time_zone().following(at(&format!("{date}T00:00Z"))).next().unwrap().timestamp()
}

fn pick<'a>(rng: &mut Rng, choices: &'a str) -> &'a str {
    rng.choice(choices.split(' ').collect::<Vec<_>>()).unwrap()
}

/// Holds `count` and `nth_last` against a walk, over the span and over parts of it that end on or beside slots.
fn check_against_a_walk(schedule: &Schedule, after: Timestamp, through: Timestamp, rng: &mut Rng, case: &str) {
    let all = walk(schedule, after, through);
    let mut spans = vec![(after, through)];
    for _ in 0..4 {
        let mut end = || rng.choice(&all).map_or(after, |&slot| slot + rng.i64(-1..=1).milliseconds());
        spans.push((end().max(after), end().min(through)));
    }
    for (after, through) in spans {
        let slots: Vec<_> = all.iter().copied().filter(|&slot| after < slot && slot <= through).collect();
        let count = slots.len();
        assert_eq!(schedule.count(after, through), count as u64, "{case} in ({after}, {through}]");
        for n in [1, rng.usize(1..=count + 1), count.max(1), count + 1] {
            let expected = slots.iter().rev().nth(n - 1).copied();
            assert_eq!(schedule.nth_last(after, through, n as u64), expected, "{case} in ({after}, {through}], {n}");
        }
    }
}

#[test]
fn counting_agrees_with_walking_across_odd_changes() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let (zone, date) = rng.choice(CHANGES).unwrap();
        let fields = ["0 0 30 0,59", "*/20 0 30 0,30 45-15/10 59", "* */2 0-23 0 1 2 1-3 23 22-3", "* * * 2/2"];
        let expression = fields.map(|choices| pick(rng, choices)).join(" ") + " * *";
        let change = change_after(&zone.parse().unwrap(), date);
        let mut reach = || rng.choice([0, 1, 1_800, 3_600, 100_000]).unwrap().seconds();
        let (after, through) = (change - reach(), change + reach());
        check_against_a_walk(
            &cron(&expression, zone),
            after,
            through,
            rng,
            &format!("seed {seed}: {expression} {zone}"),
        );
    }
}

#[test]
fn counting_agrees_with_walking_across_years() {
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let (zone, date) = rng.choice(CHANGES).unwrap();
        let fields = ["0 30 */30", "0 2 23", "1 31 L LW L-3 1W */10 29", "* * 3,10 NOV-MAR", "* * SUN 5L 0#5"];
        let expression = fields.map(|choices| pick(rng, choices)).join(" ");
        let after = change_after(&zone.parse().unwrap(), date) - rng.i64(0..10_000_000).seconds();
        let through = after + rng.i64(0..100_000_000).seconds();
        // Some of these match no date.
        if Cron::parse(&expression, None).is_ok() {
            check_against_a_walk(&cron(&expression, zone), after, through, rng, &format!("seed {seed}: {expression}"));
        }
    }
}

#[test]
fn a_fixed_time_fires_when_the_clocks_first_reach_it() {
    for (name, date) in CHANGES {
        let zone: Zone = name.parse().unwrap();
        let change = change_after(&zone, date);
        let (after, through) = (change - 30.hours(), change + 30.hours());
        let today = zone.time_zone().to_datetime(change).date();
        for (hour, minute) in [(0, 0), (0, 30), (1, 0), (1, 45), (2, 0), (2, 15), (3, 0), (23, 30)] {
            let local = |days: i32| format!("{} {hour:02}:{minute:02}", today + days.days());
            let mut expected: Vec<_> = (-3..=3)
                .map(|days| crate::schedule::parse_time(&local(days), &zone).unwrap())
                .filter(|&slot| after < slot && slot <= through)
                .collect();
            expected.dedup();
            let slots = walk(&cron(&format!("{minute} {hour} * * *"), name), after, through);
            assert_eq!(slots, expected, "{hour}:{minute} in {name}");
        }
    }
}

#[test]
fn a_starred_time_fires_whenever_the_clocks_match() {
    for (name, date) in CHANGES {
        let zone: Zone = name.parse().unwrap();
        let change = change_after(&zone, date);
        let expected: Vec<_> = (-599..=600)
            .map(|step| change + (step * 30).seconds())
            .filter(|&instant| {
                let local = zone.time_zone().to_datetime(instant);
                local.second() == 0 && local.minute() % 20 == 0 && local.hour() % 2 == 0
            })
            .collect();
        assert_eq!(walk(&cron("*/20 */2 * * *", name), change - 5.hours(), change + 5.hours()), expected, "{name}");
    }
}

#[test]
fn a_year_of_seconds_is_counted_exactly() {
    let (after, through) = (at("2027-01-01T00:00Z"), at("2028-01-01T00:00Z"));
    let elapsed = cron("* * * * * *", "Europe/Berlin");
    assert_eq!(elapsed.count(after, through), 365 * 86_400);
    assert_eq!(elapsed.nth_last(after, through, 1_001), Some(through - 1_000.seconds()));
    // Fixed times leave out the repeated hour.
    assert_eq!(cron("* 0-59 0-23 * * *", "Europe/Berlin").count(after, through), 365 * 86_400 - 3_600);
}

#[test]
fn cron_goes_on_past_the_year_2100() {
    assert_eq!(cron("0 0 29 2 *", "UTC").next_after(at("2096-03-01T00:00Z")), Some(at("2104-02-29T00:00Z")));
}

#[test]
fn a_starred_time_that_is_always_skipped_has_no_slot() {
    assert_eq!(cron("*/20 2 * 3 SUN#2", "America/New_York").next_after(at("8900-01-01T00:00Z")), None);
}

#[test]
fn a_fixed_rate_starts_one_period_after_its_anchor() {
    let anchor = at("2027-01-01T00:00:00.25Z");
    let every = Schedule::Every { anchor, period: Duration::from_millis(1_500) };
    let slots = [at("2027-01-01T00:00:01.75Z"), at("2027-01-01T00:00:03.25Z")];
    assert_eq!(walk(&every, anchor - 1.hour(), anchor + 3.seconds()), slots);
    assert_eq!(Schedule::Every { anchor, period: Duration::ZERO }.next_after(anchor), None);
}

#[test]
fn counting_agrees_with_walking_for_the_other_kinds() {
    let anchor = at("2027-01-01T00:00Z");
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let every = Schedule::Every { anchor, period: Duration::from_millis(rng.u64(100..5_000)) };
        let (after, through) = (anchor + rng.i64(-5..5).seconds(), anchor + rng.i64(-5..30).seconds());
        for schedule in [every, Schedule::Once(anchor), Schedule::Manual] {
            check_against_a_walk(&schedule, after, through, rng, &format!("seed {seed}: {schedule:?}"));
        }
    }
}

#[test]
fn answers_stay_consistent_at_the_ends_of_time() {
    let ends = [Timestamp::MIN, at("1969-12-31T23:59:59.5Z"), at("9998-12-31T23:59:58Z"), Timestamp::MAX];
    for schedule in [
        cron("* * * * * *", "Pacific/Kiritimati"),
        cron("0 0 L * *", "Etc/GMT+12"),
        cron("0 0 0 1 1 ? 2030", "Asia/Shanghai"),
        Schedule::Every { anchor: Timestamp::MIN, period: Duration::from_nanos(1) },
        Schedule::Every { anchor: Timestamp::MIN, period: Duration::MAX },
        Schedule::Every { anchor: Timestamp::MAX, period: Duration::from_secs(1) },
        Schedule::Once(Timestamp::MAX),
    ] {
        for (after, through) in ends.into_iter().flat_map(|after| ends.map(|through| (after, through))) {
            let has_slot = schedule.next_after(after).is_some_and(|slot| slot <= through);
            assert_eq!(schedule.count(after, through) > 0, has_slot, "{schedule:?} in ({after}, {through}]");
            assert_eq!(schedule.nth_last(after, through, 1).is_some(), has_slot);
            assert_eq!(schedule.nth_last(after, through, 0), None);
        }
    }
}
