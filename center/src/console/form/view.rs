//! The task form as it is shown. The stylesheet hides the parts of the kinds that are not chosen.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::draft::Draft;
use crate::{
    console::{
        page::{Page, View},
        widgets::{name, problem, sentence, textarea},
    },
    model::{CatchUp, On, OnLost, Overlap, Route},
};

type Preview = Option<Result<pb::SchedulePreview, Status>>;

const SCHEDULES: [(&str, &str); 7] = [
    ("cron", "Cron"),
    ("every", "Fixed rate"),
    ("delay", "Fixed delay"),
    ("at", "Once"),
    ("after", "After tasks"),
    ("manual", "Manual"),
    ("tiers", "Tiers alone"),
];
const FOLDED: [&str; 12] = [
    "start",
    "end",
    "jitter",
    "calendars",
    "group",
    "priority",
    "expire",
    "route",
    "labels",
    "on_lost",
    "shards",
    "broadcast",
];

pub fn form(page: &Page, draft: &Draft, apps: &[pb::App], preview: &Preview, refusal: Option<&Status>) -> View {
    let stored = draft.stored.as_ref().map(|spec| spec.name.as_str());
    let back = stored.map_or("tasks".into(), |name| format!("tasks/{name}"));
    let body = html! {
        header.heading { div {
            p.crumbs { a href="tasks" { "Tasks" } }
            h1 { @match stored { Some(stored) => { "Edit " (name(stored)) }, None => "New task" } }
        } }
        @if let Some(refusal) = refusal { (problem(refusal.message())) }
        form #task-form.with-side method="post" action=(page.request.path) autocomplete="off" {
            div.stack {
                (page.form_key())
                input type="hidden" name="revision" value=(draft.values.get("revision"));
                (card("Task", draft.identity(apps)))
                (card("Target", draft.target()))
                (card("Schedule", draft.schedule()))
                (card("Policies", draft.policies()))
            }
            div.stack.sticky {
                section #preview.card aria-live="polite" {
                    header { h2 { "Next slots" } } div.padded.stack { (slots(page, preview)) }
                }
                @if stored.is_none() { (draft.check("paused", "Start paused")) }
                div.actions {
                    button.primary name="do" value="save" {
                        @if stored.is_some() { "Save" } @else { "Create the task" }
                    }
                    button.apply name="do" value="preview" formnovalidate { "Update the form" }
                    a.button.plain href=(back) { "Back" }
                }
            }
        }
    };
    View::new(stored.map_or("New task".into(), |name| format!("Edit {name}")), body).refused(refusal)
}

fn card(title: &str, body: Markup) -> Markup {
    html! { section.card { header { h2 { (title) } } div.padded.stack { (body) } } }
}

fn slots(page: &Page, preview: &Preview) -> Markup {
    let clock = &page.clock;
    html! {
        @match preview {
            None => p.quiet { "They appear here as you type the schedule." },
            Some(Err(status)) => p.bad { (sentence(status.message())) },
            Some(Ok(preview)) => {
                b { (preview.schedule_words) }
                ul.slots {
                    @for &slot in &preview.next_slots {
                        li {
                            (clock.show(Some(slot), |at| clock.format(at, "%a %b %-d, %T")))
                            span.quiet { (clock.relative(Some(slot))) }
                        }
                    }
                }
                @if !preview.next_slots.is_empty() && preview.zone != clock.zone.name() {
                    small { "Read in " (preview.zone) ", and shown in " (clock.zone) "." }
                }
            },
        }
    }
}

impl Draft {
    fn identity(&self, apps: &[pb::App]) -> Markup {
        let names = Vec::from_iter(apps.iter().map(|app| app.name.as_str()));
        html! {
            @if self.stored.is_none() {
                div.columns {
                    @if names.is_empty() { (self.line("app", "App", "shop")) } @else {
                        label.field { span { "App" } select name="app" { (self.options("app", &names)) } }
                    }
                    (self.line("name", "Name", "nightly"))
                }
            }
            (self.line("description", "Description", "What it is for"))
        }
    }

    fn target(&self) -> Markup {
        let call = self.values.get("call");
        let unoffered = self.stored.as_ref().filter(|spec| !spec.call.is_empty() && self.handler(&spec.call).is_none());
        html! {
            (self.kinds("target", &[("call", "Handler"), ("http", "HTTP request")]))
            div #handler.stack data-target="call" {
                label.field {
                    span { "Handler" }
                    select.mono name="call" {
                        option value="" {
                            @if self.handlers.is_empty() { "No worker of this app has offered one" } @else { "Choose…" }
                        }
                        @for offered in &self.handlers {
                            option value=(offered.signature) selected[offered.signature == call] {
                                (offered.signature) @if offered.workers == 0 { " (no live worker)" }
                            }
                        }
                        @if let Some(spec) = unoffered { option selected[spec.call == call] { (spec.call) } }
                    }
                    @if let Some(handler) = self.handler(call) { small { (handler.doc) } }
                }
                @for argument in self.arguments(call) { (argument.view(&self.values)) }
            }
            div.stack data-target="http" {
                div.columns {
                    (self.line("http", "URL or endpoint", "https://erp.example/sync"))
                    (self.line("method", "Method", "POST"))
                }
                (self.lines("headers", "Headers, one to a line", "Name: value"))
                (self.lines("body", "Body", ""))
                div.columns {
                    (self.line("expect_text", "The reply must hold", ""))
                    (self.line("expect_json", "Its JSON must have", "code=0"))
                }
            }
        }
    }

    fn schedule(&self) -> Markup {
        html! {
            (self.kinds("schedule", &SCHEDULES))
            div.columns data-schedule="cron" {
                (self.line("cron", "Expression", "0 2 * * *"))
                (self.choice("dialect", "Dialect", &["unix", "spring", "quartz"]))
            }
            div data-schedule="every" { (self.line("every", "From one slot to the next", "30s")) }
            div data-schedule="delay" { (self.line("delay", "From the end of a run to the next slot", "30s")) }
            div data-schedule="at" { (self.line("at", "At", "2027-03-01 09:00")) }
            div.stack data-schedule="after" {
                (self.lines("after", "The tasks that it follows, one to a line", "shop/settlement"))
                div.columns {
                    (self.choice("on", "On", On::WORDS))
                    (self.choice("per", "Once per", &["hour", "day"]))
                }
            }
            p.quiet data-schedule="manual" { "It runs only when it is triggered." }
            p.quiet data-schedule="tiers" { "It starts at once, and follows the tiers below until it succeeds." }
            (self.line("zone", "Zone", "The center's"))
        }
    }

    fn policies(&self) -> Markup {
        html! {
            div.columns {
                (self.line("tiers", "Tiers: the waits between attempts", "None; or default, or 10s*3,1m"))
                (self.line("timeout", "Timeout of an attempt", "None; or 5m"))
                (self.choice("overlap", "Overlap: while a run is active", Overlap::WORDS))
                (self.choice("catch_up", "Catch-up: after a gap", CatchUp::WORDS))
            }
            details open[FOLDED.iter().any(|field| self.values.has(field))] {
                summary { "Bounds, routing and shards" }
                div.columns {
                    (self.line("start", "No slot before", "2027-03-01"))
                    (self.line("end", "No slot after", "2027-12-31"))
                    (self.line("jitter", "Jitter", "30s")) (self.line("expire", "Skip a run that is later than", "10m"))
                    (self.line("group", "Group", "tenant-7")) (self.line("priority", "Priority: a head start", "5m"))
                    (self.lines("calendars", "Calendars, one to a line", "holidays"))
                }
                div.columns data-target="call" {
                    (self.choice("route", "Route", Route::WORDS))
                    (self.choice("on_lost", "When its worker is lost", OnLost::WORDS))
                    (self.line("shards", "Shards", "4"))
                    (self.line("reduce", "The handler that reduces them", "billing.report"))
                    (self.lines("labels", "Labels that the worker must carry", "region=eu"))
                    (self.check("broadcast", "One shard for each worker"))
                }
            }
        }
    }

    fn line(&self, name: &str, label: &str, example: &str) -> Markup {
        let value = self.values.get(name);
        html! {
            // An input would drop the line breaks.
            @if value.contains('\n') { (self.lines(name, label, example)) } @else {
                label.field {
                    span { (label) } input name=(name) value=(value) placeholder=(example) spellcheck="false";
                }
            }
        }
    }

    fn lines(&self, name: &str, label: &str, example: &str) -> Markup {
        html! {
            label.field { span { (label) } (textarea(name, self.values.exact(name).unwrap_or_default(), example)) }
        }
    }

    fn choice(&self, name: &str, label: &str, choices: &[&str]) -> Markup {
        html! {
            label.field {
                span { (label) } select name=(name) { option value="" { "Default" } (self.options(name, choices)) }
            }
        }
    }

    /// A value that is none of them is offered too, so that it is not changed unasked.
    fn options(&self, name: &str, choices: &[&str]) -> Markup {
        let value = self.values.get(name);
        let other = Some(&value).filter(|value| !value.is_empty() && !choices.contains(value));
        html! { @for &choice in choices.iter().chain(other) { option selected[choice == value] { (choice) } } }
    }

    fn check(&self, name: &str, label: &str) -> Markup {
        html! { label.check { input type="checkbox" name=(name) checked[self.values.has(name)]; (label) } }
    }

    fn kinds(&self, name: &str, kinds: &[(&str, &str)]) -> Markup {
        html! {
            div.tabs role="radiogroup" aria-label=(name) {
                @for &(kind, label) in kinds {
                    label {
                        input type="radio" name=(name) value=(kind) checked[self.values.get(name) == kind]; (label)
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::field_names;

    /// An edit would clear one that had none.
    #[test]
    fn every_field_of_a_task_has_an_input() {
        let draft = Draft { values: Default::default(), stored: None, handlers: Vec::new() };
        let form =
            [draft.identity(&[]), draft.target(), draft.schedule(), draft.policies()].map(|part| part.0).concat();
        let mut lacking = field_names("TaskSpec");
        lacking.retain(|field| !form.contains(&format!("name=\"{field}\"")));
        lacking.sort_unstable();
        // The chosen handler and the kind of schedule give these.
        assert_eq!(lacking, ["args", "manual", "types"]);
    }
}
