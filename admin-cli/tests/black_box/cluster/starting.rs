//! Nodes that find an empty, a half-made or a newer schema.

use std::fs;

use tierce_rig::{Center, Database, Folder, Port, until};

use crate::support::{Scene, TIERCE, node};

/// Starts three nodes at once, none with a token, and asserts that one token is made, which all accept.
fn check_start_together(database: &Database, shared: Option<&Folder>) {
    database.restore("");
    let folder = shared.map(|folder| format!("--data-dir {}", folder.display())).unwrap_or_default();
    let flags = format!("--database {} {folder}", database.url());
    let mut nodes = [(); 3].map(|()| Center::spawn(TIERCE, Port::reserve(), &flags, &[]));
    nodes.iter_mut().for_each(Center::until_ready);

    let folders = shared.map_or_else(|| nodes.iter().map(Center::data_dir).collect(), |it| vec![it.to_path_buf()]);
    let tokens: Vec<_> =
        folders.iter().filter_map(|folder| fs::read_to_string(folder.join("admin.token")).ok()).collect();
    assert_eq!(tokens.len(), 1, "so many data folders hold a token");
    for (index, node) in nodes.iter().enumerate() {
        let cli = node.cli().with("TIERCE_TOKEN", tokens[0].trim());
        until("three nodes", || cli.run("status --json").json()["nodes"].as_array().unwrap().len() == 3);
        cli.run(&format!("task create shop/t{index} --call probe.echo --manual --force")).ok();
        cli.with("TIERCE_TOKEN", "not-the-token-of-this-center").run("status").fails(1, &["token"]);
    }
}

fn check_newer_schema(database: &Database) {
    database.sql("INSERT INTO tierce_migrations (version, applied_at) VALUES ('m999_to_come', 0)");
    let log = node(&database.url(), "").ready().unwrap_err();
    assert!(log.contains("newer"), "{log}");
}

fn check_starts(database: &Database) {
    check_start_together(database, None);
    check_start_together(database, Some(&Folder::create()));
    check_newer_schema(database);
}

#[test]
fn nodes_that_start_at_once_share_one_schema_and_token_and_refuse_a_newer_schema_on_postgres() {
    check_starts(&Database::postgres());
}

#[test]
fn nodes_that_start_at_once_share_one_schema_and_token_and_refuse_a_newer_schema_on_mariadb() {
    check_starts(&Database::mariadb());
}

#[test]
fn nodes_that_start_at_once_share_one_schema_and_token_and_refuse_a_newer_schema_on_mysql() {
    check_starts(&Database::mysql());
}

/// MySQL commits each table and index by itself. One kill lands among the tables, and one among the indexes.
#[test]
fn a_migration_that_a_kill_cuts_short_is_finished_at_the_next_start_on_mysql() {
    const INDEXES: &str = "SELECT DISTINCT table_name, index_name FROM information_schema.statistics \
                           WHERE table_schema = DATABASE() ORDER BY 1, 2";
    let database = Database::mysql();
    node(&database.url(), "").until_ready();
    let mut session = database.session();
    let whole = session.sql(INDEXES);
    let total = whole.lines().count();

    for progress in [total / 4, total * 3 / 4] {
        until("a kill in mid-migration", || {
            database.restore("");
            let mut node = node(&database.url(), "");
            // The rig's own polling would be too slow to catch it.
            while session.sql(INDEXES).lines().count() < progress {
                assert_eq!(node.process.exit_status(), None);
            }
            node.process.kill();
            session.sql(INDEXES).lines().count() + 1 < total
        });

        let scene = Scene::cluster(&database, 1);

        assert_eq!(database.sql(INDEXES), whole);
        let _worker = scene.worker(&[]);
        scene.until(&scene.submit("probe.echo x --key k"), "succeeded: succeeded");
    }
}
