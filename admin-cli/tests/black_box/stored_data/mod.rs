//! The databases that releases have written can still be read, and their work goes on.
//!
//! Each version's are in `tests/stored_data/VERSION`. `docs/stored-data.md` says how to write them.

mod census;
mod fixture;
mod read;
mod store;
mod worker;
mod write;

use std::path::Path;
use std::{env, fs};

use tierce_rig::Database;

use fixture::Fixture;
use store::Store;

const VERSIONS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored_data");

/// Writes a database with every kind of record, and reads it back. Then it reads those that are committed.
fn check(store: &Store) {
    let fresh = write::write(store);
    census::assert_complete(store, &fresh);
    read::read(store, &fresh);
    if env::var_os("WRITE_STORED_DATA").is_some() {
        fresh.save(&Path::new(VERSIONS).join(env!("CARGO_PKG_VERSION")).join(store.name()));
    }

    let versions = Vec::from_iter(fs::read_dir(VERSIONS).unwrap().map(|version| version.unwrap().path()));
    assert!(!versions.is_empty());
    for version in versions {
        eprintln!("reading {}", version.display());
        read::read(store, &Fixture::load(&version.join(store.name())));
    }
}

#[test]
fn what_each_version_stored_is_read_on_sqlite3_with_faketime() {
    check(&Store::sqlite());
}

#[test]
fn what_each_version_stored_is_read_on_postgres_with_faketime() {
    check(&Store::Server(Database::postgres()));
}

#[test]
fn what_each_version_stored_is_read_on_mysql_with_faketime() {
    check(&Store::Server(Database::mysql()));
}
