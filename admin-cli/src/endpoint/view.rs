//! Endpoints, for people.

use tierce_proto::Endpoint;

use crate::{
    http,
    output::{Fields, Line, Table, Tone, time},
};

pub fn name(endpoint: &Endpoint) -> &str {
    endpoint.spec.as_ref().map_or("", |spec| &spec.name)
}

pub fn table(endpoints: &[Endpoint]) -> Table {
    let mut table = Table::new(&["ENDPOINT", "STATE", "WAITING", "RUNNING", "URL"]);
    for endpoint in endpoints {
        table.row([
            name(endpoint).into(),
            state(endpoint),
            endpoint.waiting_runs.to_string().into(),
            endpoint.running_runs.to_string().into(),
            endpoint.spec.as_ref().map_or("", |spec| &spec.url).into(),
        ]);
    }
    table
}

pub fn details(endpoint: &Endpoint) -> Vec<Line> {
    let spec = endpoint.spec.clone().unwrap_or_default();
    let mut fields = Fields::default();
    let origin = if endpoint.automatic { "  made for the bare URLs of this origin" } else { "" };
    fields.add("endpoint", Line::toned(Tone::Strong, &spec.name).quiet(origin));
    fields.add("state", state(endpoint).quiet(if endpoint.paused { "  its callbacks are held" } else { "" }));
    fields.add("url", &spec.url);
    http::view::add_terms(&mut fields, &spec.headers, &spec.expect_text, &spec.expect_json);
    fields.add("concurrency", spec.concurrency.to_string());
    fields.add("timeout", &spec.timeout);
    fields.add("created", time::moment(endpoint.created_at));
    fields.add("old secret until", time::moment(endpoint.old_secret_until));
    let waiting = Line::from(endpoint.waiting_runs.to_string());
    fields.add("waiting runs", waiting.quiet("  apart from those behind another of their subject"));
    fields.add("running runs", endpoint.running_runs.to_string());
    fields.lines()
}

fn state(endpoint: &Endpoint) -> Line {
    if endpoint.paused { Line::toned(Tone::Warning, "paused") } else { "active".into() }
}
