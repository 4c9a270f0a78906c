//! The checkpoints that a program asks for. Each is saved as an object file, by a job in the background.
//!
//! A marked RDD is cached from the start, so that it is computed once and the writing reads the cache. Its lineage is
//! cut only after the folder has been synced and renamed, which happens here, between the user's jobs.

use std::{collections::BTreeMap, path::Path, rc::Rc, time::Duration};

use engine::{Action, BackgroundJob, Blobs, Handle, JobNews, RddId, Split};
use lang::{AccumulatorUpdate, CheckpointFiles, Fault, RddHandle, SaveFormat};
use worker::{
    objects,
    save::{Layout, OutputFolder},
};

use super::{ClusterDriver, HEARTBEAT, decode_fault, explain, handle};

#[derive(Default)]
pub struct Checkpoints {
    /// Until an action uses them. A local checkpoint has no files.
    marked: BTreeMap<RddId, Option<CheckpointFiles>>,
    /// They wait for their turn to be written.
    due: BTreeMap<RddId, CheckpointFiles>,
    writing: Option<Writing>,
    /// With their paths.
    done: BTreeMap<RddId, String>,
}

struct Writing {
    job: BackgroundJob,
    folder: OutputFolder,
    files: CheckpointFiles,
    parts: Vec<String>,
}

impl Checkpoints {
    fn is_under_way(&self, rdd: RddId) -> bool {
        self.due.contains_key(&rdd) || self.writing.as_ref().is_some_and(|writing| writing.job.rdd().id() == rdd)
    }
}

impl ClusterDriver {
    pub(super) fn mark(&mut self, rdd: &Handle, files: Option<CheckpointFiles>) {
        let is_on_disk = self.checkpoints.done.get(&rdd.id()).is_some_and(|path| !path.is_empty());
        let is_marked_for_disk = self.checkpoints.marked.get(&rdd.id()).is_some_and(Option::is_some);
        if !is_on_disk && !self.checkpoints.is_under_way(rdd.id()) && (files.is_some() || !is_marked_for_disk) {
            self.context.set_kept(rdd, files.is_some());
            self.checkpoints.marked.insert(rdd.id(), files);
        }
    }

    /// Starts on the checkpoints of an RDD that an action has just used, and of its ancestors.
    ///
    /// After an action on only some partitions, the others may never have been computed. What they print and add to
    /// accumulators must count, so they are written at once, and their updates are returned.
    pub(super) fn checkpoint_after_action(&mut self, rdd: &Handle, is_whole: bool) -> Vec<AccumulatorUpdate> {
        let (Checkpoints { marked, due, done, .. }, mut unfinished) = (&mut self.checkpoints, Vec::new());
        if let Some((&oldest, _)) = marked.first_key_value() {
            let used = self.context.ancestors(rdd, oldest);
            for (id, files) in marked.extract_if(.., |id, _| used.contains(id)) {
                match files {
                    Some(files) if is_whole => _ = due.insert(id, files),
                    Some(files) => unfinished.push((id, files)),
                    None => _ = done.insert(id, String::new()),
                }
            }
            marked.retain(|&id, _| self.context.find(id).is_some());
            done.retain(|&id, _| self.context.find(id).is_some());
        }
        let mut updates = Vec::new();
        for (id, files) in unfinished {
            self.write_at_once(id, &files, &mut updates).unwrap_or_else(|fault| self.put_off(id, files, &fault));
        }
        self.advance_checkpoints(Duration::ZERO);
        updates
    }

    fn write_at_once(
        &mut self,
        id: RddId,
        files: &CheckpointFiles,
        updates: &mut Vec<AccumulatorUpdate>,
    ) -> Result<(), Fault> {
        // Lineage cannot be cut while another job runs.
        self.await_checkpoints(|checkpoints| checkpoints.writing.is_some())?;
        let Some(rdd) = self.context.find(id) else { return Ok(()) };
        let ((action, folder), partitions) =
            (self.saving(&rdd, files)?, self.context.partitions(&rdd).map_err(explain)?);
        let rdd: RddHandle = Rc::new(rdd);
        let (output, parts) = self.follow(&rdd, (0..partitions).collect(), action, Blobs::default())?;
        updates.extend(output.updates);
        self.finish_writing(handle(&rdd), folder, files, &parts)
    }

    pub(super) fn await_checkpoint(&mut self, rdd: RddId) -> Result<Option<String>, Fault> {
        self.await_checkpoints(|checkpoints| checkpoints.is_under_way(rdd))?;
        Ok(self.checkpoints.done.get(&rdd).cloned())
    }

    fn await_checkpoints(&mut self, is_waiting: impl Fn(&Checkpoints) -> bool) -> Result<(), Fault> {
        while is_waiting(&self.checkpoints) {
            if self.interrupt.is_raised() {
                return Err(Fault::cancelled());
            }
            self.advance_checkpoints(HEARTBEAT);
        }
        Ok(())
    }

    /// Finishes what has been written and starts the next, until there has been no news for `patience`.
    pub(super) fn advance_checkpoints(&mut self, patience: Duration) {
        while let Some(mut writing) = self.checkpoints.writing.take().or_else(|| self.start_writing()) {
            let (id, files) = (writing.job.rdd().id(), writing.files.clone());
            let outcome = match self.follow_writing(&mut writing, patience) {
                Ok(true) => self.finish_writing(writing.job.rdd(), writing.folder, &files, &writing.parts),
                Ok(false) => return self.checkpoints.writing = Some(writing),
                Err(fault) => Err(fault),
            };
            outcome.unwrap_or_else(|fault| self.put_off(id, files, &fault));
        }
    }

    /// The newest goes first: once it is written, older ones that only it held are gone.
    fn start_writing(&mut self) -> Option<Writing> {
        loop {
            let (id, files) = self.checkpoints.due.pop_last()?;
            let Some(rdd) = self.context.find(id) else { continue };
            match self.start_job(rdd, &files) {
                Ok((job, folder)) => return Some(Writing { job, folder, files, parts: Vec::new() }),
                Err(fault) => self.put_off(id, files, &fault),
            }
        }
    }

    fn start_job(&mut self, rdd: Handle, files: &CheckpointFiles) -> Result<(BackgroundJob, OutputFolder), Fault> {
        let (action, folder) = self.saving(&rdd, files)?;
        Ok((self.context.run_in_background(rdd, action, Blobs::default()).map_err(explain)?, folder))
    }

    fn saving(&mut self, rdd: &Handle, files: &CheckpointFiles) -> Result<(Action, OutputFolder), Fault> {
        let (format, partitions) = (SaveFormat::Objects(files.element.clone()), self.context.partitions(rdd));
        let folder = OutputFolder::prepare(
            &path(files, rdd.id()),
            Path::new(ROOT),
            Layout::Folder,
            format,
            partitions.map_err(explain)?,
        )?;
        Ok((Action::Save { write: self.context.codec(rdd).write, folder: folder.for_tasks() }, folder))
    }

    /// Returns whether every part is written.
    fn follow_writing(&mut self, writing: &mut Writing, patience: Duration) -> Result<bool, Fault> {
        while let Some(news) = writing.job.news(patience).map_err(explain)? {
            match news {
                JobNews::Output(task, _) => writing.parts.extend(task.saved),
                JobNews::Failed(fault) => return Err(decode_fault(&fault)),
                JobNews::Abandoned(reason) => return Err(Fault::fatal(reason)),
                JobNews::Notice(text) => self.console.notice(&text),
                JobNews::Ended => return Ok(true),
                JobNews::Progress { .. } if self.interrupt.is_raised() => break,
                JobNews::Progress { .. } => {}
            }
        }
        Ok(false)
    }

    fn finish_writing(
        &mut self,
        rdd: &Handle,
        folder: OutputFolder,
        files: &CheckpointFiles,
        parts: &[String],
    ) -> Result<(), Fault> {
        let path = path(files, rdd.id());
        folder.publish(parts)?;
        if !parts.is_empty() {
            let splits = objects::splits(&path, Path::new(ROOT), &files.element)?;
            self.context.cut(rdd, splits.into_iter().map(Split::from).collect()).map_err(explain)?;
        }
        self.context.set_kept(rdd, false);
        self.checkpoints.done.insert(rdd.id(), path);
        Ok(())
    }

    fn put_off(&mut self, id: RddId, files: CheckpointFiles, fault: &Fault) {
        let problem = format!("RDD {} was not checkpointed: {}", id.0, fault.message);
        self.console.notice(&format!("{problem}; its lineage stays, and the next action on it tries again"));
        self.checkpoints.marked.insert(id, Some(files));
    }
}

/// A program that ends leaves the checkpoints that its actions began, unless it is interrupted.
impl Drop for ClusterDriver {
    fn drop(&mut self) {
        let _ = self.await_checkpoints(|checkpoints| checkpoints.writing.is_some());
    }
}

/// The paths of checkpoints are absolute.
const ROOT: &str = "/";

fn path(files: &CheckpointFiles, rdd: RddId) -> String {
    format!("{}/rdd-{}", files.folder, rdd.0)
}
