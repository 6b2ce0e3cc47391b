//! The kernels of fastclf. Each reduces rows to a small statistic; Python derives the metrics.

pub mod column;
pub mod count;
pub mod error;
pub mod memory;
pub mod pool;
pub mod rank;
pub mod rows;
pub mod simd;
pub mod stack;
pub mod sum;

#[cfg(feature = "python")]
mod python;
