//! A calendar's fields as flags, shared by `create` and `edit`.

use clap::Args;
use tierce_proto::CalendarSpec;

use super::days;
use crate::{
    error::Result,
    flag::{Clearable, named},
    help::filled,
    input::Input,
};

const FILE_BYTES: usize = 1 << 20;

pub const CLEARABLE: &[Clearable] =
    &[("exclude", "exclude"), ("include", "include"), ("window", "windows"), ("zone", "zone")];

#[derive(Args)]
pub struct Flags {
    /// When nothing fires: 2027-10-01, 12-25 of every year, sat, a range such as 2027-10-01..2027-10-07, or 02:00-03:00
    /// of every day. @FILE reads one a line, and ignores names beside them. Repeat it, or use commas, for more
    #[arg(long, value_name = "WHEN|@FILE", value_parser = filled())]
    exclude: Vec<String>,
    /// Days that count though --exclude names them, such as a working Saturday
    #[arg(long, value_name = "DAY|@FILE", value_parser = filled())]
    include: Vec<String>,
    /// A part of the day outside which nothing fires, such as 09:00-17:00 or 22:00-06:00. Repeat it for more
    #[arg(long = "window", value_name = "FROM-TO", value_parser = filled())]
    windows: Vec<String>,
    /// The IANA zone in which it is read [default: that of each task]
    #[arg(long, value_parser = filled())]
    zone: Option<String>,
    /// What the calendar is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

impl Flags {
    /// The names of the fields that a flag gave.
    pub fn fields(&self) -> Vec<String> {
        named([
            ("exclude", !self.exclude.is_empty()),
            ("include", !self.include.is_empty()),
            ("windows", !self.windows.is_empty()),
            ("zone", self.zone.is_some()),
            ("description", self.description.is_some()),
        ])
    }

    pub fn into_spec(self, name: String) -> Result<CalendarSpec> {
        let (exclude, include) = (with_files(self.exclude)?, with_files(self.include)?);
        let (zone, description) = (self.zone.unwrap_or_default(), self.description.unwrap_or_default());
        Ok(CalendarSpec { name, description, exclude, include, windows: self.windows, zone })
    }
}

fn with_files(values: Vec<String>) -> Result<Vec<String>> {
    let mut items = Vec::new();
    for value in values {
        let Some(path) = value.strip_prefix('@') else {
            items.push(value);
            continue;
        };
        let name = if path == "-" { "the list on stdin".into() } else { format!("the file `{path}`") };
        let file = Input { path: path.as_ref(), name, limit: FILE_BYTES, advice: "keep only its dates, one a line" };
        items.extend(days::read(&file.name, &file.text()?)?);
    }
    Ok(items)
}
