//! `tierce status`: the nodes, their apps, and what needs a person.

use tierce_center::schedule::format_duration;
use tierce_proto::{GetStatusRequest, Status};

use crate::{
    api::Api,
    app, attention,
    error::Result,
    node,
    output::{self, Fields, Format, Line, Tone, time},
};

pub async fn execute(api: &Api, format: Format) -> Result {
    let status = api.ask(api.apps().get_status(GetStatusRequest {})).await?;
    format.show(&status, || output::print(report(api, &status)))
}

fn report(api: &Api, status: &Status) -> Vec<Line> {
    let mut center = Fields::default();
    center.add("center", Line::toned(Tone::Strong, api.url()));
    center.add("version", &status.version);
    center.add("started", time::moment(status.started_at));
    center.add("database", &status.database);
    center.add("zone", &status.zone);
    center.add("retention", time::duration(status.retention).map(format_duration).unwrap_or_default());
    let is_cluster = node::is_cluster(status);
    let mut sections = vec![center.lines()];
    // A token that is limited to some apps is shown no nodes.
    sections.extend((is_cluster && !status.nodes.is_empty()).then(|| node::table(status).lines()));
    let apps = app::table(&status.apps, is_cluster);
    sections.push(if apps.is_empty() { vec![app::NONE.into()] } else { apps.lines() });

    let warnings = status.warnings.iter().map(|warning| output::headline(Tone::Warning, warning));
    let mut notices: Vec<_> = warnings.collect();
    if is_cluster {
        notices.extend(node::notices(status));
    }
    notices.extend(attention::notices(api, &status.apps));
    if notices.is_empty() && !status.apps.is_empty() {
        notices.push(vec![Line::toned(Tone::Good, "Nothing needs attention.")]);
    }
    [sections, notices].concat().join(&Line::default())
}

#[cfg(test)]
mod tests {
    use tierce_proto::{App, Hold, Node, Pause, Unreachable, node::State};
    use tierce_sdk::Connection;

    use super::*;

    fn node(id: &str, state: State, skew_millis: i64) -> Node {
        Node {
            id: id.into(),
            address: format!("{id}:7420"),
            host: format!("host-{id}"),
            version: "1.0".into(),
            state: state.into(),
            skew: Some(prost_types::Duration {
                seconds: skew_millis / 1000,
                nanos: (skew_millis % 1000) as i32 * 1_000_000,
            }),
            ..Node::default()
        }
    }

    fn app(name: &str) -> App {
        App { name: name.into(), owner: "a".into(), workers: 1, ..App::default() }
    }

    fn unreachable(id: &str) -> Vec<Unreachable> {
        vec![Unreachable { id: id.into(), address: format!("{id}:7420"), error: "refused".into() }]
    }

    /// The report, with one space between words, that the live node `a` gives of itself and these.
    fn shown(database: &str, others: &[Node], apps: &[App]) -> String {
        let nodes = [&[node("a", State::Live, 0)], others].concat();
        let (database, version) = (database.into(), "1.0".into());
        let status = Status { database, version, node: "a".into(), nodes, apps: apps.into(), ..Status::default() };
        let api = Api::over(Connection::builder().url("https://a:7420").token("token").build().unwrap());
        let squeeze = |line: &Line| line.render(false).split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
        report(&api, &status).iter().map(squeeze).collect()
    }

    #[track_caller]
    fn check(text: &str, said: &[&str], unsaid: &[&str]) {
        said.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
        unsaid.iter().for_each(|part| assert!(!text.contains(part), "`{part}` in:\n{text}"));
    }

    #[test]
    fn a_lone_node_on_sqlite_shows_no_nodes_and_no_owners() {
        check(&shown("sqlite", &[], &[app("shop")]), &["RUNNING PARKED\n", "Nothing needs"], &["NODE", "host-a"]);
    }

    #[test]
    fn a_sound_cluster_shows_its_nodes_the_one_that_answered_and_each_owner() {
        let text = shown("postgres", &[node("b", State::Leaving, -999)], &[app("shop")]);
        let rows =
            ["a a:7420 host-a live 0 0 answered\n", "b b:7420 host-b leaving 0 -999ms\n", "shop 1 0 0 0 0 0 a\n"];
        check(&text, &rows, &["VERSION", "!"]);
    }

    #[test]
    fn versions_are_shown_when_they_differ() {
        let newer = Node { version: "1.1".into(), ..node("b", State::Live, 0) };
        check(&shown("mysql", &[newer], &[]), &["SKEW VERSION\n", "live 0 0 1.0 answered\n", "live 0 0 1.1\n"], &[]);
    }

    #[test]
    fn each_trouble_of_a_node_has_its_cause_and_its_next_step() {
        let cut_off = Node { unreachable: unreachable("a"), ..node("b", State::Live, 0) };
        for (node, said) in [
            (node("b", State::Lost, 0), ["node b:7420 on host-b is lost", "start it again"]),
            (node("b", State::Live, -2_500), ["is 2.5s behind the database's", "NTP"]),
            (node("b", State::Skewed, 7_200_000), ["is 2h ahead of the database's", "owns no app"]),
            (cut_off, ["on host-a cannot be reached\n", "from b:7420: refused\nRequests"]),
        ] {
            check(&shown("postgres", &[node], &[app("shop")]), &said, &["Nothing needs"]);
        }
    }

    #[test]
    fn a_lost_node_is_one_matter_whoever_cannot_reach_it() {
        let nodes =
            [node("b", State::Lost, 5_000), Node { unreachable: unreachable("b"), ..node("c", State::Live, 0) }];
        assert_eq!(shown("postgres", &nodes, &[]).matches("! ").count(), 1);
    }

    #[test]
    fn apps_that_fail_alike_share_a_notice() {
        let apps = [("crm", "no database"), ("erp", "no owner"), ("shop", "no database")];
        let text = shown("postgres", &[], &apps.map(|(name, error)| App { error: error.into(), ..app(name) }));
        check(&text, &["2 apps do not answer: no database", "erp does not answer: no owner"], &["shop does"]);
    }

    #[test]
    fn each_trouble_of_an_app_has_its_cause_and_its_next_step() {
        let since = Some(prost_types::Timestamp { seconds: 86_400, nanos: 0 });
        let hold = Some(Hold { reason: "it was restored".into(), since, until: None });
        let held = App { hold: hold.clone(), waiting_runs: 2, ..app("shop") };
        let cancel = "tierce run cancel --app shop --state waiting --until 1970-01-02T00:00:00.000Z\n";
        for (apps, said) in [
            (vec![held.clone()], ["shop is held: it was restored", cancel, "tierce app resume shop\n"]),
            (vec![App { hold, ..app("crm") }, held], ["2 apps are held", cancel, "tierce app resume --all\n"]),
            (
                vec![App { silent_until: since, ..app("shop") }],
                ["shop: no task fires until 1970-01-0", "a clock was ahead", "tierce app resume shop\n"],
            ),
            (
                vec![App { pause: Some(Pause { since, until: since, paused_by: "ana".into() }), ..app("shop") }],
                ["shop is paused until 1970-01-0", "by ana", "tierce app resume shop\n"],
            ),
            (
                vec![App { runs_awaiting_workers: vec!["r1".into()], ..app("shop") }],
                ["shop: runs wait for a lost worker", "tierce run show r1\n", "tierce run retry r1\n"],
            ),
            (
                vec![App { unreachable_workers: unreachable("w"), ..app("shop") }],
                ["its owner, node a, cannot reach 1 worker", "w:7420: refused", "they pull"],
            ),
        ] {
            check(&shown("postgres", &[], &apps), &said, &["Nothing needs", "--app crm"]);
        }
    }
}
