//! Apps that fire nothing until they are resumed: those held after a restore, those silent after a wrong clock, and
//! those that are paused.

use std::collections::BTreeMap;

use tierce_proto::{App, Hold};

use super::pause;
use crate::{
    api::Api,
    output::{Line, Tone, count, headline, step, time},
};

pub fn needs_resuming(app: &App) -> bool {
    app.hold.is_some() || app.silent_until.is_some() || app.pause.is_some()
}

/// `held`, `silent until TIME`, `paused`, several of those or nothing.
pub fn remark(app: &App) -> String {
    let silent = time::instant(app.silent_until).map(|until| format!("silent until {}", time::local(until)));
    let paused = app.pause.as_ref().map(|pause| format!("paused{}", pause::end(pause)));
    app.hold.iter().map(|_| "held".into()).chain(silent).chain(paused).collect::<Vec<_>>().join(" and ")
}

/// One paragraph for each matter. A restore holds every app, so those with the same reason share theirs.
pub fn notices(api: &Api, apps: &[App]) -> Vec<Vec<Line>> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (app, hold) in apps.iter().filter_map(|app| Some((app, app.hold.as_ref()?))) {
        by_reason.entry(&hold.reason).or_default().push((app, hold));
    }
    let held = by_reason.iter().map(|(reason, apps)| held(api, reason, apps));
    held.chain(apps.iter().flat_map(|app| silent(api, app).into_iter().chain(pause::notice(api, app)))).collect()
}

fn held(api: &Api, reason: &str, apps: &[(&App, &Hold)]) -> Vec<Line> {
    let (who, which) = match apps {
        [(app, _)] => (format!("{} is", app.name), app.name.as_str()),
        _ => (format!("{} are", count(apps.len(), "app")), "--all"),
    };
    let mut lines = headline(Tone::Bad, &format!("{who} held: {reason}"));
    lines.extend(step("Nothing fires, starts or is sent, and the ledger grants nothing.", []));
    let waiting = apps.iter().filter(|(app, _)| app.waiting_runs > 0);
    let commands: Vec<_> = waiting.flat_map(|(app, hold)| weed(api, &app.name, hold)).collect();
    if !commands.is_empty() {
        let advice = "Waiting callbacks and runs may have been sent since the backup was made.\n\
                      First list them, and cancel those that must not be sent again:";
        lines.extend(step(advice, commands));
    }
    lines.extend(step("To resume:", [api.command(["app", "resume", which])]));
    lines
}

/// Runs that were made during the hold are no part of the backup, so these commands leave them alone.
fn weed(api: &Api, app: &str, hold: &Hold) -> [String; 2] {
    let since = time::instant(hold.since).map(|since| format!("{since:.3}"));
    let until = since.iter().flat_map(|since| ["--until", since.as_str()]);
    ["list", "cancel"]
        .map(|verb| api.command(["run", verb, "--app", app, "--state", "waiting"].into_iter().chain(until.clone())))
}

fn silent(api: &Api, app: &App) -> Option<Vec<Line>> {
    let until = time::instant(app.silent_until)?;
    let cause = format!(
        "{}: no task fires until {} ({})\na clock was ahead, and the slots up to then were fired under it",
        app.name,
        time::local(until),
        time::from_now(until)
    );
    let advice = "Once the clocks are right, have the tasks fire from now on, though slots may then run twice:";
    Some([headline(Tone::Bad, &cause), step(advice, [api.command(["app", "resume", &app.name])])].concat())
}
