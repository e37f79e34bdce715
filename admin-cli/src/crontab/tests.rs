//! Properties of the whole import, over seeded crontabs.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use tierce_center::{model::TaskName, schedule::Zone};

use super::{
    reader::{self, Crontab, Kind, Machine},
    translation::Translation,
};
use crate::exec;

const SECRET: &str = "s3cret";
const SCHEDULES: [&str; 9] =
    ["* * * * *", "0 2 * * 7", "*/5 9-17 * * mon-fri", "-1 1 1 1 *", "@daily", "@reboot", "61 * * * *", "~ *", "0 2 *"];
const PROGRAMS: [&str; 4] = ["/bin/a.sh", "cd /b && c", "nice d", "e"];
const NAMES: [&str; 8] = ["A", "no", "007", "<<", "SHELL", "MAILTO", "RANDOM_DELAY", "'B: c'"];
/// Each means something to cron, a shell or YAML.
const PIECES: [&str; 20] = [
    SECRET, " ", "\t", "%", r"\%", r"\", "'", "\"", " #", ": ", "null", "~", "*", "${A}", "{{slot}}", "结", "\u{1b}",
    "\u{85}", "\u{feff}", "=",
];

fn random_line(rng: &mut Rng) -> String {
    let text: String = (0..rng.usize(..6)).map(|_| rng.choice(PIECES).unwrap()).collect();
    let entry = format!("{} {} -p{SECRET}{text}", rng.choice(SCHEDULES).unwrap(), rng.choice(PROGRAMS).unwrap());
    match rng.u8(..10) {
        0 => format!("#{} {} {SECRET}", rng.choice(&SCHEDULES[..7]).unwrap(), rng.choice(PROGRAMS).unwrap()),
        1 => format!("# Job {}", text.replace(SECRET, "")),
        2..=4 => format!("{}={text}", rng.choice(NAMES).unwrap()),
        _ => entry,
    }
}

fn read(text: &str) -> Crontab {
    let machine = Machine { has_user: |_| false, has_program: |_| false };
    reader::read(text, Kind::User, &Zone::utc(), &machine).unwrap()
}

fn translation(crontab: &Crontab) -> Translation<'_> {
    Translation { crontab, app: "cron", host: "web1", owner: Some("ana"), file: None }
}

fn for_each_crontab(check: impl Fn(Vec<String>, &mut Rng)) {
    for seed in 0..150 {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let lines = (0..rng.usize(..12)).map(|_| random_line(&mut rng)).chain(["@hourly last".into()]).collect();
        check(lines, &mut rng);
    }
}

#[test]
fn the_worker_reads_each_command_as_cron_did_and_the_tasks_hold_no_secret() {
    for_each_crontab(|lines, _| {
        let crontab = read(&lines.join("\n"));
        let translation = translation(&crontab);
        assert!(!translation.tasks_file().contains(SECRET), "{}", translation.tasks_file());

        let file = exec::file::parse(&translation.commands_file()).unwrap();
        assert_eq!(file.commands.len(), crontab.entries.len());
        for ((command, entry), task) in file.commands.iter().zip(&crontab.entries).zip(translation.definitions().tasks)
        {
            assert_eq!((&command.shell, &command.stdin), (&entry.command, &entry.stdin));
            assert_eq!((&command.env, command.user.as_deref()), (&entry.variables, Some("ana")));
            let spec = task.spec.unwrap();
            assert_eq!((spec.call, &spec.labels), (format!("exec.{}()", command.name), &file.labels));
            spec.name.parse::<TaskName>().unwrap();
        }
    });
}

#[test]
fn every_line_with_a_schedule_is_a_task_or_is_named_however_the_file_was_saved() {
    for_each_crontab(|lines, _| {
        let crontab = read(&lines.join("\n"));
        assert_eq!(read(&(lines.join("\r\n") + "\r\n")), crontab);
        let entries = crontab.entries.iter().map(|entry| entry.line);
        let accounted: Vec<_> = entries.chain(crontab.omissions.iter().map(|omission| omission.line)).collect();
        for (number, line) in (1..).zip(&lines).filter(|(_, line)| SCHEDULES.iter().any(|at| line.starts_with(at))) {
            assert_eq!(accounted.iter().filter(|&&accounted| accounted == number).count(), 1, "{line}");
        }
    });
}

#[test]
fn a_task_keeps_its_name_when_other_lines_are_added_or_moved() {
    let names = |lines: &[String]| {
        let crontab = read(&lines.join("\n"));
        let mut names = BTreeMap::<String, BTreeSet<String>>::new();
        for (entry, task) in crontab.entries.iter().zip(translation(&crontab).definitions().tasks) {
            let job = format!("{} {}%{}", entry.cron, entry.command, entry.stdin);
            assert!(names.entry(task.spec.unwrap().name).or_default().insert(job), "a name is used twice");
        }
        names
    };
    for_each_crontab(|mut lines, rng| {
        let before = names(&lines);
        lines.extend([random_line(rng), random_line(rng), lines[0].clone()]);
        rng.shuffle(&mut lines);
        let after = names(&lines);
        assert!(before.iter().all(|(name, jobs)| jobs.len() == 1 && after[name] == *jobs), "{before:#?} {after:#?}");
    });
}
