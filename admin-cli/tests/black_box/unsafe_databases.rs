//! A center does not start on a database where it would break its promises unawares.

use std::fs;

use tierce_rig::{Center, Database, Kind, Port, until};

use crate::support::{TIERCE, now};

#[track_caller]
fn assert_refuses(center: &mut Center, flags: &str, words: &str) {
    center.set_flags(flags);
    center.respawn();
    let log = center.ready().unwrap_err();
    assert!(log.contains("exit status: 2") && log.contains(words), "{log}");
}

/// `copy` puts a copy of the stopped center's database in its place.
fn check_copy(flags: &str, copy: impl Fn(&Center)) {
    let mut center = Center::start(TIERCE, Port::reserve(), flags).unwrap();
    let made = now();
    center.cli().run("task create shop/ping --http http://127.0.0.1:9/ --manual").ok();
    center.restart();
    center.process.terminate();
    center.process.wait();
    until("the next second, which is all that MySQL tells apart", || now() > made);
    copy(&center);

    // Being refused changes nothing.
    (0..2).for_each(|_| assert_refuses(&mut center, flags, "this database is a copy"));
    for more in ["--moved", ""] {
        center.set_flags(&format!("{flags} {more}"));
        center.restart();
        assert!(center.cli().run("app show shop --json").json()["hold"].is_null());
    }
}

#[test]
fn a_copied_file_is_refused_until_it_is_said_to_have_moved() {
    check_copy("", |center| {
        let (file, copy) = (center.data_dir().join("tierce.db"), center.data_dir().join("copy"));
        fs::copy(&file, &copy).and_then(|_| fs::rename(&copy, &file)).unwrap();
    });
}

fn check_dump(database: Database) {
    check_copy(&format!("--database {}", database.url()), |_| database.restore(&database.dump()));
}

#[test]
fn a_loaded_dump_is_refused_until_it_is_said_to_have_moved_on_postgres() {
    check_dump(Database::postgres());
}

#[test]
fn a_loaded_dump_is_refused_until_it_is_said_to_have_moved_on_mysql() {
    check_dump(Database::mysql());
}

#[test]
fn an_empty_database_is_not_taken_for_a_restored_one_and_stays_empty_on_postgres() {
    let database = Database::postgres();
    for flags in [String::new(), format!("--database {}", database.url())] {
        let mut center = Center::spawn(TIERCE, Port::reserve(), &format!("{flags} --restored"), &[]);
        assert!(center.ready().unwrap_err().contains("load the copy first"));
        assert!(!center.data_dir().join("tierce.db").exists());
    }
    assert_eq!(database.sql("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'tierce%'"), "0");
}

fn check_unflushed(kind: Kind, setting: &str, mend: &str) {
    let mut database = Database::start(kind);
    database.start_again_with(Some(setting));
    let flags = format!("--database {}", database.url());
    let mut center = Center::start(TIERCE, Port::reserve(), &format!("{flags} --allow-unflushed-commits")).unwrap();
    assert_refuses(&mut center, &flags, mend);
}

#[test]
fn commits_that_are_not_flushed_are_refused_on_postgres() {
    check_unflushed(Kind::Postgres, "--fsync=off", "fsync = on");
    check_unflushed(Kind::Postgres, "--synchronous-commit=off", "synchronous_commit = on");
}

#[test]
fn commits_that_are_not_flushed_are_refused_on_mysql() {
    check_unflushed(Kind::MySql, "--sync-binlog=0", "sync_binlog = 1");
}

#[test]
fn commits_that_are_not_flushed_are_refused_on_mariadb() {
    check_unflushed(Kind::MariaDb, "--innodb-flush-log-at-trx-commit=2", "innodb_flush_log_at_trx_commit = 1");
}
