//! The tasks above and below one, drawn from those that follow none down to their followers.

use std::collections::{BTreeMap, BTreeSet};

use tierce_proto::{TaskTree, TreeTask};

use super::view;
use crate::output::{Line, Tone};

struct Drawing<'a> {
    focus: &'a str,
    tasks: BTreeMap<&'a str, &'a TreeTask>,
    followers: BTreeMap<&'a str, Vec<&'a str>>,
    drawn: BTreeSet<&'a str>,
    lines: Vec<Line>,
}

/// A task that follows several stands under each, and its own followers under the first.
pub fn lines(tree: &TaskTree, focus: &str) -> Vec<Line> {
    let tasks: BTreeMap<_, _> = tree.tasks.iter().map(|task| (task.name.as_str(), task)).collect();
    let mut followers = BTreeMap::<_, Vec<_>>::new();
    for task in &tree.tasks {
        task.after.iter().for_each(|parent| followers.entry(parent.as_str()).or_default().push(task.name.as_str()));
    }
    let first = tree.tasks.iter().filter(|task| task.after.is_empty()).map(|task| task.name.as_str());
    let only_named = followers.keys().copied().filter(|name| !tasks.contains_key(name));
    let roots: Vec<_> = first.chain(only_named).collect();

    let mut drawing = Drawing { focus, tasks, followers, drawn: BTreeSet::new(), lines: Vec::new() };
    roots.into_iter().for_each(|root| drawing.draw(root, "", ""));
    drawing.lines.extend(tree.is_cut.then(|| Line::toned(Tone::Quiet, "… and more")));
    drawing.lines
}

impl<'a> Drawing<'a> {
    /// `branch` leads to the task's own line, and `stem` to those of its followers.
    fn draw(&mut self, name: &'a str, branch: &str, stem: &str) {
        let tone = if name == self.focus { Tone::Strong } else { Tone::Plain };
        let line = Line::toned(Tone::Quiet, branch).and(tone, name);
        if !self.drawn.insert(name) {
            return self.lines.push(line.quiet(" (as above)"));
        }
        let line = match self.tasks.get(name) {
            Some(task) => {
                let paused = if task.paused { " paused" } else { "" };
                line.quiet(view::condition(&task.on, &task.per)).and(Tone::Warning, paused)
            }
            None => line,
        };
        self.lines.push(line.quiet(if name == self.focus { " ← this task" } else { "" }));
        let followers = self.followers.remove(name).unwrap_or_default();
        for (place, follower) in (1..).zip(&followers) {
            let (fork, rail) = if place == followers.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            self.draw(follower, &format!("{stem}{fork}"), &format!("{stem}{rail}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diamond_has_its_subtree_once_and_a_parent_that_is_only_named_is_a_root() {
        let task = |(name, after): (&str, &str)| TreeTask {
            name: name.into(),
            after: after.split_whitespace().map(Into::into).collect(),
            on: if name == "c" { "failure" } else { "success" }.into(),
            ..TreeTask::default()
        };
        let tasks = [("a", ""), ("b", "a"), ("c", "a"), ("d", "b c"), ("e", "d x")].map(task).into();
        let drawn: Vec<_> = lines(&TaskTree { tasks, is_cut: false }, "d").iter().map(|l| l.render(false)).collect();
        let expected = "\
a
├─ b
│  └─ d ← this task
│     └─ e
└─ c on failure
   └─ d (as above)
x
└─ e (as above)";
        assert_eq!(drawn.join("\n"), expected);
    }
}
