//! The real engine and store, driven on virtual time.

mod attempts;
mod callbacks;
mod catch_up;
mod cluster;
mod cron_cases;
mod definitions;
mod ledger;
mod limits;
mod limits_manual;
mod overlap;
mod rejected_data;
mod restore;
mod simulation;
mod store_suite;
mod subjects;
mod world;
