//! The frame around every page.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::{
    assets,
    page::{Page, View},
    request::{NOTICE_COOKIE, Request},
    widgets::sentence,
};

pub struct Section {
    pub path: &'static str,
    name: &'static str,
    /// Follows `g`.
    key: &'static str,
    /// The call that a reader must be allowed.
    rpc: &'static str,
    /// It has nothing for a token that is limited to some apps.
    is_for_all_apps: bool,
    /// An SVG path, in a square of 16.
    icon: &'static str,
}

const fn section(path: &'static str, [name, key, rpc]: [&'static str; 3], icon: &'static str) -> Section {
    Section { path, name, key, rpc, is_for_all_apps: false, icon }
}

#[rustfmt::skip]
pub const SECTIONS: [Section; 10] = [
    section("", ["Overview", "o", "Apps/GetStatus"], "M1.5 8.5h3l2-5.5 3 10 2-4.5h3"),
    section("tasks", ["Tasks", "t", "Tasks/ListTasks"], "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 5v3.2l2 1.3"),
    section("timeline", ["Timeline", "i", "Insights/GetTimeline"], "M2 4h6M5 8h9M3.5 12h6"),
    section("runs", ["Runs", "r", "Runs/ListRuns"], "M4.5 2.8v10.4L13 8z"),
    section("endpoints", ["Endpoints", "e", "Callbacks/ListEndpoints"], "M2 8h8M7.5 5l3 3-3 3M11 2.5h2.5v11H11"),
    section("ledger", ["Ledger", "l", "Ledger/ListEntries"], "M3.5 2h9v12h-9zM6 5.5h4M6 8.5h4"),
    section("workers", ["Workers", "w", "Apps/ListWorkers"],
        "M8 1.8l5.5 3v6.4l-5.5 3-5.5-3V4.8zM2.5 4.8L8 8l5.5-3.2M8 8v6"),
    Section { is_for_all_apps: true, ..section("nodes", ["Nodes", "n", "Apps/GetStatus"],
        "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.1M5 11.25h.1") },
    Section { is_for_all_apps: true, ..section("alerts", ["Alerts", "a", "Alerts/ListChannels"],
        "M2.5 11.5h11L12 9V6a4 4 0 0 0-8 0v3zM6.8 14h2.4") },
    section("audit", ["Audit log", "u", "Access/ListAudit"],
        "M8 1.8l5 2V8c0 3-2 5-5 6.2C5 13 3 11 3 8V3.8zM6 8l1.5 1.5L10 6.5"),
];

const KEYS: [(&str, &str); 6] = [
    ("/", "Search or filter"),
    ("j k", "Next and previous row"),
    ("Enter", "Open the row"),
    ("x", "Select the row"),
    ("p", "Pause and resume live updates"),
    ("?", "Show these keys"),
];

/// A page for a reader who is signed in.
pub fn framed(page: &Page, view: View) -> Response {
    let (request, token) = (page.request, page.api.token());
    let is_open = |section: &&Section| page.api.may(section.rpc) && (token.apps.is_empty() || !section.is_for_all_apps);
    let sections = Vec::from_iter(SECTIONS.iter().filter(is_open));
    let current = request.path.split('/').next().unwrap_or_default();
    let notice = request.cookie(NOTICE_COOKIE).filter(|_| !request.is_refresh());
    let body = html! {
        body.framed data-zone=(page.clock.zone) {
            a.skip href={ (request.here()) "#main" } { "Skip to the content" }
            aside.side {
                (brand())
                nav aria-label="Sections" {
                    @for section in &sections {
                        a href={ "./" (section.path) }
                        data-key=(section.key) aria-current=[(section.path == current).then_some("page")] {
                            svg.icon viewBox="0 0 16 16" aria-hidden="true" { path d=(section.icon) {} }
                            (section.name)
                        }
                    }
                }
                footer {
                    p.tools.needs-script {
                        @if view.is_live { button #live.plain title="Pause or resume live updates" { "Live" } }
                        button #theme.plain { "Theme" }
                        button #show-keys.plain popovertarget="keys" { "Keys" }
                    }
                    p.zone { "Times in " (page.clock.zone) }
                    form.reader method="post" action="sign-out" {
                        (page.form_key())
                        span title=(token.apps.join(", ")) { b { (token.name) } small { (token.role().as_str_name()) } }
                        button.plain { "Sign out" }
                    }
                }
            }
            main #main data-live[view.is_live] { (view.body) }
            @if let Some(notice) = &notice { (toast(notice)) }
            (keys(&sections))
        }
    };
    let response = document(request, &view, body);
    if notice.is_some() { request.set_notice(response, "") } else { response }
}

/// A page for a reader who may not be.
pub fn bare(request: &Request, view: View) -> Response {
    document(request, &view, html! { body.bare { (brand()) main #main.card { (view.body) } } })
}

fn document(request: &Request, view: &View, body: Markup) -> Response {
    let document = html! {
        (DOCTYPE)
        html lang="en" data-theme=[request.cookie("tierce_theme")] {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                base href=(request.root);
                title { (view.title) " · Tierce" }
                link rel="icon" href=(assets::link("icon.svg"));
                link rel="stylesheet" href=(assets::link("console.css"));
                script type="module" src=(assets::link("console.js")) {}
            }
            (body)
        }
    };
    (view.status, Html(document.into_string())).into_response()
}

fn brand() -> Markup {
    html! { a.brand href="./" { img src=(assets::link("icon.svg")) alt="" width="22" height="22"; "Tierce" } }
}

/// A notice starts with `+` if all went well, and otherwise with `-`.
fn toast(notice: &str) -> Markup {
    let (sign, text) = notice.split_at_checked(1).unwrap_or_default();
    html! { p #notice.toast.bad[sign == "-"] role="status" { (sentence(text)) } }
}

fn keys(sections: &[&Section]) -> Markup {
    html! {
        div #keys.dialog popover {
            h2 { "Keys" }
            dl.keys {
                @for (keys, meaning) in KEYS { dt { @for key in keys.split(' ') { kbd { (key) } } } dd { (meaning) } }
                @for section in sections { dt { kbd { "g" } kbd { (section.key) } } dd { (section.name) } }
            }
        }
    }
}
