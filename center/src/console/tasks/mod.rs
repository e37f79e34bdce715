//! The list of tasks, a task's page, and what can be done to a task.

mod actions;
mod history;
mod list;
mod show;

pub use actions::change;
pub use list::list;
pub use show::show;
