//! docs/files.md, followed from top to bottom.

use super::assert_plan;
use crate::support::Scene;

const PAGE: &str = include_str!("../../../../docs/files.md");

fn blocks(language: &str) -> String {
    PAGE.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_page_on_files_works_as_written() {
    let scene = Scene::new("");
    let mut worker = scene.center.cli().spawn("sample-worker");
    worker.until_it_prints("registered with");
    scene.save("tasks/shop.yaml", blocks("yaml"));

    scene.center.cli().script(&blocks("sh")).shows(&["create task shop/nightly", "+ cron: 30 3 * * *"]);

    assert_eq!(scene.task("nightly").revision, 3);
    assert_plan(&scene.with_file("diff --prune", &blocks("yaml")), 0, &[]);
}
