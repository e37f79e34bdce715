//! The files that `-f` names.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::read::Source;
use crate::{
    error::{Error, Result},
    input::Input,
};

/// A file's comments and indentation are no part of the request, whose own limit is lower.
const FILE_BYTES: usize = 64 << 20;

pub fn read(paths: &[PathBuf]) -> Result<Source> {
    let mut source = Source::new();
    for path in paths {
        let is_stdin = path == Path::new("-");
        for path in if !is_stdin && path.is_dir() { search(path)? } else { vec![path.clone()] } {
            let name = if is_stdin { "stdin".into() } else { path.display().to_string() };
            let input = Input { path: &path, name, limit: FILE_BYTES, advice: "split it by app" };
            source.add_file(&input.name, &input.decoded()?);
        }
    }
    Ok(source)
}

/// In the order of their names. Hidden ones are other programs', such as those of CI and of editors.
fn search(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_yaml =
        |path: &Path| path.extension().is_some_and(|it| ["yaml", "yml"].iter().any(|end| it.eq_ignore_ascii_case(end)));
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
        // To go on without a part would have `--prune` delete what that defines.
        let entry = entry.map_err(|error| {
            Error::Input(format!("cannot search {}: {error}; mend or remove that", folder.display()))
        })?;
        if entry.file_type().is_file() && is_yaml(entry.path()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}
