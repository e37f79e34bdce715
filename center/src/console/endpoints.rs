//! The receivers of callbacks, with what waits for each and what has parked.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::{
    fields::link,
    page::{Page, ROWS, View},
    widgets::*,
};
use crate::model::{Map, limits::PAGE_ITEMS};

pub async fn list(page: &Page<'_>) -> Result<View, Status> {
    let apps = page.apps().await?;
    let head = html! {
        header.heading { h1 { "Endpoints" } div.actions { (filters(page, &[], app_choice(page, &apps))) } }
    };
    Ok(View::live("Endpoints", head).and(body(page).await))
}

async fn body(page: &Page<'_>) -> Result<Markup, Status> {
    let request = pb::ListEndpointsRequest { app: page.asked("app"), limit: ROWS, page: page.asked("page") };
    let list = page.api.callbacks().list_endpoints(request).await?.into_inner();
    if list.endpoints.is_empty() {
        let advice = "An endpoint receives your callbacks, signed, and retried until they arrive.";
        return Ok(nothing(page, "endpoints", advice, "tierce endpoint create shop/erp https://erp.example/orders"));
    }
    let (app, kinds) = (page.asked("app"), vec!["parked".into()]);
    let request = pb::ListTroublesRequest { app, kinds, limit: PAGE_ITEMS, ..Default::default() };
    let troubles = page.api.troubles().list_troubles(request).await?.into_inner().troubles;
    let parked = Map::from_iter(troubles.iter().map(|trouble| (trouble.endpoint.as_str(), trouble)));
    let rows = html! {
        @for endpoint in &list.endpoints {
            @if let Some(spec) = &endpoint.spec { (row(page, endpoint, spec, parked.get(spec.name.as_str()).copied())) }
        }
    };
    Ok(html! {
        section.card { (table(&["Endpoint", "Timeout?", "Under way#?", "Waiting#", "Parked, of no task#", ""], rows)) }
        (pager(page, &list.next_page))
    })
}

fn row(page: &Page, endpoint: &pb::Endpoint, spec: &pb::EndpointSpec, parked: Option<&pb::Trouble>) -> Markup {
    let filter = ("endpoint", spec.name.as_str());
    let (rpc, label) =
        if endpoint.paused { ("Callbacks/ResumeEndpoint", "Resume") } else { ("Callbacks/PauseEndpoint", "Pause") };
    html! {
        tr id={ "endpoint-" (spec.name) } data-row {
            td.grow {
                a.main href=(link("runs", &[filter])) { (name(&spec.name)) }
                @if endpoint.paused { " " (badge("paused")) }
                small.clip.mono { (spec.url) }
                @if let Some(parked) = parked { small.clip.bad { (parked.detail) } }
            }
            td.wide.quiet { (spec.timeout) }
            td.number.wide {
                (runs_count(endpoint.running_runs, filter, "running")) span.faint { " / " (spec.concurrency) }
            }
            td.number { (runs_count(endpoint.waiting_runs, filter, "waiting")) }
            td.number { (runs_count(parked.map_or(0, |parked| parked.count), filter, "parked")) }
            td.end { (page.action(rpc, label).look("small").with("name", &spec.name)) }
        }
    }
}
