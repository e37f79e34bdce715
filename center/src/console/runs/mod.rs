//! The list of runs, a run's page, and what can be done to runs.

mod attempts;
mod bar;
mod bulk;
mod facts;
mod list;
mod log;
mod row;
mod show;
mod verb;

pub use bulk::change;
pub use list::list;
pub use log::tail;
pub use row::{Listing, rows};
pub use show::show;
