//! The center's nodes, and the apps that each owns.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::{
    page::{Page, View},
    time::span,
    widgets::*,
};

pub async fn list(page: &Page<'_>) -> Result<View, Status> {
    let status = page.api.apps().get_status(pb::GetStatusRequest {}).await?.into_inner();
    let rows = html! { @for node in &status.nodes { (row(page, &status, node)) } };
    let body = html! {
        header.heading { h1 { "Nodes" } }
        @for warning in &status.warnings { (problem(warning)) }
        @if status.nodes.is_empty() {
            (empty("The nodes are not shown", "They tell of every app, and this token is limited to some:",
                "tierce token show"))
        } @else {
            section.card { (table(&["State", "Node", "Version?", "Started?", "Clock skew#?", "Apps#"], rows)) }
        }
        section.card {
            header { h2 { "The center" } }
            dl.facts {
                (fact("Database", &status.database))
                (fact("Default zone", &status.zone))
                (fact("Runs are kept for", span(status.retention)))
            }
        }
    };
    Ok(View::live("Nodes", body))
}

fn row(page: &Page, status: &pb::Status, node: &pb::Node) -> Markup {
    let apps = Vec::from_iter(status.apps.iter().filter(|app| app.owner == node.id).map(|app| app.name.as_str()));
    let skew = node.skew.unwrap_or_default();
    html! {
        tr id={ "node-" (node.id) } {
            td { (badge(node.state().as_str_name())) }
            td.grow {
                b { (node.host) } @if node.id == status.node { " " span.tag { "this one" } }
                small.clip {
                    span.mono { (node.id) } " · " (node.address) @if !apps.is_empty() { " · owns " (apps.join(", ")) }
                }
                @for other in &node.unreachable {
                    small.bad { "Cannot reach " (other.id) " at " (other.address) ": " (other.error) }
                }
            }
            td.wide { (node.version) }
            td.wide.quiet { (page.clock.relative(node.started_at)) }
            td.number.wide.quiet {
                (skew.seconds.saturating_mul(1000).saturating_add((skew.nanos / 1_000_000).into())) "ms"
            }
            td.number { (apps.len()) }
        }
    }
}
