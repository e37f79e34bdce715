//! A user of this machine.

use std::ffi::CString;

use nix::unistd::{Gid, Uid, User, initgroups, setgid, setuid};
use tierce_center::schedule::quoted;

pub struct Account {
    pub name: String,
    pub home: String,
    uid: Uid,
    gid: Gid,
}

impl Account {
    pub fn named(name: &str) -> Result<Self, String> {
        let user = User::from_name(name).map_err(|error| format!("cannot look up user {}: {error}", quoted(name)))?;
        user.map(Self::from).ok_or_else(|| format!("this machine has no user {}", quoted(name)))
    }

    /// That of this process, which in a container may have none.
    pub fn own() -> Option<Self> {
        User::from_uid(Uid::effective()).ok()?.map(Self::from)
    }

    /// Makes this process that user for good, with the user's groups.
    pub fn assume(&self) -> Result<(), String> {
        let refuse = |why: &str| format!("cannot run commands as {}: {why}", self.name);
        match Uid::effective() {
            own if own == self.uid => return Ok(()),
            // Any other user who may change would hand that right on to the command.
            own if !own.is_root() => return Err(refuse("only root can become another user")),
            _ => {}
        }
        let name = CString::new(&*self.name).map_err(|error| refuse(&error.to_string()))?;
        let changed = initgroups(&name, self.gid).and_then(|()| setgid(self.gid)).and_then(|()| setuid(self.uid));
        changed.map_err(|error| refuse(error.desc()))
    }
}

impl From<User> for Account {
    fn from(user: User) -> Self {
        Self { name: user.name, home: user.dir.to_string_lossy().into(), uid: user.uid, gid: user.gid }
    }
}
