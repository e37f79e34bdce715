use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Runs a shell command if this process dies without dropping the tether, as under `kill -9`.
///
/// A shell waits for the end of a pipe that only this process holds. The kernel's parent-death signal would not do:
/// it comes when the spawning *thread* ends.
pub(crate) struct Tether(Child);

impl Tether {
    /// `cleanup` finds `argument` in `$1`.
    pub(crate) fn new(cleanup: &str, argument: impl AsRef<OsStr>) -> Self {
        let shell = Command::new("/bin/sh")
            .args(["-c", &format!("read -r _; {cleanup}"), "tether"])
            .arg(argument)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of the reach of Ctrl-C, which it has to survive.
            .process_group(0)
            .spawn();
        Self(shell.expect("cannot start /bin/sh"))
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
