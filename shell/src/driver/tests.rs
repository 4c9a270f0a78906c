//! Real closures through the driver, the master and a worker.

use std::{cell::RefCell, fs, thread};

use lang::{Failure, FaultKind, Mode, Session};

use super::*;
use crate::local;

struct Bench {
    session: Session,
    screen: Rc<RefCell<Screen>>,
    monitor: Monitor,
}

#[derive(Default)]
struct Screen {
    text: String,
    progress: Option<(usize, usize)>,
    /// The last progress of each job.
    jobs: Vec<(usize, usize)>,
    /// Ctrl-C is pressed once this many tasks have finished.
    interrupt_at: Option<usize>,
    interrupt: Interrupt,
}

impl Console for Rc<RefCell<Screen>> {
    fn print(&mut self, text: &str) -> Result<(), Fault> {
        self.borrow_mut().text.push_str(text);
        Ok(())
    }

    fn draw(&mut self, _: Figure) -> Result<(), Fault> {
        Ok(())
    }

    fn remark(&mut self, _: &str) -> Result<(), Fault> {
        Ok(())
    }

    fn output_style(&self) -> OutputStyle {
        OutputStyle::default()
    }

    fn task_ended(&mut self, _: Reads) {}

    fn progress(&mut self, finished_tasks: usize, total_tasks: usize) {
        let screen = &mut *self.borrow_mut();
        screen.progress = Some((finished_tasks, total_tasks));
        if screen.interrupt_at.take_if(|at| *at == finished_tasks).is_some() {
            screen.interrupt.raise();
        }
    }

    fn notice(&mut self, text: &str) {
        panic!("nothing is lost within one process: {text}");
    }

    fn job_ended(&mut self) {
        let screen = &mut *self.borrow_mut();
        screen.jobs.extend(screen.progress.take());
    }
}

/// Runs a test on a thread with the stack that a session needs.
fn with_session(cores: usize, memory: Option<u64>, test: impl FnOnce(&mut Bench) + Send + 'static) {
    let run = move || {
        let screen = Rc::new(RefCell::new(Screen::default()));
        let interrupt = screen.borrow().interrupt.clone();
        let input = StandardInput::new(false, None, interrupt.clone());
        let budget = worker::Budget::new(memory, 1);
        let driver = ClusterDriver::new(
            local::start(cores, budget).unwrap(),
            Box::new(screen.clone()),
            input,
            interrupt.clone(),
            budget,
        );
        let monitor = driver.monitor();
        test(&mut Bench {
            monitor,
            session: Session::new(Box::new(driver), interrupt, &[], lang::Optimization::On),
            screen,
        });
    };
    thread::Builder::new().stack_size(lang::STACK_BYTES).spawn(run).unwrap().join().unwrap();
}

impl Bench {
    fn run(&mut self, text: &str) -> Result<String, Fault> {
        self.screen.borrow().interrupt.clear();
        let outcome = self.session.run("test", text, Mode::Script);
        let printed = std::mem::take(&mut self.screen.borrow_mut().text);
        match outcome {
            Ok(_) => Ok(printed),
            Err(Failure::Failed(fault)) => Err(fault),
            Err(Failure::Rejected(problems)) => panic!("{problems:?}"),
        }
    }

    fn prints(&mut self, text: &str) -> String {
        self.run(text).unwrap()
    }
}

#[test]
fn tasks_print_in_partition_order() {
    with_session(4, None, |bench| {
        let expected: String = (1..=50).map(|number| format!("{number}\n")).collect();
        assert_eq!(bench.prints("sc.parallelize(1 to 50, 17).foreach(n => println(n))"), expected);
    });
}

#[test]
fn a_shuffle_is_written_once() {
    with_session(2, None, |bench| {
        bench.prints("val sums = sc.parallelize(1 to 10, 3).map(n => (n % 2, n)).reduce_by_key(_ + _, 2)");
        for _ in 0..2 {
            assert_eq!(bench.prints("println(sums.map(p => p._2 * p._2).reduce(_ + _))"), "1525\n");
        }
        assert_eq!(bench.screen.borrow().jobs, [(5, 5), (2, 2)]);
    });
}

#[test]
fn what_does_not_fit_in_the_cache_is_computed_again_and_prints_nothing_new() {
    for (memory, is_kept) in [(None, true), (Some(0), false)] {
        with_session(2, memory, move |bench| {
            let script = "val r = sc.parallelize(1 to 4, 2).map { n => print(n); System.nano_time }.cache()
                          print(r.max() == r.max())";
            assert_eq!(bench.prints(script), format!("1234{is_kept}"));
        });
    }
}

#[test]
fn a_failure_ends_a_job_whose_other_tasks_would_never_end() {
    with_session(2, None, |bench| {
        let script = r#"sc.parallelize(Seq("0", "x", "0"), 3).map { s => while (s.to_int == 0) {}; s }.count()"#;
        assert_eq!(bench.run(script).unwrap_err().kind, FaultKind::Exception("NumberFormatException".into()));
        assert_eq!(bench.prints("println(sc.parallelize(1 to 8, 8).count())"), "8\n");
    });
}

#[test]
fn an_interrupt_frees_the_only_core_and_keeps_the_cache() {
    with_session(1, None, |bench| {
        bench.prints("val r = sc.parallelize(1 to 2, 2).map { n => print(n); n }.cache(); r.count()");
        bench.screen.borrow_mut().interrupt_at = Some(1);
        assert_eq!(bench.run("r.map { n => while (n == 2) {}; n }.count()").unwrap_err().kind, FaultKind::Cancelled);
        assert_eq!(bench.prints("println(r.reduce(_ + _))"), "3\n");
    });
}

#[test]
fn a_long_chain_gives_its_answer() {
    with_session(2, None, |bench| {
        let script =
            "var r = sc.parallelize(1 to 3, 1); for (i <- 1 to 5000) r = r.map(_ + 1); println(r.reduce(_ + _))";
        assert_eq!(bench.prints(script), "15006\n");
    });
}

#[test]
fn a_missing_input_can_be_made_after_its_rdd_and_a_failed_save_leaves_nothing() {
    with_session(2, None, |bench| {
        let root = tempfile::tempdir().unwrap();
        bench.prints(&format!(r#"val root = {:?}; val lines = sc.text_file(root + "/out")"#, root.path()));
        let fault = bench.run("lines.count()").unwrap_err();
        assert_eq!(
            fault,
            Fault { span: fault.span, ..io_fault(format!("no such file or folder: {}/out", root.path().display())) }
        );

        bench.run(r#"sc.parallelize(0 to 2, 3).map(n => 2 / (2 - n)).save_as_text_file(root + "/out")"#).unwrap_err();
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);

        bench.prints(r#"sc.parallelize(Seq("a", "b"), 3).save_as_text_file(root + "/out")"#);
        assert_eq!(fs::read_to_string(root.path().join("out/part-00000")).unwrap(), "");
        assert_eq!(bench.prints("lines.foreach(line => println(line))"), "a\nb\n");
    });
}

#[test]
fn an_import_is_found_beside_its_importer_and_read_once() {
    with_session(1, None, |bench| {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("lib")).unwrap();
        fs::write(root.path().join("lib/a.rdd"), "import \"b.rdd\"\nimport \"../lib/b.rdd\"\nprint(1)").unwrap();
        fs::write(root.path().join("lib/b.rdd"), "import \"a.rdd\"\nprint(2)").unwrap();
        assert_eq!(bench.prints(&format!("import {:?}", root.path().join("lib/a.rdd"))), "21");
    });
}

#[test]
fn ten_thousand_lines_that_rebind_a_cached_rdd_leave_only_the_last() {
    with_session(1, None, |bench| {
        bench.prints("val made = (n: Int) => { val rdd = sc.parallelize(Seq(n), 1).cache(); if (n % 20 == 19) rdd.count(); rdd }");
        for line in 0..10_000 {
            bench.session.run("line", &format!("val latest = made({line})"), Mode::Prompt).unwrap();
        }
        assert_eq!(bench.screen.borrow().jobs.len(), 500);
        let cached = bench.monitor.storage().unwrap();
        assert_eq!(Vec::from_iter(cached.iter().map(|status| status.holdings[0].blocks)), [1]);
        assert_eq!(bench.prints("println(latest.first())"), "9999\n");
    });
}

#[test]
fn a_task_looks_keys_up_in_a_table_that_is_larger_than_its_memory() {
    with_session(1, Some(1 << 20), |bench| {
        let script = "val table = sc.parallelize(0 until 200000, 2).map(n => (n, n % 7)).partition_by(2)
                      print(sc.parallelize(0 until 7000, 1).map(n => table.lookup(n * 29).sum).reduce(_ + _))";
        assert_eq!(bench.prints(script), (0..6897).map(|n| n * 29 % 7).sum::<i64>().to_string());
    });
}
