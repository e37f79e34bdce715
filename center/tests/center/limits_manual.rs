//! The manual's table of limits, held against the code's.

use std::time::Duration;

use tierce_center::{model::limits::*, schedule::format_duration, serve::Settings};

const MANUAL: &str = include_str!("../../../docs/limits.md");

fn count(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",")
}

fn size(bytes: usize) -> String {
    match bytes.trailing_zeros() {
        20.. => format!("{} MiB", bytes >> 20),
        10.. => format!("{} KiB", bytes >> 10),
        _ => format!("{} bytes", count(bytes)),
    }
}

#[test]
fn the_manual_states_each_limit_as_the_code_has_it() {
    let time = format_duration;
    let rows: &[(&str, &[String])] = &[
        ("connections", &[count(CONNECTIONS)]),
        ("no token", &[count(STRANGERS)]),
        ("before a token", &[time(STRANGER_TIME), count(STRANGER_REQUESTS)]),
        ("idle", &[time(IDLE_TIME)]),
        ("at once", &[count(STREAMS)]),
        ("a second", &[count(Settings::RATE_LIMIT)]),
        ("under way", &[TOKEN_BYTES_UNDER_WAY, BYTES_UNDER_WAY, LEAST_REQUEST_BYTES].map(size)),
        ("a list", &[LIST_BYTES, SMALL_REQUEST_BYTES].map(size)),
        ("watches", &[OPEN_STREAMS, DIAL_BACKS].map(count)),
        ("a request", &[REQUEST_BYTES, REQUEST_HEADER_BYTES].map(size)),
        ("items", &[count(REQUEST_ITEMS)]),
        ("arrive", &[time(REQUEST_TIME)]),
        ("batch", &[BATCH_RUNS, LEDGER_STEPS].map(count)),
        ("page", &[count(PAGE_ITEMS)]),
        ("search", &[size(SEARCH_BYTES), count(PREVIEW_SLOTS)]),
        ("latest runs", &[LATEST_RUNS_TASKS, LATEST_RUNS].map(count)),
        ("sign-in link", &[SIGN_IN_LINK_TIME, SESSION_TIME].map(time)),
        ("sessions", &[count(SIGN_INS_PER_TOKEN)]),
        ("a form", &[size(FORM_BYTES), count(BULK_RUNS)]),
        ("name", &[NAME_BYTES, LONG_NAME_BYTES].map(size)),
        ("signature", &[SIGNATURE_BYTES, KEY_BYTES].map(size)),
        ("note", &[size(NOTE_BYTES)]),
        ("cron", &[CRON_BYTES, TIERS_BYTES, TIME_TEXT_BYTES].map(size)),
        ("duration", &[format!("{} years", DURATION.div_duration_f64(Duration::from_hours(365 * 24 + 6)))]),
        ("year", &[format!("{} to {}", YEARS.start(), YEARS.end())]),
        ("terms", &[count(TIERS_TERMS), count(TIERS_WAITS), time(TIERS_WAIT)]),
        ("format", &[size(FORMAT_BYTES)]),
        ("arguments", &[size(ARGUMENT_BYTES)]),
        ("levels", &[count(NESTING)]),
        ("result", &[RESULT_BYTES, ERROR_BYTES].map(size)),
        ("snooze", &[time(SNOOZE)]),
        ("attempts", &[count(ATTEMPTS_KEPT)]),
        ("log", &[size(LOG_HALF_BYTES)]),
        ("outcome", &[size(LOG_END_BYTES), time(LOG_DELAY)]),
        ("request of logs", &[size(LOG_REQUEST_BYTES), count(LOG_CHUNKS), size(LOG_CHUNK_BYTES)]),
        ("logs that wait", &[size(WAITING_LOG_BYTES)]),
        ("active runs", &[count(ACTIVE_RUNS_PER_TASK)]),
        ("catch-up", &[count(CAUGHT_UP_SLOTS)]),
        ("backfill", &[count(BACKFILL_SLOTS)]),
        ("labels", &[count(LABELS), time(PRIORITY)]),
        ("side lanes", &[count(SIDE_LANES)]),
        ("limits", &[count(LIMITS_PER_APP), format!("{} to {}", time(*RATE_PERIOD.start()), time(*RATE_PERIOD.end()))]),
        ("groups", &[count(METERS)]),
        ("calendars", &[CALENDARS_PER_APP, CALENDARS_PER_TASK, CALENDAR_ITEMS].map(count)),
        ("apply", &[DEFINITIONS, APPS_PER_APPLY, REMARKS].map(count)),
        ("shards", &[SHARDS, CHILDREN, CHUNKS, FAMILY_DEPTH].map(count)),
        ("chunk", &[count(CHUNK_CHILDREN), size(CHUNK_BYTES)]),
        ("parents", &[PARENTS, FOLLOWERS, ANCESTORS].map(count)),
        ("follower's runs", &[count(ACTIVE_RUNS_PER_TASK)]),
        ("period", &[count(UNSETTLED_SLOTS)]),
        ("apps", &[APPS, TOKENS, APPS_PER_TOKEN].map(count)),
        ("tasks", &[count(PER_APP.tasks), size(PER_APP.task_bytes)]),
        ("waiting runs", &[count(PER_APP.waiting_runs)]),
        ("workers", &[count(PER_APP.workers)]),
        ("capacity", &[count(WORKER_CAPACITY)]),
        ("registration", &[CATALOGUE_BYTES, KEY_BYTES, HEADER_BYTES].map(size)),
        ("answer", &[size(ANSWER_BYTES)]),
        (
            "handlers",
            &[count(HANDLERS_PER_APP), size(HANDLER_BYTES_PER_APP), count(PATTERNS_PER_APP), count(OVERLOADS)],
        ),
        ("schema", &[size(SCHEMA_BYTES), count(SCHEMA_DEFINITIONS), size(PATTERN_BYTES)]),
        ("subschemas", &[SCHEMA_CHAIN, SCHEMA_BRANCHES].map(count)),
        ("values", &[count(CHECK_STEPS)]),
        ("body", &[BODY_BYTES, HEADER_BYTES, METHOD_BYTES].map(size)),
        ("URL", &[URL_BYTES, ORIGIN_BYTES].map(size)),
        ("timeout", &[time(EXCHANGE)]),
        ("Retry-After", &[time(RETRY_AFTER)]),
        ("reply", &[REPLY_BYTES, JUDGED_REPLY_BYTES].map(size)),
        ("subject's", &[count(CALLBACKS_PER_SUBJECT)]),
        ("concurrency", &[count(ENDPOINT_CONCURRENCY), count(OLD_SECRETS)]),
        ("endpoints", &[count(ENDPOINTS_PER_APP)]),
        ("HTTP requests", &[count(REQUESTS_PER_APP)]),
        ("URI", &[size(LEDGER_NAME_BYTES)]),
        ("lease", &[format!("{} to {}", time(*LEASE.start()), time(*LEASE.end()))]),
        ("tickets", &[count(PER_APP.tickets)]),
        ("skip patterns", &[count(SKIP_PATTERNS)]),
        ("channels", &[CHANNELS, RULES_PER_CHANNEL, RECIPIENTS].map(count)),
        ("in a row", &[count(STREAK)]),
        ("troubles", &[count(WATCHED_TROUBLES)]),
        ("incidents", &[count(LISTED_INCIDENTS), size(DETAIL_BYTES)]),
    ];
    let is_of_the_center =
        |line: &&str| !["| what", "| **", "| in the SDK"].iter().any(|other| line.starts_with(other));
    let table = MANUAL.lines().filter(|line| line.starts_with("| ")).filter(is_of_the_center);
    let table = Vec::from_iter(table.map(|line| Vec::from_iter(line.split('|').map(str::trim))));
    for (cells, (word, figures)) in table.iter().zip(rows) {
        assert!(cells[1].contains(word) && cells[2] == figures.join("; "), "{cells:?} is not {word}: {figures:?}");
    }
    assert_eq!(table.len(), rows.len());
}
