use super::*;

const MACHINE: Machine = Machine {
    has_user: |name| ["root", "www-data", "mail"].contains(&name),
    has_program: |name| ["mail", "rsync"].contains(&name),
};

fn read_as(kind: Kind, text: &str) -> Result<Crontab, String> {
    read(text, kind, &Zone::utc(), &MACHINE)
}

fn crontab(text: &str) -> Crontab {
    read_as(Kind::User, text).unwrap()
}

#[track_caller]
fn last_entry(text: &str) -> Entry {
    let mut crontab = crontab(text);
    crontab.entries.pop().unwrap_or_else(|| panic!("{crontab:?}"))
}

#[test]
fn a_schedule_becomes_an_expression_that_the_center_reads_alike() {
    for (written, cron) in [
        ("*/15 9-17 * * 1-5", "*/15 9-17 * * 1-5"),
        ("  05\t04  1,15 * 7", "05 04 1,15 * 7"),
        ("-0 0 * * *", "0 0 * * *"),
        ("0/20 0 * jan-Mar sat-sun", "0/20 0 * jan-Mar sat-sun"),
        ("0 0 * January Monday-Friday", "0 0 * Jan Mon-Fri"),
        ("@Daily", "@daily"),
        ("-@annually", "@annually"),
    ] {
        let entry = last_entry(&format!("{written}\t run it"));
        assert_eq!((&*entry.cron, &*entry.command), (cron, "run it"));
    }
}

#[test]
fn a_percent_sign_starts_standard_input_unless_it_is_escaped() {
    for (written, command, stdin) in [
        (r"date +\%F # stays  ", "date +%F # stays", ""),
        (r"cat%one%%two", "cat", "one\n\ntwo\n"),
        (r"cat %100\% \n%", "cat", "100% \\n\n"),
        (r"cat%", "cat", ""),
        (r"echo \\%in", r"echo \\", "in\n"),
        (r"find -exec a {} \; \", r"find -exec a {} \; \", ""),
        (r"-n A=1 quiet", "A=1 quiet", ""),
    ] {
        let entry = last_entry(&format!("* * * * * {written}"));
        assert_eq!((&*entry.command, &*entry.stdin), (command, stdin));
    }
}

#[test]
fn a_variable_is_taken_as_it_is_written() {
    for (written, name, value) in [
        ("A=b", "A", "b"),
        ("  A = b  c \t", "A", "b  c"),
        (r#"A=" b ""#, "A", " b "),
        (r#"'A B' = 'say "c"' "#, "A B", r#"say "c""#),
        ("PATH=$HOME/bin:~ # kept", "PATH", "$HOME/bin:~ # kept"),
        ("A=b=c'%", "A", "b=c'%"),
        ("A=", "A", ""),
        (r#"MAILTO="""#, "MAILTO", ""),
    ] {
        let Crontab { entries, omissions, .. } = crontab(&format!("LOGNAME=ana\n{written}\n@daily a"));
        assert_eq!((&entries[0].variables, omissions), (&[(name.into(), value.into())].into(), Vec::new()));
    }
}

#[test]
fn a_setting_holds_for_the_lines_below_it() {
    let text = "@daily a\nA=1\nCRON_TZ=asia/tokyo\nRANDOM_DELAY=30\n@daily b\nA=2\nCRON_TZ=\nTZ=Europe/Rome\n@daily c";
    let summary = |entry: &Entry| format!("{} {} {:?}", entry.zone, entry.delay_minutes, entry.variables.get("A"));
    let summaries: Vec<_> = crontab(text).entries.iter().map(summary).collect();
    assert_eq!(summaries, ["UTC 0 None", r#"Asia/Tokyo 30 Some("1")"#, r#"UTC 30 Some("2")"#]);
}

#[test]
fn the_paragraph_above_a_line_describes_it() {
    for (above, description) in [
        ("# Back up\n#   the shop, #1", "Back up the shop, #1"),
        ("# About this file\n#\n## Back up", "Back up"),
        ("# -----\n# 备份\n# -----", "备份"),
        ("# See https://wiki.example/?page=3", "See https://wiki.example/?page=3"),
        ("# About this file\n", ""),
        ("# The path\nPATH=/bin", ""),
        ("# The first\n@daily first", ""),
        ("# Edit this file\n# m h  dom mon dow   command", ""),
        ("# Old\n#0 2 * * * dump -ps3cret", ""),
        ("# was: @daily dump -ps3cret\n# New", "New"),
        ("#PASSWORD = s3cret", ""),
        ("# dump --password=s3cret", ""),
    ] {
        assert_eq!(last_entry(&format!("{above}\n@daily a")).description, description, "{above}");
    }
    assert_eq!(last_entry(&format!("#{}\n@daily a", "结".repeat(2000))).description.len(), 4095);
}

#[test]
fn a_line_that_cannot_be_carried_over_is_named_and_not_quoted() {
    for (written, cause) in [
        ("@reboot s3cret", "@reboot is no schedule"),
        ("@s3cret a", "no such nickname"),
        ("0~30 * * * * s3cret", "minute field has `~`"),
        ("0 24 * * * s3cret", "the hour field has `24`"),
        ("0 22-2 * * * s3cret", "hour field has a range that runs backwards"),
        ("0 0 * * fri-mon s3cret", "day-of-week field has a range that runs backwards"),
        ("0 0 30 2 * s3cret", "never fire"),
        ("0 0 L * * s3cret", "day-of-month field is missing"),
        ("0 0 * * s3cret a", "day-of-week field is missing"),
        ("0 0 2 * * ? s3cret", "six fields"),
        ("0 0 2 * * mon-fri s3cret", "six fields"),
        ("export A=s3cret", "or NAME=value"),
        ("A='s3cret' # why", "opens a quote"),
        ("0 0 * * *", "no command"),
        ("@daily %s3cret", "no command"),
        ("@daily -q s3cret", "option of another cron"),
        ("@daily s3cret\0", "NUL"),
        ("# a\r@daily s3cret", "carriage return"),
        ("MAILTO=s3cret", "sends no mail"),
        ("RANDOM_DELAY=1441", "0 to 1440"),
        ("CRON_TZ=Asia/Shangai", "did you mean `Asia/Shanghai`"),
        ("CRON_TZ=UTC 0 9 * * * s3cret", "a line of its own"),
    ] {
        let Crontab { entries, omissions, .. } = crontab(&format!("@daily a\n\n{written}\n"));
        let [Remark { line: 3, text }] = &omissions[..] else { panic!("{written}: {omissions:?}") };
        assert!(entries.len() == 1 && text.contains(cause) && !text.contains("s3cret"), "{written}: {text}");
    }
}

#[test]
fn no_zone_is_guessed_below_a_wrong_one() {
    let Crontab { entries, omissions, .. } = crontab("CRON_TZ=CST\n@daily a\nCRON_TZ=UTC\n@daily b");
    assert_eq!((entries.len(), entries[0].line), (1, 4));
    assert_eq!(omissions[1], Remark { line: 2, text: "its zone is unknown; correct CRON_TZ on line 1".into() });
}

#[test]
fn a_line_that_may_surprise_is_carried_over_with_a_caution() {
    for (text, expected) in [
        ("TZ=Asia/Tokyo\n@daily a", &[(1, "TZ")][..]),
        ("CRON_TZ=Asia/Tokyo\n@daily a", &[(1, "CRON_TZ")]),
        ("CRON_TZ=UTC\n@daily a", &[]),
        ("TZ=utc\n@daily cat%in", &[]),
        ("@daily tar cf $(date +%F).tar", &[(1, "as")]),
        (r"@daily printf a\\n", &[(1, r"`\\`")]),
    ] {
        let Crontab { entries, cautions, .. } = crontab(text);
        let found: Vec<_> = cautions.iter().map(|caution| (caution.line, first_word(&caution.text).0)).collect();
        assert_eq!((entries.len(), &found[..]), (1, expected), "{text}");
    }
}

#[test]
fn a_system_crontab_names_a_user_on_each_line() {
    let text = "17 * * * *\troot\tcd / && a\n@daily deploy -n b%in\n@daily /bin/c d\n@daily mail e";
    let Crontab { entries, omissions, .. } = read_as(Kind::System, text).unwrap();
    let found: Vec<_> = entries.iter().map(|entry| (entry.user.as_deref().unwrap(), &*entry.command)).collect();
    assert_eq!(found, [("root", "cd / && a"), ("deploy", "b"), ("mail", "e")]);
    assert!(matches!(&omissions[..], [Remark { line: 3, text }] if text.contains("names no user")), "{omissions:?}");
}

#[test]
fn a_file_that_looks_like_the_other_kind_is_refused() {
    for (kind, text, cause) in [
        (Kind::Unstated, "@daily a\n@daily www-data php b", Some("line 2 has `www-data`")),
        (Kind::Unstated, "@daily deploy /bin/a\n@daily ana cd /b && c", Some("give --system")),
        (Kind::Unstated, "@daily mail ana", None),
        (Kind::Unstated, "@daily rsync /a /b", None),
        (Kind::Unstated, "@daily cd /a && b", None),
        (Kind::Unstated, "@daily tool /a\n@daily /bin/b", None),
        (Kind::Unstated, "@daily deploy /srv/a\n@daily deploy unheard-of", Some("give --system")),
        (Kind::User, "@daily root /bin/a", None),
        (Kind::System, "@daily tool a\n@daily /bin/b c", Some("line 2 names no user")),
        (Kind::System, "@daily rsync /a /b", Some("give --user")),
        (Kind::System, "@daily deploy /bin/a", None),
    ] {
        match (read_as(kind, text).err(), cause) {
            (Some(why), Some(cause)) => assert!(why.contains(cause), "{why}"),
            (why, cause) => assert_eq!(why.as_deref(), cause, "{text}"),
        }
    }
}

#[test]
fn a_file_that_would_swell_is_refused() {
    let text = format!("A={}\n{}", "a".repeat(1 << 20), "@daily a\n".repeat(20));
    assert!(read_as(Kind::User, &text).unwrap_err().starts_with("at line 17 it has too many"));
}

#[test]
fn a_line_is_named_for_its_program_and_never_for_an_argument() {
    for (line, name) in [
        ("/usr/local/bin/Back_up.sh s3cret >> /var/log/a.log 2>&1", "back_up"),
        ("cd /srv/shop && PASS='a s3cret' \"$HOME/bin/sync\" | tee a", "sync"),
        ("D=$(echo a s3cret); export P=s3cret; dump", "dump"),
        ("test -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.daily; }", "cron-daily"),
        ("[ -x /bin/a ] && (sleep 30;nice -n 10 timeout 5m tar cf a)", "tar"),
        ("pgrep a >/dev/null 2>&1 || flock -w 5 /run/a.lock /usr/bin/python3.11 -u report.py", "report"),
        ("sudo -u postgres vacuumdb --all", "vacuumdb"),
        ("bash -c 'curl https://a.example/s3cret'", "bash"),
        ("if true; then a; fi", "a"),
        ("$COMMAND s3cret", "command"),
        ("> /var/log/a.log # s3cret; s3cret", "command"),
        ("./备份.sh", "command"),
    ] {
        assert_eq!(program_name(line), name, "{line}");
    }
}
