//! Output that is redrawn in place on a terminal.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use console::Term;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::Line;
use crate::error::Result;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
/// Something has been written since a screen's last frame, so the cursor is no longer right below that.
static DISTURBED: AtomicBool = AtomicBool::new(false);

/// Takes any bar off the terminal while `write` writes to it.
pub fn aside<T>(write: impl FnOnce() -> T) -> T {
    DISTURBED.store(true, Ordering::Relaxed);
    BARS.suspend(write)
}

/// A progress bar on stderr, if that is a terminal. It vanishes when dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        Self(BARS.add(ProgressBar::no_length().with_finish(ProgressFinish::AndClear)))
    }

    /// For work whose steps say nothing of their own progress. It shows the one that is under way, from 1, and ticks.
    pub fn step(step: u64, steps: u64, doing: &str) -> Self {
        let Self(bar) = Self::new();
        bar.set_style(style("{bar:30} {prefix} {msg} {spinner} {elapsed}"));
        let bar = bar.with_prefix(format!("{step}/{steps}")).with_message(doing.to_owned());
        bar.set_length(steps);
        bar.set_position(step - 1);
        bar.enable_steady_tick(Duration::from_millis(100));
        Self(bar)
    }

    /// A `total` of 0 is unknown.
    pub fn set(&self, done: u64, total: u64) {
        let template = if total == 0 { "{human_pos} done" } else { "{bar:30} {human_pos} of {human_len}" };
        self.0.set_style(style(template));
        self.0.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("each is valid").progress_chars("━╸ ")
}

/// The last lines of the terminal on stdout. What stands above them stays, to be read and copied.
pub struct Screen {
    /// The rows above that should not scroll away.
    reserved: usize,
    drawn: usize,
}

impl Screen {
    const FEWEST_ROWS: usize = 6;

    /// `None` unless stdout is a terminal that can redraw.
    pub fn below(lines: &[Line]) -> Option<Self> {
        let width = super::width().filter(|_| !console::is_dumb())?;
        Some(Self { reserved: lines.iter().map(|line| line.width().div_ceil(width).max(1)).sum(), drawn: 0 })
    }

    /// How many lines fit now. The cursor rests on one more.
    pub fn rows(&self) -> usize {
        let rows = usize::from(Term::stdout().size().0).saturating_sub(1);
        rows.saturating_sub(self.reserved).max(Self::FEWEST_ROWS).min(rows)
    }

    /// Replaces the last frame in one write, so that nothing flickers.
    pub fn draw(&mut self, lines: Vec<Line>) -> Result {
        const CLEAR_LINE: &str = "\x1b[2K";
        const CLEAR_BELOW: &str = "\x1b[J";
        let term = Term::stdout();
        let (colour, width) = (super::has_colour(&term), term.size().1.into());
        let replaces = !DISTURBED.swap(false, Ordering::Relaxed) && self.drawn > 0;
        let mut frame = if replaces { format!("\r\x1b[{}A", self.drawn) } else { String::new() };
        self.drawn = lines.len().min(self.rows());
        for line in lines.into_iter().take(self.drawn) {
            frame += &format!("{CLEAR_LINE}{}\n", line.cut(width).render(colour));
        }
        super::write((frame + CLEAR_BELOW).as_bytes())
    }
}
