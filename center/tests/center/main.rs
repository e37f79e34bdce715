//! The real engine and store, driven on virtual time.

mod attempts;
mod catch_up;
mod cron_cases;
mod definitions;
mod overlap;
mod rejected_data;
mod simulation;
mod store_suite;
mod world;
