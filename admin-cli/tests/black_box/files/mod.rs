//! Definitions in files: `export`, `diff`, `apply` and `schema`, and a task's revisions.

mod applying;
mod exporting;
mod manual;
mod pruning;
mod reading;
mod revisions;

use std::fs;

use tierce_rig::Output;

use crate::support::{Scene, texts};

/// A file with a manual task of each of these names, for apps that have had no worker.
fn tasks(names: &str) -> String {
    let task = |name| format!("  - {{name: {name}, call: a.b(), manual: true}}\n");
    format!("tasks:\n{}", String::from_iter(names.split_whitespace().map(task)))
}

/// Asserts the exit code and the whole of stdout.
#[track_caller]
fn assert_plan(output: &Output, code: i32, lines: &[&str]) {
    assert_eq!((output.code, Vec::from_iter(output.stdout.lines())), (Some(code), lines.into()), "{output}");
}

impl Scene {
    /// Writes a file in the folder in which commands run.
    fn save(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.center.data_dir().with_file_name(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Runs `tierce COMMAND -f f.yaml` on this text.
    fn with_file(&self, command: &str, text: &str) -> Output {
        self.save("f.yaml", text);
        self.tierce(&format!("{command} -f f.yaml"))
    }

    fn task_names(&self) -> String {
        texts(&self.tierce("task list --json").json()["tasks"], "/spec/name").join(" ")
    }
}
