//! Stdout that is about to get a secret.

use std::{
    fs::{File, Permissions},
    io,
    os::{fd::AsFd, unix::fs::PermissionsExt},
};

use super::{Line, Tone, say};

/// If stdout is a file, takes away others' access to it, which a shell's `>` leaves to the umask.
///
/// A failure is only a warning, since the secret may never be shown again.
pub fn keep_private() {
    let restrict = || {
        let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let metadata = file.metadata()?;
        let mode = metadata.permissions().mode();
        if metadata.is_file() && mode & 0o077 != 0 {
            file.set_permissions(Permissions::from_mode(mode & 0o700))?;
            say(Line::toned(Tone::Quiet, "The file on stdout gets a secret, so now only its owner can read it."));
        }
        io::Result::Ok(())
    };
    if let Err(error) = restrict() {
        say(Line::toned(Tone::Warning, format!("Others may read the secret in the file on stdout: {error}.")));
    }
}
