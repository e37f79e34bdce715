use std::path::PathBuf;
use std::{env, fs};

use rustix::process::geteuid;

/// Finds a program that scripts/test installs: in its cache, on `PATH`, or where Debian keeps servers.
#[track_caller]
pub fn installed(program: &str) -> PathBuf {
    let mut folders = vec![cache().join(program).join("bin")];
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    folders.push("/usr/sbin".into());
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    folders.extend(versions.map(|version| version.path().join("bin")).max());
    first_of(program, folders)
}

/// A program of MySQL's. Only the cache is searched, as MariaDB installs its own under the same names.
#[track_caller]
pub(crate) fn of_mysql(program: &str) -> PathBuf {
    first_of(program, [cache().join("mysql/bin")])
}

#[track_caller]
pub(crate) fn first_of(file: &str, folders: impl IntoIterator<Item = PathBuf>) -> PathBuf {
    match folders.into_iter().find_map(|folder| folder.join(file).canonicalize().ok()) {
        Some(path) => path,
        None => panic!("`{file}` is not installed: run scripts/prepare"),
    }
}

/// Where scripts/prepare puts what is no package of this system. Root's home is closed to the servers' user.
fn cache() -> PathBuf {
    let own = || env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let home = || env::home_dir().expect("this user has no home folder").join(".cache");
    if geteuid().is_root() { "/var/cache".into() } else { own().unwrap_or_else(home) }.join("tierce-tests")
}
