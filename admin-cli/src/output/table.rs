//! Aligned columns, with no borders.

use super::{Line, Tone};

const GAP: usize = 2;
/// With less room than this, a remark would say nothing.
const SHORTEST_REMARK: usize = 8;

/// Rows under a header. No cell is ever cut, but for a remark.
pub struct Table {
    /// The header, then the rows.
    rows: Vec<Vec<Line>>,
    ends_in_remark: bool,
}

impl Table {
    pub fn new(header: &[&str]) -> Self {
        Self { rows: vec![header.iter().map(|name| Line::toned(Tone::Quiet, name)).collect()], ends_in_remark: false }
    }

    /// Makes the last column a remark, which on a terminal takes only the room that is left.
    pub fn ending_in_remark(self) -> Self {
        Self { ends_in_remark: true, ..self }
    }

    pub fn row(&mut self, cells: impl Into<Vec<Line>>) {
        self.rows.push(cells.into());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }

    pub fn lines(self) -> Vec<Line> {
        self.fitted(super::width())
    }

    fn fitted(mut self, width: Option<usize>) -> Vec<Line> {
        if self.ends_in_remark {
            let used: usize = widths(&self.rows).iter().rev().skip(1).map(|width| width + GAP).sum();
            let room = width.map_or(usize::MAX, |width| width.saturating_sub(used));
            let blank = self.rows[1..].iter().filter_map(|row| row.last()).all(Line::is_empty);
            for row in &mut self.rows {
                let remark = row.pop().filter(|_| room >= SHORTEST_REMARK && !blank);
                row.extend(remark.map(|remark| remark.cut(room)));
            }
        }
        align(self.rows)
    }
}

/// Labels, each with its value. One whose value is empty is left out.
#[derive(Default)]
pub struct Fields(Vec<Vec<Line>>);

impl Fields {
    pub fn add(&mut self, label: &str, value: impl Into<Line>) {
        self.add_lines(label, [value.into()].into_iter().filter(|line| !line.is_empty()));
    }

    pub fn add_lines(&mut self, mut label: &str, lines: impl IntoIterator<Item = impl Into<Line>>) {
        for line in lines {
            self.0.push(vec![Line::toned(Tone::Quiet, std::mem::take(&mut label)), line.into()]);
        }
    }

    pub fn lines(self) -> Vec<Line> {
        align(self.0)
    }
}

fn widths(rows: &[Vec<Line>]) -> Vec<usize> {
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(Line::width).max();
    (0..).map_while(widest).collect()
}

pub fn align(rows: Vec<Vec<Line>>) -> Vec<Line> {
    let widths = widths(&rows);
    let line = |row: Vec<Line>| {
        let (mut line, mut start) = (Line::default(), 0);
        for (cell, width) in row.into_iter().zip(&widths) {
            if !cell.is_empty() {
                line = line.pad(start).join(cell);
            }
            start += width + GAP;
        }
        line
    };
    rows.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(width: Option<usize>, expected: [&str; 3]) {
        let mut table = Table::new(&["ID", "NAME", "DETAIL"]).ending_in_remark();
        table.row(["0123456789".into(), "结算".into(), "the bank is closed".into()]);
        table.row(["1".into(), "sync".into(), "".into()]);
        assert_eq!(table.fitted(width).iter().map(|line| line.render(false)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_pipe_gets_every_cell_whole() {
        check(None, ["ID          NAME  DETAIL", "0123456789  结算  the bank is closed", "1           sync"]);
    }

    #[test]
    fn a_narrow_terminal_costs_the_remark_and_nothing_else() {
        check(Some(27), ["ID          NAME  DETAIL", "0123456789  结算  the bank…", "1           sync"]);
        check(Some(5), ["ID          NAME", "0123456789  结算", "1           sync"]);
    }
}
