//! What must hold of every remote store. `root` is the URL of an empty folder.

use crate::{
    harness::{Cluster, assert_survives},
    support::assert_mentions,
    terminal::Terminal,
};

/// Lines like `000042,name 42`.
pub fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("{number:06},name {number}\n")).collect()
}

/// Enters `code` and asserts what it shows, wherever its lines wrap.
#[track_caller]
pub fn assert_shows(prompt: &mut Terminal, code: &str, mentions: &[&str]) {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let shown = squeezed(&prompt.enter(code));
    mentions.iter().for_each(|mention| assert_mentions(&shown, &[&squeezed(mention)]));
}

/// It leaves `gzip`, `objects`, `plain`, `rows.csv`, `rows.jsonl` and `table`.
pub fn every_format_is_saved_and_read(cluster: &Cluster, root: &str) {
    let code = format!(
        r#"case class Row(id: Int, name: String)
        val rows = sc.parallelize(1 to 4000, 3).map(n => Row(n, s"näme, $n"))
        def same(read: RDD[Row]) = read.collect().to_list == rows.collect().to_list
        rows.map(_.id).save_as_text_file("{root}/plain"); rows.map(_.id).save_as_text_file("{root}/gzip", "gzip")
        rows.save_as_object_file("{root}/objects"); rows.save_as_parquet_file("{root}/table/day=1")
        rows.save_csv("{root}/rows.csv"); rows.save_jsonl("{root}/rows.jsonl")
        println(Seq("plain", "gzip/", "{{plain,gzip}}/part-0000[01]*", "*/part-00002.gz", "plain,{root}/gzip")
          .map(path => sc.text_file("{root}/" + path, 7).map(_.to_int).sum().to_int).mk_string(" "))
        println((same(sc.object_file[Row]("{root}/objects")), same(sc.parquet_file[Row]("{root}/table")),
          same(sc.csv_file[Row]("{root}/rows.csv", min_partitions = 3)),
          same(sc.json_file[Row]("{root}/rows.jsonl", min_partitions = 5))))
        println(sc.lines("{root}/rows.jsonl", 4).filter(_.text.contains("3999")).map(it => (it.file, it.line)).first())
        println(sc.whole_text_files("{root}/plain").map_values(_.length).first())
        for (attempt <- Seq(Try(rows.save_as_text_file("{root}/plain")), Try(rows.save_csv("{root}/rows.csv")),
            Try(rows.map(row => 1 / (row.id - 4000)).save_as_text_file("{root}/new/failed")),
            Try {{ sc.text_file("{root}/absent").count(); () }}, Try {{ sc.text_file("{root}/absent/*").count(); () }}))
          println(attempt.failed.get.get_message.replace("{root}", "ROOT"))"#
    );
    cluster.spawn(&code).finish().assert_prints(&format!(
        "8002000 8002000 7110222 4446889 16004000\n(true,true,true,true)\n({root}/rows.jsonl,3999)\n\
         ({root}/plain/part-00000,5558)\n\
         cannot save to ROOT/plain: it already exists\ncannot save to ROOT/rows.csv: it already exists\n/ by zero\n\
         no such file or folder: ROOT/absent\nno file matches ROOT/absent/*\n"
    ));
}

/// One worker dies when it has read, one when it has written a part, and one when it has written a checkpoint's. The
/// cluster needs four, and must not have run a job. It leaves `sums` and `kept`.
pub fn killed_workers_change_nothing(cluster: &Cluster, input_of_3000_lines: &str, root: &str) {
    let gates = ["crash-0-1-0", "crash-0-5-0", "crash-1-1-0"];
    gates.iter().for_each(|gate| cluster.arm(gate));
    let code = format!(
        r#"sc.set_checkpoint_dir("{root}/kept")
        val sums = sc.text_file("{input_of_3000_lines}", 4).map(_.take(6).to_int).map(n => (n % 3, n))
          .reduce_by_key(_ + _, 3)
        sums.checkpoint(); sums.save_as_text_file("{root}/sums")
        println(sums.get_checkpoint_file.get.starts_with("{root}/kept/rddsh-"))
        println(sc.text_file("{root}/sums").collect().mk_string)
        println(sums.collect().mk_string + sc.object_file[(Int, Int)](sums.get_checkpoint_file.get).count())"#
    );
    let sums = "(0,1501500)(1,1499500)(2,1500500)";
    assert_survives(cluster.spawn(&code), &format!("true\n{sums}\n{sums}3\n"), &["lost worker"]);
    assert!(gates.iter().all(|gate| cluster.taker(gate).is_some()));
}

/// The loser has written its part before the winner starts. The cluster needs two workers, and must be idle. It leaves
/// `raced` and `raced.jsonl`.
pub fn of_two_saves_to_one_path_one_wins(cluster: &Cluster, root: &str) {
    for (method, name) in [("save_as_text_file", "raced"), ("save_jsonl", "raced.jsonl")] {
        let save = |number| format!(r#"sc.parallelize(Seq({number}), 1).{method}("{root}/{name}")"#);
        cluster.arm("hold-0-0");
        let loser = cluster.spawn(&save(1));
        cluster.wait_at("hold-0-0");
        cluster.spawn(&save(2)).finish().assert_prints("");
        cluster.release("hold-0-0");
        loser.finish().assert_fails(1, &["it already exists"]);
        cluster.spawn(&format!(r#"sc.text_file("{root}/{name}").collect()"#)).finish().assert_prints("Array(2)\n");
    }
}
