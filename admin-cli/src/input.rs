//! Files that flags name, read no further than their limit.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use crate::error::{Error, Result};

static STDIN_IS_READ: AtomicBool = AtomicBool::new(false);

pub struct Input<'a> {
    /// `-` is stdin.
    pub path: &'a Path,
    /// What errors call it.
    pub name: String,
    /// In bytes.
    pub limit: usize,
    /// What to do about one that is too large.
    pub advice: &'a str,
}

impl Input<'_> {
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let Self { path, name, limit, advice } = self;
        let unreadable = |error| Error::Input(format!("cannot read {name}: {error}; check its path"));
        let source: Box<dyn Read> = if *path != Path::new("-") {
            Box::new(File::open(path).map_err(unreadable)?)
        } else if STDIN_IS_READ.swap(true, Ordering::Relaxed) {
            return Err(Error::Input("only one flag can read stdin; name a file for the others".into()));
        } else {
            Box::new(io::stdin())
        };
        let mut bytes = Vec::new();
        source.take(*limit as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.len() > *limit {
            return Err(Error::Input(format!("{name} is over the limit of {} KiB; {advice}", limit / 1024)));
        }
        Ok(bytes)
    }

    /// UTF-8, or what its byte-order mark says.
    pub fn decoded(&self) -> Result<String> {
        match encoding_rs::UTF_8.decode(&self.bytes()?) {
            (_, _, true) => Err(Error::Input(format!("{} is not text; save it as UTF-8", self.name))),
            (text, ..) => Ok(text.into_owned()),
        }
    }

    /// As [`Self::decoded`], but a blank file is refused, since it would count as no flag at all.
    pub fn text(&self) -> Result<String> {
        let blank = || Error::Input(format!("{} is empty; fill it in, or leave the flag out", self.name));
        Some(self.decoded()?).filter(|text| !text.trim().is_empty()).ok_or_else(blank)
    }
}

/// The text in the file of `flag`. Errors leave out the path, which may be the secret itself, given by mistake.
pub fn secret(flag: &str, path: Option<PathBuf>, limit: usize) -> Result<Option<String>> {
    let (name, advice) = (format!("the file of {flag}"), "name one that holds nothing else");
    path.map(|path| Input { path: &path, name, limit, advice }.text()).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input(path: &Path) -> Input<'_> {
        Input { path, name: "the file".into(), limit: 1024, advice: "shorten it" }
    }

    fn file(bytes: &[u8]) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        file
    }

    #[test]
    fn a_file_may_reach_its_limit_and_an_endless_one_is_refused() {
        assert_eq!(input(file(&[0xff; 1024]).path()).bytes().unwrap(), [0xff; 1024]);
        let Err(Error::Input(text)) = input(Path::new("/dev/zero")).bytes() else { panic!("it was not refused") };
        assert_eq!(text, "the file is over the limit of 1 KiB; shorten it");
    }

    #[test]
    fn text_is_read_as_its_byte_order_mark_says() {
        let cases: [(&[u8], _); 5] = [
            (b"\xc3\xa9", Some("é")),
            (b"\xef\xbb\xbf\xc3\xa9", Some("é")),
            (b"\xff\xfe\xe9\0", Some("é")),
            (b"\xe9", None),
            (b"\xef\xbb\xbf\r\n", None),
        ];
        for (bytes, text) in cases {
            assert_eq!(input(file(bytes).path()).text().ok().as_deref(), text, "{bytes:?}");
        }
    }
}
