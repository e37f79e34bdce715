//! `tierce calendar`.

mod days;
mod flags;

use clap::{Args, Subcommand};
use tierce_proto::{Calendar, CalendarRequest, CreateCalendarRequest, EditCalendarRequest, ListCalendarsRequest};

use self::flags::{CLEARABLE, Flags};
use crate::{
    api::Api,
    error::Result,
    flag::{self, Clearable},
    help::filled,
    output::{self, Fields, Format, Line, Table, Tone, count, some_of},
};

/// How many items of a list a summary names.
const NAMED_ITEMS: usize = 4;

/// Define the dates and times of day at which tasks do not fire
#[derive(Subcommand)]
#[command(before_help = "
    tierce calendar create shop/workdays --exclude sat,sun --exclude @days.csv
    tierce calendar list")]
pub enum Command {
    /// Define a calendar, which the app's tasks then name with --calendar
    #[command(before_help = "
        tierce calendar create shop/holidays --exclude @holidays.csv
        tierce calendar create shop/office --exclude sat,sun --window 09:00-17:00
        tierce calendar create shop/cn --exclude sat,sun,2027-10-01..2027-10-07 \\
            --include 2027-10-09 --zone Asia/Shanghai")]
    Create {
        #[command(flatten)]
        name: Name,
        #[command(flatten)]
        flags: Flags,
    },
    /// List calendars
    #[command(before_help = "
        tierce calendar list
        tierce calendar list --app shop --json")]
    List {
        /// Only this app's
        #[arg(long, value_parser = filled())]
        app: Option<String>,
    },
    /// Show a calendar, and the tasks that use it
    #[command(before_help = "tierce calendar show shop/holidays")]
    Show(Name),
    /// Change what the flags name, for every slot from now on
    #[command(before_help = "
        tierce calendar edit shop/holidays --exclude @2027.csv --exclude @2028.csv
        tierce calendar edit shop/office --clear window")]
    #[command(after_help = "A list that is given replaces the whole of the one that it had.")]
    Edit {
        #[command(flatten)]
        name: Name,
        #[command(flatten)]
        flags: Flags,
        /// Remove what these flags had set, as in --clear include,window
        #[arg(long = "clear", value_name = "FLAG", value_delimiter = ',', value_parser = flag::one_of(CLEARABLE))]
        cleared: Vec<Clearable>,
    },
    /// Remove a calendar that no task uses
    #[command(before_help = "tierce calendar delete shop/holidays")]
    Delete(Name),
}

#[derive(Args)]
pub struct Name {
    /// The calendar
    #[arg(value_name = "APP/NAME")]
    name: String,
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let mut calendars = api.calendars();
        let (lead, calendar) = match self {
            Self::List { app } => {
                let request = ListCalendarsRequest { app: app.unwrap_or_default() };
                let list = api.ask(calendars.list_calendars(request)).await?;
                let none = "No calendars. `tierce calendar create --help` shows how to define one.";
                return format.show(&list, || output::print_table(table(&list.calendars), none));
            }
            Self::Show(Name { name }) => {
                let calendar = api.ask(calendars.get_calendar(CalendarRequest { name })).await?;
                return format.show(&calendar, || output::print(details(&calendar)));
            }
            Self::Create { name: Name { name }, flags } => {
                let request = CreateCalendarRequest { spec: Some(flags.into_spec(name)?) };
                ("Created", api.ask(calendars.create_calendar(request)).await?)
            }
            Self::Edit { name: Name { name }, flags, cleared } => {
                let fields = flag::with_cleared(flags.fields(), &cleared)?;
                flag::require_change(&fields, "calendar", "--exclude 12-25")?;
                let request = EditCalendarRequest { spec: Some(flags.into_spec(name)?), fields };
                ("Edited", api.ask(calendars.edit_calendar(request)).await?)
            }
            Self::Delete(Name { name }) => {
                ("Deleted", api.ask(calendars.delete_calendar(CalendarRequest { name })).await?)
            }
        };
        let name = calendar.spec.as_ref().map_or("", |spec| &spec.name);
        output::say(Line::from(format!("{lead} ")).and(Tone::Strong, name).plain(format!(": {}.", rules(&calendar))));
        format.show_json(&calendar)
    }
}

fn table(calendars: &[Calendar]) -> Table {
    let mut table = Table::new(&["CALENDAR", "TASKS", "RULES"]).ending_in_remark();
    for calendar in calendars {
        let name = calendar.spec.as_ref().map_or("", |spec| &spec.name);
        table.row([name, &calendar.task_count.to_string(), &rules(calendar)].map(Line::from));
    }
    table
}

fn details(calendar: &Calendar) -> Vec<Line> {
    let spec = calendar.spec.clone().unwrap_or_default();
    let mut fields = Fields::default();
    fields.add("calendar", Line::toned(Tone::Strong, &spec.name));
    fields.add_lines("purpose", spec.description.lines());
    fields.add("zone", if spec.zone.is_empty() { "that of each task" } else { &spec.zone });
    fields.add_lines("excludes", &spec.exclude);
    fields.add_lines("includes", &spec.include);
    fields.add_lines("windows", &spec.windows);
    fields.add("used by", count(calendar.task_count, "task"));
    fields.add_lines("", some_of(&calendar.tasks, calendar.task_count));
    fields.lines()
}

/// `excludes sat, sun; fires only in 09:00-17:00`.
fn rules(calendar: &Calendar) -> String {
    let spec = calendar.spec.clone().unwrap_or_default();
    let lists = [("excludes", spec.exclude), ("includes", spec.include), ("fires only in", spec.windows)];
    let rule = |(verb, items): &(&str, Vec<String>)| {
        let named = some_of(&items[..items.len().min(NAMED_ITEMS)], items.len() as u64);
        format!("{verb} {}", named.collect::<Vec<_>>().join(", "))
    };
    let rules: Vec<_> = lists.iter().filter(|(_, items)| !items.is_empty()).map(rule).collect();
    if rules.is_empty() { "excludes nothing".into() } else { rules.join("; ") }
}
