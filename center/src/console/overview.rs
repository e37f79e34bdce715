//! The first page: what needs a person, how runs have gone, and each app.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::{
    chart::{self, Bar, Unit},
    fields::link,
    page::{Page, View},
    time::span,
    troubles,
    widgets::*,
};
use crate::model::instant;

pub async fn show(page: &Page<'_>) -> Result<View, Status> {
    let status = page.api.apps().get_status(pb::GetStatusRequest {}).await?.into_inner();
    let head = html! {
        header.heading {
            h1 { "Overview" }
            @if !status.apps.is_empty() {
                div.actions {
                    (filters(page, &["period"], app_choice(page, &status.apps)))
                    (tabs(page, "period", &[("", "Last hour"), ("day", "Last day")]))
                }
            }
        }
        @for warning in &status.warnings { (problem(warning)) }
    };
    Ok(View::live("Overview", head).and(body(page, status.apps).await))
}

async fn body(page: &Page<'_>, mut apps: Vec<pb::App>) -> Result<Markup, Status> {
    if apps.is_empty() {
        let advice = "An app appears here when its first worker starts. To look around first, start a sample one:";
        return Ok(empty("No apps yet", advice, "tierce sample-worker"));
    }
    let app = page.asked("app");
    apps.retain(|one| app.is_empty() || one.name == app);
    let request = pb::ListTroublesRequest { app: app.clone(), ..Default::default() };
    let troubles = page.api.troubles().list_troubles(request).await?.into_inner();
    let request = pb::GetActivityRequest { app, period: page.asked("period") };
    let activity = page.api.insights().get_activity(request).await?.into_inner();
    Ok(html! {
        @if troubles.troubles.is_empty() { p #calm.banner.succeeded { "Nothing needs a person." } }
        (troubles::list(page, troubles))
        (missing(&activity.missing_apps))
        (figures(page, &apps, &activity.total.unwrap_or_default()))
        (charts(page, &activity))
        section #apps.card {
            header { h2 { "Apps" } }
            (table(&["App", "Tasks#", "Workers#", "Running#?", "Waiting#?", "Parked#", "?"], html! {
                @for app in &apps { (row(page, app)) }
            }))
        }
    })
}

fn figures(page: &Page, apps: &[pb::App], total: &pb::ActivityInterval) -> Markup {
    let (app, period) = (page.asked("app"), if page.asked("period") == "day" { "day" } else { "hour" });
    let figure = |label: &str, state: &str, count: u64, is_now: bool| {
        let since = if is_now { String::new() } else { format!("1{}", &period[..1]) };
        html! {
            a.figure.(state).zero[count == 0]
                href=(link("runs", &[("app", &app), ("state", state), ("since", &since)])) {
                span { (label) } b { (number(count)) } small { @if is_now { "now" } @else { "in the last " (period) } }
            }
        }
    };
    let sum = |count: fn(&pb::App) -> u64| apps.iter().map(count).sum();
    html! {
        div #figures.figures {
            (figure("Succeeded", "succeeded", total.succeeded, false))
            (figure("Failed", "failed", total.failed, false))
            (figure("Skipped", "skipped", total.skipped, false))
            (figure("Running", "running", sum(|app| app.running_runs), true))
            (figure("Waiting", "waiting", sum(|app| app.waiting_runs), true))
            (figure("Parked", "parked", sum(|app| app.parked_runs), true))
        }
    }
}

fn charts(page: &Page, activity: &pb::Activity) -> Markup {
    let step = instant::duration_from_proto(activity.step).unwrap_or_default();
    let bar = |interval: &pb::ActivityInterval, parts, text: String| {
        let start = instant::from_proto(interval.start).unwrap_or_default();
        let (time, wall) = (page.clock.format(start, "%H:%M"), page.clock.zone.time_zone().to_datetime(start));
        let minutes = step.as_secs().max(60) / 60;
        let place = (wall.hour() as u64 * 60 + wall.minute() as u64) / minutes;
        let is_labelled = place.is_multiple_of((activity.intervals.len() as u64 / 6).max(1));
        let [since, until] = [start, instant::after(start, step)].map(|at| at.to_string());
        let link = link("runs", &[("app", &page.asked("app")), ("since", &since), ("until", &until)]);
        Bar { parts, title: format!("{time}  {text}"), link, label: if is_labelled { time } else { String::new() } }
    };
    let runs = activity.intervals.iter().map(|it| {
        let counts = [("succeeded", it.succeeded), ("skipped", it.skipped), ("cancelled", it.cancelled)];
        let parts = [&counts[..], &[("parked", it.parked), ("failed", it.failed)]].concat();
        let said =
            parts.iter().filter(|(_, count)| *count > 0).map(|(state, count)| format!("{} {state}", number(*count)));
        let said = Vec::from_iter(said).join(", ");
        bar(it, parts, if said.is_empty() { "no runs".into() } else { said })
    });
    let lateness = activity.intervals.iter().map(|it| {
        let [median, worst] = [it.lateness_p50, it.lateness_p99]
            .map(|late| instant::duration_from_proto(late).unwrap_or_default().as_micros() as u64);
        bar(it, vec![("median", median), ("worst", worst.saturating_sub(median))], how_late(it))
    });
    html! {
        div #charts.pair {
            section.card {
                header {
                    h2 { "Runs" }
                    (chart::legend(&["succeeded", "failed", "parked", "skipped"].map(|state| (state, state))))
                }
                (chart::bars("Runs that ended, by time and state", Unit::Count, &Vec::from_iter(runs)))
            }
            section.card {
                header {
                    h2 title="How long after they fell due runs started" { "Lateness" }
                    @let total = activity.total.unwrap_or_default();
                    (chart::legend(&[
                        ("median", &format!("median {}", span(total.lateness_p50))),
                        ("worst", &format!("99th percentile {}", span(total.lateness_p99))),
                    ]))
                }
                (chart::bars("How late runs started, by time", Unit::Microseconds, &Vec::from_iter(lateness)))
            }
        }
    }
}

fn how_late(interval: &pb::ActivityInterval) -> String {
    match interval.started {
        0 => "no runs".into(),
        _ => format!("median {}, 99th percentile {}", span(interval.lateness_p50), span(interval.lateness_p99)),
    }
}

fn row(page: &Page, app: &pb::App) -> Markup {
    let filter = ("app", app.name.as_str());
    let is_stopped = app.pause.is_some() || app.hold.is_some() || app.silent_until.is_some();
    html! {
        tr id={ "app-" (app.name) } data-row {
            td {
                a.main href=(link("tasks", &[filter])) { (app.name) }
                @if app.hold.is_some() { " " (badge("held")) } @else if app.pause.is_some() { " " (badge("paused")) }
                @if !app.error.is_empty() { small { (sentence(&app.error)) } }
            }
            td.number { (number(app.tasks)) }
            td.number {
                a.count.failed[app.workers == 0 && !app.stranded.is_empty()] href=(link("workers", &[filter])) {
                    (app.workers)
                }
            }
            td.number.wide { (runs_count(app.running_runs, filter, "running")) }
            td.number.wide { (runs_count(app.waiting_runs, filter, "waiting")) }
            td.number { (runs_count(app.parked_runs, filter, "parked")) }
            td.end.wide {
                @if is_stopped {
                    (page.action("Apps/ResumeApp", "Resume").look("small").with("name", &app.name)
                        .asking(format!("Resume {}?", app.name), html! {
                        @if let Some(hold) = &app.hold { p { "It is held: " (prose(&hold.reason)) } }
                        p { "Its tasks fire again from now, and its waiting runs start." }
                    }))
                } @else {
                    (page.action("Apps/PauseApp", "Pause").look("small").with("name", &app.name)
                        .asking(format!("Pause {}?", app.name), html! {
                        p {
                            "Its slots are skipped, and none of its runs starts. Submits and callbacks are still \
                             stored."
                        }
                        (input("Until", "until", "2h, or a time; empty for no end"))
                    }))
                }
            }
        }
    }
}
