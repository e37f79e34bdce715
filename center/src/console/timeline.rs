//! The slots of the next 24 hours: how thick they lie in each app, and when the rarer tasks fire.

use std::time::Duration;

use jiff::Timestamp;
use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::{
    chart::{axis, percent},
    fields::link,
    page::{Page, View},
    widgets::*,
};
use crate::model::{instant, wording::count};

const DAY: Duration = Duration::from_hours(24);
const HOURS_BETWEEN_LABELS: i8 = 3;

pub async fn show(page: &Page<'_>) -> Result<View, Status> {
    let apps = page.apps().await?;
    let head = html! {
        header.heading {
            div { h1 { "Timeline" } p.quiet { "The slots of the next 24 hours" } }
            div.actions { (filters(page, &[], app_choice(page, &apps))) }
        }
    };
    let timeline = page.api.insights().get_timeline(pb::GetTimelineRequest { app: page.asked("app") }).await;
    Ok(View::live("Timeline", head).and(timeline.map(|timeline| body(page, timeline.get_ref()))))
}

fn body(page: &Page, timeline: &pb::Timeline) -> Markup {
    let scale = Scale::new(page, timeline);
    let advice = "Tasks appear here when they have a slot in the next 24 hours.";
    html! {
        (missing(&timeline.missing_apps))
        @if timeline.apps.is_empty() {
            (nothing(page, "slots", advice,
                "tierce task create shop/nightly --call billing.settle --arg '{{slot-1d}}' --cron '0 2 * * *'"))
        } @else {
            section.card {
                header { h2 { "By app" } span.quiet { "slots in each quarter of an hour" } }
                div.lanes { (scale.head()) @for app in &timeline.apps { (scale.app(app)) } }
            }
        }
        @if !timeline.infrequent_tasks.is_empty() {
            section.card {
                header {
                    h2 { "Tasks that fire hourly or less often" }
                    @if timeline.infrequent_total > timeline.infrequent_tasks.len() as u64 {
                        span.quiet {
                            "the next " (timeline.infrequent_tasks.len()) " of " (number(timeline.infrequent_total))
                        }
                    }
                }
                div.lanes { (scale.head()) @for task in &timeline.infrequent_tasks { (scale.task(task)) } }
            }
        }
    }
}

struct Scale<'a> {
    page: &'a Page<'a>,
    start: Timestamp,
    step: Duration,
    /// The hours that have a label and a rule.
    marks: Vec<Timestamp>,
}

impl<'a> Scale<'a> {
    fn new(page: &'a Page<'a>, timeline: &pb::Timeline) -> Self {
        let start = instant::from_proto(timeline.start).unwrap_or(page.clock.now);
        let quarters = (1..96).map(|quarter| instant::after(start, quarter * Duration::from_mins(15)));
        let is_marked = |at: &Timestamp| {
            let wall = page.clock.zone.time_zone().to_datetime(*at);
            wall.minute() == 0 && wall.hour() % HOURS_BETWEEN_LABELS == 0
        };
        let step = instant::duration_from_proto(timeline.step).unwrap_or_default();
        Self { page, start, step, marks: quarters.filter(is_marked).collect() }
    }

    fn x(&self, at: Timestamp) -> f64 {
        instant::between(self.start, at).div_duration_f64(DAY) * 100.0
    }

    fn head(&self) -> Markup {
        let label = |&at: &Timestamp| match self.page.clock.format(at, "%H:%M") {
            midnight if midnight == "00:00" => (self.x(at), self.page.clock.format(at, "%a")),
            time => (self.x(at), time),
        };
        html! { div.lane.head { span {} (axis(self.marks.iter().map(label))) span {} } }
    }

    fn rules(&self) -> Markup {
        html! { @for &at in &self.marks { @let x = percent(self.x(at)); line.rule x1=(x) x2=(x) y1="0" y2="100%" {} } }
    }

    fn app(&self, app: &pb::AppSlots) -> Markup {
        let (most, total) = (app.slots.iter().copied().max().unwrap_or(1), app.slots.iter().sum::<u64>());
        let width = self.step.div_duration_f64(DAY) * 100.0;
        html! {
            div.lane.tall data-row {
                a.main href=(link("tasks", &[("app", &app.app)])) { (app.app) }
                svg role="img" aria-label=(count(total, "slot")) {
                    (self.rules())
                    @for (place, &slots) in (0..).zip(&app.slots).filter(|(_, slots)| **slots > 0) {
                        @let (at, height) = (instant::after(self.start, self.step * place),
                            10.0 + 70.0 * slots as f64 / most as f64);
                        rect.slots x=(percent(self.x(at))) width=(percent(width * 0.75)) y=(percent(90.0 - height))
                            height=(percent(height)) rx="1" {
                            title { (self.page.clock.format(at, "%a %H:%M")) "  " (count(slots, "slot")) }
                        }
                    }
                }
                span.quiet { (number(total)) }
            }
        }
    }

    fn task(&self, task: &pb::TaskSlots) -> Markup {
        html! {
            div.lane data-row {
                a.main href={ "tasks/" (task.task) } { (name(&task.task)) }
                svg role="img" aria-label=(count(task.slots.len(), "slot")) {
                    (self.rules())
                    @for at in task.slots.iter().filter_map(|&slot| instant::from_proto(Some(slot))) {
                        circle.slot cx=(percent(self.x(at))) cy="50%" r="4" {
                            title { (self.page.clock.format(at, "%a %T")) }
                        }
                    }
                }
                span.quiet { (self.page.clock.relative(task.slots.first().copied())) }
            }
        }
    }
}
