//! The names from Scala and Spark that are left out, each with what to do instead.

type Table = &'static [(&'static [&'static str], &'static str)];

/// The advice for a name, in snake_case, that means the same wherever it is written.
pub(super) fn anywhere(name: &str) -> Option<&'static str> {
    find(LEFT_OUT, name)
}

/// The advice for a member of a built-in type.
pub(super) fn member(owner: &str, name: &str) -> Option<&'static str> {
    match owner {
        "RDD" => find(OF_RDDS, name),
        "SparkContext" => find(OF_THE_CONTEXT, name),
        "Seq" | "Array" | "Set" | "Map" | "Iterator" | "Range" | "ArrayBuffer" if name == "to" => {
            Some("use `to_list`, `to_array`, `to_set`, `to_map` or `to_buffer`")
        }
        "Function" if name == "unapply" => Some("match the value with a pattern, or select its fields"),
        _ => None,
    }
}

fn find(table: Table, name: &str) -> Option<&'static str> {
    table.iter().find(|(names, _)| names.contains(&name)).map(|&(_, instead)| instead)
}

const LEFT_OUT: Table = &[
    (
        &["Any", "AnyRef", "AnyVal", "Object"],
        "give it a type parameter, as in `def f[T](x: T)`, or use a tuple or an Either",
    ),
    (&["Float", "to_float"], "use Double"),
    (&["Byte", "Short", "to_byte", "to_short"], "use Int, which has 64 bits"),
    (&["BigInt", "BigDecimal"], "use Int, which has 64 bits, or Double"),
    (&["Null"], "use an Option"),
    (&["LazyList", "Stream", "to_stream"], "use an Iterator"),
    (
        &["SortedMap", "TreeMap", "SortedSet", "TreeSet", "BitSet"],
        "use a Map or a Set, and `to_seq.sorted` or `to_seq.sort_by(_._1)` where the order matters",
    ),
    (&["ListMap", "VectorMap", "ListSet"], "use a LinkedHashMap or a LinkedHashSet, which keep the order of insertion"),
    (&["Queue", "Stack"], "use `mutable.Queue` or `mutable.Stack`, or else a Seq with `:+`, `::` and `tail`"),
    (&["new_builder", "ArrayBuilder"], "add to an ArrayBuffer, and convert it with `to_list`, `to_array` or `to_map`"),
    (&["with_partial"], "drop a short last group with `filter(_.size == n)`"),
    (&["implicitly", "Numeric"], "pass the function or the Ordering as a parameter"),
    (&["io", "nio", "Source"], "read files with `sc.text_file`, and write them with `save_as_text_file`"),
    (
        &["sql", "to_df", "to_ds", "SparkSession", "DataFrame", "Dataset"],
        "there are only RDDs: use case classes for rows",
    ),
    (&["SparkConf", "SparkContext"], "`sc` is there already; set cores and memory on the command line"),
    (&["matcher", "match_data"], "use a Regex's `matches`, `find_first_match_in` or `find_all_match_in`"),
    (&["get_cause", "get_stack_trace"], "an exception has only a class and a message: use `get_message`"),
    (&["AccumulatorV2"], "use `sc.collection_accumulator`, or `aggregate`"),
    (&["graphx"], "use `Pregel` on RDDs of vertices and edges"),
    (&["streaming"], "keep the state in an RDD, and update it with each batch in a loop"),
    (&["hadoop", "SparkFiles"], "there is no JVM: read files with `sc.text_file` or `sc.whole_text_files`"),
    (&["SimpleDateFormat", "LocalDate", "LocalDateTime"], "take dates apart with `split` or a regular expression"),
    (&["product_element", "product_prefix"], "select the field, or match the value with a pattern"),
    (&["Tuple1"], "use the value itself, or a case class with one field"),
    (&["search"], "use `index_where`, or a Map"),
    (&["known_size"], "use `size`"),
    (&["reverse_:::"], "write `front.reverse ::: back`"),
    (&["eq", "ne"], "values have no identity: use `==` or `!=`"),
    (&["par"], "use an RDD: `sc.parallelize(…)`"),
];

const NO_HADOOP: &str = "Hadoop's formats need a JVM: use `save_as_text_file` and `sc.text_file`";

const OF_RDDS: Table = &[
    (&["save_as_sequence_file", "save_as_hadoop_file", "save_as_hadoop_dataset"], NO_HADOOP),
    (&["save_as_new_apihadoop_file", "save_as_new_apihadoop_dataset"], NO_HADOOP),
    (
        &["count_approx", "count_by_key_approx", "count_by_value_approx", "sum_approx", "mean_approx"],
        "a job gives no partial result: use the exact action, on a `sample` if need be",
    ),
    (
        &["count_async", "collect_async", "take_async", "foreach_async", "foreach_partition_async"],
        "the driver runs one job at a time: use the plain action",
    ),
    (
        &["to_debug_string", "dependencies", "preferred_locations", "clean_shuffle_dependencies"],
        "the lineage belongs to the engine: `partitioner` and `get_num_partitions` describe an RDD",
    ),
    (
        &["compute", "iterator", "map_partitions_with_evaluator", "zip_partitions_with_evaluator"],
        "use `map_partitions` or `zip_partitions` in tasks, and `to_local_iterator` on the driver",
    ),
    (&["barrier", "with_resources", "get_resource_profile"], "all tasks are scheduled alike, each on one core"),
    (&["to_java_rdd"], "there is no JVM: use the RDD itself"),
];

const OF_THE_CONTEXT: Table = &[
    (&["sequence_file", "hadoop_file", "hadoop_rdd", "hadoop_configuration"], NO_HADOOP),
    (&["new_apihadoop_file", "new_apihadoop_rdd"], NO_HADOOP),
    (&["binary_files", "binary_records"], "only text is read: use `text_file` or `whole_text_files`"),
    (&["accumulator", "accumulable"], "as in Spark 3, use `long_accumulator` or `double_accumulator`"),
    (
        &[
            "add_file",
            "add_jar",
            "add_archive",
            "files",
            "jars",
            "archives",
            "list_files",
            "list_jars",
            "list_archives",
        ],
        "`broadcast` what tasks need, or let their closure capture it",
    ),
    (
        &["get_conf", "conf", "master", "is_local", "deploy_mode", "resources", "get_scheduling_mode"],
        "the command line says where jobs run, and with how many cores and how much memory",
    ),
    (
        &["get_local_property", "set_local_property", "get_all_pools", "get_pool_for_name"],
        "jobs have no properties or pools: keep the value in a `val`",
    ),
    (
        &["add_job_tag", "add_job_tags", "remove_job_tag", "remove_job_tags", "get_job_tags", "clear_job_tags"],
        "the driver runs one job at a time, and Ctrl-C cancels it",
    ),
    (
        &["cancel_job", "cancel_stage", "cancel_job_group", "cancel_all_jobs", "cancel_jobs_with_tag"],
        "the driver runs one job at a time, and Ctrl-C cancels it",
    ),
    (&["submit_job", "run_approximate_job"], "use `run_job`"),
    (&["get_persistent_rdds", "get_rddstorage_info"], "ask each RDD for its `get_storage_level`"),
    (
        &["status_tracker", "ui_web_url", "application_id", "add_spark_listener", "get_executor_memory_status"],
        "there is no web interface, and there are no listeners",
    ),
    (&["request_executors", "kill_executor", "kill_executors"], "workers are started and stopped outside the shell"),
    (&["csv", "json", "parquet", "create_data_frame"], "there are only RDDs: use `text_file` and case classes"),
];
