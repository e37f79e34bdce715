//! Tierce as its users meet it: the real binary, real SDK workers in processes of their own, real databases.
//!
//! Tests act through the command line where they can, and read the center's records through its API. Workers keep a
//! journal, so that their word can be held against the center's.

mod access;
mod access_commands;
mod addresses;
mod alerts;
mod bad_input;
mod callbacks;
mod chaos;
mod client;
mod cluster;
mod commands;
mod compose;
mod console;
mod crashes;
mod crontab;
mod databases;
mod demo;
mod deploy_manual;
mod deploys;
mod files;
mod flows;
mod handlers;
mod insights;
mod json;
mod ledger;
mod limits;
mod logs;
mod metrics;
mod rules;
mod runs;
mod schedules;
mod sdk;
mod security_manual;
mod serve;
mod stored_data;
mod support;
mod tasks;
mod traces;
mod unsafe_databases;
mod why;
mod workers;
