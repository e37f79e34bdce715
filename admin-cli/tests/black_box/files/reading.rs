//! Where files and the values of references come from.

use tierce_rig::Receiver;

use super::{assert_plan, tasks};
use crate::support::Scene;

#[test]
fn a_folder_is_searched_for_yaml_that_is_not_hidden() {
    let scene = Scene::new("");
    scene.save("all/a.yaml", format!("{}---\n{}", tasks("shop/a"), tasks("shop/b")));
    scene.save("all/deep/er/c.YML", tasks("shop/c"));
    scene.save("all/.ci/jobs.yml", "jobs: []");
    scene.save("all/README.md", "Our tasks: all of them: here");
    scene.save("d.txt", tasks("shop/d"));
    scene.save("e", tasks("shop/e"));

    scene.center.cli().script("cd all; tierce apply -f . ../d.txt -f - < ../e").ok();

    assert_eq!(scene.task_names(), "shop/a shop/b shop/c shop/d shop/e");
    scene.save("all/deep/typo.yaml", "tasks:\n  - name: shop/f\n    corn: x");
    scene.tierce("apply -f all").fails(2, &["all/deep/typo.yaml:3: ", "did you mean `cron`?"]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let scene = Scene::new("");
    let clean =
        "tasks:\n  - name: shop/a\n    description: |\n      结算\n      daily\n    call: a.b()\n    manual: true\n";
    scene.with_file("apply", clean).ok();
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(windows.encode_utf16().flat_map(bytes));

    for saved in [clean.trim_end().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows.clone().into()] {
        scene.save("f.yaml", saved);
        assert_plan(&scene.tierce("diff -f f.yaml"), 0, &[]);
    }
    scene.save("f.yaml", b"# caf\xe9");
    scene.tierce("diff -f f.yaml").fails(2, &["f.yaml", "UTF-8"]);
}

#[test]
fn a_reference_is_filled_from_a_variable_or_its_file_and_never_shown() {
    let (scene, receiver) = (Scene::new(""), Receiver::willing());
    let url = receiver.url("/");
    let file = |value| format!("tasks:\n- name: shop/a\n  http: {url}\n  manual: true\n  headers:\n    X-Key: {value}");
    scene.save("f.yaml", file("${KEY}"));
    scene.save("key", "s3cret-2\r\n");
    let cli = scene.center.cli();
    cli.run("apply -f f.yaml").fails(2, &["f.yaml:5: task shop/a: `${KEY}` has no value"]);

    let ways = [("KEY", "s3cret-1", "s3cret-1"), ("KEY_FILE", "key", "s3cret-2"), ("KEY", "", "s3cret-2")];
    for (index, (variable, value, sent)) in ways.into_iter().enumerate() {
        for command in ["diff --json", "apply"] {
            let output = cli.with(variable, value).run(&format!("{command} -f f.yaml --env KEY"));
            assert!(!output.to_string().contains("s3cret"), "{output}");
        }
        scene.tierce("task trigger shop/a").ok();
        assert_eq!(receiver.until_requests(index + 1)[index].header("x-key"), sent);
    }

    cli.with("KEY", "a").with("KEY_FILE", "key").run("apply -f f.yaml --env KEY").fails(2, &["both KEY and KEY_FILE"]);
    cli.with("KEY_FILE", "gone")
        .run("apply -f f.yaml --env KEY")
        .fails(2, &["cannot read the file that KEY_FILE names"]);
    for variable in ["KEY", "KEY_FILE"] {
        cli.with(variable, "key").run("apply -f f.yaml --env OTHER").fails(2, &["f.yaml:5: `${KEY}`", "--env KEY"]);
    }
    scene.with_file("apply", &file("s3cret")).fails(2, &["f.yaml:5: ", "is a credential"]);
}
