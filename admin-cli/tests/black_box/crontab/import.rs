use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tierce_rig::{Cli, Folder, Port};

use super::{home, registered};
use crate::support::{Scene, TIERCE};

const IMPORT: &str = "import crontab my.cron --zone europe/berlin";

/// With this as `my.cron`, and no center.
fn desk(crontab: &str) -> (Cli, Folder, Port) {
    let (folder, port) = (Folder::create(), Port::reserve());
    fs::write(folder.join("my.cron"), crontab).unwrap();
    (Cli::new(TIERCE.as_ref(), &folder, port.address()), folder, port)
}

#[test]
fn an_import_writes_every_policy_keeps_secrets_here_and_names_what_it_leaves_out() {
    let (cli, folder, _port) =
        desk("KEY=s3cret\nRANDOM_DELAY=5\n@reboot a s3cret\n# Nightly\n0 2 * * 7 dump -ps3cret\n");
    let import = cli.run(&format!("{IMPORT} --host Web1 --user ana"));

    assert_eq!(import.code, Some(3), "{import}");
    let expected = json!({"tasks": [{
        "name": "cron-web1/dump-a59d14", "description": "Nightly", "call": "exec.dump-a59d14()",
        "cron": "0 2 * * 7", "dialect": "unix", "zone": "Europe/Berlin", "jitter": "5m", "labels": ["host=web1"],
        "overlap": "allow", "catch_up": "none", "expire": "1m", "tiers": "none", "timeout": "none", "on_lost": "tiers",
    }]});
    assert_eq!(serde_saphyr::from_str::<Value>(&import.stdout).unwrap(), expected);
    assert!(import.stdout.contains("# Line 3 is not carried over: @reboot"), "{import}");
    for said in ["Line 3 is not carried over: @reboot", "as ana", "tierce worker exec -f tierce-commands.yaml"] {
        assert!(import.stderr.contains(said), "{import}");
    }
    assert!(!import.to_string().contains("s3cret"), "{import}");
    let commands = folder.join("tierce-commands.yaml");
    assert!(fs::read_to_string(&commands).unwrap().contains("KEY: s3cret"));
    assert_eq!(commands.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_file_as_people_save_it_gives_the_same_files() {
    let (cli, folder, _port) = desk("CRON_TZ=UTC\n# Tidy\n@daily cat%in\nA = b\n@daily a\n");
    let clean = cli.run(IMPORT).ok();
    fs::write(folder.join("my.cron"), "\u{feff}CRON_TZ=UTC\r\n# Tidy\r\n@daily cat%in\r\nA = b\r\n@daily a").unwrap();
    // It would be refused if the commands differed.
    assert_eq!(cli.run(IMPORT).ok(), clean);
    assert_eq!(cli.script("tierce import crontab - --zone Europe/Berlin < my.cron").ok(), clean);
}

#[test]
fn nothing_is_written_over_another_file_or_from_a_doubtful_one() {
    let (cli, folder, _port) = desk("@daily a\n");
    for (name, text) in [("mine", "mine"), ("system.cron", "@daily root /bin/true"), ("idle.cron", "A=b")] {
        fs::write(folder.join(name), text).unwrap();
    }
    for (command, cause) in [
        (&*format!("{IMPORT} --commands mine"), "mine holds something else"),
        (&format!("{IMPORT} -o mine"), "--force"),
        (&format!("{IMPORT} -o ./my.cron --force"), "named twice"),
        (&format!("{IMPORT} -o both --commands both"), "named twice"),
        (&format!("{IMPORT} -o . --force"), "not a plain file"),
        (&format!("{IMPORT} --host 'web 1'"), "--host"),
        (&format!("{IMPORT} --system"), "looks like a user's crontab"),
        ("import crontab system.cron --zone UTC", "give --system"),
        ("import crontab idle.cron --zone UTC", "no line that can become a task"),
        ("import crontab my.cron", "--zone"),
    ] {
        cli.run(command).fails(2, &[cause]);
    }
    assert_eq!(fs::read_dir(&*folder).unwrap().count(), 4);
    assert_eq!(fs::read_to_string(folder.join("mine")).unwrap(), "mine");
    cli.run(&format!("{IMPORT} --commands mine --force")).ok();
    assert!(fs::read_to_string(folder.join("mine")).unwrap().contains("shell: a"));
}

#[test]
fn the_same_line_of_two_machines_runs_each_on_its_own_even_in_one_app() {
    let (scene, mut workers) = (Scene::new(""), Vec::new());
    for host in ["web1", "web2"] {
        fs::write(home(scene.center.cli()).join("my.cron"), format!("ME={host}\n0 0 29 2 * echo $ME; cat%in")).unwrap();
        scene.tierce(&format!("{IMPORT} --app shop --host {host} -o {host}.yaml --commands {host}.commands")).ok();
        let worker = scene.center.cli().spawn(&format!("worker exec -f {host}.commands"));
        workers.push(registered(&scene, worker, workers.len() + 1));
    }
    scene.tierce("apply -f web1.yaml -f web2.yaml").ok();

    let tasks = scene.tierce("task list --json").json();
    let result = |task: &Value| {
        let id = scene.tierce(&format!("task trigger {}", task["spec"]["name"])).ok();
        format!("{} {}", task["spec"]["labels"], scene.until(&id, "succeeded: succeeded").result)
    };
    let mut results: Vec<_> = tasks["tasks"].as_array().unwrap().iter().map(result).collect();
    results.sort();
    assert_eq!(results, [r#"["host=web1"] "web1\nin\n""#, r#"["host=web2"] "web2\nin\n""#]);
}
