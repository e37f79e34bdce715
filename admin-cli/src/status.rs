//! `tierce status`: the node, its apps, and what needs a person.

use tierce_center::schedule::format_duration;
use tierce_proto::{GetStatusRequest, Status};

use crate::{
    api::Api,
    app, attention,
    error::Result,
    output::{self, Fields, Format, Line, Tone, time},
};

pub async fn execute(api: &Api, format: Format) -> Result {
    let status = api.ask(api.apps().get_status(GetStatusRequest {})).await?;
    format.show(&status, || output::print(report(api, &status)))
}

fn report(api: &Api, status: &Status) -> Vec<Line> {
    let mut node = Fields::default();
    node.add("center", Line::toned(Tone::Strong, api.url()));
    node.add("version", &status.version);
    node.add("started", time::moment(status.started_at));
    node.add("database", &status.database);
    node.add("zone", &status.zone);
    node.add("retention", time::duration(status.retention).map(format_duration).unwrap_or_default());
    let apps = if status.apps.is_empty() { vec![app::NONE.into()] } else { app::table(&status.apps).lines() };

    let warnings = status.warnings.iter().map(|warning| attention::headline(Tone::Warning, warning));
    let mut notices: Vec<_> = warnings.chain(status.apps.iter().flat_map(|app| attention::notices(api, app))).collect();
    if notices.is_empty() && !status.apps.is_empty() {
        notices.push(vec![Line::toned(Tone::Good, "Nothing needs attention.")]);
    }
    [vec![node.lines(), apps], notices].concat().join(&Line::default())
}
