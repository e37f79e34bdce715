//! Whose crontab it is, and from which machine, where no flag says.

use std::{
    env,
    path::{self, Path},
};

use tierce_center::model::limits;

use super::reader::{Kind, Machine};
use crate::{
    error::{Error, Result},
    exec::Account,
};

pub const THIS_MACHINE: Machine = Machine { has_user: |name| Account::named(name).is_ok(), has_program };

fn has_program(name: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(name).is_file())
}

pub fn kind_and_owner(file: &Path, is_system: bool, user: Option<String>) -> (Kind, Option<String>) {
    let file = path::absolute(file).unwrap_or_default();
    if user.is_some() {
        (Kind::User, user)
    } else if is_system || file == Path::new("/etc/crontab") || file.starts_with("/etc/cron.d") {
        (Kind::System, None)
    } else if file.starts_with("/var/spool/cron") {
        (Kind::User, file.file_name().map(|name| name.to_string_lossy().into()))
    } else {
        (Kind::Unstated, Account::own().map(|account| account.name))
    }
}

/// In the characters that a label and an app's name may have.
pub fn host(given: Option<String>) -> Result<String> {
    let host = given.unwrap_or_else(|| hostname::get().unwrap_or_default().to_string_lossy().into());
    let host = host.trim().to_ascii_lowercase();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let longest = limits::NAME_BYTES - app_of("").len();
    if host.is_empty() || host.len() > longest || !host.chars().all(is_allowed) {
        return Err(Error::Input(format!(
            "`{host}` cannot name the machine; give --host 1 to {longest} ASCII letters, digits, `-`, `_` and `.`"
        )));
    }
    Ok(host)
}

/// Each machine has an app of its own, so that its token and its `--prune` reach no other's tasks.
pub fn app_of(host: &str) -> String {
    format!("cron-{host}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_place_of_a_file_tells_its_kind_unless_a_flag_does() {
        for (file, is_system, user, kind, owner) in [
            ("/etc/crontab", false, None, Kind::System, None),
            ("/etc/cron.d/backups", false, None, Kind::System, None),
            ("/etc/cron.d/backups", false, Some("ana"), Kind::User, Some("ana")),
            ("/var/spool/cron/crontabs/ana", false, None, Kind::User, Some("ana")),
            ("copy", true, None, Kind::System, None),
        ] {
            let found = kind_and_owner(file.as_ref(), is_system, user.map(Into::into));
            assert_eq!(found, (kind, owner.map(Into::into)), "{file}");
        }
        assert_eq!(kind_and_owner("/etc/cron.daily/x".as_ref(), false, None).0, Kind::Unstated);
    }
}
