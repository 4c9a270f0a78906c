use super::*;

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = entries.collect();
    names.sort();
    names
}

fn prepare(path: &str, root: &Path, partitions: usize) -> Result<OutputFolder, Fault> {
    OutputFolder::prepare(path, root, Layout::Folder, SaveFormat::Text(None), partitions)
}

fn write_part(output: &OutputFolder, partition: usize, text: &str) -> String {
    let mut part = PartFile::create(&output.for_tasks(), partition).unwrap();
    part.write_text(text).unwrap();
    part.close().unwrap()
}

#[test]
fn the_folder_appears_whole_under_new_parents() {
    let root = tempfile::tempdir().unwrap();
    let output = prepare("a/b/out/", root.path(), 2).unwrap();
    let files = [write_part(&output, 0, "one\n"), write_part(&output, 1, "")];
    write_part(&output, 0, "an attempt that lost\n");
    let out = root.path().join("a/b/out");
    assert!(!out.exists());
    output.publish(&files).unwrap();
    assert_eq!(names(&root.path().join("a/b")), ["out"]);
    assert_eq!(names(&out), ["_SUCCESS", "part-00000", "part-00001"]);
    assert_eq!(fs::read_to_string(out.join("part-00000")).unwrap(), "one\n");
}

#[test]
fn a_failed_save_leaves_nothing_even_if_a_task_is_late() {
    let root = tempfile::tempdir().unwrap();
    let output = prepare("a/b/out", root.path(), 2).unwrap();
    write_part(&output, 0, "one\n");
    let folder = output.for_tasks();
    drop(output);
    assert!(PartFile::create(&folder, 1).is_err());
    assert_eq!(names(root.path()), [""; 0]);
}

#[test]
fn of_two_saves_to_one_path_the_first_to_finish_wins() {
    let root = tempfile::tempdir().unwrap();
    let [first, second] = [0, 1].map(|partitions| prepare("out", root.path(), partitions).unwrap());
    let files = [write_part(&second, 0, "second\n")];
    first.publish(&[]).unwrap();
    assert_eq!(second.publish(&files).unwrap_err().message, "cannot save to out: it already exists");
    assert_eq!([names(root.path()), names(&root.path().join("out"))], [["out"], ["_SUCCESS"]]);
}

#[test]
fn bad_destinations_are_refused_before_any_work() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("file"), "kept").unwrap();
    fs::create_dir(root.path().join("empty")).unwrap();
    for (path, message) in [
        ("file", "cannot save to file: it already exists"),
        ("empty", "cannot save to empty: it already exists"),
        ("file/out", "cannot save to file/out: Not a directory (os error 20)"),
        ("new/..", "cannot save to new/..: the path does not end in a name"),
        (
            "gs://a/out",
            "cannot save to gs://a/out: only local paths and file:///, hdfs:// and s3:// URLs are supported",
        ),
        (
            "s3://KEY:secret@a/out",
            "cannot save to s3://…: a URL may not hold credentials: give them in the environment, or in a profile",
        ),
        ("", "cannot save to an empty path"),
    ] {
        assert_eq!(prepare(path, root.path(), 1).err().unwrap().message, message);
    }
    assert_eq!(names(root.path()), ["empty", "file"]);
}
