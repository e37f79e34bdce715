//! `tierce schedule preview`, which needs no center.

use std::iter;

use clap::Subcommand;
use jiff::Timestamp;
use tierce_center::schedule::{Cron, Dialect, Zone, parse_time};

use crate::{
    error::{Error, Result},
    output::{self, Format, Line, time},
};

/// Try out a cron expression
#[derive(Subcommand)]
#[command(before_help = "tierce schedule preview '0 2 * * *' --zone Asia/Shanghai")]
pub enum Command {
    /// Print the next slots of a cron expression; needs no center
    #[command(before_help = "
        tierce schedule preview '*/15 9-17 * * MON-FRI'
        tierce schedule preview '0 0 12 ? * 6L' --dialect quartz --count 12
        tierce schedule preview '30 2 * * *' --zone Europe/Berlin --after 2027-03-27")]
    Preview {
        /// The expression, in quotes
        #[arg(value_name = "EXPR")]
        cron: String,
        /// How to read it: unix, spring or quartz [default: inferred]
        #[arg(long)]
        dialect: Option<Dialect>,
        /// The IANA zone that it is read in
        #[arg(long, env = "TIERCE_ZONE", hide_env_values = true, default_value = "UTC")]
        zone: Zone,
        /// Start after this time, read in that zone [default: now]
        #[arg(long, value_name = "TIME")]
        after: Option<String>,
        /// How many slots to print, up to 10000
        #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=10_000))]
        count: u16,
    },
}

impl Command {
    pub fn execute(self, format: Format) -> Result {
        let Self::Preview { cron, dialect, zone, after, count } = self;
        let cron = Cron::parse(&cron, dialect)?;
        let after = after.map_or(Ok(Timestamp::now()), |after| parse_time(&after, &zone))?;
        let next = |after: &Timestamp| cron.next_after(*after, &zone);
        let slots: Vec<_> = iter::successors(next(&after), next).take(count.into()).collect();
        if slots.is_empty() {
            let after = time::exact(after, zone.time_zone());
            return Err(Error::Input(format!(
                "it never fires after {after}; check its year, or give an earlier --after"
            )));
        }
        if format == Format::Json {
            return output::print_text(&format!("{:#}", serde_json::json!({ "times": slots })));
        }
        let words = Line::from(cron.words().map(|words| format!("{words}. ")).unwrap_or_default());
        output::say(words.quiet(format!("Read as {} cron, in {}.", cron.dialect(), zone.name())));
        output::print(time::slots(&slots, zone.time_zone()))?;
        if slots.len() < count.into() {
            output::say("It has no later slot.");
        }
        Ok(())
    }
}
