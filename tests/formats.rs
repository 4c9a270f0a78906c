//! JSON lines and CSV as people save them. Each file gives the clean one's rows, or a message that names the cause.

use std::fs;

use crate::{
    support::{Outcome, Sandbox, assert_mentions, data},
    terminal::Terminal,
};

const ORDER: &str = "case class Order(order_id: String, item: String, price: Double, note: Option[String])\n";
const ORDERS: &str = "Order(081109,bolt,0.25,None)|Order(7,nut, hex,10.0,Some(say \"hi\"\nthen go))";

/// Reads each text as a file of its own, whole and in many small partitions, with `$path` and `$cut` filled in. It
/// gives the rows, or else the message, which must be the same both ways.
fn outcomes(definitions: &str, reader: &str, files: &[&str]) -> Vec<String> {
    let sandbox = Sandbox::new();
    files.iter().enumerate().for_each(|(index, text)| sandbox.write(&format!("{index}.txt"), text));
    let reader = reader.replace("$path", r#"s"$file.txt""#).replace("$cut", "min_partitions = partitions");
    let outcome = sandbox.eval(&format!(
        r#"{definitions}
        for (file <- 0 until {}; partitions <- Seq(1, 60))
          print(Try({reader}.collect().mk_string("|")).fold(_.get_message, rows => rows) + "\u0001")"#,
        files.len()
    ));
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    let printed: Vec<_> = outcome.stdout.split_terminator('\u{1}').collect();
    assert_eq!(printed.len(), 2 * files.len());
    printed.chunks(2).inspect(|both| assert_eq!(both[0], both[1])).map(|both| both[0].to_owned()).collect()
}

fn assert_outcomes_mention(definitions: &str, reader: &str, cases: &[(&str, &str)]) {
    let files: Vec<_> = cases.iter().map(|&(text, _)| text).collect();
    for (outcome, (_, expected)) in outcomes(definitions, reader, &files).iter().zip(cases) {
        assert_mentions(outcome, &[expected]);
    }
}

fn on_a_cluster(sandbox: &Sandbox, code: &str) -> Outcome {
    sandbox.run(&["--master", "local-cluster[2]", "-e", code])
}

#[test]
fn csv_gives_the_same_rows_however_it_was_saved() {
    let rows = "081109,bolt,0.25,\n7,\"nut, hex\",10,\"say \"\"hi\"\"\nthen go\"";
    let clean = format!("order_id,item,price,note\n{rows}\n");
    let with = |separator: &str| clean.replace(',', separator).replace(&format!("nut{separator}"), "nut,");
    let files = [
        clean.clone(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.trim_end().replace('\n', "\r"),
        with(";"),
        with("\t"),
        with("|"),
        with(" , "),
        format!("sep=~\n{}", with("~")),
        format!("Order ID,ITEM ,Price,Note\n{rows}"),
        format!("The \"big\" report,,,\n\n# exported: a, b, c, d\norderId,item,price,note\n{rows}"),
        clean.replace("\n7", "\n\n  \n,,,\norder_id,item,price,note\n7") + ",,,\n\n",
        clean.replace("0.25,", "0.25,,").replace("go\"", "go\","),
        "x,note,price,item,order_id\n1,,25e-2,bolt,081109\n2,\"say \"\"hi\"\"\nthen go\",10,\"nut, hex\",7".to_owned(),
    ];
    let files: Vec<_> = files.iter().map(String::as_str).collect();
    assert_eq!(outcomes(ORDER, "sc.csv_file[Order]($path, $cut)", &files), vec![ORDERS; files.len()]);
}

#[test]
fn csv_that_does_not_fit_says_why() {
    assert_outcomes_mention(
        "case class Row(name: String, size: Int, at: Option[Time] = None)",
        "sc.csv_file[Row]($path, $cut)",
        &[
            ("name,size\na,12.0\nb,1e3", "Row(a,12,None)|Row(b,1000,None)"),
            ("name,length\na,1", r#"has no column for the field `size`; line 1 has "name", "length""#),
            ("a,1\nb,2", "has no column for the field `name`"),
            ("name,Size,SIZE\na,1,2", r#"two columns for the field `size`: 2 ("Size") and 3 ("SIZE")"#),
            ("a,1\nname,size\nz,2", "has its header on line 2, below what looks like data"),
            ("name,size\na,b,1", "it has 3 cells, and a row of this file has 2"),
            ("name,size\na,1\nb", "it has 1 cell,"),
            ("name,size,\na,1,2", "a value in column 3, which has no name"),
            ("name,size\na,", "`size` is empty, and is not an Option"),
            ("name;size\na;12.000", r#"`size` is "12.000", which does not fit Int"#),
            ("name;size\na;1,5", "pass `decimal = ','`"),
            ("name,size,at\na,1,01/02/2024", "give `Time.parse` its format"),
            ("name,size\n\"a,1\nb,2\n", "a quote is never closed"),
            ("name,size\n\"a,1\n\"b\",2\n", "text after a closing quote"),
            ("name,size\ntotal,1\nb,2\nTotal,3\n", "a row of totals; `keep_all = true`"),
            ("name,size\na,1\nb,2\nTOTAL:,3\n\nSource: x", "a row of totals"),
        ],
    );
}

#[test]
fn csv_with_no_class_gives_maps_of_text() {
    assert_outcomes_mention(
        "",
        "sc.csv_file($path, $cut).map(_.to_seq.sorted)",
        &[
            ("a,b\n007, x \n", "List((a,007), (b,x))"),
            ("a;b\n1,5;2,5\n", "List((a,1,5), (b,2,5))"),
            ("Report,\n,\n# one\na,b\n1,2\n", "List((a,1), (b,2))"),
            (",a\n0,x\n", "List((_1,0), (a,x))"),
            ("a\nx\na\n", "List((a,x))|List((a,a))"),
            ("a,b;c\n1,2;3\n", "could be separated by ',' or by ';'"),
            ("Report\na,b\n1,2\n", "has one cell on line 1, and 2 in most rows"),
            ("Sizes,,Prices\na,b,c\n1,2,3\n", "has no name for column 2 on line 1"),
            ("a,b\n,kg\nx,2\n", "a row of units; `keep_all = true`"),
            ("a,b\nx,kg\ny,2\n", "List((a,x), (b,kg))"),
            ("Sales report, May 2024\nname,amount\na,1\nb,2", "its header on line 1 or on line 2"),
            ("Exported by,Ann\nDate,2024-05-01\n\nname,amount\na,1", "its header on line 1 or on line 4"),
            ("Staff,all\nname,city\nann,Oslo", "its header on line 1 or on line 2"),
            ("Birds seen, May 2024\nkind,where\nowl,barn", "its header on line 1 or on line 2"),
            ("Exported by:,Ann\n\nkind,where\nowl,barn", "its header on line 1 or on line 3"),
            ("Birds,all\nkind,seen\nowl,2024-05-01\njay,2024-05-02", "its header on line 1 or on line 2"),
            ("First name, Last name\nann,lee\nbo,day", "List((First name,ann), (Last name,lee))"),
            ("column,type\nname,text\ncity,text", "List((column,name), (type,text))"),
            ("a,b\nx,N/A\ny,1\nz,2", "List((a,x), (b,N/A))"),
            ("a,a\n1,2\n", r#"two columns called "a""#),
        ],
    );
    assert_eq!(outcomes("", "sc.csv_file($path, $cut)", &["", "\n \n", "a,b\n"]), ["", "", ""]);
}

#[test]
fn an_optional_field_does_not_miss_its_values_by_a_spelling() {
    let cases = [("n,user\n1,a", r#"no column for the field `usr`, but has "user""#), ("n,host\n1,a", "(1,None)")];
    assert_outcomes_mention("", "sc.csv_file[(n: Int, usr: Option[String])]($path, $cut)", &cases);
    let lines = [r#"{"user_id":1}"#, r#"{"userId":2,"user_id":1}"#, r#"{"user_id":1,"userId":2}"#, r#"{"user":1}"#];
    let rows = outcomes("", "sc.json_file[(userId: Option[Int])]($path, $cut).map(_.userId)", &lines);
    assert_eq!(rows, ["Some(1)", "Some(2)", "Some(2)", "None"]);
}

#[test]
fn an_optional_field_does_not_miss_its_key_by_a_spelling() {
    let (class, reason) =
        ("(usr: Option[String], uid: Option[Int], uids: Int = 0)", r#"for the field `usr`, but has "user""#);
    let class = format!("case class Row{class}");
    let json = [
        (r#"{"user":"a"}"#, reason),
        (r#"{"user":"a","usr":"b","pid":1,"url":2}"#, "Row(Some(b),None,0)"),
        (r#"{"uids":1}"#, "Row(None,None,1)"),
    ];
    assert_outcomes_mention(&class, "sc.json_file[Row]($path, $cut)", &json);
    let logfmt =
        [("user=a", reason), ("user=a usr=b pid=1 url=2", "Row(Some(b),None,0)"), ("uids=1 x=2", "Row(None,None,1)")];
    assert_outcomes_mention(&class, "sc.text_file($path, $cut).parse_logfmt[Row]", &logfmt);
}

#[test]
fn saved_rows_of_empty_cells_read_back() {
    let code = r#"val rows = Seq[(a: String, n: Option[Int])](("", None), ("x", Some(1)), ("", None))
        sc.parallelize(rows).save_csv("two.csv")
        sc.parallelize(rows.map(_.a)).save_csv("one.csv")
        (sc.csv_file[(a: String, n: Option[Int])]("two.csv").collect(), sc.csv_file("one.csv").count())"#;
    Sandbox::new().eval(code).assert_prints("(Array((,None), (x,Some(1)), (,None)),3)\n");
}

#[test]
fn totals_are_found_in_files_that_must_be_decoded() {
    let (sandbox, text) =
        (Sandbox::new(), format!("name,n\ntotal,1\n{}Total,9\n", "a name of some length,1\n".repeat(4000)));
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    sandbox.write("wide.csv", utf16);
    sandbox.write("plain.csv", text);
    let code = r#"sc.text_file("plain.csv", 1).save_as_text_file("packed", "gzip")
        for (path <- Seq("wide.csv", "packed")) println(sc.csv_file(path).rejects.map(r => (r.line, r.text)).collect())"#;
    sandbox.eval(code).assert_prints(&"Array((4003,Total,9))\n".repeat(2));
}

#[test]
fn saved_csv_reads_back() {
    let code = r#"val texts = Seq(" a ", "x|y", "z|w", "u|v")
        sc.parallelize(texts).save_csv("a.csv")
        sc.csv_file("a.csv").map(_("value")).collect().to_seq == texts"#;
    Sandbox::new().eval(code).assert_prints("true\n");
}

#[test]
fn inference_says_why_no_class_fits() {
    let code = r#"Json.infer(sc.parallelize(Seq("""{"a":1,"":1}""")))"#;
    Sandbox::new().eval(code).assert_fails(1, &["a key is empty"]);
}

#[test]
fn csv_options_settle_what_is_ambiguous() {
    let reader = "sc.csv_file[(String, Double)]($path, sep = ';', header = false, skip = 1, quotes = false, \
                  decimal = ',', keep_all = true, $cut)";
    assert_outcomes_mention(
        "",
        reader,
        &[
            ("x;y\n\"a;1,5\n\"b\";2\nTotal;3", "(\"a,1.5)|(\"b\",2.0)|(Total,3.0)"),
            ("\na;1.500", "does not fit Double"),
        ],
    );
}

#[test]
fn each_csv_file_has_its_own_header_and_its_rejects_their_own_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.csv", format!("n,text\n{}x,\"two\nlines\"\n", "1,\"a\n2,b\n\"\n".repeat(500)));
    sandbox.write("in/b.csv", "text\tn\nc\t40\nd\n");
    let code = r#"val rows = sc.csv_file[(n: Int, text: String)]("in", on_bad = Skip, min_partitions = 90)
        println(rows.map(_.n).sum()); println(rows.rejects.map(r => (r.file, r.line)).collect())"#;
    for outcome in [sandbox.eval(code), on_a_cluster(&sandbox, code)] {
        assert_eq!(outcome.stdout, "540.0\nArray((in/a.csv,1502), (in/b.csv,3))\n");
        assert_mentions(&outcome.stderr, &["csv_file skipped 2 of 503", "a.csv:1502"]);
    }
}

#[test]
fn the_keys_of_a_row_may_be_spelt_otherwise() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "User ID,Ab,AB\n7,x,y\n");
    let code = r#"val row = sc.csv_file("a.csv").cache().first()
        val plain = Map("user_id" -> "7", "Ab" -> "x", "AB" -> "y")
        (row("user_id"), row.get("AB"), row.get("ab"), plain == row, plain.get("userId"))"#;
    sandbox.eval(code).assert_prints("(7,Some(y),None,false,None)\n");
}

#[test]
fn csv_may_be_compressed_or_piped() {
    let sandbox = Sandbox::new();
    let gzip = fs::read(data("compressed/two-members.gz")).unwrap();
    sandbox.write("log.csv", &gzip);
    sandbox
        .eval(r#"sc.csv_file("log.csv").map(_("INFO start")).collect()"#)
        .assert_prints("Array(ERROR disk full, INFO stop)\n");
    let piped = sandbox.spawn(&["-e", r#"sc.csv_file[(b: Int)]("-").first().b"#]).with_input("a,b\n1,2\n");
    piped.finish().assert_prints("2\n");
}

#[test]
fn a_quote_that_swallows_the_file_is_stopped() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", format!("a,b\n1,\"2\n{}", format!("3,{}\n", "4".repeat(999)).repeat(3000)));
    for partitions in [1, 7] {
        let outcome =
            sandbox.eval(&format!(r#"sc.csv_file("a.csv", on_bad = Skip, min_partitions = {partitions}).count()"#));
        outcome.assert_fails(1, &["limit of 1 MiB", "a.csv:2"]);
    }
}

#[test]
fn json_fills_classes_or_says_which_part_does_not_fit() {
    assert_outcomes_mention(
        "case class Req(ms: Double, tags: Seq[Int] = Nil, next: Seq[Req] = Nil)
         case class Event(`@at`: Time, id: String, req: Option[Req])",
        "sc.json_file[Event]($path, $cut)",
        &[
            (
                "\u{feff}{\"id\": 7, \"x\": [{}], \"@at\": 1117838570}\r\n\r\n \n\
                 {\"\\u0040at\":\"1970-01-01T01:00+01:00\",\"id\":\"\\u00e9\\\"\",\
                 \"req\":{\"ms\":\"2\",\"next\":[{\"ms\":1}]}}",
                "Event(2005-06-03 22:42:50,7,None)|\
                 Event(1970-01-01 00:00:00,é\",Some(Req(2.0,List(),List(Req(1.0,List(),List())))))",
            ),
            (r#"{"id": "a"}"#, "`@at` is missing, and is not an Option"),
            (r#"{"@at": "2024-01-01", "id": null}"#, "`id` is null"),
            (r#"{"@at": "2024-01-01", "id": {}}"#, "`id` is an object, which does not fit String"),
            (r#"{"@at": "2024-01-01", "id": 1, "req": {"ms": 1, "tags": [1, 2.5]}}"#, "`req.tags[1]` is 2.5,"),
            (r#"{"@at": "2024-01-01", "id": 1, "x": [1,]}"#, "JSON needs a value at column 40"),
            (r#"{"@at": "2024-01-01", "id": "cut sh"#, "it ends where JSON needs a closing quote"),
            (r#"{"@at": "2024-01-01", "id": 1} {}"#, "JSON needs nothing more at column 32"),
            ("[\n  {}\n]", "a value goes on over several lines"),
            ("[{}]", "it is an array, which does not fit Event"),
            ("Exception in thread", "JSON needs a value at column 1"),
        ],
    );
}

#[test]
fn bad_json_lines_fail_or_are_counted() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", format!("{}\noops\n", "{\"a\": {\"b\": [1, 2]}}\n".repeat(99)));
    sandbox.eval(r#"sc.json_file("a.jsonl").count()"#).assert_fails(1, &["a.jsonl:101", "oops", "on_bad = Skip"]);
    let code = r#"sc.json_file("a.jsonl", on_bad = Skip, min_partitions = 9).cache().count_by(_("a")("b")).collect()"#;
    let outcome = on_a_cluster(&sandbox, code);
    assert_eq!(outcome.stdout, "Array(([1,2],99))\n");
    assert_mentions(&outcome.stderr, &["json_file skipped 1 of 100"]);
}

#[test]
fn inferred_classes_read_the_file_that_they_came_from() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "my \"a\".jsonl",
        r#"{"at": "2024-01-01T00:00:00Z", "type": 1, "http-req": {"ms": 1}, "any": 1, "big": 12345678901234567890}
           {"at": "2024-01-01T00:00:01Z", "type": 2, "http-req": {"ms": 1.5, "to": [{"ok": true}, null]}, "any": []}"#,
    );
    let classes = "case class RowHttpReqTo(ok: Boolean)\n\
                   case class RowHttpReq(ms: Double, to: Option[Seq[Option[RowHttpReqTo]]])\n\
                   case class Row(at: Time, `type`: Int, `http-req`: RowHttpReq, any: Json, big: Option[String])\n";
    let printed = Terminal::open(&sandbox).enter(r#":infer my "a".jsonl"#);
    // The terminal wraps the longest line.
    assert_eq!(printed.replace([' ', '\n'], ""), classes.replace([' ', '\n'], ""));
    sandbox
        .eval(&format!(r#"{classes}sc.json_file[Row]("*.jsonl").map(_.`http-req`.ms).sum()"#))
        .assert_prints("2.5\n");
}
