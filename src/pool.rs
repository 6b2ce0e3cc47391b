//! A private thread pool that survives `fork()`, and the one way to run tasks on it.

use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use bytemuck::Zeroable;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::column::BLOCK;
use crate::error::{Error, Result};
use crate::memory;

/// A simple pass over fewer rows ends sooner than a second thread wakes.
pub const TASK_ROWS: usize = 1 << 17;
pub const MAX_THREADS: usize = 1024;
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Zero until set or first needed.
static THREADS: AtomicUsize = AtomicUsize::new(0);
/// Pools are never freed: a forked child has none of their threads and would hang joining them.
static POOL: AtomicPtr<ThreadPool> = AtomicPtr::new(null_mut());
static SHOULD_STOP: OnceLock<fn() -> bool> = OnceLock::new();

thread_local! {
    /// Set while this thread shares a job with others, so that nested jobs stay on it.
    static SHARING: Cell<bool> = const { Cell::new(false) };
    static LAST_POLL: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Zero restores the default.
pub fn set_threads(count: usize) {
    THREADS.store(count.min(MAX_THREADS), SeqCst);
}

pub fn threads() -> usize {
    if THREADS.load(SeqCst) == 0 {
        let setting = |name| {
            // OpenMP allows a list, one count per level of nesting.
            let count = std::env::var(name).ok()?.split(',').next()?.trim().parse().ok()?;
            (count > 0).then_some(count)
        };
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let count = setting("FASTCLF_NUM_THREADS").or_else(|| setting("OMP_NUM_THREADS"));
        set_threads(count.unwrap_or_else(cores));
    }
    THREADS.load(SeqCst).max(1)
}

/// Installs a check that the calling thread runs between tasks, ten times a second at most.
pub fn set_interrupt_check(should_stop: fn() -> bool) {
    SHOULD_STOP.get_or_init(|| should_stop);
}

pub fn check_interrupt() -> Result<()> {
    let on_worker = rayon_core::current_thread_index().is_some();
    if on_worker || LAST_POLL.get().is_some_and(|last| last.elapsed() < POLL_INTERVAL) {
        return Ok(());
    }
    LAST_POLL.set(Some(Instant::now()));
    if SHOULD_STOP.get().is_some_and(|stop| stop()) { Err(Error::Interrupted) } else { Ok(()) }
}

/// `range` cut into pieces of `size`, the last one shorter.
pub fn spans(range: Range<usize>, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// `least`, or more where that leaves tasks enough: each starts with a wait for memory.
pub fn task_size(total: usize, least: usize) -> usize {
    const ENOUGH_TASKS: usize = 64;
    least * (total / least / ENOUGH_TASKS).clamp(1, 8)
}

/// Rows per task, for tasks that each add floats into a table of their own. It depends on the
/// input alone, so the sums do too; and it makes the tables few, and worth clearing and merging.
pub fn rows_per_table(rows: usize, table_cells: usize) -> usize {
    const MOST_TABLES: usize = 64;
    rows.div_ceil(MOST_TABLES).max(TASK_ROWS).max(table_cells.saturating_mul(2))
}

/// A value per row, written block by block through one filler per thread.
pub fn fill_blocks<T: Zeroable + Send, F: FnMut(usize, &mut [T]) -> Result<()> + Send>(
    rows: usize,
    new_filler: impl Fn() -> F + Sync,
) -> Result<Vec<T>> {
    let mut values = memory::zeroed(rows)?;
    map(values.chunks_mut(TASK_ROWS).enumerate(), new_filler, |fill, (task, values)| {
        let mut blocks = values.chunks_mut(BLOCK).zip((task * TASK_ROWS..).step_by(BLOCK));
        blocks.try_for_each(|(block, start)| fill(start, block))
    })?;
    Ok(values)
}

/// Runs `work` on each task and returns the results in task order, or the earliest task's error.
pub fn map<T, S: Send, R: Send>(
    tasks: impl ExactSizeIterator<Item = T> + Send,
    new_state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    Ok(share_out(usize::MAX, tasks, new_state, work, |_| None::<()>)?.0)
}

/// As `map`, on `most_threads` or fewer, and also returns the state that each thread ended with.
pub fn run<T, S: Send, R: Send>(
    most_threads: usize,
    tasks: impl ExactSizeIterator<Item = T> + Send,
    new_state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> Result<R> + Sync,
) -> Result<(Vec<R>, Vec<S>)> {
    share_out(most_threads, tasks, new_state, work, Some)
}

fn share_out<T, S, R: Send, K: Send>(
    most_threads: usize,
    tasks: impl ExactSizeIterator<Item = T> + Send,
    new_state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> Result<R> + Sync,
    keep: impl Fn(S) -> Option<K> + Sync,
) -> Result<(Vec<R>, Vec<K>)> {
    let task_count = tasks.len();
    let wanted = most_threads.min(task_count);
    let helpers = if wanted < 2 || SHARING.get() { 0 } else { wanted.min(threads()) - 1 };
    let attempt = |state: &mut S, (index, task): (usize, T)| {
        if index > 0 {
            check_interrupt()?;
        }
        work(state, task)
    };
    if helpers == 0 {
        let mut state = new_state();
        let results =
            tasks.enumerate().map(|task| attempt(&mut state, task)).collect::<Result<_>>()?;
        return Ok((results, keep(state).into_iter().collect()));
    }
    let queue = Mutex::new(tasks.enumerate());
    let finished = Mutex::new((Vec::with_capacity(task_count), Vec::new()));
    let failed = AtomicBool::new(false);
    let drain = || {
        let mut state = new_state();
        while !failed.load(SeqCst) {
            let Some((index, task)) = lock(&queue).next() else { break };
            let result = attempt(&mut state, (index, task));
            if result.is_err() {
                failed.store(true, SeqCst);
            }
            lock(&finished).0.push((index, result));
        }
        lock(&finished).1.extend(keep(state));
    };
    share(helpers, &drain);
    let (mut results, states) = finished.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable_by_key(|(index, _)| *index);
    Ok((results.into_iter().map(|(_, result)| result).collect::<Result<_>>()?, states))
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The caller works too, and does not wait for helpers that have not started by the time it is
/// done: they may be asleep, short of a core, or busy with another thread's job.
fn share(helpers: usize, job: &(dyn Fn() + Sync)) {
    let Some(pool) = pool(helpers) else { return job() };
    // SAFETY: helpers reach the job only while they hold a read lock on `offer`. It is withdrawn
    // under the write lock before this function returns or resumes a panic.
    let job = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(job) };
    let offer = Arc::new((RwLock::new(Some(job)), Mutex::new(None)));
    let join = {
        let offer = offer.clone();
        move || {
            let (offered, panic) =
                (offer.0.read().unwrap_or_else(PoisonError::into_inner), &offer.1);
            if let Some(job) = *offered {
                SHARING.set(true);
                catch_unwind(AssertUnwindSafe(job))
                    .unwrap_or_else(|payload| *lock(panic) = Some(payload));
                SHARING.set(false);
            }
        }
    };
    (0..helpers).for_each(|_| pool.spawn(join.clone()));
    join();
    *offer.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    if let Some(payload) = lock(&offer.1).take() {
        resume_unwind(payload);
    }
}

/// A pool of at least `workers` threads, or none if the system refuses to start them.
fn pool(workers: usize) -> Option<&'static ThreadPool> {
    // SAFETY: the pointer is null or was leaked below, and nothing frees it.
    let current = unsafe { POOL.load(SeqCst).as_ref() };
    if current.is_some_and(|pool| pool.current_num_threads() >= workers) {
        return current;
    }
    #[cfg(unix)]
    {
        extern "C" fn forget_pool() {
            POOL.store(null_mut(), SeqCst);
        }
        static REGISTERED: AtomicBool = AtomicBool::new(false);
        if !REGISTERED.swap(true, SeqCst) {
            // SAFETY: the handler only stores to an atomic, which is allowed right after a fork.
            unsafe { libc::pthread_atfork(None, None, Some(forget_pool)) };
        }
    }
    // An outgrown pool stays, idle, so each new one is at least twice its size.
    let size =
        workers.max(threads() - 1).max(2 * current.map_or(0, ThreadPool::current_num_threads));
    let builder = ThreadPoolBuilder::new().num_threads(size);
    let pool = builder.thread_name(|index| format!("fastclf-{index}")).build().ok()?;
    let pool: &'static ThreadPool = Box::leak(Box::new(pool));
    POOL.store(std::ptr::from_ref(pool).cast_mut(), SeqCst);
    Some(pool)
}
