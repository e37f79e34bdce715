//! Tierce's schema, for SQLite, PostgreSQL and MySQL.

#![warn(missing_docs)]

mod dialect;
mod m001_schema;

use sea_orm_migration::prelude::*;
pub use sea_orm_migration::{MigrationStatus, MigratorTrait};

/// Every migration, oldest first.
pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![Box::new(m001_schema::Migration)]
    }

    /// The default name would be shared with any other sea-orm program on the same database.
    fn migration_table_name() -> DynIden {
        "tierce_migrations".into_iden()
    }
}
