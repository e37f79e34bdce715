//! Definitions as YAML files: `export`, `diff`, `apply` and `schema`.

mod apply;
mod argument;
mod export;
mod files;
mod layout;
mod plan;
mod read;
mod references;
mod remark;
mod schema;
#[cfg(test)]
mod tests;
mod write;
pub mod yaml;

pub use apply::{Apply, Diff};
pub use export::Export;
pub use plan::field_lines;
pub use schema::print_schema;
pub use write::{to_commented_yaml, to_yaml};
pub use yaml::comment;
