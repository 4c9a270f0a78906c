//! The count of skipped records does not depend on which tasks run twice.

use super::harness::Cluster;
use crate::support::Sandbox;

#[test]
fn skipped_lines_are_counted_once_whichever_task_is_lost() {
    let folder = Sandbox::new();
    folder.write("app.log", (1..=600).map(|n| format!("{} {n}\n", ["n", "n", "x"][n % 3])).collect::<String>());
    let code = format!(
        r#"val rows = sc.lines("{}", 4).parse(p"n {{n:Int}}").cache()
           println(rows.map(row => (row.n % 2, 1)).reduce_by_key(_ + _, 2).values.sum)
           rows.count()"#,
        folder.path("app.log").display()
    );
    let note = "note: parse skipped 200 of 600 lines, first at app.log:2; see rows.rejects";
    for task in [2, 5, 8] {
        let (cluster, gate) = (Cluster::start(2), format!("crash-after-{task}"));
        cluster.arm(&gate);
        let outcome = cluster.spawn(&code).finish();
        assert!(cluster.taker(&gate).is_some(), "no worker died at {gate}");
        let notes: Vec<_> = outcome.stderr.lines().filter(|line| line.contains("skipped")).collect();
        assert_eq!((outcome.stdout.as_str(), notes), ("400.0\n400\n", vec![note; 2]), "{gate}");
    }
}
