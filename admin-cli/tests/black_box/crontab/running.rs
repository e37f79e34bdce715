//! What a command starts with, and what is kept of it.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use tierce_rig::{Cli, Folder, Port, quote};

use super::{call, home, staffed};
use crate::support::{TIERCE, assert_error};

#[test]
fn a_command_gets_crons_environment_and_its_attempts_and_nothing_of_the_workers() {
    let commands = "
      - {name: env, run: [env], env: {A: b c, PATH: '/bin:/usr/bin'}}
      - {name: here, shell: 'pwd; cat; echo $0', stdin: \"in\\n\", dir: /usr, env: {SHELL: /bin/bash}}
      - {name: home, run: [pwd]}
      - {name: shard, shell: 'printf $TIERCE_SHARD_INDEX/$TIERCE_SHARD_TOTAL'}";
    let (scene, _worker) = staffed(commands, "--label gpu --capacity 3");
    let (home, user) = (home(scene.center.cli()), scene.center.cli().script("id -un").ok());
    scene.create("env --call exec.env --manual --label gpu");
    let id = scene.tierce("task trigger shop/env --slot 2020-01-02T03:04:05Z").ok();

    let printed: String = serde_json::from_str(&scene.until(&id, "succeeded: succeeded").result).unwrap();
    let expected = BTreeMap::from([
        ("A", "b c"),
        ("HOME", home.to_str().unwrap()),
        ("LOGNAME", &user),
        ("PATH", "/bin:/usr/bin"),
        ("SHELL", "/bin/sh"),
        ("TIERCE_ATTEMPT", "1"),
        ("TIERCE_RUN_ID", &id),
        ("TIERCE_SHARD_INDEX", "0"),
        ("TIERCE_SHARD_TOTAL", "1"),
        ("TIERCE_SLOT", "2020-01-02T03:04:05Z"),
        ("USER", &user),
    ]);
    assert_eq!(BTreeMap::from_iter(printed.lines().filter_map(|line| line.split_once('='))), expected);
    assert_eq!(call(&scene, "here"), "/usr\nin\n/bin/bash\n");
    assert_eq!(call(&scene, "home").trim_end(), home.canonicalize().unwrap().to_str().unwrap());
    assert_eq!(scene.tierce("call shop/exec.shard --shards 2").ok(), "\"0/2\"\n\"1/2\"");
    assert_eq!(scene.workers()[0].capacity, 3);
}

#[test]
fn a_value_reaches_its_command_as_it_is_and_the_center_can_send_nothing_else() {
    let commands = r#"
      - name: run
        run: [printf, "[%s]"]
        parameters: [{name: text, type: string}, {name: count, type: int64, prefix: -n}]
      - name: shell
        shell: printf '[%s]' "$1" "$B"
        parameters: [{name: a, type: string}, {name: b, type: string, env: B}]
      - {name: dashes, run: [basename, --], parameters: [{name: path, type: string}]}"#;
    let (scene, _worker) = staffed(commands, "");
    let text = "a b; $(echo c) `echo d` * '\"\n\\";

    assert_eq!(call(&scene, &format!("run {} -5", quote(text))), format!("[{text}][-n-5]"));
    assert_eq!(call(&scene, &format!("shell -- {} --help", quote(text))), format!("[{text}][--help]"));
    assert_eq!(call(&scene, "dashes -- --help"), "--help\n");
    for (rest, code, cause) in [
        ("run -- --help 1", 1, "could take it for an option"),
        (r#"shell a '"b\u0000"'"#, 1, "NUL"),
        ("run a one", 2, "count"),
        ("dashes a b", 2, "exec.dashes(string)"),
        ("id", 2, "no handler"),
    ] {
        scene.tierce(&format!("call shop/exec.{rest}")).fails(code, &[cause]);
    }
}

#[test]
fn the_exit_is_the_outcome_and_the_output_is_kept_with_it() {
    let commands = r"
      - {name: mixed, shell: 'echo 1; echo 2 >&2; printf ''3\0\377'''}
      - {name: flood, shell: 'echo start; head -c 10000000 /dev/zero | tr ''\0'' ''\1''; echo end; exit $1',
         parameters: [{name: status, type: int64}]}
      - {name: crash, shell: 'echo bye; kill -KILL $$'}
      - {name: absent, run: [no-such-program]}
      - {name: astray, run: [pwd], dir: /no/such/folder}";
    let (scene, _worker) = staffed(commands, "");

    assert_eq!(call(&scene, "mixed"), "1\n2\n3\u{fffd}\u{fffd}");
    let flood = call(&scene, "flood 0");
    assert!(flood.starts_with("start\n") && flood.contains("middle of 10000010 bytes") && flood.ends_with("end\n"));
    for (rest, texts) in [
        ("flood 7", &["the command exited with status 7\nstart\n", "\u{1}end"][..]),
        ("crash", &["the command was killed by signal 9\nbye"]),
        ("absent", &["cannot start `no-such-program`: No such file"]),
        ("astray", &["cannot enter /no/such/folder"]),
    ] {
        let run = scene.until(&scene.submit(&format!("exec.{rest} --tiers none")), "failed: failed");
        texts.iter().for_each(|text| assert_error(&run, text));
    }
}

#[test]
fn a_worker_refuses_to_start_from_a_wrong_file() {
    let (folder, port) = (Folder::create(), Port::reserve());
    let cli = Cli::new(TIERCE.as_ref(), &folder, port.address());
    for (file, mode, causes) in [
        ("app: shop\ncommands:\n  - name: a\n    shel: b", 0o600, &["c.yaml", "`shel`", "line 4"][..]),
        ("commands: [{name: a, shell: b}]", 0o600, &["names no app"]),
        ("app: shop\ncommands: [{name: a, shell: b, user: no-such-user}]", 0o600, &["no user `no-such-user`"]),
        ("app: shop\ncommands: [{name: a, shell: b}]", 0o666, &["anyone may write"]),
    ] {
        fs::write(folder.join("c.yaml"), file).unwrap();
        fs::set_permissions(folder.join("c.yaml"), Permissions::from_mode(mode)).unwrap();
        cli.run("worker exec -f c.yaml").fails(2, causes);
    }
}

/// As root, this checks both halves. Any other user can only be refused.
#[test]
fn a_command_runs_as_its_user_with_that_users_groups_or_the_worker_does_not_start() {
    let (folder, port) = (Folder::create(), Port::reserve());
    let cli = Cli::new(TIERCE.as_ref(), &folder, port.address());
    fs::write(folder.join("c.yaml"), "app: shop\ncommands: [{name: id, run: [id], dir: /, user: nobody}]").unwrap();
    if cli.script("id -u").ok() != "0" {
        return cli.run("worker exec -f c.yaml").fails(1, &["cannot run commands as nobody: only root"]);
    }
    let weakened = cli.script("setpriv --bounding-set -setgid tierce worker exec -f c.yaml");
    weakened.fails(1, &["cannot run commands as nobody: Operation not permitted"]);

    let (scene, _worker) = staffed(" [{name: id, shell: 'id; echo $LOGNAME', dir: /, user: nobody}]", "");
    assert_eq!(call(&scene, "id"), cli.script("id nobody").ok() + "\nnobody\n");
}
