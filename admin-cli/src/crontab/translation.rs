//! A crontab's entries as tasks for the center, and as commands for the machine that they came from.

use std::collections::{BTreeMap, HashMap};

use tierce_center::model::digest;
use tierce_proto::{DefinitionSet, TaskDefinition, TaskSpec};

use super::reader::{Crontab, Entry, Remark, program_name};
use crate::{
    definitions::{comment, to_commented_yaml, yaml::quoted},
    exec,
};

pub struct Translation<'a> {
    pub crontab: &'a Crontab,
    pub app: &'a str,
    pub host: &'a str,
    /// Whose crontab it is, if it is a user's.
    pub owner: Option<&'a str>,
    /// The name of a system crontab, as two of a machine's may have the same line under other variables.
    pub file: Option<&'a str>,
}

impl Translation<'_> {
    pub fn definitions(&self) -> DefinitionSet {
        let task = |(name, entry)| TaskDefinition { spec: Some(self.spec(name, entry)), ..Default::default() };
        DefinitionSet { tasks: self.named().map(task).collect(), ..Default::default() }
    }

    pub fn tasks_file(&self) -> String {
        let Crontab { entries, omissions, cautions } = self.crontab;
        let remarks = |lead: &str, remarks: &[Remark]| -> String {
            remarks.iter().map(|Remark { line, text }| comment(&format!("Line {line} {lead}: {text}"))).collect()
        };
        let origins: Vec<_> = entries.iter().map(|entry| format!("Line {}", entry.line)).collect();
        comment(&format!("From a crontab of {}. The commands are in a file there.", self.host))
            + &remarks("is not carried over", omissions)
            + &remarks("is worth a look", cautions)
            + &to_commented_yaml(&self.definitions(), &origins)
    }

    pub fn commands_file(&self) -> String {
        let entries = &self.crontab.entries;
        let mut shared = entries.first().map(|first| first.variables.clone()).unwrap_or_default();
        shared.retain(|name, value| entries.iter().all(|entry| entry.variables.get(name) == Some(value)));

        let mut file = comment("For `tierce worker exec -f`. It may hold secrets, so keep it on this machine.");
        file += &field("", "app", self.app);
        file += &format!("labels:\n  - {}\n", quoted(&self.label()));
        file += &field("", "user", self.owner.unwrap_or_default());
        file += &env("", &shared);
        file += "commands:\n";
        for (name, entry) in self.named() {
            let mut own = entry.variables.clone();
            own.retain(|name, _| !shared.contains_key(name));
            file += &field("  - ", "name", &name);
            file += &field("    ", "description", &entry.description);
            file += &field("    ", "user", entry.user.as_deref().unwrap_or_default());
            file += &field("    ", "shell", &entry.command);
            file += &field("    ", "stdin", &entry.stdin);
            file += &env("    ", &own);
        }
        file
    }

    /// Each entry under its program's name and a digest of its own line, so that no other line bears on it.
    fn named(&self) -> impl Iterator<Item = (String, &Entry)> {
        let mut uses = HashMap::<String, usize>::new();
        self.crontab.entries.iter().map(move |entry| {
            let user = entry.user.as_deref().or(self.owner).unwrap_or_default();
            let digest =
                digest([self.host, user, &entry.cron, &entry.command, &entry.stdin].into_iter().chain(self.file));
            let name = format!("{}-{:06x}", program_name(&entry.command), digest >> 40);
            match *uses.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
                1 => (name, entry),
                nth => (format!("{name}-{nth}"), entry),
            }
        })
    }

    fn spec(&self, name: String, entry: &Entry) -> TaskSpec {
        TaskSpec {
            name: format!("{}/{name}", self.app),
            description: entry.description.clone(),
            call: format!("{}.{name}()", exec::BEAN),
            cron: entry.cron.clone(),
            dialect: "unix".into(),
            zone: entry.zone.name().into(),
            jitter: if entry.delay_minutes == 0 { String::new() } else { format!("{}m", entry.delay_minutes) },
            labels: vec![self.label()],
            overlap: "allow".into(),
            catch_up: "none".into(),
            tiers: "none".into(),
            timeout: "none".into(),
            on_lost: "tiers".into(),
            // Or else the runs of a machine that was down would all start when it returns.
            expire: "1m".into(),
            ..Default::default()
        }
    }

    fn label(&self) -> String {
        format!("host={}", self.host)
    }
}

fn field(lead: &str, key: &str, value: &str) -> String {
    if value.is_empty() { String::new() } else { format!("{lead}{key}: {}\n", quoted(value)) }
}

fn env(indent: &str, variables: &BTreeMap<String, String>) -> String {
    let lines = variables.iter().map(|(name, value)| format!("{indent}  {}: {}\n", quoted(name), quoted(value)));
    if variables.is_empty() { String::new() } else { format!("{indent}env:\n{}", lines.collect::<String>()) }
}
