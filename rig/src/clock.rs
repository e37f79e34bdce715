use std::fs;

use crate::Folder;
use crate::program::first_of;

/// A wall clock, through libfaketime, for the processes that are given its [`Self::variables`].
///
/// Their monotonic clocks stay true, and so does any clock that they read without libc.
pub struct Clock {
    library: String,
    offset_file: String,
    folder: Folder,
}

impl Clock {
    /// A negative number of seconds is behind.
    pub fn ahead_by(seconds: i64) -> Self {
        let architectures = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
        let library = first_of("faketime/libfaketimeMT.so.1", architectures.map(|folder| folder.path()));
        let folder = Folder::create();
        let offset_file = folder.join("offset").display().to_string();
        let clock = Self { library: library.display().to_string(), offset_file, folder };
        clock.set(seconds);
        clock
    }

    /// Steps the clock at once, to this far from the true time.
    pub fn set(&self, seconds: i64) {
        // The file is read at every look at the clock, so it must never be seen half written.
        let next = self.folder.join("next");
        fs::write(&next, format!("{seconds:+}\n")).expect("cannot write the clock's offset");
        fs::rename(next, &self.offset_file).expect("cannot set the clock");
    }

    pub fn variables(&self) -> Vec<(&'static str, &str)> {
        vec![
            ("LD_PRELOAD", &self.library),
            ("FAKETIME_TIMESTAMP_FILE", &self.offset_file),
            ("FAKETIME_NO_CACHE", "1"),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
        ]
    }
}
