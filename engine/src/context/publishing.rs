//! Publishing an RDD, and borrowing one that is published.

use std::collections::HashMap;

use super::{Context, ContextError, Handle};
use crate::{
    definition::{Definition, RddId},
    message::{Reply, Request},
    publication::{Answer, Publication, Question},
};

impl Context {
    /// The RDD must be persisted. Whatever has not been computed of it is left to its readers.
    pub fn publish(&mut self, rdd: &Handle, name: &str, element_type: &str) -> Result<(), ContextError> {
        self.partitions(rdd)?;
        self.ask(Question::Publish { name: name.to_owned(), rdd: rdd.id, element_type: element_type.to_owned() })
            .map(drop)
    }

    pub fn unpublish(&mut self, name: &str) -> Result<(), ContextError> {
        self.ask(Question::Unpublish(name.to_owned())).map(drop)
    }

    pub fn published_names(&mut self) -> Result<Vec<String>, ContextError> {
        let Answer::Names(names) = self.ask(Question::Names)? else { return Err(ContextError::WrongAnswer) };
        Ok(names)
    }

    /// Under another master it is an RDD of this session like any other, and is computed again.
    pub fn open_published(&mut self, name: &str, element_type: &str) -> Result<Handle, ContextError> {
        let question = Question::Open { name: name.to_owned(), element_type: element_type.to_owned() };
        let Answer::Opened(Publication { definitions, blobs, storage, level, .. }) = self.ask(question)? else {
            return Err(ContextError::WrongAnswer);
        };
        let (mut borrowed, mut last) = (HashMap::<RddId, Handle>::new(), None);
        for definition in definitions {
            let theirs = *last.insert(definition.id);
            let definition = definition.renumbered(|id| borrowed.get(&id).map_or(id, Handle::id));
            borrowed.insert(theirs, self.add(Definition { is_borrowed: true, ..definition }, &blobs)?);
        }
        let rdd = last.and_then(|last| borrowed.remove(&last)).ok_or(ContextError::WrongAnswer)?;
        self.set_persisted(&rdd, Some(level));
        self.partitions(&rdd)?;
        self.shared.send(Request::Share(rdd.id, storage));
        Ok(rdd)
    }

    fn ask(&self, question: Question) -> Result<Answer, ContextError> {
        let pick = |reply| if let Reply::Answer(answer) = reply { Some(answer) } else { None };
        match self.shared.ask(Request::Ask(question), pick)? {
            Answer::Refused(refusal) => Err(refusal.into()),
            answer => Ok(answer),
        }
    }
}
