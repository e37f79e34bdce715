//! Channels, their rules and their open incidents.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::{
    change::{self, Done},
    page::{Page, View},
    troubles,
    widgets::*,
};
use crate::model::{trouble::KINDS, wording::count};

const CHANNEL_KINDS: [&str; 6] = ["slack", "email", "webhook", "dingtalk", "feishu", "wecom"];

pub async fn list(page: &Page<'_>) -> Result<View, Status> {
    let channels = page.api.alerts().list_channels(pb::ListChannelsRequest::default()).await?.into_inner().channels;
    let incidents = page.api.alerts().list_incidents(pb::ListIncidentsRequest::default()).await?.into_inner().incidents;
    let advice = "A channel tells people when something fails, parks or is overdue. A new one has sensible rules.";
    let body = html! {
        header.heading {
            h1 { "Alerts" }
            div.actions {
                @if !channels.is_empty() { a.button href="runs?app=tierce" { "Messages sent" } }
                (page.action("Alerts/CreateChannel", "Add a channel").look("primary")
                    .asking("A new channel", channel_fields()))
            }
        }
        @if channels.is_empty() {
            (empty("No channels yet", advice, "tierce alert channel create ops --kind slack --url-file slack.url"))
        }
        @for one in &channels { @if let Some(spec) = &one.spec { (channel(page, one, spec, &incidents)) } }
    };
    Ok(View::live("Alerts", body))
}

/// Answers with a page of its own, so that a webhook's new secret is in no cookie or address.
pub async fn create(page: &Page<'_>) -> Result<View, Status> {
    let [name, kind, url, secret, from] = ["name", "kind", "url", "secret", "from"].map(|name| page.form.text(name));
    let to = page.form.get("to").split(',').map(str::trim).filter(|to| !to.is_empty()).map(String::from).collect();
    let spec = pb::ChannelSpec { name: name.clone(), kind, url, secret, from, to, ..Default::default() };
    let request = pb::CreateChannelRequest { spec: Some(spec), ..Default::default() };
    let channel = page.api.alerts().create_channel(request).await?.into_inner();
    let body = html! {
        header.heading { h1 { "Added " (name) } }
        @if !channel.new_secret.is_empty() {
            p { "Its messages are signed with this secret. Keep it, as it is not shown again." }
            (command(&channel.new_secret))
        }
        div.actions {
            (page.action("Alerts/TestChannel", "Send a test").look("primary").with("name", &name))
            a.button href="alerts" { "See its rules" }
        }
    };
    Ok(View::new("Alerts", body))
}

pub async fn change(page: &Page<'_>, rpc: &str) -> Result<Done, Status> {
    let (mut alerts, form, name) = (page.api.alerts(), &page.form, page.form.text("name"));
    let [kind, scope, after] = ["kind", "scope", "after"].map(|name| form.text(name));
    let rules = vec![pb::AlertRule { kind, scope, after, count: form.number("count")?.into(), off: form.has("off") }];
    Ok(match rpc {
        "TestChannel" => {
            let run = alerts.test_channel(pb::TestChannelRequest { name }).await?.into_inner();
            Done::saying("This run sends the test.").then(format!("runs/{}", run.id))
        }
        "DeleteChannel" => {
            alerts.delete_channel(pb::DeleteChannelRequest { name }).await?;
            Done::saying("Deleted the channel.")
        }
        "SetRules" => {
            alerts.set_rules(pb::SetRulesRequest { channel: name, rules, force: false }).await?;
            Done::saying("Set the rule.")
        }
        "DeleteRules" => {
            alerts.delete_rules(pb::DeleteRulesRequest { channel: name, rules }).await?;
            Done::saying("Deleted the rule.")
        }
        _ => return Err(change::unknown()),
    })
}

fn channel(page: &Page, channel: &pb::Channel, spec: &pb::ChannelSpec, incidents: &[pb::Incident]) -> Markup {
    let action = |rpc, label| page.action(rpc, label).look("small").with("name", &spec.name);
    let open = incidents.iter().filter(|incident| incident.channel == spec.name).flat_map(|incident| &incident.trouble);
    let rules = html! {
        @for rule in &channel.rules {
            tr {
                td { b { (rule.kind.replace('_', " ")) } @if rule.off { " " (badge("off")) } }
                td.grow { @if rule.scope.is_empty() { span.quiet { "all apps" } } @else { span.clip { (rule.scope) } } }
                td.number { @if rule.after.is_empty() { span.faint { "default" } } @else { (rule.after) } }
                td.number.wide { (rule.count.max(1)) }
                td.end {
                    (action("Alerts/DeleteRules", "Delete").look("small plain").with("kind", &rule.kind)
                        .with("scope", &rule.scope).asking("Delete this rule?", html! {}))
                }
            }
        }
    };
    html! {
        section.card id={ "channel-" (spec.name) } {
            header {
                div {
                    h2 { (spec.name) " " span.tag { (spec.kind) } } small.mono { (spec.url) " " (spec.to.join(", ")) }
                }
                div.actions {
                    (action("Alerts/TestChannel", "Send a test"))
                    (action("Alerts/SetRules", "Set a rule").asking(format!("A rule for {}", spec.name), rule_fields()))
                    (action("Alerts/DeleteChannel", "Delete").look("small danger")
                        .asking(format!("Delete {}?", spec.name), html! {
                        p { "Its rules and incidents go with it, and what it has yet to be sent is cancelled." }
                    }))
                }
            }
            @if !channel.error.is_empty() { (problem(&channel.error)) }
            @if channel.incidents > 0 {
                h3 { (count(channel.incidents, "open incident")) } (troubles::rows(page, open))
            }
            (table(&["Rule", "For", "After#", "Count#?", ""], rules))
        }
    }
}

fn channel_fields() -> Markup {
    html! {
        div.columns {
            label.field { span { "Name" } input name="name" placeholder="ops" required autocomplete="off"; }
            label.field { span { "Kind" } select name="kind" { @for kind in CHANNEL_KINDS { option { (kind) } } } }
        }
        (input("URL", "url", "https://…, or smtp://USER@HOST:587"))
        label.field {
            span { "Signing secret or password, if it has one" }
            input type="password" name="secret" autocomplete="new-password";
        }
        div.columns.for-email {
            (input("From", "from", "tierce@example.com")) (input("To", "to", "ops@example.com, …"))
        }
    }
}

fn rule_fields() -> Markup {
    let kinds = KINDS.iter().map(|kind| kind.as_str_name());
    html! {
        div.columns {
            label.field {
                span { "Trouble" }
                select name="kind" {
                    @for kind in kinds.chain(["all"]) { option value=(kind) { (kind.replace('_', " ")) } }
                }
            }
            (input("For", "scope", "All apps; or shop, or shop/nightly"))
            (input("After it has lasted", "after", "The kind's default; or 10m"))
            (input("And its count is", "count", "1"))
        }
        label.check { input type="checkbox" name="off"; "Send no alert for this" }
    }
}
