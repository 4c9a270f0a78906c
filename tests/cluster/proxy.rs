//! A relay on loopback, through which a test watches a link, holds it or damages it.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex},
    thread,
};

use super::harness::wait_until;

#[derive(Clone)]
pub struct Proxy {
    pub address: String,
    state: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
struct State {
    recording: Vec<u8>,
    held: Vec<Way>,
    damage: Option<Damage>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    ToTarget,
    FromTarget,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Damage {
    /// The last byte of what arrives next is changed.
    Flip,
    /// The connection closes before that byte.
    Cut,
}

impl Proxy {
    pub fn start(target: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap().to_string(), state: Arc::default() };
        let (relay, target) = (proxy.clone(), target.to_owned());
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(&target) else { return };
                relay.copy(Way::ToTarget, near.try_clone().unwrap(), far.try_clone().unwrap());
                relay.copy(Way::FromTarget, far, near);
            }
        });
        proxy
    }

    pub fn recording(&self) -> Vec<u8> {
        self.state.0.lock().unwrap().recording.clone()
    }

    /// Lets nothing through in these ways, and everything in the others.
    pub fn hold(&self, ways: &[Way]) {
        self.state.0.lock().unwrap().held = ways.to_vec();
        self.state.1.notify_all();
    }

    /// Returns when it has happened.
    pub fn damage(&self, damage: Damage) {
        self.state.0.lock().unwrap().damage = Some(damage);
        wait_until("something is damaged", || self.state.0.lock().unwrap().damage.is_none().then_some(()));
    }

    fn copy(&self, way: Way, mut from: TcpStream, mut to: TcpStream) {
        let shared = self.state.clone();
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                let mut state =
                    shared.1.wait_while(shared.0.lock().unwrap(), |state| state.held.contains(&way)).unwrap();
                state.recording.extend(&buffer[..count]);
                let damage = state.damage.take();
                drop(state);
                buffer[count - 1] ^= u8::from(damage == Some(Damage::Flip));
                let is_cut = damage == Some(Damage::Cut);
                if to.write_all(&buffer[..count - usize::from(is_cut)]).is_err() || is_cut {
                    break;
                }
            }
            to.shutdown(Shutdown::Both)
        });
    }
}
