//! The threads that poll handlers.
//!
//! They have entered the app's runtime, so its timers, sockets and `spawn` work, but they are not its threads. A handler
//! that blocks therefore stalls no task of the runtime, and cannot keep the process from exiting. One thread takes a
//! whole batch of quick handlers for one wake-up; a watchdog calls in more when the queue advances slowly.

use std::{
    collections::VecDeque,
    io,
    num::NonZero,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use async_task::Runnable;
use tokio::runtime::Handle;

use crate::{Error, lock};

/// How often the watchdog looks, while anything is queued.
const TICK: Duration = Duration::from_millis(1);
/// With fewer polls a tick than this, a thread is taken to be blocked, or else to be computing.
const BLOCKED_BELOW: usize = 4;
const COMPUTING_BELOW: usize = 100;
/// A thread that has had no work for this long ends, unless it is the last.
const IDLE_LIFE: Duration = Duration::from_secs(10);

/// Each future keeps the pool alive, so the threads end only after the last has finished.
pub(super) struct Pool(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    work: Condvar,
    backlog: Condvar,
    runtime: Handle,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Runnable>,
    threads: usize,
    /// Threads that wait and have not been called.
    idle: usize,
    /// Calls that no waiting thread has yet taken up.
    calls: usize,
    /// Polls that returned in this tick.
    polls: usize,
    watching: bool,
    closed: bool,
}

impl Pool {
    pub fn start() -> Result<Arc<Self>, Error> {
        let runtime = Handle::try_current()
            .map_err(|_| Error::Invalid("a worker needs a tokio runtime; start it inside one".to_owned()))?;
        let state = Mutex::new(State { threads: 1, ..State::default() });
        let pool = Self(Arc::new(Shared { state, work: Condvar::new(), backlog: Condvar::new(), runtime }));
        pool.0
            .start_thread("tierce-handler", Shared::poll_queue)
            .and_then(|()| pool.0.start_thread("tierce-watchdog", Shared::watch))
            .map_err(|error| Error::System(format!("cannot start the worker's threads: {error}")))?;
        Ok(Arc::new(pool))
    }

    /// The futures must not panic.
    pub fn spawn_all(self: &Arc<Self>, futures: impl Iterator<Item = impl Future<Output = ()> + Send + 'static>) {
        let to_runnable = |future| {
            let pool = self.clone();
            let (runnable, task) = async_task::spawn(future, move |woken| pool.0.enqueue([woken]));
            task.detach();
            runnable
        };
        let runnables: Vec<Runnable> = futures.map(to_runnable).collect();
        if !runnables.is_empty() {
            self.0.enqueue(runnables);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        lock(&self.0.state).closed = true;
        self.0.work.notify_all();
        self.0.backlog.notify_all();
    }
}

impl Shared {
    fn start_thread(self: &Arc<Self>, name: &str, body: fn(&Arc<Self>)) -> io::Result<()> {
        let shared = self.clone();
        thread::Builder::new().name(name.to_owned()).spawn(move || body(&shared)).map(drop)
    }

    /// Whatever is queued has a thread on its way, or the watchdog's eye.
    fn enqueue(&self, runnables: impl IntoIterator<Item = Runnable>) {
        let mut state = lock(&self.state);
        let was_empty = state.queue.is_empty();
        state.queue.extend(runnables);
        if !was_empty || state.calls > 0 {
            return;
        }
        if state.call_idle(1) == 1 {
            drop(state);
            self.work.notify_one();
        } else {
            self.start_watching(&mut state);
        }
    }

    fn start_watching(&self, state: &mut State) {
        if !state.watching {
            state.watching = true;
            self.backlog.notify_one();
        }
    }

    fn poll_queue(self: &Arc<Self>) {
        let _runtime = self.runtime.enter();
        let mut state = lock(&self.state);
        loop {
            while let Some(runnable) = state.queue.pop_front() {
                // This poll may block, with the rest behind it.
                if !state.queue.is_empty() {
                    self.start_watching(&mut state);
                }
                drop(state);
                runnable.run();
                state = lock(&self.state);
                state.polls += 1;
            }
            state.idle += 1;
            let waited = self.work.wait_timeout_while(state, IDLE_LIFE, |state| state.calls == 0 && !state.closed);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            if state.calls > 0 {
                state.calls -= 1;
                continue;
            }
            state.idle -= 1;
            if state.closed || state.threads > 1 {
                state.threads -= 1;
                return;
            }
        }
    }

    fn watch(self: &Arc<Self>) {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let mut state = lock(&self.state);
        loop {
            let waited = self.backlog.wait_while(state, |state| !state.watching && !state.closed);
            state = waited.unwrap_or_else(PoisonError::into_inner);
            if state.closed {
                return;
            }
            state.polls = 0;
            drop(state);
            thread::sleep(TICK);
            self.reinforce(lock(&self.state), cores);
            state = lock(&self.state);
            state.watching = !state.queue.is_empty();
        }
    }

    fn reinforce(self: &Arc<Self>, mut state: MutexGuard<'_, State>, cores: usize) {
        let wanted = state.threads_wanted(cores);
        let called = state.call_idle(wanted);
        state.threads += wanted - called;
        drop(state);
        (0..called).for_each(|_| self.work.notify_one());
        for _ in called..wanted {
            // At the system's limit, the queue waits for a thread that exists.
            if self.start_thread("tierce-handler", Self::poll_queue).is_err() {
                lock(&self.state).threads -= 1;
            }
        }
    }
}

impl State {
    /// Calls up to `wanted` idle threads, and says how many. The caller must notify as many.
    fn call_idle(&mut self, wanted: usize) -> usize {
        let called = wanted.min(self.idle);
        self.idle -= called;
        self.calls += called;
        called
    }

    /// How many more threads should work. Doubling gets past a thousand blocked handlers in ten ticks.
    fn threads_wanted(&self, cores: usize) -> usize {
        let working = (self.threads - self.idle).max(1);
        let wanted = match self.polls / working {
            ..BLOCKED_BELOW => working,
            BLOCKED_BELOW..COMPUTING_BELOW if working < cores => 1,
            _ => 0,
        };
        wanted.min(self.queue.len().saturating_sub(self.calls))
    }
}
